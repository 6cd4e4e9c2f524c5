#include "reports/record/totals.h"

#include <math.h>

typedef struct {
    int64_t cases_run, cases_shared;
    double time_us, shared_us, shared_baseline_us, log_speedups;
} sums;

static void add_case(sums *sum, const cb_row *row, const cb_row *baseline)
{
    const cb_result *result = &row->result;
    const double count = (double)result->count;
    sum->cases_run++;
    sum->time_us += count * result->time_us;
    if (!baseline)
        return;
    sum->cases_shared++;
    sum->shared_us += count * result->time_us;
    sum->shared_baseline_us += count * baseline->result.time_us;
    /* The paired figure is the better one: the ratio of two medians carries the machine's drift. */
    sum->log_speedups += log(result->speedup > 0 ? result->speedup : baseline->result.time_us / result->time_us);
}

static void conclude(const sums *sum, cb_total *total)
{
    total->cases_run = sum->cases_run;
    total->time_us = sum->cases_run ? sum->time_us : NAN;
    total->cases_shared = sum->cases_shared;
    total->speedup = sum->cases_shared ? sum->shared_baseline_us / sum->shared_us : NAN;
    total->geometric_mean = sum->cases_shared ? exp(sum->log_speedups / (double)sum->cases_shared) : NAN;
}

void cb_totals_compute(cb_span rows, cb_totals *totals)
{
    *totals = (cb_totals){0};
    sums each[CB_MAX_CONTESTANTS] = {0}, fastest_sum = {0};
    for (cb_span one_case; cb_span_take(&rows, cb_order_by_case, &one_case);) {
        const cb_row *last = one_case.items[one_case.count - 1], *fastest = NULL;
        const cb_row *baseline = cb_row_is_baseline(last) && cb_result_is_timed(&last->result) ? last : NULL;
        for (size_t i = 0; i < one_case.count; i++) {
            const cb_row *row = one_case.items[i];
            totals->contestant_count = cb_max(totals->contestant_count, row->contestant + 1);
            totals->contestants[row->contestant].algo = row->result.algo;
            if (!cb_result_is_timed(&row->result))
                continue;
            add_case(&each[row->contestant], row, row == baseline ? NULL : baseline);
            if (!fastest || row->result.time_us < fastest->result.time_us)
                fastest = row;
        }
        if (fastest)
            add_case(&fastest_sum, fastest, baseline);
        totals->case_count++;
    }
    for (int i = 0; i < totals->contestant_count; i++)
        conclude(&each[i], &totals->contestants[i]);
    conclude(&fastest_sum, &totals->fastest);
}
