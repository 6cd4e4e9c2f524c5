#include "reports/comparison.h"

#include "reports/grid.h"
#include <inttypes.h>
#include <math.h>

static const char *const kind_names[CB_CHANGE_KIND_COUNT] = {
    [CB_CHANGE_SLOWER] = "slower",   [CB_CHANGE_BROKEN] = "broken",     [CB_CHANGE_MISSING] = "missing",
    [CB_CHANGE_UNCLEAR] = "unclear", [CB_CHANGE_FASTER] = "faster",     [CB_CHANGE_WITHIN] = "ok",
    [CB_CHANGE_NEW] = "new",         [CB_CHANGE_BASELINE] = "baseline", [CB_CHANGE_NOT_TIMED] = "not timed",
};

static const cb_grid_column columns[] = {
    {"case", false},       {"shape", false},   {"contestant", false},  {"threads", true},
    {"old us", true},      {"new us", true},   {"old speed-up", true}, {"new speed-up", true},
    {"time change", true}, {"interval", true}, {"outcome", false},     {"reason", false},
};

static const char *const optional_columns[] = {"threads", "interval", "old speed-up", "new speed-up", "shape", NULL};

static void add_ratio(cb_grid *grid, const cb_change *change)
{
    if (isnan(change->ratio)) {
        cb_grid_add_number(grid, NAN, "");
        cb_grid_add_number(grid, NAN, "");
        return;
    }
    cb_grid_add(grid, "%+.1f%%", 100 * (change->ratio - 1));
    cb_grid_add(grid, "%+.1f to %+.1f", 100 * (change->ratio_low - 1), 100 * (change->ratio_high - 1));
}

/* Kernels respond differently to a busy neighbour, so a large drift cancels only in part. */
#define LARGE_DRIFT 0.1

static void add_reason(cb_grid *grid, const cb_change *change)
{
    const cb_row *after = change->after;
    if (!after)
        cb_grid_add(grid, "not in the new results");
    else if (after->result.status != CB_ROW_OK)
        cb_grid_add(grid, "%s: %s", cb_row_status_names[after->result.status], after->result.reason);
    else if (change->kind == CB_CHANGE_SLOWER && fabs(change->drift) > LARGE_DRIFT)
        cb_grid_add(grid, "the baseline moved by %+.0f%% too: measure again", 100 * change->drift);
    else
        cb_grid_add(grid, "%s", cb_result_is_timed(&after->result) ? "" : "checked, and not timed");
}

static void add_change(cb_grid *grid, const cb_change *change)
{
    const cb_result *before = change->before ? &change->before->result : NULL;
    const cb_result *after = change->after ? &change->after->result : NULL, *either = after ? after : before;
    if (!either || change->kind == CB_CHANGE_NOT_TIMED)
        return;
    cb_grid_add(grid, "%s", either->name);
    cb_grid_add(grid, "%s", cb_problem_summary(&either->problem).text);
    cb_grid_add(grid, "%s", either->algo);
    cb_grid_add(grid, "%" PRId64, either->threads);
    cb_grid_add_number(grid, before ? before->time_us : NAN, "");
    cb_grid_add_number(grid, after ? after->time_us : NAN, "");
    cb_grid_add_number(grid, before && change->by_speedup ? before->speedup : NAN, "x");
    cb_grid_add_number(grid, after && change->by_speedup ? after->speedup : NAN, "x");
    add_ratio(grid, change);
    cb_grid_add(grid, "%s", kind_names[change->kind]);
    add_reason(grid, change);
}

static void write_conclusion(FILE *stream, const cb_comparison *comparison)
{
    size_t counts[CB_CHANGE_KIND_COUNT] = {0};
    for (size_t i = 0; i < comparison->count; i++)
        counts[comparison->changes[i].kind]++;
    if (counts[CB_CHANGE_BASELINE] > 0)
        fputs("\nThe runs share a baseline, so speed-ups are compared: its own change counts as the machine's drift.\n",
              stream);
    fprintf(stream, "\n%s at a threshold of %g%%", cb_comparison_fails(comparison) ? "Failed" : "Passed",
            100 * comparison->threshold);
    const char *joiner = ":";
    for (int kind = 0; kind < CB_CHANGE_KIND_COUNT; kind++) {
        if (counts[kind] > 0) {
            fprintf(stream, "%s %zu %s", joiner, counts[kind], kind_names[kind]);
            joiner = ",";
        }
    }
    fputs(".\n", stream);
}

cb_status cb_comparison_write(FILE *stream, cb_style style, const cb_comparison *comparison)
{
    cb_grid grid = {.columns = columns, .column_count = CB_COUNT(columns), .optional = optional_columns};
    for (size_t i = 0; i < comparison->count; i++)
        add_change(&grid, &comparison->changes[i]);
    const cb_status status = cb_grid_finish(&grid, style, stream);
    write_conclusion(stream, comparison);
    return status;
}
