/* Packing several vectors into one of a narrower type, in order. x86 has shorter ways than a store of each. */
#ifndef CB_ALGOS_CPU_SIMD_PACK_H
#define CB_ALGOS_CPU_SIMD_PACK_H

#include "algos/cpu/simd/vec.h"

#if defined(CB_SIMD_AVX512)
#include "algos/cpu/simd/pack_avx512.h"
#elif defined(CB_SIMD_AVX2)
#include "algos/cpu/simd/pack_avx2.h"
#else

/* As vi_round, for any magnitude that fits an int32. Those far past a byte's range need only stay far past it. */
VEC_INLINE vi vi_round_wide(vf value)
{
    return vi_round(vf_min(vf_max(value, vf_splat(INT16_MIN)), vf_splat(INT16_MAX)));
}

VEC_INLINE vf vf_pack_as(cb_dtype dtype, const vf *values)
{
    vf packed = {0};
    UNROLL
    for (int i = 0; i < 4 / vec_elem_bytes(dtype); i++)
        vf_store_as(dtype, &packed, i * VEC_LANES, values[i]);
    return packed;
}

VEC_INLINE vf vf_pack_f16(vf first, vf second)
{
    return vf_pack_as(CB_F16, (vf[]){first, second});
}

VEC_INLINE vf vf_pack_bf16(vf first, vf second)
{
    return vf_pack_as(CB_BF16, (vf[]){first, second});
}

/* Adds `offset`, which is optional and in every 16 bits, and clamps to bounds that are in every byte. Each 16-byte part
 * of the result holds that part of all four. */
VEC_INLINE vi vi_pack_s8(const vi *four, const vi *offset, vi low, vi high)
{
    vf clamped[4];
    low >>= 24;
    high >>= 24;
    UNROLL
    for (int i = 0; i < 4; i++) {
        vi value = offset ? four[i] + (*offset >> 16) : four[i];
        value ^= (value ^ low) & (value < low);
        clamped[i] = (vf)(value ^ ((value ^ high) & (value > high)));
    }
    return (vi)vf_pack_as(CB_S8, clamped);
}

/* Puts what vi_pack_s8 gives in the order of its four vectors. */
VEC_INLINE vf vf_from_parts(vf packed)
{
    return packed;
}

/* Piece number `index` of a vector that is cut into halves or quarters of `bytes`. */
VEC_INLINE void vf_store_piece(void *to, vf value, int index, int bytes)
{
    memcpy(to, (const char *)&value + index * bytes, bytes);
}

#endif

#ifndef CB_SIMD_AVX512
/* The first `stored_bytes` of a piece, which may be the whole vector. Without masks they must be all of it. */
VEC_INLINE void vf_store_piece_start(void *to, vf value, int index, int bytes, int stored_bytes)
{
    (void)stored_bytes;
    if (bytes == (int)sizeof(vf))
        vf_store(to, value);
    else
        vf_store_piece(to, value, index, bytes);
}
#endif

#endif
