/* src's mean square says how large dst is only if all of src reaches dst. A stride may leave the last inputs unused,
 * and so may a filter with zero taps. A large value there would raise the limit that ought to catch it. So such a layer
 * also samples src, and weighs each element by the filter's energy that takes it to dst. */
#ifndef CB_ALGOS_CPU_OUTLIERS_SAMPLE_H
#define CB_ALGOS_CPU_OUTLIERS_SAMPLE_H

#include "algos/algo.h"

enum { CB_SAMPLE_ELEMS = 256 };

/* How much of src's mean square dst is sure to feel: 1 where src's corners count much as the rest does, and down to 0
 * where one of them is unused. */
double cb_src_trust(const cb_problem *problem, const void *filter);

typedef struct {
    int count; /* 0 where src has full trust */
    cb_dtype dtype;
    int64_t image_elems, places[CB_SAMPLE_ELEMS];
    float shares[CB_SAMPLE_ELEMS];
} cb_src_sample;

/* The plan's src must be set. */
void cb_sample_prepare(cb_src_sample *sample, const cb_plan *plan, const void *filter);

/* A little above the image's mean square as dst feels it. It is infinite or NaN where the sample cannot tell. */
double cb_sample_most_energy(const cb_src_sample *sample, const void *src, int64_t image);

#endif
