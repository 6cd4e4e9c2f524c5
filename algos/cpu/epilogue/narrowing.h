/* The epilogue of a narrow dst when all that is left is to scale, clamp and narrow. */
#ifndef CB_ALGOS_CPU_EPILOGUE_NARROWING_H
#define CB_ALGOS_CPU_EPILOGUE_NARROWING_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/simd/pack.h"

VEC_INLINE bool is_requantised(cb_dtype dtype)
{
    return dtype == CB_S8 || dtype == CB_U8;
}

/* What the narrowing loops read. The bounds are floats for half types, and else in every byte, as s8. */
typedef struct {
    vf low, high;
    vi zero_point; /* less 128, in every 16 bits */
    vf scales[4];
    bool adds_bias, leaks;
    vf bias[4], slope;
} narrowing;

VEC_INLINE vf leaked(const narrowing *n, vf value)
{
    return n->leaks ? vf_max(value * n->slope, value) : value;
}

VEC_INLINE narrowing start_narrowing(cb_dtype dtype, const cb_epilogue *e)
{
    narrowing n = {.low = vf_splat(e->low), .high = vf_splat(e->high)};
    if (is_requantised(dtype)) {
        const int32_t zero_point = dtype == CB_U8 ? e->zero_point - 128 : 0;
        n.zero_point = (vi)((uint16_t)zero_point * 0x00010001U + (vu){0});
        n.low = (vf)((uint8_t)((int32_t)e->low + zero_point) * 0x01010101U + (vu){0});
        n.high = (vf)((uint8_t)((int32_t)e->high + zero_point) * 0x01010101U + (vu){0});
    }
    return n;
}

VEC_INLINE void take_scales(narrowing *n, cb_dtype dtype, const cb_epilogue *e, int64_t channel, int across)
{
    UNROLL
    for (int i = 0; i < across * is_requantised(dtype); i++)
        n->scales[i] = vf_load(e->steps_per_unit + channel + i * VEC_LANES);
}

/* As narrow_sums, but it leaves bytes in the order of vi_pack_s8. */
VEC_INLINE vf narrow_in_parts(const narrowing *n, cb_dtype dtype, const vf *sums, int across, int count)
{
    const int vectors = 4 / vec_elem_bytes(dtype);
    vf x[4];
    UNROLL
    for (int i = 0; i < vectors; i++) {
        if (i >= count) {
            x[i] = x[0];
            continue;
        }
        x[i] = sums[i];
        if (n->adds_bias)
            x[i] = is_requantised(dtype) ? (vf)((vu)x[i] + (vu)n->bias[i % across]) : x[i] + n->bias[i % across];
        if (is_requantised(dtype))
            x[i] = (vf)vi_round_wide(leaked(n, vf_from_ints((vi)x[i]) * n->scales[i % across]));
        else
            x[i] = vf_min(n->high, vf_max(n->low, leaked(n, x[i])));
    }
    if (!is_requantised(dtype))
        return dtype == CB_BF16 ? vf_pack_bf16(x[0], x[1]) : vf_pack_f16(x[0], x[1]);
    const vi bytes = vi_pack_s8((const vi *)x, dtype == CB_U8 ? &n->zero_point : NULL, (vi)n->low, (vi)n->high);
    return (vf)(dtype == CB_U8 ? (vu)bytes ^ 0x80808080U : (vu)bytes);
}

/* One vector of dst, from 2 or 4 of sums: `across` of each pixel. Those past the first `count` are arbitrary. */
VEC_INLINE vf narrow_sums(const narrowing *n, cb_dtype dtype, const vf *sums, int across, int count)
{
    const vf packed = narrow_in_parts(n, dtype, sums, across, count);
    return is_requantised(dtype) ? vf_from_parts(packed) : packed;
}

/* The same, from memory. */
VEC_INLINE vf narrow(const narrowing *n, cb_dtype dtype, const float *sums, int64_t stride, int across, int pixels)
{
    vf loaded[4];
    UNROLL
    for (int i = 0; i < pixels * across; i++)
        loaded[i] = vf_load(sums + i / across * stride + i % across * VEC_LANES);
    return narrow_sums(n, dtype, loaded, across, pixels * across);
}

#endif
