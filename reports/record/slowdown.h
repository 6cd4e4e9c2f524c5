/* How much a time has changed, and whether that is more than noise. Both gates judge by these. */
#ifndef CB_REPORTS_RECORD_SLOWDOWN_H
#define CB_REPORTS_RECORD_SLOWDOWN_H

#include "reports/record/result.h"

typedef struct {
    double log_ratio, error; /* the new time over the old, and its standard error; NaN when not known */
    int degrees;             /* of freedom, of that error */
} cb_slowdown;

/* A row's time against its baseline's, and against a microsecond. */
cb_slowdown cb_slowdown_of_speedup(const cb_result *result);
cb_slowdown cb_slowdown_of_time(const cb_result *result);

/* How far noise may have moved it, when it is one of `judged` figures that together should raise few false alarms. */
double cb_slowdown_reach(cb_slowdown slowdown, size_t judged);

/* Beyond the threshold, a fraction, and further from no change than noise reaches. */
bool cb_slowdown_fails(cb_slowdown slowdown, double threshold, size_t judged);

/* Start from all zero. */
typedef struct {
    int count, degrees;
    double sum, sum_of_variances;
} cb_slowdown_sum;

void cb_slowdown_add(cb_slowdown_sum *sum, cb_slowdown slowdown);
/* Their geometric mean. It is not known for fewer than two. */
cb_slowdown cb_slowdown_mean(const cb_slowdown_sum *sum);

#endif
