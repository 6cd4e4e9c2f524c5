#include "algos/cpu/direct/lanes/subpixel.h"

static cb_subpixel_axis split_axis(const cb_problem *p, int axis, cb_problem *plain)
{
    const cb_axis a = cb_axis_of(p, axis);
    if (!a.transposed)
        return (cb_subpixel_axis){.given = a, .count = 1, .outputs = a.outputs, .taps = a.taps, .dilation = a.dilation};
    const int64_t crop = a.pad_before % a.stride, reach = (cb_axis_span(&a) - 1) / a.stride;
    const int64_t dilation = a.dilation % a.stride ? 1 : a.dilation / a.stride;
    const cb_subpixel_axis split = {.given = a,
                                    .count = a.stride,
                                    .crop = crop,
                                    .last = (a.outputs - 1 + crop) % a.stride,
                                    .outputs = cb_div_up(a.outputs + crop, a.stride),
                                    .taps = reach / dilation + 1,
                                    .dilation = dilation};
    const int64_t before = reach - a.pad_before / a.stride;
    cb_axis_set(plain, axis,
                &(cb_axis){.inputs = a.inputs,
                           .taps = split.taps,
                           .stride = 1,
                           .dilation = dilation,
                           .pad_before = before,
                           .pad_after = split.outputs + reach - a.inputs - before});
    return split;
}

cb_subpixel cb_subpixel_of(const cb_problem *p)
{
    cb_subpixel phases = {.plain = *p};
    phases.plain.transposed = false;
    phases.d = split_axis(p, CB_AXIS_D, &phases.plain);
    phases.h = split_axis(p, CB_AXIS_H, &phases.plain);
    phases.w = split_axis(p, CB_AXIS_W, &phases.plain);
    phases.count = cb_subpixel_declines(&phases) ? 0 : phases.d.count * phases.h.count * phases.w.count;
    return phases;
}

static bool is_sparse(const cb_subpixel_axis *a)
{
    enum { MOST_WEIGHTS_A_TAP = 4 };
    return a->count * a->taps > MOST_WEIGHTS_A_TAP * a->given.taps;
}

const char *cb_subpixel_declines(const cb_subpixel *phases)
{
    return is_sparse(&phases->d) || is_sparse(&phases->h) || is_sparse(&phases->w)
               ? "needs a smaller stride or dilation when transposed"
               : NULL;
}

int64_t cb_subpixel_tap(const cb_subpixel *phases, int64_t phase, int64_t tap)
{
    if (!phases->w.given.transposed)
        return tap;
    const cb_subpixel_axis *const axes[] = {&phases->w, &phases->h, &phases->d};
    int64_t given = 0, step = 1;
    for (size_t i = 0; i < CB_COUNT(axes); i++) {
        const cb_subpixel_axis *a = axes[i];
        const int64_t distance = (a->taps - 1 - tap % a->taps) * a->dilation * a->count + phase % a->count;
        if (distance % a->given.dilation || distance >= cb_axis_span(&a->given))
            return -1;
        given += distance / a->given.dilation * step;
        step *= a->given.taps;
        phase /= a->count;
        tap /= a->taps;
    }
    return given;
}
