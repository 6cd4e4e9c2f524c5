/* The phases of a window. Each sums some of its taps, and fills its own evenly spaced pixels of dst. A plain layer has
 * one, with every tap. */
#ifndef CB_ALGOS_CPU_GEMM_PHASES_H
#define CB_ALGOS_CPU_GEMM_PHASES_H

#include "algos/cpu/gemm/window.h"

typedef struct {
    int64_t outputs; /* the window's, or one fewer */
    int64_t taps, first_tap, tap_step;
} cb_phase_axis;

typedef struct {
    cb_phase_axis z, y, x;
    int64_t segments;  /* may be 0 */
    int64_t dst_pixel; /* its first */
} cb_window_phase;

cb_window_phase cb_window_phase_of(const cb_window *window, int64_t index);
/* One with as many taps as any phase has. */
cb_window_phase cb_window_fullest_phase(const cb_window *window);

/* The window's tap at which a segment starts, counted through depth, height and width. */
int64_t cb_segment_tap(const cb_window *window, const cb_window_phase *phase, int64_t segment);

/* Where the filter has the weight for a tap of the window. */
static inline int64_t cb_window_weight(const cb_problem *p, int64_t output, int64_t input, int64_t tap)
{
    return cb_filter_offset(p, output, input) + (p->transposed ? cb_kernel_taps(p) - 1 - tap : tap);
}

/* Neighbouring pixels of a window, of which the first `kept` are in dst, x.dst_step apart. */
typedef struct {
    int64_t pixels, kept;
    int64_t dst_pixel;
} cb_dst_run;

/* The longest that starts at the window's pixel `first`, up to `most` pixels. */
static inline cb_dst_run cb_dst_run_at(const cb_window *w, const cb_window_phase *phase, int64_t first, int64_t most)
{
    if (!w->spreads)
        return (cb_dst_run){most, most, first};
    const int64_t row = first / w->x.outputs, slice = row / w->y.outputs, image = slice / w->z.outputs;
    const int64_t x = first % w->x.outputs, y = row % w->y.outputs, z = slice % w->z.outputs;
    const int64_t dst_row = (image * w->z.layer.outputs + z * w->z.dst_step) * w->y.layer.outputs + y * w->y.dst_step;
    return (cb_dst_run){.pixels = cb_min(most, w->x.outputs - x),
                        .kept = z < phase->z.outputs && y < phase->y.outputs ? cb_min(most, phase->x.outputs - x) : 0,
                        .dst_pixel = phase->dst_pixel + dst_row * w->x.layer.outputs + x * w->x.dst_step};
}

#endif
