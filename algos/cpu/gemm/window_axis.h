/* One axis of a window: where each output finds each tap. */
#ifndef CB_ALGOS_CPU_GEMM_WINDOW_AXIS_H
#define CB_ALGOS_CPU_GEMM_WINDOW_AXIS_H

#include "layouts/axis.h"

/* An output at `o` reads tap `k` at place o * output_step + cb_tap_place(k) of the window. Normally the window is a
 * piece of padded src. Where a large stride or dilation would leave most of that unread, it is `unfolded`: each
 * output's taps lie side by side.
 *
 * In a transposed layer the stride is 1, and output `o` stands for those of dst from o * dst_step, one for each of the
 * `phases`. Each tap serves one phase, and their order is the reverse of the filter's. */
typedef struct {
    cb_axis layer;
    int64_t inputs, outputs, taps, stride;
    int64_t phases, dst_step;
    int64_t blocks, block_outputs;
    bool unfolded;
    int64_t output_step, place_bytes;
} cb_window_axis;

/* The input that output 0 reads by a tap. It never falls from one tap to the next. */
static inline int64_t cb_tap_input(const cb_window_axis *a, int64_t tap)
{
    if (!a->layer.transposed)
        return tap * a->layer.dilation - a->layer.pad_before;
    const int64_t distance = a->layer.pad_before - (a->taps - 1 - tap) * a->layer.dilation;
    return distance / a->dst_step + (distance % a->dst_step > 0);
}

static inline int64_t cb_tap_place(const cb_window_axis *a, int64_t tap)
{
    return a->unfolded ? tap : cb_tap_input(a, tap) - cb_tap_input(a, 0);
}

/* That so many neighbouring outputs take up. */
static inline int64_t cb_window_places(const cb_window_axis *a, int64_t outputs)
{
    return (outputs - 1) * a->output_step + cb_tap_place(a, a->taps - 1) + 1;
}

/* The outputs for which a tap lies in src. */
static inline cb_range cb_outputs_in_src(const cb_window_axis *a, int64_t tap)
{
    const int64_t first = cb_tap_input(a, tap);
    const int64_t begin = cb_clamp(cb_div_up(-first, a->stride), 0, a->outputs);
    return (cb_range){begin, cb_clamp(cb_div_up(a->inputs - first, a->stride), begin, a->outputs)};
}

/* The taps that lie in src, as a mean over the outputs. */
static inline double cb_mean_taps_in_src(const cb_window_axis *a)
{
    double taps = 0;
    for (int64_t tap = 0; tap < a->taps; tap++) {
        const cb_range outputs = cb_outputs_in_src(a, tap);
        taps += (double)(outputs.end - outputs.begin) / (double)a->outputs;
    }
    return taps;
}

static inline bool cb_meets_padding(const cb_window_axis *a)
{
    return cb_tap_input(a, 0) < 0 || (a->outputs - 1) * a->stride + cb_tap_input(a, a->taps - 1) >= a->inputs;
}

#endif
