#include "algos/naive/reference.h"

#include <math.h>
#include <stdlib.h>

/* Every src and filter value is exact in a float. Both are kept with channels last, so that the sum runs over
 * neighbours. */
struct cb_reference {
    cb_problem problem;
    cb_weights quantisation;
    int64_t od, oh, ow, group_ic, group_oc;
    float *src;    /* N, D, H, W, IC, less the zero point */
    float *filter; /* OC, KD, KH, KW, IC/G, flipped for mode conv */
    double *bias, *sum_scales;
    const void *z;
};

static void copy_weights(cb_reference *r, const cb_weights *weights)
{
    const cb_problem *p = &r->problem;
    const int64_t taps = p->kd * p->kh * p->kw, bias_elems = cb_bias_elems(p);
    const cb_dtype filter_dtype = cb_filter_dtype(p), bias_dtype = cb_bias_dtype(p);
    for (int64_t oc = 0; oc < p->oc; oc++) {
        for (int64_t ic = 0; ic < r->group_ic; ic++) {
            const int64_t src_channel = oc / r->group_oc * r->group_ic + ic;
            int64_t at = taps * (p->transposed ? src_channel * r->group_oc + oc % r->group_oc : oc * r->group_ic + ic);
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
        .od = cb_od(p),
        .oh = cb_oh(p),
        .ow = cb_ow(p),
        .group_ic = cb_group_ic(p),
        .group_oc = cb_group_oc(p),
        .src = cb_alloc_untouched(cb_src_elems(p) * sizeof *r->src),
        .filter = cb_alloc(cb_filter_elems(p) * sizeof *r->filter),
        .bias = cb_alloc(cb_bias_elems(p) * sizeof *r->bias),
        .sum_scales = cb_alloc(p->oc * sizeof *r->sum_scales),
    };
    if (!r->src || !r->filter || !r->bias || !r->sum_scales) {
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
    free(r->sum_scales);
    free(r);
}

void cb_reference_set_z(cb_reference *r, const void *z)
{
    r->z = z;
}

void cb_reference_set_rows(cb_reference *r, const void *src, int part, int parts)
{
    const cb_problem *p = &r->problem;
    enum { BLOCK = 32 }; /* pixels whose channels are gathered together, so that both sides stay in the cache */
    const int64_t pixels = p->id * p->ih * p->iw, blocks = cb_div_up(pixels, BLOCK);
    const cb_range share = cb_share(p->n * blocks, part, parts);
    for (int64_t block = share.begin; block < share.end; block++) {
        const int64_t n = block / blocks, first = block % blocks * BLOCK, end = cb_min(first + BLOCK, pixels);
        for (int64_t c = 0; c < p->ic; c++)
            for (int64_t at = first; at < end; at++)
                r->src[(n * pixels + at) * p->ic + c] =
                    (float)(cb_load(p->dtype, src, (n * p->ic + c) * pixels + at) - r->quantisation.src_zero_point);
    }
}

/* A src in any layout, or with none, the reference's copy. */
typedef struct {
    const cb_tensor *layout;
    const void *values;
} source;

/* Over one pixel's channels of one group. */
static double dot(const cb_reference *r, source src, int64_t n, int64_t first_channel, int64_t y, int64_t x,
                  const float *filter)
{
    const cb_problem *p = &r->problem;
    double sum = 0;
    if (!src.layout) {
        const float *pixel = r->src + ((n * p->id * p->ih + y) * p->iw + x) * p->ic + first_channel;
#pragma omp simd reduction(+ : sum)
        for (int64_t c = 0; c < r->group_ic; c++)
            sum += (double)pixel[c] * filter[c];
        return sum;
    }
    const int64_t pixel = cb_tensor_offset(src.layout, n, 0, y, x), lanes = cb_format_pack(src.layout->format) - 1;
    for (int64_t c = 0, offset = lanes; c < r->group_ic; c++) {
        offset = (offset & lanes) < lanes ? offset + 1 : cb_tensor_channel_offset(src.layout, first_channel + c);
        sum += (cb_load(p->dtype, src.values, pixel + offset) - r->quantisation.src_zero_point) * filter[c];
    }
    return sum;
}

/* Along one axis, the input that reaches `output` through a tap that lies `reach` into the kernel. Negative if none. */
static inline int64_t input_of(bool transposed, int64_t inputs, int64_t stride, int64_t pad, int64_t output,
                               int64_t reach)
{
    int64_t input = output * stride - pad + reach;
    if (transposed)
        input = (output + pad - reach) % stride ? -1 : (output + pad - reach) / stride;
    return input < inputs ? input : -1;
}

static double convolve(const cb_reference *r, source src, int64_t n, int64_t oc, int64_t row, int64_t ox)
{
    const cb_problem *p = &r->problem;
    const int64_t channels = r->group_ic, first_channel = oc / r->group_oc * channels;
    const int64_t slice = r->od > 1 ? row / r->oh : 0, oy = row - slice * r->oh;
    double sum = 0;
    for (int64_t kz = 0; kz < p->kd; kz++) {
        const int64_t z = input_of(p->transposed, p->id, p->stride_d, p->pad_front, slice, kz * p->dilation_d);
        for (int64_t ky = 0; z >= 0 && ky < p->kh; ky++) {
            const int64_t y = input_of(p->transposed, p->ih, p->stride_h, p->pad_top, oy, ky * p->dilation_h);
            const float *filter = r->filter + ((oc * p->kd + kz) * p->kh + ky) * p->kw * channels;
            for (int64_t kx = 0; y >= 0 && kx < p->kw; kx++) {
                const int64_t x = input_of(p->transposed, p->iw, p->stride_w, p->pad_left, ox, kx * p->dilation_w);
                if (x >= 0)
                    sum += dot(r, src, n, first_channel, z * p->ih + y, x, filter + kx * channels);
            }
        }
    }
    return sum;
}

/* Unlike fmin and fmax, it lets NaN pass. */
static double clamp(double x, double low, double high)
{
    return x <= low ? low : x > high ? high : x;
}

static double activate(const cb_problem *p, double x)
{
    switch (p->act) {
    case CB_ACT_IDENTITY:
        return x;
    case CB_ACT_RELU:
        return clamp(x, 0, INFINITY);
    case CB_ACT_RELU6:
        return clamp(x, 0, 6);
    case CB_ACT_SIGMOID:
        return 1 / (1 + exp(-x));
    case CB_ACT_HSWISH:
        return x * clamp(x + 3, 0, 6) / 6;
    case CB_ACT_SILU:
        return x / (1 + exp(-x));
    case CB_ACT_GELU:
        return x / 2 * erfc(-x / sqrt(2));
    case CB_ACT_GELU_TANH:
        return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    case CB_ACT_TANH:
        return tanh(x);
    case CB_ACT_LEAKY_RELU:
        return x < 0 ? p->act_alpha * x : x;
    }
    return NAN;
}

static cb_reference_output finish(const cb_problem *p, double sum, double z)
{
    if (p->z_after)
        return (cb_reference_output){.before_activation = sum, .value = activate(p, sum) + z};
    return (cb_reference_output){.before_activation = sum + z, .value = activate(p, sum + z)};
}

cb_reference_output cb_reference_of(const cb_reference *r, const cb_tensor *layout, const void *src, int64_t n,
                                    int64_t oc, int64_t oy, int64_t ox)
{
    const cb_problem *p = &r->problem;
    const int64_t at = ((n * p->oc + oc) * r->od * r->oh + oy) * r->ow + ox;
    const double bias = p->bias == CB_BIAS_NONE ? 0 : r->bias[p->bias == CB_BIAS_FULL ? at : oc];
    const double sum = convolve(r, (source){layout, src}, n, oc, oy, ox) + bias;
    const double z = p->z ? cb_load(cb_dst_dtype(p), r->z, at) : 0;
    if (!cb_dtype_is_integer(p->dtype) || p->dst_s32)
        return finish(p, sum, z);
    const double step = r->quantisation.dst_scale, zero_point = r->quantisation.dst_zero_point;
    const double least = p->dtype == CB_U8 ? 0 : INT8_MIN;
    cb_reference_output output = finish(p, sum * r->sum_scales[oc], p->z ? (z - zero_point) * step : 0);
    output.value = fmin(fmax(rint(output.value / step) + zero_point, least), least + UINT8_MAX);
    return output;
}

cb_reference_output cb_reference_at(const cb_reference *r, int64_t n, int64_t oc, int64_t oy, int64_t ox)
{
    return cb_reference_of(r, NULL, NULL, n, oc, oy, ox);
}
