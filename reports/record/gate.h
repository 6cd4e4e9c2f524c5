/* The gate on one run: whether a contestant is slower than the baseline by more than is allowed. */
#ifndef CB_REPORTS_RECORD_GATE_H
#define CB_REPORTS_RECORD_GATE_H

#include "reports/record/rows.h"

/* Warns of each row and total that fails. The rows are sorted, and `threshold` is a fraction: 0.05 allows 5%. */
bool cb_gate_fails(const cb_rows *rows, double threshold);

#endif
