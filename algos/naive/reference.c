#include "algos/naive/reference.h"

#include <math.h>
#include <stdlib.h>

/* Every src and filter value is exact in a float. Both are kept with channels last, so that the sum runs over
 * neighbours. */
struct cb_reference {
    cb_problem problem;
    cb_weights quantisation;
    int64_t oh, ow, group_ic, group_oc;
    float *src;    /* N, H, W, IC, less the zero point */
    float *filter; /* OC, KH, KW, IC/G, flipped for mode conv */
    double *bias, *z, *sum_scales;
};

static void copy_weights(cb_reference *r, const cb_weights *weights)
{
    const cb_problem *p = &r->problem;
    const int64_t taps = p->kh * p->kw, bias_elems = cb_bias_elems(p);
    const cb_dtype filter_dtype = cb_filter_dtype(p), bias_dtype = cb_bias_dtype(p);
    for (int64_t oc = 0, at = 0; oc < p->oc; oc++) {
        for (int64_t ic = 0; ic < r->group_ic; ic++) {
            for (int64_t tap = 0; tap < taps; tap++) {
                const int64_t place = p->mode == CB_MODE_CONV ? taps - 1 - tap : tap;
                r->filter[(oc * taps + place) * r->group_ic + ic] = (float)cb_load(filter_dtype, weights->filter, at++);
            }
        }
        r->sum_scales[oc] = (double)weights->src_scale * (weights->filter_scales ? weights->filter_scales[oc] : 1);
    }
    for (int64_t i = 0; i < bias_elems; i++)
        r->bias[i] = cb_load(bias_dtype, weights->bias, i);
}

cb_status cb_reference_create(const cb_problem *p, const cb_weights *weights, cb_reference **reference)
{
    cb_reference *r = *reference = cb_alloc(sizeof *r);
    if (!r)
        return CB_NO_MEMORY;
    *r = (cb_reference){
        .problem = *p,
        .quantisation = cb_dtype_is_integer(p->dtype) ? *weights : (cb_weights)CB_WEIGHTS_INIT,
        .oh = cb_oh(p),
        .ow = cb_ow(p),
        .group_ic = cb_group_ic(p),
        .group_oc = cb_group_oc(p),
        .src = cb_alloc_untouched(cb_src_elems(p) * sizeof *r->src),
        .filter = cb_alloc(cb_filter_elems(p) * sizeof *r->filter),
        .bias = cb_alloc(cb_bias_elems(p) * sizeof *r->bias),
        .z = cb_alloc_untouched(p->z ? cb_dst_elems(p) * sizeof *r->z : 0),
        .sum_scales = cb_alloc(p->oc * sizeof *r->sum_scales),
    };
    if (!r->src || !r->filter || !r->bias || !r->z || !r->sum_scales) {
        cb_reference_destroy(r);
        *reference = NULL;
        return CB_NO_MEMORY;
    }
    copy_weights(r, weights);
    return CB_OK;
}

void cb_reference_destroy(cb_reference *r)
{
    if (!r)
        return;
    free(r->src);
    free(r->filter);
    free(r->bias);
    free(r->z);
    free(r->sum_scales);
    free(r);
}

void cb_reference_set_rows(cb_reference *r, const void *src, const void *z, int part, int parts)
{
    const cb_problem *p = &r->problem;
    const cb_range rows = cb_share(p->n * p->ih, part, parts),
                   outputs = cb_share(p->z ? cb_dst_elems(p) : 0, part, parts);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t n = row / p->ih, y = row % p->ih;
        for (int64_t c = 0; c < p->ic; c++)
            for (int64_t x = 0; x < p->iw; x++)
                r->src[(row * p->iw + x) * p->ic + c] =
                    (float)(cb_load(p->dtype, src, ((n * p->ic + c) * p->ih + y) * p->iw + x) -
                            r->quantisation.src_zero_point);
    }
    const cb_dtype z_dtype = cb_dst_dtype(p);
    for (int64_t i = outputs.begin; i < outputs.end; i++)
        r->z[i] = cb_load(z_dtype, z, i);
}

void cb_reference_set_inputs(cb_reference *r, const void *src, const void *z)
{
    cb_reference_set_rows(r, src, z, 0, 1);
}

static double convolve(const cb_reference *r, int64_t n, int64_t oc, int64_t oy, int64_t ox)
{
    const cb_problem *p = &r->problem;
    const int64_t channels = r->group_ic, first_channel = oc / r->group_oc * channels;
    double sum = 0;
    for (int64_t ky = 0; ky < p->kh; ky++) {
        const int64_t y = oy * p->stride_h - p->pad_top + ky * p->dilation_h;
        if (y < 0 || y >= p->ih)
            continue;
        for (int64_t kx = 0; kx < p->kw; kx++) {
            const int64_t x = ox * p->stride_w - p->pad_left + kx * p->dilation_w;
            if (x < 0 || x >= p->iw)
                continue;
            const float *src = r->src + ((n * p->ih + y) * p->iw + x) * p->ic + first_channel;
            const float *filter = r->filter + ((oc * p->kh + ky) * p->kw + kx) * channels;
#pragma omp simd reduction(+ : sum)
            for (int64_t c = 0; c < channels; c++)
                sum += (double)src[c] * filter[c];
        }
    }
    return sum;
}

/* Unlike fmin and fmax, it lets NaN pass. */
static double clamp(double x, double low, double high)
{
    return x <= low ? low : x > high ? high : x;
}

static double activate(cb_act act, double x)
{
    switch (act) {
    case CB_ACT_RELU:
        return clamp(x, 0, INFINITY);
    case CB_ACT_RELU6:
        return clamp(x, 0, 6);
    case CB_ACT_SIGMOID:
        return 1 / (1 + exp(-x));
    case CB_ACT_HSWISH:
        return x * clamp(x + 3, 0, 6) / 6;
    default:
        return x;
    }
}

cb_reference_output cb_reference_at(const cb_reference *r, int64_t n, int64_t oc, int64_t oy, int64_t ox)
{
    const cb_problem *p = &r->problem;
    const int64_t at = ((n * p->oc + oc) * r->oh + oy) * r->ow + ox;
    const double bias = p->bias == CB_BIAS_NONE ? 0 : r->bias[p->bias == CB_BIAS_FULL ? at : oc];
    const double sum = convolve(r, n, oc, oy, ox) + bias;
    if (!cb_dtype_is_integer(p->dtype) || p->dst_s32) {
        const double total = sum + (p->z ? r->z[at] : 0);
        return (cb_reference_output){.before_activation = total, .value = activate(p->act, total)};
    }
    const double step = r->quantisation.dst_scale, zero_point = r->quantisation.dst_zero_point;
    const double real = sum * r->sum_scales[oc] + (p->z ? (r->z[at] - zero_point) * step : 0);
    const double least = p->dtype == CB_U8 ? 0 : INT8_MIN, stored = rint(activate(p->act, real) / step) + zero_point;
    return (cb_reference_output){.before_activation = real, .value = fmin(fmax(stored, least), least + UINT8_MAX)};
}
