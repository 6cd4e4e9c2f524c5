/* Stored results from several files, as one report. */
#ifndef CB_REPORTS_RECORD_MERGE_H
#define CB_REPORTS_RECORD_MERGE_H

#include "reports/record/rows.h"

/* Leaves the rows sorted. A layer that was measured twice in one section keeps its latest run, so that the totals count
 * it once. Warns of that, and of shards and cases that are absent. */
void cb_rows_merge(cb_rows *rows);

#endif
