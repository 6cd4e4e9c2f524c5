/* Paired timing: each round times every instance once, in rotating order. */
#ifndef CB_BENCH_MEASURE_ROUNDS_H
#define CB_BENCH_MEASURE_ROUNDS_H

#include "bench/measure/sampling.h"
#include "bench/measure/statistics.h"

typedef struct {
    cb_time_bounds bounds; /* of each repetition, over all processes */
    int repetitions;
    int processes; /* that share the case's time and rounds */
    bool cold;     /* evict the caches before each run */
} cb_timing;

typedef struct {
    cb_estimate estimate; /* over all repetitions */
    int64_t rounds;
    double repetition_s[CB_MAX_REPETITIONS];
    double probe_s;   /* the median time of a fixed loop that ran in the same rounds; NaN on a device */
    double clock_mhz; /* a device's, as the rounds ended, or NaN */
} cb_measurement;

/* This process's share. Gives a measurement for each instance; the last is the baseline. Those that are not ok sit out.
 */
cb_status cb_run_rounds(cb_instance *const *instances, int count, const cb_timing *timing,
                        cb_measurement *measurements);

#endif
