/* pack.h has the contracts, and includes this. Packing works in each quarter of a vector, so a shuffle follows. */
#ifndef CB_ALGOS_CPU_SIMD_PACK_AVX512_H
#define CB_ALGOS_CPU_SIMD_PACK_AVX512_H

#define vi_round_wide vi_round

VEC_INLINE vf vf_pack_f16(vf first, vf second)
{
    return (vf)_mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT)),
                                  _mm512_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT), 1);
}

VEC_INLINE vf vf_pack_bf16(vf first, vf second)
{
#ifdef __AVX512BF16__
    return (vf)_mm512_cvtne2ps_pbh(second, first);
#else
    const __m512i mixed = _mm512_packus_epi32((__m512i)vf_to_bf16(first), (__m512i)vf_to_bf16(second));
    return (vf)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), mixed);
#endif
}

VEC_INLINE vi vi_pack_s8(const vi *four, const vi *offset, vi low, vi high)
{
    __m512i first = _mm512_packs_epi32((__m512i)four[0], (__m512i)four[1]);
    __m512i second = _mm512_packs_epi32((__m512i)four[2], (__m512i)four[3]);
    if (offset) {
        first = _mm512_adds_epi16(first, (__m512i)*offset);
        second = _mm512_adds_epi16(second, (__m512i)*offset);
    }
    return (vi)_mm512_min_epi8(_mm512_max_epi8(_mm512_packs_epi16(first, second), (__m512i)low), (__m512i)high);
}

VEC_INLINE vf vf_from_parts(vf packed)
{
    return vf_permute(packed, (vi){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
}

/* Moves a piece to the vector's start. */
VEC_INLINE vf vf_piece(vf value, int index, int bytes)
{
    if (bytes == 32)
        return index ? _mm512_castps256_ps512(_mm512_extractf32x8_ps(value, 1)) : (__m512)value;
    return index == 3   ? _mm512_castps128_ps512(_mm512_extractf32x4_ps(value, 3))
           : index == 2 ? _mm512_castps128_ps512(_mm512_extractf32x4_ps(value, 2))
           : index == 1 ? _mm512_castps128_ps512(_mm512_extractf32x4_ps(value, 1))
                        : (__m512)value;
}

VEC_INLINE void vf_store_piece_start(void *to, vf value, int index, int bytes, int stored_bytes)
{
    const uint64_t mask = ~0ULL >> (64 - stored_bytes);
    if (bytes == 64)
        _mm512_mask_storeu_epi8(to, mask, (__m512i)value);
    else if (bytes == 32)
        _mm256_mask_storeu_epi8(to, (__mmask32)mask, _mm512_castsi512_si256((__m512i)vf_piece(value, index, bytes)));
    else
        _mm_mask_storeu_epi8(to, (__mmask16)mask, _mm512_castsi512_si128((__m512i)vf_piece(value, index, bytes)));
}

VEC_INLINE void vf_store_piece(void *to, vf value, int index, int bytes)
{
    if (bytes == 32)
        _mm256_storeu_ps(to, _mm512_castps512_ps256(vf_piece(value, index, bytes)));
    else
        _mm_storeu_ps(to, _mm512_castps512_ps128(vf_piece(value, index, bytes)));
}

#endif
