/* One row from those of the several processes that timed a case. */
#ifndef CB_BENCH_CONTRAST_POOL_H
#define CB_BENCH_CONTRAST_POOL_H

#include "reports/record/result.h"

/* Each list has a row for each of `count` contestants. `pooled` starts as zeros. A failure in any process stands. */
void cb_pool_rows(cb_result *pooled, const cb_result *latest, int count);

#endif
