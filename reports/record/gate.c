#include "reports/record/gate.h"

#include "reports/record/slowdown.h"
#include <math.h>

static bool is_judged(const cb_row *row)
{
    return !cb_row_is_baseline(row) && row->result.status == CB_ROW_OK && row->result.speedup > 0;
}

static bool fails(const cb_row *row, const char *where, cb_slowdown slowdown, double threshold, size_t judged)
{
    if (!cb_slowdown_fails(slowdown, threshold, judged))
        return false;
    cb_warn("--fail-above %g: %s is %.1f%% slower than %s on %s", 100 * threshold, row->result.algo,
            100 * expm1(slowdown.log_ratio), row->run[CB_RUN_BASELINE], where);
    return true;
}

/* A contestant that stops taking a case must not pass for it. */
static bool has_lost_case(cb_span rows)
{
    const cb_row *baseline = rows.items[rows.count - 1];
    bool has_lost = false;
    for (size_t i = 0; i < rows.count && baseline->result.status == CB_ROW_OK; i++) {
        const cb_result *result = &rows.items[i]->result;
        if (result->status == CB_ROW_DECLINED)
            cb_warn("--fail-above: %s declines %s, which the baseline takes", result->algo, result->name);
        has_lost |= result->status == CB_ROW_DECLINED;
    }
    return has_lost;
}

bool cb_gate_fails(const cb_rows *rows, double threshold)
{
    size_t judged = 0;
    for (size_t i = 0; i < rows->count; i++)
        judged += is_judged(rows->items[i]);
    if (judged == 0)
        cb_warn("--fail-above: no case was timed for both a contestant and the baseline");
    bool has_failed = judged == 0;
    cb_slowdown_sum sums[CB_MAX_CONTESTANTS] = {0};
    const cb_row *examples[CB_MAX_CONTESTANTS] = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const cb_row *row = rows->items[i];
        if (!is_judged(row))
            continue;
        const cb_slowdown slowdown = cb_slowdown_of_speedup(&row->result);
        has_failed |= fails(row, row->result.name, slowdown, threshold, judged);
        cb_slowdown_add(&sums[row->contestant], slowdown);
        examples[row->contestant] = row;
    }
    for (int i = 0; i < CB_MAX_CONTESTANTS; i++)
        if (examples[i])
            has_failed |= fails(examples[i], "the geometric mean", cb_slowdown_mean(&sums[i]), threshold,
                                examples[i]->contestant_count - 1);
    for (cb_span rest = cb_rows_all(rows), one; cb_span_take(&rest, cb_order_by_case, &one);)
        has_failed |= has_lost_case(one);
    return has_failed;
}
