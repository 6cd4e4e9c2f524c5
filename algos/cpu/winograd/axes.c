#include "algos/cpu/winograd/axes.h"

static cb_winograd_axis plain_axis(cb_axis from)
{
    cb_winograd_axis a = {.inputs = from.inputs,
                          .outputs = from.outputs,
                          .kernel = from.taps,
                          .pad = from.pad_before,
                          .stride = from.transposed ? 1 : from.stride,
                          .dilation = from.taps > 1 ? from.dilation : 1,
                          .spread = from.transposed ? from.stride : 1,
                          .dst_outputs = from.outputs,
                          .transposed = from.transposed,
                          .pieces = 1};
    const int64_t taps = cb_div_up(a.kernel, a.spread);
    if (a.transposed) {
        a.crop = from.pad_before % a.spread;
        a.pad = (taps - 1) * a.dilation - from.pad_before / a.spread;
        a.outputs = cb_div_up(from.outputs + a.crop, a.spread);
    }
    a.grids = cb_min(a.dilation, a.outputs);
    a.phases = (int)cb_min(a.stride, taps);
    a.taps = (int)cb_div_up(taps, a.stride);
    return a;
}

static bool only_copies(cb_axis a)
{
    return a.taps == 1 && a.stride == 1 && !a.pad_before && a.outputs == a.inputs;
}

cb_winograd_axes cb_winograd_axes_of(const cb_problem *p)
{
    cb_axis d = cb_axis_of(p, CB_AXIS_D), h = cb_axis_of(p, CB_AXIS_H), w = cb_axis_of(p, CB_AXIS_W);
    if (only_copies(h) && only_copies(w)) { /* all taps lie along the depth, so a slice serves as a row */
        w.inputs = w.outputs = h.inputs * w.inputs;
        const cb_axis none = {.inputs = 1, .outputs = 1, .taps = 1, .stride = 1};
        h = d;
        d = none;
    }
    return (cb_winograd_axes){.z = plain_axis(d), .y = plain_axis(h), .x = plain_axis(w), .fold = 1};
}

void cb_winograd_fold(cb_winograd_axes *a, int fold)
{
    cb_winograd_axis *y = &a->y, *x = &a->x;
    a->fold = y->taps = fold;
    y->stride = x->stride;
    y->phases = x->phases;
    y->dilation = x->dilation;
    y->spread = 1;
    x->stride = x->phases = 1;
    x->dilation *= fold;
    x->taps = (int)cb_div_up(x->taps, fold);
}
