#include "algos/cuda/direct/phases.h"

#include "layouts/axis.h"

static int64_t phases_along(const cb_axis *a)
{
    return a->transposed ? cb_min(a->stride, a->outputs) : 1;
}

/* From one of a phase's taps to the next. */
static int64_t period_of(const cb_axis *a)
{
    return a->stride / cb_common_divisor(a->stride, a->dilation);
}

int64_t cb_phase_count(const cb_problem *p)
{
    int64_t count = 1;
    for (int i = 0; i < CB_SPATIAL_AXES; i++) {
        const cb_axis a = cb_axis_of(p, i);
        count *= phases_along(&a);
    }
    return count;
}

cb_problem cb_phased_problem(const cb_problem *p)
{
    cb_problem plain = *p;
    plain.transposed = false;
    plain.n *= cb_phase_count(p);
    for (int i = 0; p->transposed && i < CB_SPATIAL_AXES; i++) {
        const cb_axis a = cb_axis_of(p, i);
        cb_axis phase = {.inputs = a.inputs,
                         .taps = cb_div_up(a.taps, period_of(&a)),
                         .stride = 1,
                         .dilation = a.dilation * period_of(&a) / a.stride};
        /* Each phase has a padding of its own. This is the most, which decides how wide the kernel's offsets are. */
        phase.pad_before = cb_axis_span(&phase) - 1 + (cb_axis_span(&a) - 1) / a.stride;
        phase.pad_after = cb_div_up(a.outputs, a.stride) + cb_axis_span(&phase) - 1 - phase.pad_before - a.inputs;
        cb_axis_set(&plain, i, &phase);
    }
    return plain;
}

int64_t cb_phased_tap(const cb_problem *p, int64_t phase, int64_t tap)
{
    if (!p->transposed)
        return tap;
    int64_t phased = 0, inner_taps = 1;
    for (int i = CB_AXIS_W; i >= CB_AXIS_D; i--) {
        const cb_axis a = cb_axis_of(p, i);
        const int64_t own = tap % a.taps, taps = cb_div_up(a.taps, period_of(&a));
        if ((phase % phases_along(&a) + a.pad_before - own * a.dilation) % a.stride)
            return -1;
        phased += inner_taps * (taps - 1 - own / period_of(&a));
        inner_taps *= taps;
        tap /= a.taps;
        phase /= phases_along(&a);
    }
    return phased;
}

void cb_phases_define(const cb_problem *p, cb_cuda_kernel *kernel)
{
    for (int i = 0; p->transposed && i < CB_SPATIAL_AXES; i++) {
        const cb_axis a = cb_axis_of(p, i);
        cb_cuda_define_along(kernel, "CB_OWN_OUTPUTS", i, a.outputs);
        cb_cuda_define_along(kernel, "CB_OWN_STRIDE", i, a.stride);
        cb_cuda_define_along(kernel, "CB_OWN_DILATION", i, a.dilation);
        cb_cuda_define_along(kernel, "CB_OWN_PAD", i, a.pad_before);
        cb_cuda_define_along(kernel, "CB_OWN_FIRST_TAPS", i, cb_min(a.taps, period_of(&a)));
    }
}
