/* Which outputs a tap meets padding for, so that the dense path can leave those products out. */
#ifndef CB_ALGOS_CPU_DIRECT_PADDING_H
#define CB_ALGOS_CPU_DIRECT_PADDING_H

#include "algos/cpu/gemm/window.h"

/* The outputs along an axis for which a tap lies in src. */
static inline cb_range cb_outputs_in_src(const cb_window_axis *a, int64_t tap)
{
    const int64_t first = tap * a->dilation - a->pad;
    const int64_t begin = cb_clamp(cb_div_up(-first, a->stride), 0, a->outputs);
    return (cb_range){begin, cb_clamp(cb_div_up(a->inputs - first, a->stride), begin, a->outputs)};
}

/* A walk over a block's pixels, in runs for which one tap lies all in src or all in the padding. */
typedef struct {
    cb_range rows, columns; /* in src */
    int64_t y, x;           /* of the pixel at the run's end */
    cb_range run;
    bool in_src;
} cb_tap_walk;

static inline cb_tap_walk cb_tap_walk_start(const cb_window *w, const cb_block *block, int64_t tap)
{
    return (cb_tap_walk){.rows = cb_outputs_in_src(&w->y, tap / w->x.taps),
                         .columns = cb_outputs_in_src(&w->x, tap % w->x.taps),
                         .y = block->first_pixel / w->x.outputs % w->y.outputs,
                         .x = block->first_pixel % w->x.outputs};
}

/* False after the last run. */
static inline bool cb_tap_walk_on(const cb_window *w, const cb_block *block, cb_tap_walk *t)
{
    t->run.begin = t->run.end;
    while (t->run.end < block->pixels) {
        const bool in_src =
            t->y >= t->rows.begin && t->y < t->rows.end && t->x >= t->columns.begin && t->x < t->columns.end;
        if (t->run.end > t->run.begin && in_src != t->in_src)
            break;
        const int64_t edge = t->x < t->columns.begin ? t->columns.begin
                             : t->x < t->columns.end ? t->columns.end
                                                     : w->x.outputs;
        t->in_src = in_src;
        t->run.end = cb_min(t->run.end + edge - t->x, block->pixels);
        t->x = edge < w->x.outputs ? edge : 0;
        if (!t->x && ++t->y == w->y.outputs)
            t->y = 0;
    }
    return t->run.begin < t->run.end;
}

#endif
