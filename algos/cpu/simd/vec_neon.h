/* AArch64 NEON. vec_generic.h has the contracts. Included by vec.h. */
#ifndef CB_ALGOS_CPU_SIMD_VEC_NEON_H
#define CB_ALGOS_CPU_SIMD_VEC_NEON_H

#include <arm_neon.h>

#define VEC_LANES 4
#define VEC_REGISTERS 32

typedef float vf __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t vi __attribute__((vector_size(4 * VEC_LANES)));

#include "algos/cpu/simd/vec_bytes.h"

VEC_INLINE vf vf_mac(vf sum, vf a, vf b)
{
    return vfmaq_f32(sum, a, b);
}

VEC_INLINE vf vf_max(vf a, vf b)
{
    return vmaxq_f32(a, b);
}

VEC_INLINE vf vf_min(vf a, vf b)
{
    return vminq_f32(a, b);
}

VEC_INLINE vf vf_relu(vf value)
{
    return vmaxq_f32(value, vdupq_n_f32(0));
}

VEC_INLINE vi vi_round(vf value)
{
    return vcvtnq_s32_f32(value);
}

VEC_INLINE vf vf_load_f16(const uint16_t *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)from)));
}

VEC_INLINE void vf_store_f16(uint16_t *to, vf value)
{
    vst1_u8((uint8_t *)to, vreinterpret_u8_f16(vcvt_f16_f32(value)));
}

VEC_INLINE vf vf_load_bf16(const uint16_t *from)
{
    return (vf)vshll_n_u16(vreinterpret_u16_u8(vld1_u8((const uint8_t *)from)), 16);
}

VEC_INLINE uint8x8_t vec_load_four_bytes(const void *from)
{
    uint32_t bytes = 0;
    memcpy(&bytes, from, sizeof bytes);
    return vcreate_u8(bytes);
}

VEC_INLINE vi vi_load_s8(const int8_t *from)
{
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(vec_load_four_bytes(from)))));
}

VEC_INLINE vi vi_load_u8(const uint8_t *from)
{
    return (vi)vmovl_u16(vget_low_u16(vmovl_u8(vec_load_four_bytes(from))));
}

VEC_INLINE void vi_store_u16(uint16_t *to, vi value)
{
    vst1_u8((uint8_t *)to, vreinterpret_u8_s16(vmovn_s32(value)));
}

VEC_INLINE void vi_store_u8(uint8_t *to, vi value)
{
    const int16x4_t halves = vmovn_s32(value);
    const int8x8_t bytes = vmovn_s16(vcombine_s16(halves, halves));
    memcpy(to, &bytes, VEC_LANES);
}

VEC_INLINE void vi_store_s8(int8_t *to, vi value)
{
    vi_store_u8((uint8_t *)to, value);
}

VEC_INLINE vi vi_spread_bytes(const void *from)
{
    return (vi)vdupq_lane_u32(vreinterpret_u32_u8(vec_load_four_bytes(from)), 0);
}

VEC_INLINE vi vi_pick_bytes(vi spread, vi table)
{
    return (vi)vqtbl1q_u8((uint8x16_t)spread, (uint8x16_t)table);
}

VEC_INLINE vf vf_permute(vf value, vi from)
{
    return (vf)vi_pick_bytes((vi)value, from * 0x04040404 + 0x03020100);
}

VEC_INLINE vi vi_dot(vi sum, vi src, vi weights)
{
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sum, (int8x16_t)src, (int8x16_t)weights);
#else
    return vpadalq_s16(sum, vmulq_s16((int16x8_t)src, (int16x8_t)weights));
#endif
}

#endif
