#include "algos/cpu/im2col/phases.h"

static int64_t phases_along(const cb_axis *axis)
{
    return axis->transposed ? cb_min(axis->stride, axis->outputs) : 1;
}

int64_t cb_im2col_phase_count(const cb_problem *p)
{
    int64_t count = 1;
    for (int i = 0; i < CB_SPATIAL_AXES; i++) {
        const cb_axis axis = cb_axis_of(p, i);
        count *= phases_along(&axis);
    }
    return count;
}

/* Takes the axis's part out of a phase's `index`. */
static cb_axis plain_axis(cb_axis axis, int64_t *index, cb_spacing *spacing)
{
    *spacing = (cb_spacing){.step = 1, .dst_size = axis.outputs, .tap_step = 1};
    if (!axis.transposed)
        return axis;
    const cb_phase phase = cb_phase_of(&axis, *index % phases_along(&axis));
    *spacing = (cb_spacing){*index % phases_along(&axis), axis.stride, axis.outputs, phase.first_tap, phase.tap_step};
    *index /= phases_along(&axis);
    return (cb_axis){.inputs = axis.inputs,
                     .outputs = cb_div_up(axis.outputs, axis.stride),
                     .taps = phase.taps,
                     .stride = 1,
                     .dilation = phase.input_step,
                     .pad_before = -phase.first_input};
}

cb_im2col_phase cb_im2col_phase_of(const cb_problem *p, int64_t index)
{
    cb_im2col_phase phase = {.layer = {.channels = cb_group_ic(p), .pixel_elems = p->ic}};
    phase.layer.x = plain_axis(cb_axis_of(p, CB_AXIS_W), &index, &phase.x);
    phase.layer.y = plain_axis(cb_axis_of(p, CB_AXIS_H), &index, &phase.y);
    phase.layer.z = plain_axis(cb_axis_of(p, CB_AXIS_D), &index, &phase.z);
    return phase;
}

static int64_t filter_tap(const cb_problem *p, const cb_im2col_phase *phase, int64_t tap)
{
    const cb_plain_layer *l = &phase->layer;
    const int64_t z = phase->z.first_tap + tap / l->x.taps / l->y.taps * phase->z.tap_step;
    const int64_t y = phase->y.first_tap + tap / l->x.taps % l->y.taps * phase->y.tap_step;
    return (z * p->kh + y) * p->kw + phase->x.first_tap + tap % l->x.taps * phase->x.tap_step;
}

float *cb_im2col_pack(const cb_problem *p, const cb_im2col_phase *phase, bool is_nhwc, const float *filter,
                      float *packed)
{
    const int64_t group_ic = cb_group_ic(p), group_oc = cb_group_oc(p), depth = cb_columns_depth(&phase->layer);
    const int64_t taps = depth / group_ic, ic_step = cb_filter_offset(p, 0, 1);
    for (int64_t oc = 0; oc < p->oc; oc++) {
        float *own = is_nhwc ? packed + oc / group_oc * group_oc * depth + oc % group_oc : packed + oc * depth;
        for (int64_t tap = 0; tap < taps; tap++) {
            const float *from = filter + cb_filter_offset(p, oc, 0) + filter_tap(p, phase, tap);
            for (int64_t ic = 0; ic < group_ic; ic++)
                own[is_nhwc ? (tap * group_ic + ic) * group_oc : ic * taps + tap] = from[ic * ic_step];
        }
    }
    return packed + p->oc * depth;
}

cb_phase_run cb_phase_run_at(const cb_im2col_phase *phase, cb_range outputs)
{
    const cb_plain_layer *l = &phase->layer;
    const int64_t column = outputs.begin % l->x.outputs, row = outputs.begin / l->x.outputs, slice = row / l->y.outputs;
    const int64_t count = cb_min(outputs.end - outputs.begin, l->x.outputs - column);
    const int64_t x = phase->x.first + column * phase->x.step, y = phase->y.first + row % l->y.outputs * phase->y.step,
                  z = phase->z.first + slice % l->z.outputs * phase->z.step;
    if (z >= phase->z.dst_size || y >= phase->y.dst_size || x >= phase->x.dst_size)
        return (cb_phase_run){.outputs = count};
    const int64_t start = ((slice / l->z.outputs * phase->z.dst_size + z) * phase->y.dst_size + y) * phase->x.dst_size;
    return (cb_phase_run){count, {start + x, start + cb_min(x + count * phase->x.step, phase->x.dst_size)}};
}
