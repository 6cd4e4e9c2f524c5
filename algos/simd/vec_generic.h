/* Portable C, with the contract of each operation. Included by vec.h. */
#ifndef CB_ALGOS_SIMD_VEC_GENERIC_H
#define CB_ALGOS_SIMD_VEC_GENERIC_H

#define VEC_LANES 4
#define VEC_REGISTERS 16

typedef float vf __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t vi __attribute__((vector_size(4 * VEC_LANES)));

#include "algos/simd/vec_bytes.h"

/* sum + a * b, in sum's own register. */
VEC_INLINE vf vf_mac(vf sum, vf a, vf b)
{
    return sum + a * b;
}

VEC_INLINE vf vf_max(vf a, vf b)
{
    return (vf)(((vi)a & (a > b)) | ((vi)b & ~(a > b)));
}

VEC_INLINE vf vf_min(vf a, vf b)
{
    return (vf)(((vi)a & (a < b)) | ((vi)b & ~(a < b)));
}

VEC_INLINE vf vf_relu(vf value)
{
    return (vf)((vi)value & ~((vi)value >> 31));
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

VEC_INLINE vi vi_load_u16(const uint16_t *from)
{
    return __builtin_convertvector(*(const vec_u16 *)from, vi);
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

#endif
