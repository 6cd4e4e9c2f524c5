#include "reports/comparison.h"

#include "layouts/fields.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How far a figure's interval reaches down and up from it, in logarithms. */
typedef struct {
    double down, up;
} reach;

static reach reach_of(double value, double low, double high)
{
    if (!(low > 0 && high >= low)) /* no interval was stored */
        return (reach){0, 0};
    if (value < low || value > high) /* the figure was edited without its interval */
        return (reach){log(high / low) / 2, log(high / low) / 2};
    return (reach){log(value / low), log(high / value)};
}

/* What a row costs: its time, or its time as a share of the baseline's. */
static double cost_of(const cb_result *result, bool by_speedup, reach *spread)
{
    if (!by_speedup) {
        *spread = reach_of(result->time_us, result->time_low_us, result->time_high_us);
        return result->time_us;
    }
    const reach of_speedup = reach_of(result->speedup, result->speedup_low, result->speedup_high);
    *spread = (reach){.down = of_speedup.up, .up = of_speedup.down};
    return 1 / result->speedup;
}

static bool share_a_baseline(const cb_row *a, const cb_row *b)
{
    return a->contestant_count > 1 && b->contestant_count > 1 && *a->run[CB_RUN_BASELINE] &&
           strcmp(a->run[CB_RUN_BASELINE], b->run[CB_RUN_BASELINE]) == 0;
}

static void judge_times(cb_change *change, double threshold)
{
    const cb_row *before = change->before, *after = change->after;
    const bool is_baseline = share_a_baseline(before, after) && cb_row_is_baseline(before) && cb_row_is_baseline(after);
    change->by_speedup =
        share_a_baseline(before, after) && !is_baseline && before->result.speedup > 0 && after->result.speedup > 0;
    reach old, new;
    change->ratio =
        cost_of(&after->result, change->by_speedup, &new) / cost_of(&before->result, change->by_speedup, &old);
    change->drift = after->result.time_us / before->result.time_us / change->ratio - 1;
    /* The two runs err independently, so their reaches add in quadrature. */
    change->ratio_low = change->ratio * exp(-hypot(new.down, old.up));
    change->ratio_high = change->ratio * exp(hypot(new.up, old.down));

    if (is_baseline)
        change->kind = CB_CHANGE_BASELINE;
    else if (change->ratio > 1 + threshold)
        change->kind = change->ratio_low > 1 ? CB_CHANGE_SLOWER : CB_CHANGE_UNCLEAR;
    else if (change->ratio < 1 / (1 + threshold) && change->ratio_high < 1)
        change->kind = CB_CHANGE_FASTER;
    else
        change->kind = CB_CHANGE_WITHIN;
}

cb_change cb_change_judge(const cb_row *before, const cb_row *after, double threshold)
{
    cb_change change = {.before = before, .after = after, .ratio = NAN, .ratio_low = NAN, .ratio_high = NAN};
    const bool was_ok = before && before->result.status == CB_ROW_OK,
               is_ok = after && after->result.status == CB_ROW_OK;
    const bool was_timed = was_ok && cb_result_is_timed(&before->result);
    if (after && cb_result_is_fault(&after->result))
        change.kind = CB_CHANGE_BROKEN;
    else if (was_ok && (!is_ok || (was_timed && !cb_result_is_timed(&after->result))))
        change.kind = CB_CHANGE_MISSING;
    else if (was_timed)
        judge_times(&change, threshold);
    else
        change.kind = is_ok && !was_ok ? CB_CHANGE_NEW : CB_CHANGE_NOT_TIMED;
    return change;
}

static int order_by_key(const cb_row *a, const cb_row *b)
{
    int order = cb_order_by_machine(a, b);
    order = order ? order : cb_problem_compare(&a->result.problem, &b->result.problem);
    order = order ? order : strcmp(a->result.algo, b->result.algo);
    return order ? order : cb_order_of(a->result.threads, b->result.threads);
}

/* Rows with one key, as when A meets A or a file has warm and cold runs, are paired like with like. */
static int likeness(const cb_row *a, const cb_row *b)
{
    return 4 * (strcmp(a->run[CB_RUN_SETTINGS], b->run[CB_RUN_SETTINGS]) == 0) +
           2 * (cb_row_is_baseline(a) == cb_row_is_baseline(b)) + (a->contestant == b->contestant);
}

/* The likest of `candidates`; among equals, the one whose place is nearest to `place`. NULL when there are none. */
static const cb_row *partner_of(const cb_row *row, size_t place, cb_span candidates)
{
    const cb_row *best = NULL;
    for (size_t i = 0; i < candidates.count; i++) {
        const int gain = best ? likeness(row, candidates.items[i]) - likeness(row, best) : 1;
        if (gain > 0 || (gain == 0 && i <= place))
            best = candidates.items[i];
    }
    return best;
}

static void compare_key(cb_span before, cb_span after, cb_comparison *comparison)
{
    const size_t first = comparison->count;
    for (size_t i = 0; i < before.count; i++)
        comparison->changes[comparison->count++] =
            cb_change_judge(before.items[i], partner_of(before.items[i], i, after), comparison->threshold);
    for (size_t i = 0; i < after.count; i++) {
        bool is_paired = false;
        for (size_t j = 0; j < before.count && !is_paired; j++)
            is_paired = comparison->changes[first + j].after == after.items[i];
        if (!is_paired)
            comparison->changes[comparison->count++] = cb_change_judge(NULL, after.items[i], comparison->threshold);
    }
}

static bool share_a_machine(cb_span before, cb_span after)
{
    for (cb_span machine; cb_span_take(&before, cb_order_by_machine, &machine);)
        for (size_t i = 0; i < after.count; i++)
            if (cb_order_by_machine(machine.items[0], after.items[i]) == 0)
                return true;
    return false;
}

static void warn_of_other_settings(const cb_comparison *comparison)
{
    for (const cb_change *change = comparison->changes; change < comparison->changes + comparison->count; change++) {
        if (!change->before || !change->after)
            continue;
        const char *before = change->before->run[CB_RUN_SETTINGS], *after = change->after->run[CB_RUN_SETTINGS];
        if (strcmp(before, after) != 0) {
            cb_warn("the runs have different settings: \"%s\" before, and \"%s\" now", before, after);
            return;
        }
    }
}

static int compare_places(const void *left, const void *right)
{
    const cb_change *a = left, *b = right;
    if (a->before && b->before)
        return cb_order_of((int64_t)a->before->arrival, (int64_t)b->before->arrival);
    if (a->before || b->before)
        return a->before ? -1 : 1;
    return cb_order_of((int64_t)a->after->arrival, (int64_t)b->after->arrival);
}

cb_status cb_compare(cb_rows *before, cb_rows *after, double threshold, cb_comparison *comparison)
{
    *comparison = (cb_comparison){.threshold = threshold};
    cb_rows_sort_by(before, order_by_key);
    cb_rows_sort_by(after, order_by_key);
    cb_span old = cb_rows_all(before), new = cb_rows_all(after);
    if (old.count > 0 && new.count > 0 && !share_a_machine(old, new))
        return cb_fail(CB_INVALID, "the results are from different machines, so no rows match: \"%s\" and \"%s\"",
                       old.items[0]->run[CB_RUN_MACHINE], new.items[0]->run[CB_RUN_MACHINE]);
    comparison->changes = cb_alloc((old.count + new.count + 1) * sizeof(cb_change));
    if (!comparison->changes)
        return CB_NO_MEMORY;
    while (old.count > 0 || new.count > 0) {
        const int order = old.count == 0 ? 1 : new.count == 0 ? -1 : order_by_key(old.items[0], new.items[0]);
        cb_span old_key = {0}, new_key = {0};
        if (order <= 0)
            cb_span_take(&old, order_by_key, &old_key);
        if (order >= 0)
            cb_span_take(&new, order_by_key, &new_key);
        compare_key(old_key, new_key, comparison);
    }
    qsort(comparison->changes, comparison->count, sizeof(cb_change), compare_places);
    warn_of_other_settings(comparison);
    return CB_OK;
}

bool cb_comparison_fails(const cb_comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (comparison->changes[i].kind <= CB_CHANGE_MISSING)
            return true;
    return false;
}
