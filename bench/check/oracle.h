/* What dst should hold for one case in one type, computed once for all its contestants. */
#ifndef CB_BENCH_CHECK_ORACLE_H
#define CB_BENCH_CHECK_ORACLE_H

#include "algos/naive/reference.h"
#include "algos/options.h"
#include "bench/check/data.h"
#include "bench/check/errors.h"
#include "bench/check/sample.h"

typedef struct {
    cb_data data;
    cb_reference *reference;
    cb_sample sample;
    double *expected; /* for each output of the sample, on the data's pass */
    double scale;     /* errors are relative to an output, or to this when it is larger */
    bool is_current;
} cb_oracle;

/* Release follows even when it fails. */
cb_status cb_oracle_create(cb_oracle *oracle, const cb_problem *problem, const cb_check_options *options);
void cb_oracle_release(cb_oracle *oracle);

/* What creating one takes. */
double cb_oracle_bytes(const cb_problem *problem, const cb_check_options *options);

void cb_oracle_set_pass(cb_oracle *oracle, cb_data_pass pass);

/* The byte that fills dst before a checked run: a NaN, or an integer that few outputs have. */
int cb_poison_byte(cb_dtype dtype);

/* The limit belongs to the type, with `math` and `acc` from the settings. For integers it is in steps. */
double cb_error_limit(const cb_problem *problem, const cb_settings *settings, cb_data_pass pass, double tolerance);

/* Of one output, in the limit's measure. A NaN's is infinite. */
double cb_oracle_error(const cb_oracle *oracle, double got, double expected);

/* Compares the sample, and any other output that still holds poison or is not finite. */
cb_errors cb_oracle_judge(cb_oracle *oracle, const cb_tensor *layout, const void *dst, double limit);

/* The largest error of a dst that was computed from `rounded`, against the oracle of the same case in f32. */
double cb_oracle_distance(cb_oracle *exact, const cb_data *rounded, const cb_tensor *layout, const void *dst);

#endif
