/* AVX-512 F, BW, DQ and VL. vec_generic.h has the contracts. Included by vec.h. */
#ifndef CB_ALGOS_CPU_SIMD_VEC_AVX512_H
#define CB_ALGOS_CPU_SIMD_VEC_AVX512_H

#include <immintrin.h>

#define VEC_LANES 16
#define VEC_REGISTERS 32

typedef float vf __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t vi __attribute__((vector_size(4 * VEC_LANES)));

/* In assembly for the reason that vec_avx2.h gives. */
VEC_INLINE vf vf_mac(vf sum, vf a, vf b)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

#define VEC_HAS_MAC_SPLAT
VEC_INLINE vf vf_mac_splat(vf sum, vf a, const float *b)
{
    __asm__ volatile("vfmadd231ps %2%{1to16%}, %1, %0" : "+v"(sum) : "v"(a), "m"(*b));
    return sum;
}

VEC_INLINE vf vf_max(vf a, vf b)
{
    return _mm512_max_ps(a, b);
}

VEC_INLINE vf vf_min(vf a, vf b)
{
    return _mm512_min_ps(a, b);
}

VEC_INLINE vf vf_relu(vf value)
{
    return _mm512_max_ps(_mm512_setzero_ps(), value);
}

VEC_INLINE vi vi_round(vf value)
{
    return (vi)_mm512_cvtps_epi32(value);
}

VEC_INLINE vf vf_load_bytes(const void *from, int bytes)
{
    return (vf)_mm512_maskz_loadu_epi8((1ULL << bytes) - 1, from);
}

VEC_INLINE void vf_store_bytes(void *to, vf value, int bytes)
{
    _mm512_mask_storeu_epi8(to, (1ULL << bytes) - 1, (__m512i)value);
}

VEC_INLINE vf vf_load_f16(const uint16_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
}

VEC_INLINE void vf_store_f16(uint16_t *to, vf value)
{
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

VEC_INLINE vf vf_load_bf16(const uint16_t *from)
{
    const vi to_high_halves = (vi){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} << 16;
    return (vf)_mm512_maskz_permutexvar_epi16(0xaaaaaaaa, (__m512i)to_high_halves,
                                              _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)from)));
}

VEC_INLINE vi vi_load_s8(const int8_t *from)
{
    return (vi)_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)from));
}

VEC_INLINE vi vi_load_u8(const uint8_t *from)
{
    return (vi)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
}

/* x86 only: two bytes for each lane, each widened to 16 bits. */
VEC_INLINE vi vi_load_byte_pairs(const void *from, bool is_signed)
{
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)from);
    return (vi)(is_signed ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes));
}

VEC_INLINE void vi_store_u16(uint16_t *to, vi value)
{
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi32_epi16((__m512i)value));
}

VEC_INLINE void vi_store_u8(uint8_t *to, vi value)
{
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8((__m512i)value));
}

VEC_INLINE void vi_store_s8(int8_t *to, vi value)
{
    vi_store_u8((uint8_t *)to, value);
}

VEC_INLINE vf vf_permute(vf value, vi from)
{
    return _mm512_permutexvar_ps((__m512i)from, value);
}

VEC_INLINE vi vi_spread_bytes(const void *from)
{
    return (vi)_mm512_broadcast_i32x4(_mm_loadu_si128(from));
}

VEC_INLINE vi vi_pick_bytes(vi spread, vi table)
{
    return (vi)_mm512_shuffle_epi8((__m512i)spread, (__m512i)table);
}

VEC_INLINE vi vi_dot(vi sum, vi src, vi weights)
{
#ifdef __AVX512VNNI__
    __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(src), "v"(weights));
#else
    vi products;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(src), "v"(weights));
#endif
    return sum;
}

#endif
