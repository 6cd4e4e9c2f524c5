/* pack.h has the contracts, and includes this. Packing works in each half of a vector, so a shuffle follows. */
#ifndef CB_ALGOS_CPU_SIMD_PACK_AVX2_H
#define CB_ALGOS_CPU_SIMD_PACK_AVX2_H

#define vi_round_wide vi_round

VEC_INLINE vf vf_pack_f16(vf first, vf second)
{
    return (vf)_mm256_set_m128i(_mm256_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT),
                                _mm256_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT));
}

VEC_INLINE vf vf_pack_bf16(vf first, vf second)
{
    const __m256i mixed = _mm256_packus_epi32((__m256i)vf_to_bf16(first), (__m256i)vf_to_bf16(second));
    return (vf)_mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0));
}

VEC_INLINE vi vi_pack_s8(const vi *four, const vi *offset, vi low, vi high)
{
    __m256i first = _mm256_packs_epi32((__m256i)four[0], (__m256i)four[1]);
    __m256i second = _mm256_packs_epi32((__m256i)four[2], (__m256i)four[3]);
    if (offset) {
        first = _mm256_adds_epi16(first, (__m256i)*offset);
        second = _mm256_adds_epi16(second, (__m256i)*offset);
    }
    return (vi)_mm256_min_epi8(_mm256_max_epi8(_mm256_packs_epi16(first, second), (__m256i)low), (__m256i)high);
}

VEC_INLINE vf vf_from_parts(vf packed)
{
    return vf_permute(packed, (vi){0, 4, 1, 5, 2, 6, 3, 7});
}

VEC_INLINE void vf_store_piece(void *to, vf value, int index, int bytes)
{
    const __m128 half = index * bytes < 16 ? _mm256_castps256_ps128(value) : _mm256_extractf128_ps(value, 1);
    if (bytes == 16)
        _mm_storeu_ps(to, half);
    else
        _mm_storeu_si64(to, (__m128i)(index % 2 ? _mm_movehl_ps(half, half) : half));
}

#endif
