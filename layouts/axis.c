#include "layouts/axis.h"

cb_axis cb_axis_of(const cb_problem *p, int axis)
{
    if (axis == CB_AXIS_D)
        return (cb_axis){p->id,        cb_od(p),    p->kd,           p->stride_d,  p->dilation_d,
                         p->pad_front, p->pad_back, p->output_pad_d, p->transposed};
    if (axis == CB_AXIS_H)
        return (cb_axis){p->ih,      cb_oh(p),      p->kh,           p->stride_h,  p->dilation_h,
                         p->pad_top, p->pad_bottom, p->output_pad_h, p->transposed};
    return (cb_axis){p->iw,       cb_ow(p),     p->kw,           p->stride_w,  p->dilation_w,
                     p->pad_left, p->pad_right, p->output_pad_w, p->transposed};
}

void cb_axis_set(cb_problem *p, int axis, const cb_axis *values)
{
    const int64_t sizes[] = {values->inputs,     values->taps,      values->stride,    values->dilation,
                             values->pad_before, values->pad_after, values->output_pad};
    int64_t *const fields[CB_SPATIAL_AXES][CB_COUNT(sizes)] = {
        {&p->id, &p->kd, &p->stride_d, &p->dilation_d, &p->pad_front, &p->pad_back, &p->output_pad_d},
        {&p->ih, &p->kh, &p->stride_h, &p->dilation_h, &p->pad_top, &p->pad_bottom, &p->output_pad_h},
        {&p->iw, &p->kw, &p->stride_w, &p->dilation_w, &p->pad_left, &p->pad_right, &p->output_pad_w},
    };
    for (size_t i = 0; i < CB_COUNT(sizes); i++)
        *fields[axis][i] = sizes[i];
}

int64_t cb_axis_input(const cb_axis *a, int64_t output, int64_t tap)
{
    const int64_t shift = tap * a->dilation - a->pad_before;
    if (a->transposed && (output - shift) % a->stride)
        return -1;
    const int64_t input = a->transposed ? (output - shift) / a->stride : output * a->stride + shift;
    return input >= 0 && input < a->inputs ? input : -1;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

cb_phase cb_phase_of(const cb_axis *a, int64_t phase)
{
    const int64_t common = common_divisor(a->stride, a->dilation), period = a->stride / common;
    cb_phase result = {
        .outputs = cb_div_up(a->outputs - phase, a->stride), .input_step = a->dilation / common, .tap_step = -period};
    for (int64_t tap = a->taps - 1; tap >= cb_max(0, a->taps - period) && !result.taps; tap--) {
        const int64_t distance = phase + a->pad_before - tap * a->dilation;
        if (distance % a->stride == 0) {
            result.taps = tap / period + 1;
            result.first_tap = tap;
            result.first_input = distance / a->stride;
        }
    }
    return result;
}
