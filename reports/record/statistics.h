/* The statistics that measuring and comparing share. */
#ifndef CB_REPORTS_RECORD_STATISTICS_H
#define CB_REPORTS_RECORD_STATISTICS_H

#include <stdint.h>

#define CB_INTERVAL_TAIL 0.005 /* on each side of a stored interval */

enum { CB_LEAST_PROCESSES = 3 }; /* for their spread to give an interval */

/* Sorts the values. NaN for none. */
double cb_median(double *values, int64_t count);

/* The value that Student's t passes with probability `tail`, which is at most a half. */
double cb_student_quantile(double tail, int degrees);

#endif
