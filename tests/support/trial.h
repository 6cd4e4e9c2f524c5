/* Plans of one layer, run on Gaussian noise and on spoiled copies of it, and held to the reference. */
#ifndef CB_TESTS_SUPPORT_TRIAL_H
#define CB_TESTS_SUPPORT_TRIAL_H

#include "algos/plan.h"

enum { IMAGES = 3, BAD_IMAGE = 1, MOST_PLANS = 256 };

typedef enum { LONE_VALUE, LOUD_PATCH, LOUD_IMAGE, TOP_OF_RANGE, INFINITIES, ONE_NAN, ALL_NAN, SPOILS } spoil;

typedef struct {
    cb_problem problem;
    cb_weights weights;
    void *filter, *bias, *src, *z, *dst;
    double *expected, scale, f32_limit;
    cb_plan *plans[MOST_PLANS];
    char *clean_dsts[MOST_PLANS];
    int count;
} trial;

/* Each failed check adds one, and the first few are printed. */
extern int complaints;

/* With IMAGES images, and no activation. */
cb_problem problem_of_descriptor(const char *descriptor);

trial start_trial(cb_problem problem);
void end_trial(trial *t);
/* On one thread or three, unless it is declined. */
void add_plan(trial *t, const cb_algo *algo, cb_isa isa, const char *settings);

/* The workspace starts as NaN. */
void run_in_nchw(cb_plan *plan, const void *src, const void *z, void *dst);
void scale_values(float *values, int64_t count, float factor);
void spoil_image(const cb_problem *problem, void *src, spoil kind);
/* Computes `expected` and `scale` from the present data. */
void expect(trial *t);
/* Without `clean_dst`, src is not spoiled. */
void check(const trial *t, cb_plan *plan, const char *data, const char *clean_dst, bool is_finite);
void complain(const trial *t, const cb_plan *plan, const char *data, const char *fault, int64_t at);
/* Checks every plan on src, and on each way to spoil it. */
void try_spoils(trial *t);

#endif
