/* From an entrant to its row of the results. */
#ifndef CB_BENCH_CONTRAST_ROW_H
#define CB_BENCH_CONTRAST_ROW_H

#include "bench/contrast/lineup.h"
#include "bench/measure/rounds.h"

/* Where and how it runs, read back from its plan and its threads. Call it before the plan is released. */
void cb_row_describe(cb_result *row, const cb_contestant *contestant, cb_entrant *entrant);

/* Its status, reason and errors. */
void cb_row_set_outcome(cb_result *row, const cb_entrant *entrant);

/* For an ok row. */
void cb_row_set_times(cb_result *row, const cb_measurement *measurement, const cb_timing *timing, bool has_baseline);

#endif
