#include "algos/cpu/im2col/columns.h"

#include <string.h>

static float *put_zeros(float *out, int64_t count)
{
    if (count > 0)
        memset(out, 0, count * sizeof *out);
    return out + count;
}

static float *put_values(float *restrict out, const float *restrict in, int64_t count, int64_t step)
{
    if (step == 1)
        memcpy(out, in, count * sizeof *out);
    else if (step == 2) /* a constant step vectorises */
        for (int64_t i = 0; i < count; i++)
            out[i] = in[i * 2];
    else
        for (int64_t i = 0; i < count; i++)
            out[i] = in[i * step];
    return out + count;
}

/* The i for which first + i * step lies in [0, size). */
static cb_range inside(int64_t first, int64_t step, int64_t size)
{
    return (cb_range){cb_div_up(cb_max(-first, 0), step), cb_div_up(cb_max(size - first, 0), step)};
}

static bool is_one_to_one(const cb_axis *a)
{
    return a->taps == 1 && a->stride == 1 && !a->pad_before && a->outputs == a->inputs;
}

bool cb_src_is_columns(const cb_plain_layer *l)
{
    return is_one_to_one(&l->z) && is_one_to_one(&l->y) && is_one_to_one(&l->x);
}

typedef struct {
    int64_t z, y, x;
} point;

static point tap_at(const cb_plain_layer *l, int64_t tap)
{
    return (point){tap / l->x.taps / l->y.taps, tap / l->x.taps % l->y.taps, tap % l->x.taps};
}

static int64_t input_of(const cb_axis *a, int64_t output, int64_t tap)
{
    return output * a->stride + tap * a->dilation - a->pad_before;
}

static bool is_input(const cb_axis *a, int64_t input)
{
    return input >= 0 && input < a->inputs;
}

/* One row of the tile: what a tap of `channel` contributes to `count` pixels, from the one `at`. */
static float *put_tap(const cb_plain_layer *l, const float *channel, point tap, point at, int64_t count, float *out)
{
    const int64_t first_x = input_of(&l->x, 0, tap.x);
    const cb_range valid = inside(first_x, l->x.stride, l->x.inputs);
    while (count > 0) {
        const int64_t z = input_of(&l->z, at.z, tap.z), y = input_of(&l->y, at.y, tap.y);
        const int64_t end = cb_min(l->x.outputs, at.x + count);
        const int64_t from = cb_max(valid.begin, at.x), to = cb_min(valid.end, end);
        if (!is_input(&l->z, z) || !is_input(&l->y, y) || from >= to) {
            out = put_zeros(out, end - at.x);
        } else {
            const float *row = channel + (z * l->y.inputs + y) * l->x.inputs;
            out = put_zeros(out, from - at.x);
            out = put_values(out, row + (first_x + from * l->x.stride), to - from, l->x.stride);
            out = put_zeros(out, end - to);
        }
        count -= end - at.x;
        at = at.y + 1 < l->y.outputs ? (point){.z = at.z, .y = at.y + 1} : (point){.z = at.z + 1};
    }
    return out;
}

void cb_columns_nchw(const cb_plain_layer *l, const float *src, cb_range depth, cb_range pixels, float *tile)
{
    const int64_t taps = l->z.taps * l->y.taps * l->x.taps, inputs = l->z.inputs * l->y.inputs * l->x.inputs;
    const int64_t row = pixels.begin / l->x.outputs;
    const point first = {row / l->y.outputs, row % l->y.outputs, pixels.begin % l->x.outputs};
    for (int64_t k = depth.begin; k < depth.end; k++)
        tile = put_tap(l, src + k / taps * inputs, tap_at(l, k % taps), first, pixels.end - pixels.begin, tile);
}

/* One row of the tile: `count` values of the window whose first input is `corner`, from `channel` of `tap` on. */
static float *put_window(const cb_plain_layer *l, const float *image, point corner, point tap, int64_t channel,
                         int64_t count, float *out)
{
    const bool taps_adjoin = l->channels == l->pixel_elems && l->x.dilation == 1;
    for (; count > 0; channel = 0) {
        const int64_t z = corner.z + tap.z * l->z.dilation, y = corner.y + tap.y * l->y.dilation,
                      x = corner.x + tap.x * l->x.dilation;
        const bool is_inside = is_input(&l->z, z) && is_input(&l->y, y) && is_input(&l->x, x);
        const int64_t taps = is_inside && taps_adjoin ? cb_min(l->x.taps - tap.x, l->x.inputs - x) : 1;
        const int64_t run = cb_min(count, taps * l->channels - channel);
        if (is_inside)
            out = put_values(out, image + ((z * l->y.inputs + y) * l->x.inputs + x) * l->pixel_elems + channel, run, 1);
        else
            out = put_zeros(out, run);
        count -= run;
        tap.x += taps;
        if (tap.x == l->x.taps)
            tap = tap.y + 1 < l->y.taps ? (point){.z = tap.z, .y = tap.y + 1} : (point){.z = tap.z + 1};
    }
    return out;
}

void cb_columns_nhwc(const cb_plain_layer *l, const float *src, cb_range depth, cb_range pixels, float *tile)
{
    const int64_t width = l->x.outputs, channel = depth.begin % l->channels;
    const point tap = tap_at(l, depth.begin / l->channels);
    for (int64_t row = pixels.begin / width; row * width < pixels.end; row++) {
        const int64_t slice = row / l->y.outputs, end = cb_min(width, pixels.end - row * width);
        const float *image = src + slice / l->z.outputs * l->z.inputs * l->y.inputs * l->x.inputs * l->pixel_elems;
        point corner = {.z = input_of(&l->z, slice % l->z.outputs, 0), .y = input_of(&l->y, row % l->y.outputs, 0)};
        for (int64_t x = cb_max(0, pixels.begin - row * width); x < end; x++) {
            corner.x = input_of(&l->x, x, 0);
            tile = put_window(l, image, corner, tap, channel, depth.end - depth.begin, tile);
        }
    }
}
