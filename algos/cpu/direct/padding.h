/* Which outputs a tap meets padding for, so that the dense path can leave those products out. */
#ifndef CB_ALGOS_CPU_DIRECT_PADDING_H
#define CB_ALGOS_CPU_DIRECT_PADDING_H

#include "algos/cpu/gemm/window.h"

/* The outputs along each axis for which some taps lie in src, or in padding that is multiplied. */
typedef struct {
    cb_range slices, rows, columns;
} cb_reach;

static inline cb_reach cb_reach_of(const cb_window *w, int64_t tap)
{
    cb_reach reach = {{0, w->z.outputs}, {0, w->y.outputs}, {0, w->x.outputs}};
    if (w->staging.skips != CB_SKIPS_NOTHING)
        reach.slices = cb_outputs_in_src(&w->z, tap / w->x.taps / w->y.taps);
    if (w->staging.skips == CB_SKIPS_TAPS) {
        reach.rows = cb_outputs_in_src(&w->y, tap / w->x.taps % w->y.taps);
        reach.columns = cb_outputs_in_src(&w->x, tap % w->x.taps);
    }
    return reach;
}

/* A walk over a block's pixels, in runs that lie all within a reach or all outside it. */
typedef struct {
    cb_reach reach;
    int64_t z, y, x; /* of the pixel at the run's end */
    cb_range run;
    bool in_src;
} cb_tap_walk;

static inline cb_tap_walk cb_tap_walk_start(const cb_block *block, const cb_reach *reach)
{
    return (cb_tap_walk){.reach = *reach, .z = block->slices.begin, .y = block->rows.begin, .x = block->columns.begin};
}

static inline bool cb_range_has(cb_range range, int64_t value)
{
    return value >= range.begin && value < range.end;
}

/* False after the last run. */
static inline bool cb_tap_walk_on(const cb_window *w, const cb_block *block, cb_tap_walk *t)
{
    const cb_range columns = t->reach.columns;
    t->run.begin = t->run.end;
    while (t->run.end < block->pixels) {
        const bool in_src =
            cb_range_has(t->reach.slices, t->z) && cb_range_has(t->reach.rows, t->y) && cb_range_has(columns, t->x);
        if (t->run.end > t->run.begin && in_src != t->in_src)
            break;
        const int64_t edge = t->x < columns.begin ? columns.begin : t->x < columns.end ? columns.end : w->x.outputs;
        t->in_src = in_src;
        t->run.end = cb_min(t->run.end + edge - t->x, block->pixels);
        t->x = edge < w->x.outputs ? edge : 0;
        if (!t->x && ++t->y == w->y.outputs) {
            t->y = 0;
            t->z = t->z + 1 < w->z.outputs ? t->z + 1 : 0;
        }
    }
    return t->run.begin < t->run.end;
}

#endif
