/* The operator: dst = act(conv(src, filter) + bias + z), in one to three dimensions, plain or transposed. */
#ifndef CONVBIAS_PROBLEM_H
#define CONVBIAS_PROBLEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { CB_F32, CB_F16, CB_BF16, CB_S8, CB_U8, CB_S32 /* an integer bias or dst only */ } cb_dtype;
typedef enum { CB_BIAS_CHANNEL, CB_BIAS_NONE, CB_BIAS_FULL /* of dst's shape */ } cb_bias;
typedef enum {
    CB_ACT_RELU,
    CB_ACT_IDENTITY,
    CB_ACT_RELU6,
    CB_ACT_SIGMOID,
    CB_ACT_HSWISH,    /* x * clamp(x + 3, 0, 6) / 6 */
    CB_ACT_SILU,      /* x * sigmoid(x) */
    CB_ACT_GELU,      /* x / 2 * (1 + erf(x / sqrt(2))) */
    CB_ACT_GELU_TANH, /* x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) */
    CB_ACT_TANH,
    CB_ACT_LEAKY_RELU /* x, or act_alpha * x below 0 */
} cb_act;
typedef enum { CB_MODE_XCORR, CB_MODE_CONV /* the kernel is flipped */ } cb_mode;

/* Start from CB_PROBLEM_INIT. `size` is the struct's version: fields are only ever added at the end.
 * A 1-D layer has ih = kh = 1. A tensor's depth, when it has one, comes just before its height. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): the order is the interface */
    size_t size;
    int64_t n, ic, ih, iw, oc, kh, kw, groups; /* ic and oc are totals over all groups */
    int64_t stride_h, stride_w;
    int64_t pad_top, pad_left, pad_bottom, pad_right;
    int64_t dilation_h, dilation_w; /* 1 means none */
    cb_dtype dtype;
    cb_bias bias;
    cb_act act;
    cb_mode mode;
    bool z;       /* add a tensor of dst's shape and type, before the activation unless z_after */
    bool dst_s32; /* integer types: dst is the int32 sum, not requantised */

    int64_t id, kd, stride_d, dilation_d, pad_front, pad_back; /* depth */
    /* Transposed layers only: more outputs at the far end, fewer than the stride or the dilation. */
    int64_t output_pad_d, output_pad_h, output_pad_w;
    float act_alpha; /* only CB_ACT_LEAKY_RELU reads it */
    /* As PyTorch's ConvTranspose. ic, id, ih and iw still describe src, and each size of dst is
     * (i - 1) * stride + dilation * (k - 1) + 1 + output_pad - both paddings. */
    bool transposed;
    bool z_after; /* dst = act(conv + bias) + z; it needs z */
} cb_problem;

#define CB_PROBLEM_INIT                                                                                                \
    {                                                                                                                  \
        .size = sizeof(cb_problem), .n = 1, .groups = 1, .stride_h = 1, .stride_w = 1, .dilation_h = 1,                \
        .dilation_w = 1, .id = 1, .kd = 1, .stride_d = 1, .dilation_d = 1, .act_alpha = 0.01F                          \
    }

/* What stays the same between runs. Start from CB_WEIGHTS_INIT; `size` is the struct's version.
 * Floating-point problems have filter and bias in their own type. Integer ones have an s8 filter and an s32 bias. */
typedef struct {
    size_t size;
    const void *filter; /* OC, IC/G, KD, KH, KW; or IC, OC/G, KD, KH, KW when transposed */
    const void *bias;   /* OC, or N, OC, OD, OH, OW when full, or NULL when none */

    /* Integer types only: real value = (stored value - zero point) * scale. z is quantised as dst is. */
    const float *filter_scales; /* OC of them; NULL means all 1 */
    float src_scale, dst_scale;
    int32_t src_zero_point, dst_zero_point; /* 0 unless the type is u8 */
} cb_weights;

#define CB_WEIGHTS_INIT                                                                                                \
    {                                                                                                                  \
        .size = sizeof(cb_weights), .src_scale = 1, .dst_scale = 1                                                     \
    }

#endif
