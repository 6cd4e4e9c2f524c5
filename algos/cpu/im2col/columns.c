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

/* One row of the tile: what tap (ky, kx) of `plane` contributes to each pixel. */
static float *put_tap(const cb_problem *p, const float *plane, int64_t ky, int64_t kx, cb_range pixels, float *out)
{
    const int64_t ow = cb_ow(p), first_x = kx * p->dilation_w - p->pad_left;
    const cb_range valid = inside(first_x, p->stride_w, p->iw);
    int64_t y = pixels.begin / ow * p->stride_h + ky * p->dilation_h - p->pad_top, begin = pixels.begin % ow;
    for (int64_t left = pixels.end - pixels.begin; left > 0; y += p->stride_h, begin = 0) {
        const int64_t end = cb_min(ow, begin + left);
        const int64_t from = cb_max(valid.begin, begin), to = cb_min(valid.end, end);
        if (y < 0 || y >= p->ih || from >= to) {
            out = put_zeros(out, end - begin);
        } else {
            out = put_zeros(out, from - begin);
            out = put_values(out, plane + (y * p->iw + first_x + from * p->stride_w), to - from, p->stride_w);
            out = put_zeros(out, end - to);
        }
        left -= end - begin;
    }
    return out;
}

void cb_columns_nchw(const cb_problem *p, const float *src, cb_range depth, cb_range pixels, float *tile)
{
    const int64_t taps = p->kh * p->kw;
    for (int64_t k = depth.begin; k < depth.end; k++)
        tile = put_tap(p, src + k / taps * p->ih * p->iw, k % taps / p->kw, k % p->kw, pixels, tile);
}

typedef struct {
    int64_t ky, kx, channel;
} window_place;

/* One row of the tile: `count` values from `at` on, of the window whose corner is (top, left). */
static float *put_window(const cb_problem *p, const float *image, int64_t top, int64_t left, window_place at,
                         int64_t channels, int64_t count, float *out)
{
    const bool taps_adjoin = p->groups == 1 && p->dilation_w == 1;
    while (count > 0) {
        const int64_t y = top + at.ky * p->dilation_h, x = left + at.kx * p->dilation_w;
        const bool is_inside = y >= 0 && y < p->ih && x >= 0 && x < p->iw;
        const int64_t taps = is_inside && taps_adjoin ? cb_min(p->kw - at.kx, p->iw - x) : 1;
        const int64_t run = cb_min(count, taps * channels - at.channel);
        out = is_inside ? put_values(out, image + (y * p->iw + x) * p->ic + at.channel, run, 1) : put_zeros(out, run);
        count -= run;
        at = at.kx + taps < p->kw ? (window_place){.ky = at.ky, .kx = at.kx + taps} : (window_place){.ky = at.ky + 1};
    }
    return out;
}

void cb_columns_nhwc(const cb_problem *p, const float *src, cb_range depth, cb_range pixels, float *tile)
{
    const int64_t oh = cb_oh(p), ow = cb_ow(p), channels = cb_group_ic(p), tap = depth.begin / channels;
    const window_place start = {.ky = tap / p->kw, .kx = tap % p->kw, .channel = depth.begin % channels};
    for (int64_t row = pixels.begin / ow; row * ow < pixels.end; row++) {
        const float *image = src + row / oh * p->ih * p->iw * p->ic;
        const int64_t top = row % oh * p->stride_h - p->pad_top, end = cb_min(ow, pixels.end - row * ow);
        for (int64_t ox = cb_max(0, pixels.begin - row * ow); ox < end; ox++)
            tile = put_window(p, image, top, ox * p->stride_w - p->pad_left, start, channels, depth.end - depth.begin,
                              tile);
    }
}
