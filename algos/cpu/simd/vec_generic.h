/* Portable C, with the contract of each operation. Included by vec.h. */
#ifndef CB_ALGOS_CPU_SIMD_VEC_GENERIC_H
#define CB_ALGOS_CPU_SIMD_VEC_GENERIC_H

#define VEC_LANES 4
#define VEC_REGISTERS 16

typedef float vf __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t vi __attribute__((vector_size(4 * VEC_LANES)));

#include "algos/cpu/simd/vec_bytes.h"

/* sum + a * b, in sum's own register. */
VEC_INLINE vf vf_mac(vf sum, vf a, vf b)
{
    return sum + a * b;
}

/* A NaN in `b` passes through both, so a bound goes in `a`. */
VEC_INLINE vf vf_max(vf a, vf b)
{
    return (vf)(((vi)a & (a > b)) | ((vi)b & ~(a > b)));
}

VEC_INLINE vf vf_min(vf a, vf b)
{
    return (vf)(((vi)a & (a < b)) | ((vi)b & ~(a < b)));
}

/* A NaN of either sign passes. */
VEC_INLINE vf vf_relu(vf value)
{
    return (vf)((vi)value & ~(value <= 0));
}

/* To nearest, ties to even, for magnitudes below 2^22. */
VEC_INLINE vi vi_round(vf value)
{
    const vf shift = 0x1.8p23F - (vf){0};
    return (vi)(value + shift) - (vi)shift;
}

VEC_INLINE vf vf_load_f16(const uint16_t *from)
{
    vf value;
    for (int i = 0; i < VEC_LANES; i++)
        value[i] = (float)cb_load(CB_F16, from, i);
    return value;
}

VEC_INLINE void vf_store_f16(uint16_t *to, vf value)
{
    for (int i = 0; i < VEC_LANES; i++)
        cb_store(CB_F16, to, i, value[i]);
}

typedef uint16_t vec_u16 __attribute__((vector_size(2 * VEC_LANES), aligned(1), may_alias));
typedef int8_t vec_s8 __attribute__((vector_size(VEC_LANES), aligned(1), may_alias));
typedef uint8_t vec_u8 __attribute__((vector_size(VEC_LANES), aligned(1), may_alias));

VEC_INLINE vf vf_load_bf16(const uint16_t *from)
{
    typedef uint32_t words __attribute__((vector_size(sizeof(vf))));
    return (vf)(__builtin_convertvector(*(const vec_u16 *)from, words) << 16);
}

VEC_INLINE vi vi_load_s8(const int8_t *from)
{
    return __builtin_convertvector(*(const vec_s8 *)from, vi);
}

VEC_INLINE vi vi_load_u8(const uint8_t *from)
{
    return __builtin_convertvector(*(const vec_u8 *)from, vi);
}

/* The narrowing stores take values that are in range. */
VEC_INLINE void vi_store_u16(uint16_t *to, vi value)
{
    *(vec_u16 *)to = __builtin_convertvector(value, vec_u16);
}

VEC_INLINE void vi_store_s8(int8_t *to, vi value)
{
    *(vec_s8 *)to = __builtin_convertvector(value, vec_s8);
}

VEC_INLINE void vi_store_u8(uint8_t *to, vi value)
{
    *(vec_u8 *)to = __builtin_convertvector(value, vec_u8);
}

/* Lane i takes lane `from[i]`. */
VEC_INLINE vf vf_permute(vf value, vi from)
{
    vf moved;
    for (int i = 0; i < VEC_LANES; i++)
        moved[i] = value[from[i]];
    return moved;
}

/* Loads VEC_LANES bytes for vi_pick_bytes. */
VEC_INLINE vi vi_spread_bytes(const void *from)
{
    int32_t bytes = 0;
    memcpy(&bytes, from, sizeof bytes);
    return bytes + (vi){0};
}

/* Each byte of `table` names one of the spread bytes, or is 0xff for zero. */
VEC_INLINE vi vi_pick_bytes(vi spread, vi table)
{
    typedef int8_t bytes __attribute__((vector_size(sizeof(vi))));
    bytes picked = {0};
    UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        picked |= ((bytes)table == (int8_t)i) & ((bytes)spread)[i];
    return (vi)picked;
}

/* Each lane is a word, as cb_word_format describes it. Adds the products of its elements, exactly, modulo 2^32. */
VEC_INLINE vi vi_dot(vi sum, vi src, vi weights)
{
    typedef int16_t halves __attribute__((vector_size(sizeof(vi))));
    typedef uint32_t wrapping __attribute__((vector_size(sizeof(vi))));
    const vi products = (vi)((halves)src * (halves)weights); /* 255 x -128 fits */
    return (vi)((wrapping)sum + (wrapping)(((vi)((wrapping)products << 16) >> 16) + (products >> 16)));
}

#endif
