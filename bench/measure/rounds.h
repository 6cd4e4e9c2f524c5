/* Paired timing: each round times every entrant once, in rotating order. */
#ifndef CB_BENCH_MEASURE_ROUNDS_H
#define CB_BENCH_MEASURE_ROUNDS_H

#include "bench/measure/entrant.h"
#include "bench/measure/statistics.h"

typedef struct {
    cb_time_bounds bounds; /* of each repetition */
    int repetitions;
    bool cold; /* evict the caches before each run */
} cb_timing;

/* Sets how many runs make one sample of this entrant. */
void cb_calibrate(cb_entrant *entrant, bool cold);

/* The time of one run, from one sample of a calibrated entrant. NaN if it is not ok, or fails now. */
double cb_take_sample(cb_entrant *entrant, bool cold);

typedef struct {
    cb_estimate estimate; /* over all repetitions */
    int64_t rounds;
    double repetition_s[CB_MAX_REPETITIONS];
} cb_measurement;

/* Gives a measurement for each entrant; the last is the baseline. Those that are not ok sit out. */
cb_status cb_run_rounds(cb_entrant *const *entrants, int count, const cb_timing *timing, cb_measurement *measurements);

#endif
