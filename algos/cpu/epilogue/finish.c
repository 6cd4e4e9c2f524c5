/* The pass from sums to dst, compiled for each instruction set. */
#include "algos/cpu/epilogue/activation.h"
#include "algos/cpu/epilogue/narrowing.h"

/* A copy of what the loop reads, which stores to dst cannot alias. */
typedef struct {
    vf low, high; /* in dst's steps, from its zero point */
    const void *z, *full_bias;
    void *dst;
    const float *steps_per_unit;
    cb_act act;
    float step;
    int32_t zero_point;
} pass;

VEC_INLINE vu add_saturating(vu a, vu b)
{
    const vu sum = a + b, wrapped = (vu)((vi)((a ^ sum) & (b ^ sum)) >> 31), bound = (a >> 31) + INT32_MAX;
    return (sum & ~wrapped) | (bound & wrapped);
}

VEC_INLINE vf finish_s32(const pass *p, vu sum, int64_t at, int64_t count)
{
    if (p->full_bias)
        sum += (vu)vf_load_part_as(CB_S32, p->full_bias, at, count);
    if (p->z)
        sum = add_saturating(sum, (vu)vf_load_part_as(CB_S32, p->z, at, count));
    return (vf)(p->act == CB_ACT_RELU ? (vi)sum & ~((vi)sum >> 31) : (vi)sum);
}

/* `clamps_only`: there is no z, no full bias and no curved activation. */
VEC_INLINE vf finish_real(const pass *p, cb_dtype dtype, bool clamps_only, vf x, int64_t channel, int64_t at,
                          int64_t count)
{
    if (!clamps_only && p->full_bias) {
        const vf bias = vf_load_part_as(CB_F32, p->full_bias, at, count);
        x = is_requantised(dtype) ? (vf)((vu)x + (vu)bias) : x + bias;
    }
    if (is_requantised(dtype))
        x = vf_from_ints((vi)x) * vf_load(p->steps_per_unit + channel);
    if (!clamps_only && p->z)
        x += vf_load_part_as(dtype, p->z, at, count) - (dtype == CB_U8 ? (float)p->zero_point : 0);
    if (!clamps_only && p->act == CB_ACT_SIGMOID)
        x = is_requantised(dtype) ? vf_sigmoid(x * p->step) * (1 / p->step) : vf_sigmoid(x);
    if (!clamps_only && p->act == CB_ACT_HSWISH)
        x = is_requantised(dtype) ? vf_hswish(x * p->step) * (1 / p->step) : vf_hswish(x);
    x = vf_min(p->high, vf_max(p->low, x));
    return is_requantised(dtype) ? (vf)(vi_round(x) + (dtype == CB_U8 ? p->zero_point : 0)) : x;
}

VEC_INLINE void finish_vector(const pass *p, cb_dtype dtype, bool clamps_only, const float *sums, int64_t channel,
                              int64_t at, int64_t count)
{
    vf x = vf_load(sums);
    x = dtype == CB_S32 ? finish_s32(p, (vu)x, at, count) : finish_real(p, dtype, clamps_only, x, channel, at, count);
    vf_store_part_as(dtype, p->dst, at, count, x);
}

VEC_INLINE void finish_block(const pass *p, cb_dtype dtype, bool clamps_only, cb_sums block)
{
    const int64_t whole = block.channels / VEC_LANES * VEC_LANES;
    const float *sums = block.sums;
    int64_t at = block.dst_at;
    if (block.channels == VEC_LANES) {
        for (int64_t i = 0; i < block.pixels; i++, sums += block.sums_stride_elems, at += block.dst_stride_elems)
            finish_vector(p, dtype, clamps_only, sums, block.first_channel, at, VEC_LANES);
        return;
    }
    for (int64_t i = 0; i < block.pixels; i++, sums += block.sums_stride_elems, at += block.dst_stride_elems) {
        for (int64_t c = 0; c < whole; c += VEC_LANES)
            finish_vector(p, dtype, clamps_only, sums + c, block.first_channel + c, at + c, VEC_LANES);
        if (whole < block.channels)
            finish_vector(p, dtype, clamps_only, sums + whole, block.first_channel + whole, at + whole,
                          block.channels % VEC_LANES);
    }
}

VEC_INLINE void finish_as(cb_dtype dtype, const cb_epilogue *e, const cb_buffers *buffers, const cb_sums *block)
{
    const pass p = {.low = vf_splat(e->low),
                    .high = vf_splat(e->high),
                    .z = buffers->z,
                    .full_bias = e->full_bias,
                    .dst = buffers->dst,
                    .steps_per_unit = e->steps_per_unit,
                    .act = e->act,
                    .step = e->step,
                    .zero_point = e->zero_point};
    if (dtype == CB_F32 && !p.z && !p.full_bias && p.act != CB_ACT_SIGMOID && p.act != CB_ACT_HSWISH)
        finish_block(&p, dtype, true, *block);
    else
        finish_block(&p, dtype, false, *block);
}

static void finish_any(const cb_epilogue *epilogue, const cb_buffers *buffers, const cb_sums *block)
{
    switch (epilogue->dst_dtype) {
    case CB_F32:
        finish_as(CB_F32, epilogue, buffers, block);
        break;
    case CB_F16:
        finish_as(CB_F16, epilogue, buffers, block);
        break;
    case CB_BF16:
        finish_as(CB_BF16, epilogue, buffers, block);
        break;
    case CB_S8:
        finish_as(CB_S8, epilogue, buffers, block);
        break;
    case CB_U8:
        finish_as(CB_U8, epilogue, buffers, block);
        break;
    case CB_S32:
        finish_as(CB_S32, epilogue, buffers, block);
        break;
    }
}

/* A column of the block, `across` vectors wide. */
VEC_INLINE void narrow_column(narrowing *n, cb_dtype dtype, const cb_epilogue *e, char *dst, cb_sums block, int64_t c,
                              int across)
{
    const int bytes = vec_elem_bytes(dtype), together = 4 / bytes / across, piece = across * VEC_LANES * bytes;
    const int64_t stride = block.sums_stride_elems, step = block.dst_stride_elems * bytes;
    const float *sums = (const float *)block.sums + c;
    take_scales(n, dtype, e, block.first_channel + c, across);
    dst += (block.dst_at + c) * bytes;
    int64_t left = block.pixels;
    for (; left >= together; left -= together, sums += together * stride, dst += together * step) {
        const vf packed = narrow(n, dtype, sums, stride, across, together);
        if (together == 1 || step == piece) {
            vf_store(dst, packed);
            continue;
        }
        UNROLL
        for (int i = 0; i < together; i++)
            vf_store_piece(dst + i * step, packed, i, piece);
    }
    for (; together > 1 && left; left--, sums += stride, dst += step)
        vf_store_piece(dst, narrow(n, dtype, sums, stride, across, 1), 0, piece);
}

VEC_INLINE void narrow_block(cb_dtype dtype, const cb_epilogue *e, const cb_buffers *buffers, cb_sums block)
{
    narrowing n = start_narrowing(dtype, e);
    int64_t c = 0;
    for (; is_requantised(dtype) && c + 4 * VEC_LANES <= block.channels; c += 4 * VEC_LANES)
        narrow_column(&n, dtype, e, buffers->dst, block, c, 4);
    for (; c + 2 * VEC_LANES <= block.channels; c += 2 * VEC_LANES)
        narrow_column(&n, dtype, e, buffers->dst, block, c, 2);
    for (; c + VEC_LANES <= block.channels; c += VEC_LANES)
        narrow_column(&n, dtype, e, buffers->dst, block, c, 1);
    if (c < block.channels) {
        block.sums = (const float *)block.sums + c;
        block.channels -= c;
        block.first_channel += c;
        block.dst_at += c;
        finish_any(e, buffers, &block);
    }
}

#define DEFINE_NARROWING(name, dtype)                                                                                  \
    static void name(const cb_epilogue *epilogue, const cb_buffers *buffers, const cb_sums *block)                     \
    {                                                                                                                  \
        narrow_block(dtype, epilogue, buffers, *block);                                                                \
    }
DEFINE_NARROWING(to_f16, CB_F16)
DEFINE_NARROWING(to_bf16, CB_BF16)
DEFINE_NARROWING(to_s8, CB_S8)
DEFINE_NARROWING(to_u8, CB_U8)

const cb_finishers VEC_NAME(cb_finish) = {
    .any = finish_any, .narrowing = {[CB_F16] = to_f16, [CB_BF16] = to_bf16, [CB_S8] = to_s8, [CB_U8] = to_u8}};
