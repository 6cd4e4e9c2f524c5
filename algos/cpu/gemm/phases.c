#include "algos/cpu/gemm/phases.h"

static cb_phase_axis phase_along(const cb_window_axis *a, int64_t index)
{
    if (!a->layer.transposed)
        return (cb_phase_axis){.outputs = a->outputs, .taps = a->taps, .tap_step = 1};
    const cb_phase phase = cb_phase_of(&a->layer, index);
    return (cb_phase_axis){.outputs = phase.outputs,
                           .taps = phase.taps,
                           .first_tap = a->taps - 1 - phase.first_tap,
                           .tap_step = -phase.tap_step};
}

static int64_t count_segments(const cb_window *w, const cb_window_phase *phase)
{
    return phase->z.taps * phase->y.taps * phase->x.taps / w->segment_taps;
}

cb_window_phase cb_window_phase_of(const cb_window *w, int64_t index)
{
    const int64_t x = index % w->x.phases, y = index / w->x.phases % w->y.phases, z = index / w->x.phases / w->y.phases;
    cb_window_phase phase = {.z = phase_along(&w->z, z),
                             .y = phase_along(&w->y, y),
                             .x = phase_along(&w->x, x),
                             .dst_pixel = (z * w->y.layer.outputs + y) * w->x.layer.outputs + x};
    phase.segments = count_segments(w, &phase);
    return phase;
}

cb_window_phase cb_window_fullest_phase(const cb_window *w)
{
    cb_window_phase phase = cb_window_phase_of(w, 0);
    phase.z.taps = cb_div_up(w->z.taps, phase.z.tap_step);
    phase.y.taps = cb_div_up(w->y.taps, phase.y.tap_step);
    phase.x.taps = cb_div_up(w->x.taps, phase.x.tap_step);
    phase.segments = count_segments(w, &phase);
    return phase;
}

int64_t cb_segment_tap(const cb_window *w, const cb_window_phase *phase, int64_t segment)
{
    const int64_t own = segment * w->segment_taps, row = own / phase->x.taps;
    const int64_t x = phase->x.first_tap + own % phase->x.taps * phase->x.tap_step;
    const int64_t y = phase->y.first_tap + row % phase->y.taps * phase->y.tap_step;
    const int64_t z = phase->z.first_tap + row / phase->y.taps * phase->z.tap_step;
    return (z * w->y.taps + y) * w->x.taps + x;
}
