#include "reports/record/slowdown.h"

#include "reports/record/statistics.h"
#include <math.h>

#define FALSE_ALARMS 0.01 /* of a whole gate, if errors were normal */

enum { MANY_DEGREES = 100 };

static cb_slowdown from_interval(const cb_result *result, double log_ratio, double low, double high)
{
    const int degrees = result->process_count >= CB_LEAST_PROCESSES ? result->process_count - 1 : MANY_DEGREES;
    return (cb_slowdown){log_ratio, log(high / low) / 2 / cb_student_quantile(CB_INTERVAL_TAIL, degrees), degrees};
}

cb_slowdown cb_slowdown_of_speedup(const cb_result *result)
{
    return from_interval(result, -log(result->speedup), result->speedup_low, result->speedup_high);
}

cb_slowdown cb_slowdown_of_time(const cb_result *result)
{
    return from_interval(result, log(result->time_us), result->time_low_us, result->time_high_us);
}

double cb_slowdown_reach(cb_slowdown slowdown, size_t judged)
{
    const int degrees = (int)cb_clamp(slowdown.degrees, 1, MANY_DEGREES);
    return slowdown.error * cb_student_quantile(FALSE_ALARMS / (double)cb_max(1, (int64_t)judged), degrees);
}

bool cb_slowdown_fails(cb_slowdown slowdown, double threshold, size_t judged)
{
    return slowdown.log_ratio > log1p(threshold) && slowdown.log_ratio > cb_slowdown_reach(slowdown, judged);
}

void cb_slowdown_add(cb_slowdown_sum *sum, cb_slowdown slowdown)
{
    if (isnan(slowdown.log_ratio + slowdown.error))
        return;
    sum->count++;
    sum->degrees += slowdown.degrees;
    sum->sum += slowdown.log_ratio;
    sum->sum_of_variances += slowdown.error * slowdown.error;
}

cb_slowdown cb_slowdown_mean(const cb_slowdown_sum *sum)
{
    if (sum->count < 2)
        return (cb_slowdown){NAN, NAN, 0};
    /* Rows were timed in the same processes, so a part of their noise is shared and does not average out. */
    const double shared = 0.1, variance = sum->sum_of_variances / sum->count;
    return (cb_slowdown){sum->sum / sum->count, sqrt(variance * (shared + (1 - shared) / sum->count)), sum->degrees};
}
