/* A problem along one of its three axes, and the phases into which a transposed layer splits there. */
#ifndef CB_LAYOUTS_AXIS_H
#define CB_LAYOUTS_AXIS_H

#include "layouts/problem.h"

/* Outermost first. An axis that a layer lacks has one input, one tap and one output. */
enum { CB_AXIS_D, CB_AXIS_H, CB_AXIS_W, CB_SPATIAL_AXES };

/* Plain:       output o sums, over taps k, input o * stride + k * dilation - pad_before.
 * Transposed:  input i adds, by tap k, to output i * stride + k * dilation - pad_before. */
typedef struct {
    int64_t inputs, outputs, taps, stride, dilation, pad_before, pad_after, output_pad;
    bool transposed;
} cb_axis;

cb_axis cb_axis_of(const cb_problem *problem, int axis);
/* Sets all but `outputs`, which follows, and `transposed`, which the axes share. */
void cb_axis_set(cb_problem *problem, int axis, const cb_axis *values);

/* The input that `tap` brings to `output`, or -1 when it brings none. */
int64_t cb_axis_input(const cb_axis *axis, int64_t output, int64_t tap);

static inline int64_t cb_axis_span(const cb_axis *axis)
{
    return (axis->taps - 1) * axis->dilation + 1;
}

/* Phase r of a transposed axis is its outputs r, r + stride, r + 2 * stride... They are a plain layer of stride 1:
 *
 *   dst[r + j * stride] = sum over t < taps of src[j + first_input + t * input_step] * filter[first_tap + t * tap_step]
 *
 * for j < outputs, where src is zero beyond its ends. Either count may be 0: a phase without taps holds the bias alone.
 * Both steps are the same in every phase of an axis. */
typedef struct {
    int64_t outputs, taps;
    int64_t first_input, input_step; /* the first may be negative; the step is positive */
    int64_t first_tap, tap_step;     /* the step is negative */
} cb_phase;

/* `phase` is below the stride. */
cb_phase cb_phase_of(const cb_axis *axis, int64_t phase);

#endif
