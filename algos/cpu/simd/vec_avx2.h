/* AVX2 with FMA and F16C. vec_generic.h has the contracts. Included by vec.h. */
#ifndef CB_ALGOS_CPU_SIMD_VEC_AVX2_H
#define CB_ALGOS_CPU_SIMD_VEC_AVX2_H

#include <immintrin.h>

#define VEC_LANES 8
#define VEC_REGISTERS 16

typedef float vf __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t vi __attribute__((vector_size(4 * VEC_LANES)));

#include "algos/cpu/simd/vec_bytes.h"

/* Left to itself, GCC picks other forms of the instruction and reorders them, and then spills the sums. */
VEC_INLINE vf vf_mac(vf sum, vf a, vf b)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

VEC_INLINE vf vf_max(vf a, vf b)
{
    return _mm256_max_ps(a, b);
}

VEC_INLINE vf vf_min(vf a, vf b)
{
    return _mm256_min_ps(a, b);
}

/* In value's own register. */
VEC_INLINE vf vf_relu(vf value)
{
    __asm__("vmaxps %0, %1, %0" : "+x"(value) : "x"((vf){0}));
    return value;
}

VEC_INLINE vi vi_round(vf value)
{
    return (vi)_mm256_cvtps_epi32(value);
}

VEC_INLINE vf vf_load_f16(const uint16_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
}

VEC_INLINE void vf_store_f16(uint16_t *to, vf value)
{
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

VEC_INLINE vf vf_load_bf16(const uint16_t *from)
{
    const vi to_high_halves = 0x0100ffff + (vi){0, 1, 2, 3, 4, 5, 6, 7} * 0x02020000;
    return (vf)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)from)),
                                   (__m256i)to_high_halves);
}

VEC_INLINE vi vi_load_s8(const int8_t *from)
{
    return (vi)_mm256_cvtepi8_epi32(_mm_loadu_si64(from));
}

VEC_INLINE vi vi_load_u8(const uint8_t *from)
{
    return (vi)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
}

/* x86 only: two bytes for each lane, each widened to 16 bits. */
VEC_INLINE vi vi_load_byte_pairs(const void *from, bool is_signed)
{
    const __m128i bytes = _mm_loadu_si128((const __m128i *)from);
    return (vi)(is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
}

VEC_INLINE void vi_store_u16(uint16_t *to, vi value)
{
    const __m256i all = (__m256i)value;
    _mm_storeu_si128((__m128i *)to, _mm_packus_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)));
}

VEC_INLINE __m128i vec_to_s16(__m256i value)
{
    return _mm_packs_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256(value, 1));
}

VEC_INLINE void vi_store_s8(int8_t *to, vi value)
{
    const __m128i halves = vec_to_s16((__m256i)value);
    _mm_storeu_si64(to, _mm_packs_epi16(halves, halves));
}

VEC_INLINE void vi_store_u8(uint8_t *to, vi value)
{
    const __m128i halves = vec_to_s16((__m256i)value);
    _mm_storeu_si64(to, _mm_packus_epi16(halves, halves));
}

VEC_INLINE vf vf_permute(vf value, vi from)
{
    return _mm256_permutevar8x32_ps(value, (__m256i)from);
}

VEC_INLINE vi vi_spread_bytes(const void *from)
{
    return (vi)_mm256_broadcastq_epi64(_mm_loadu_si64(from));
}

VEC_INLINE vi vi_pick_bytes(vi spread, vi table)
{
    return (vi)_mm256_shuffle_epi8((__m256i)spread, (__m256i)table);
}

/* On 16-bit elements, because the 8-bit instruction saturates unless the weights have 7 bits. One statement, or GCC
 * spills the products. */
VEC_INLINE vi vi_dot(vi sum, vi src, vi weights)
{
    vi products;
#ifdef CB_SIMD_INT7
    /* The ones stay in memory, as the largest tile leaves them no register. */
    static const int16_t ones
        __attribute__((vector_size(sizeof(vi)))) = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(sum), "=&x"(products)
                     : "x"(src), "x"(weights), "m"(ones));
#else
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sum), "=&x"(products) : "x"(src), "x"(weights));
#endif
    return sum;
}

#endif
