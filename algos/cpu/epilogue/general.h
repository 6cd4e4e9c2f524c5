/* The epilogue for any problem. A turn finishes four vectors, which share its branches and hide each other's latency.
 * It reads them all before it stores one, so the sums may lie in dst. */
#ifndef CB_ALGOS_CPU_EPILOGUE_GENERAL_H
#define CB_ALGOS_CPU_EPILOGUE_GENERAL_H

#include "algos/cpu/epilogue/activation.h"
#include "algos/cpu/epilogue/narrowing.h"

enum { TURN_VECTORS = 4 };

/* Where a turn's vectors lie, in elements from its first. */
typedef struct {
    int64_t sums[TURN_VECTORS], dst[TURN_VECTORS], channel[TURN_VECTORS];
    int64_t lanes; /* that exist in each */
} turn_shape;

/* `across` vectors of each pixel. Where the pixels run out, the last is repeated. */
VEC_INLINE turn_shape shape_turn(const cb_sums *block, int across, int64_t pixels, int64_t lanes)
{
    turn_shape shape = {.lanes = lanes};
    UNROLL
    for (int i = 1; i < TURN_VECTORS; i++) {
        const int64_t pixel = cb_min(i >> across / 2, pixels - 1);
        shape.channel[i] = (i & (across - 1)) * VEC_LANES;
        shape.sums[i] = pixel * block->sums_stride_elems + shape.channel[i];
        shape.dst[i] = pixel * block->dst_stride_elems + shape.channel[i];
    }
    return shape;
}

VEC_INLINE vu add_saturating(vu a, vu b)
{
    const vu sum = a + b, wrapped = (vu)((vi)((a ^ sum) & (b ^ sum)) >> 31), bound = (a >> 31) + INT32_MAX;
    return (sum & ~wrapped) | (bound & wrapped);
}

VEC_INLINE void add_full_bias(const cb_epilogue *e, cb_dtype dtype, const turn_shape *shape, int64_t at, vf *x)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++) {
        const vf bias = vf_load_part_as(CB_F32, e->full_bias, at + shape->dst[i], shape->lanes);
        x[i] = is_requantised(dtype) || dtype == CB_S32 ? (vf)((vu)x[i] + (vu)bias) : x[i] + bias;
    }
}

VEC_INLINE void add_z(const cb_epilogue *e, cb_dtype dtype, const turn_shape *shape, const void *z, int64_t at, vf *x)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++) {
        const vf stored = vf_load_part_as(dtype, z, at + shape->dst[i], shape->lanes);
        if (dtype == CB_S32)
            x[i] = (vf)add_saturating((vu)x[i], (vu)stored);
        else
            x[i] += dtype == CB_U8 ? stored - (float)e->zero_point : stored;
    }
}

VEC_INLINE void scale_turn(vf *x, float factor)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++)
        x[i] *= factor;
}

/* Requantised values come and go in dst's steps. */
VEC_INLINE void activate_turn(const cb_epilogue *e, cb_dtype dtype, vf *x)
{
    if (dtype == CB_S32) {
        UNROLL
        for (int i = 0; i < TURN_VECTORS; i++)
            x[i] = e->act == CB_ACT_RELU ? (vf)((vi)x[i] & ~((vi)x[i] >> 31)) : x[i];
    } else if (!is_requantised(dtype)) {
        vf_activate_all(e->act, x, TURN_VECTORS);
    } else if (!e->bounds_activate) {
        scale_turn(x, e->step);
        vf_activate_all(e->act, x, TURN_VECTORS);
        scale_turn(x, e->inverse_step);
    }
}

VEC_INLINE void store_turn(const cb_epilogue *e, cb_dtype dtype, const turn_shape *shape, void *dst, int64_t at, vf *x)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++) {
        if (is_requantised(dtype)) {
            const vi steps = vi_round(vf_min(vf_splat(e->high), vf_max(vf_splat(e->low), x[i])));
            x[i] = (vf)(dtype == CB_U8 ? steps + e->zero_point : steps);
        }
        if (dtype == CB_BF16 && shape->lanes == VEC_LANES)
            vf_store_piece((uint16_t *)dst + at + shape->dst[i], vf_pack_bf16(x[i & ~1], x[i | 1]), i % 2,
                           sizeof(vf) / 2);
        else
            vf_store_part_as(dtype, dst, at + shape->dst[i], shape->lanes, x[i]);
    }
}

VEC_INLINE void finish_turn(const cb_epilogue *e, cb_dtype dtype, const cb_buffers *buffers, const turn_shape *shape,
                            const float *sums, int64_t channel, int64_t at)
{
    vf x[TURN_VECTORS];
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++)
        x[i] = vf_load(sums + shape->sums[i]);
    if (e->full_bias)
        add_full_bias(e, dtype, shape, at, x);
    UNROLL
    for (int i = 0; i < TURN_VECTORS * is_requantised(dtype); i++)
        x[i] = vf_from_ints((vi)x[i]) * vf_load(e->steps_per_unit + channel + shape->channel[i]);
    if (e->adds_z_before)
        add_z(e, dtype, shape, buffers->z, at, x);
    activate_turn(e, dtype, x);
    if (e->adds_z_after)
        add_z(e, dtype, shape, buffers->z, at, x);
    store_turn(e, dtype, shape, buffers->dst, at, x);
}

/* The block's `channels` are whole turns, or `across` vectors of `lanes`. The structs are copies, which stores to dst
 * cannot alias. */
VEC_INLINE void finish_columns(cb_epilogue e, cb_dtype dtype, cb_buffers buffers, const cb_sums *block,
                               cb_range channels, int across, int64_t lanes)
{
    const int64_t together = TURN_VECTORS >> across / 2, width = channels.end - channels.begin;
    const int64_t sums_step = together * block->sums_stride_elems, dst_step = together * block->dst_stride_elems;
    const int64_t channel = block->first_channel + channels.begin;
    const float *sums = (const float *)block->sums + channels.begin;
    int64_t at = block->dst_at + channels.begin;
    turn_shape shape = shape_turn(block, across, together, lanes);
    for (int64_t left = block->pixels; left > 0; left -= together, sums += sums_step, at += dst_step) {
        if (__builtin_expect(left < together, 0))
            shape = shape_turn(block, across, left, lanes);
        int64_t c = 0;
        do
            finish_turn(&e, dtype, &buffers, &shape, sums + c, channel + c, at + c);
        while ((c += TURN_VECTORS * VEC_LANES) < width);
    }
}

#endif
