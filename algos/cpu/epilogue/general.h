/* The epilogue for any problem. A turn finishes four vectors, which share its branches and hide each other's latency.
 * It reads them all before it stores one, so the sums may lie in dst. */
#ifndef CB_ALGOS_CPU_EPILOGUE_GENERAL_H
#define CB_ALGOS_CPU_EPILOGUE_GENERAL_H

#include "algos/cpu/epilogue/activation.h"
#include "algos/cpu/epilogue/narrowing.h"

enum { TURN_VECTORS = 4 };

/* In elements: a place in the sums, the same in dst, and its channel. */
typedef struct {
    int64_t sums, dst, channel;
} place;

typedef struct {
    const float *sums;
    place first, step;
    int64_t turns;
    place vectors[TURN_VECTORS]; /* from the turn's place, which the first has */
    int64_t lanes;               /* that exist in each */
} turn_walk;

VEC_INLINE void *element(const void *array, cb_dtype dtype, int64_t index)
{
    char *address = (char *)array + index * vec_elem_bytes(dtype);
    VEC_OPAQUE(address);
    return address;
}

VEC_INLINE vu add_saturating(vu a, vu b)
{
    const vu sum = a + b, wrapped = (vu)((vi)((a ^ sum) & (b ^ sum)) >> 31), bound = (a >> 31) + INT32_MAX;
    return (sum & ~wrapped) | (bound & wrapped);
}

VEC_INLINE void add_full_bias(cb_dtype dtype, const turn_walk *w, const void *full_bias, vf *x)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++) {
        const vf bias = vf_load_part_as(CB_F32, full_bias, w->vectors[i].dst, w->lanes);
        x[i] = is_requantised(dtype) || dtype == CB_S32 ? (vf)((vu)x[i] + (vu)bias) : x[i] + bias;
    }
}

VEC_INLINE void add_z(const cb_epilogue *e, cb_dtype dtype, const turn_walk *w, const void *z, vf *x)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++) {
        const vf stored = vf_load_part_as(dtype, z, w->vectors[i].dst, w->lanes);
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
        vf_activate_all(e->act, e->act_alpha, dtype != CB_F32, x, TURN_VECTORS);
    } else if (!e->bounds_activate) {
        scale_turn(x, e->step);
        vf_activate_all(e->act, e->act_alpha, dtype != CB_F32, x, TURN_VECTORS);
        scale_turn(x, e->inverse_step);
    }
}

VEC_INLINE void store_turn(const cb_epilogue *e, cb_dtype dtype, const turn_walk *w, void *dst, vf *x)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++) {
        if (is_requantised(dtype)) {
            const vi steps = vi_round(vf_min(vf_splat(e->high), vf_max(vf_splat(e->low), x[i])));
            x[i] = (vf)(dtype == CB_U8 ? steps + e->zero_point : steps);
        }
        if (dtype == CB_BF16 && w->lanes == VEC_LANES)
            vf_store_piece((uint16_t *)dst + w->vectors[i].dst, vf_pack_bf16(x[i & ~1], x[i | 1]), i % 2,
                           sizeof(vf) / 2);
        else
            vf_store_part_as(dtype, dst, w->vectors[i].dst, w->lanes, x[i]);
    }
}

/* `at` and `channel` are the turn's place in dst. */
VEC_INLINE void finish_turn(const cb_epilogue *e, cb_dtype dtype, const cb_buffers *buffers, const turn_walk *w,
                            int64_t at, int64_t channel, vf *x)
{
    if (__builtin_expect(e->full_bias != NULL, 0))
        add_full_bias(dtype, w, element(e->full_bias, CB_F32, at), x);
    UNROLL
    for (int i = 0; i < TURN_VECTORS * is_requantised(dtype); i++)
        x[i] = vf_from_ints((vi)x[i]) * vf_load(e->steps_per_unit + channel + w->vectors[i].channel);
    if (e->adds_z_before)
        add_z(e, dtype, w, element(buffers->z, dtype, at), x);
    activate_turn(e, dtype, x);
    if (e->adds_z_after)
        add_z(e, dtype, w, element(buffers->z, dtype, at), x);
    store_turn(e, dtype, w, element(buffers->dst, dtype, at), x);
}

/* The structs are copies, which stores to dst cannot alias. */
VEC_INLINE void finish_turns(cb_epilogue e, cb_dtype dtype, cb_buffers buffers, turn_walk w, bool are_whole)
{
    w.vectors[0] = (place){0};
    w.lanes = are_whole ? VEC_LANES : w.lanes % VEC_LANES;
    const float *sums = w.sums + w.first.sums;
    for (int64_t at = w.first.dst, channel = w.first.channel; w.turns; w.turns--) {
        VEC_OPAQUE(sums);
        VEC_OPAQUE(at);
        vf x[TURN_VECTORS];
        UNROLL
        for (int i = 0; i < TURN_VECTORS; i++)
            x[i] = vf_load(sums + w.vectors[i].sums);
        finish_turn(&e, dtype, &buffers, &w, at, channel, x);
        sums += w.step.sums;
        at += w.step.dst;
        channel += w.step.channel;
    }
}

#endif
