/* From an instance to its row of the results. */
#ifndef CB_BENCH_CONTRAST_ROW_H
#define CB_BENCH_CONTRAST_ROW_H

#include "bench/contrast/contestants.h"
#include "bench/measure/rounds.h"

/* Where and how it runs, read back from its plan and its threads. Call it before the plan is released. */
void cb_row_describe(cb_result *row, const cb_contestant *contestant, const cb_instance *instance);

/* Its status, reason and errors. */
void cb_row_set_outcome(cb_result *row, const cb_instance *instance);

/* For an ok row. */
void cb_row_set_times(cb_result *row, const cb_measurement *measurement, const cb_timing *timing, bool has_baseline);

/* Once its processes are pooled: says in an ok row's reason why its intervals are wide or missing. */
void cb_row_tell_of_noise(cb_result *row);

#endif
