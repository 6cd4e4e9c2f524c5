/* What a network's layers add up to, each weighted by its count. */
#ifndef CB_REPORTS_RECORD_TOTALS_H
#define CB_REPORTS_RECORD_TOTALS_H

#include "reports/record/rows.h"

typedef struct {
    const char *algo; /* NULL for a contestant with no row here */
    int64_t cases_run;
    double time_us; /* over those; NaN for none */

    /* Over the cases that the baseline ran too. NaN for none, and for the baseline itself. */
    int64_t cases_shared;
    double speedup, geometric_mean;
} cb_total;

typedef struct {
    int64_t case_count;
    int contestant_count;
    cb_total contestants[CB_MAX_CONTESTANTS];
    cb_total fastest; /* when each layer takes its fastest contestant */
} cb_totals;

/* The rows are of one section, and sorted. */
void cb_totals_compute(cb_span rows, cb_totals *totals);

#endif
