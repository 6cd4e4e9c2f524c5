/* Whether a problem is valid, and the sizes that follow from it. */
#ifndef CB_LAYOUTS_PROBLEM_H
#define CB_LAYOUTS_PROBLEM_H

#include "layouts/dtype.h"
#include "layouts/support/base.h"

/* Every field, and each padded side of src and dst, fits an int32. Every tensor stays below 2^56 elements even when
 * each of its channel counts is padded, and the FLOP count fits an int64, so code behind cb_problem_check multiplies
 * freely. */
enum { CB_MAX_DIMENSION = INT32_MAX };

enum { CB_ACT_COUNT = CB_ACT_LEAKY_RELU + 1 };

/* CB_INVALID names the field at fault. Everything below needs a problem that passed. */
cb_status cb_problem_check(const cb_problem *problem);

/* The 1x1 case that computes `batch` products of m x k by k x n, with no bias or activation; checked. */
cb_status cb_problem_from_gemm(int64_t m, int64_t n, int64_t k, int64_t batch, cb_problem *problem);

int64_t cb_flops(const cb_problem *problem);
/* Each input read once and dst written once, without padding. */
int64_t cb_least_bytes(const cb_problem *problem);

cb_dtype cb_filter_dtype(const cb_problem *problem);
cb_dtype cb_bias_dtype(const cb_problem *problem);
cb_dtype cb_dst_dtype(const cb_problem *problem);

int64_t cb_src_elems(const cb_problem *problem);
int64_t cb_filter_elems(const cb_problem *problem);
int64_t cb_bias_elems(const cb_problem *problem);
int64_t cb_dst_elems(const cb_problem *problem);

static inline int64_t cb_span_d(const cb_problem *p)
{
    return (p->kd - 1) * p->dilation_d + 1;
}

static inline int64_t cb_span_h(const cb_problem *p)
{
    return (p->kh - 1) * p->dilation_h + 1;
}

static inline int64_t cb_span_w(const cb_problem *p)
{
    return (p->kw - 1) * p->dilation_w + 1;
}

static inline int64_t cb_od(const cb_problem *p)
{
    if (p->transposed)
        return (p->id - 1) * p->stride_d + cb_span_d(p) + p->output_pad_d - p->pad_front - p->pad_back;
    return (p->id + p->pad_front + p->pad_back - cb_span_d(p)) / p->stride_d + 1;
}

static inline int64_t cb_oh(const cb_problem *p)
{
    if (p->transposed)
        return (p->ih - 1) * p->stride_h + cb_span_h(p) + p->output_pad_h - p->pad_top - p->pad_bottom;
    return (p->ih + p->pad_top + p->pad_bottom - cb_span_h(p)) / p->stride_h + 1;
}

static inline int64_t cb_ow(const cb_problem *p)
{
    if (p->transposed)
        return (p->iw - 1) * p->stride_w + cb_span_w(p) + p->output_pad_w - p->pad_left - p->pad_right;
    return (p->iw + p->pad_left + p->pad_right - cb_span_w(p)) / p->stride_w + 1;
}

/* Of one channel of one image. */
static inline int64_t cb_src_pixels(const cb_problem *p)
{
    return p->id * p->ih * p->iw;
}

static inline int64_t cb_dst_pixels(const cb_problem *p)
{
    return cb_od(p) * cb_oh(p) * cb_ow(p);
}

static inline int64_t cb_kernel_taps(const cb_problem *p)
{
    return p->kd * p->kh * p->kw;
}

static inline int64_t cb_group_ic(const cb_problem *p)
{
    return p->ic / p->groups;
}

static inline int64_t cb_group_oc(const cb_problem *p)
{
    return p->oc / p->groups;
}

/* K, the weights of one output channel: the products summed into an output, of which a transposed layer has fewer. */
static inline int64_t cb_products(const cb_problem *p)
{
    return cb_group_ic(p) * cb_kernel_taps(p);
}

/* Where the caller's filter has the taps that join output channel `oc` to input channel `ic` of its group. */
static inline int64_t cb_filter_offset(const cb_problem *p, int64_t oc, int64_t ic)
{
    const int64_t group_ic = cb_group_ic(p);
    if (!p->transposed)
        return (oc * group_ic + ic) * cb_kernel_taps(p);
    const int64_t group_oc = cb_group_oc(p);
    return ((oc / group_oc * group_ic + ic) * group_oc + oc % group_oc) * cb_kernel_taps(p);
}

/* Some field of depth is not at its default. */
static inline bool cb_is_3d(const cb_problem *p)
{
    return p->id > 1 || p->kd > 1 || p->stride_d > 1 || p->dilation_d > 1 || p->pad_front || p->pad_back ||
           p->output_pad_d;
}

/* One row in, through one row of taps, and one row out. */
static inline bool cb_is_1d(const cb_problem *p)
{
    return !cb_is_3d(p) && p->ih == 1 && p->kh == 1 && !p->pad_top && !p->pad_bottom && !p->output_pad_h;
}

static inline bool cb_is_depthwise(const cb_problem *p)
{
    return p->groups > 1 && p->groups == p->ic && p->groups == p->oc;
}

static inline bool cb_is_dilated(const cb_problem *p)
{
    return cb_span_d(p) > p->kd || cb_span_h(p) > p->kh || cb_span_w(p) > p->kw;
}

static inline bool cb_is_strided(const cb_problem *p)
{
    return p->stride_d > 1 || p->stride_h > 1 || p->stride_w > 1;
}

static inline bool cb_is_padded(const cb_problem *p)
{
    return p->pad_front || p->pad_back || p->pad_top || p->pad_left || p->pad_bottom || p->pad_right;
}

/* Each output pixel is a matrix product of the input pixel at the same place. */
static inline bool cb_is_pointwise(const cb_problem *p)
{
    return !p->transposed && cb_kernel_taps(p) == 1 && !cb_is_strided(p) && !cb_is_padded(p);
}

#endif
