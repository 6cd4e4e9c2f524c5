/* The parts of strip_crossed.c for AVX-512, with the contracts of crossed_avx2.h. */
#ifndef CB_ALGOS_CPU_GEMM_CROSSED_AVX512_H
#define CB_ALGOS_CPU_GEMM_CROSSED_AVX512_H

#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/tile_rows.h"

/* A tile's sums leave registers for two words' weights, two inputs and two factors. */
enum { PIXELS = 8, VECTORS = 3 };
enum { ROW_WORDS = CB_CROSSED_WORDS + VEC_LANES };
#define MOST_PIXELS 8, 8, 7
#define UP_TO_5(each, vectors) each(1, vectors) each(2, vectors) each(3, vectors) each(4, vectors) each(5, vectors)
#define UP_TO_7(each, vectors) UP_TO_5(each, vectors) each(6, vectors) each(7, vectors)
#define EACH_TILE(each) UP_TO_7(each, 1) each(8, 1) UP_TO_7(each, 2) each(8, 2) UP_TO_7(each, 3)

VEC_INLINE unsigned sign_bits(vi value)
{
    return _mm512_movepi32_mask((__m512i)value);
}

VEC_INLINE vf odd_lanes_twice(vf value)
{
    return _mm512_movehdup_ps(value);
}

/* Lane p is the sum of lane p % 4 in the quarters of the first vector, or from p = 4 of the second. */
VEC_INLINE vf add_quarters(vf first, vf second)
{
    const vf halves = _mm512_shuffle_f32x4(first, second, 0x44) + _mm512_shuffle_f32x4(first, second, 0xee);
    return _mm512_shuffle_f32x4(halves, halves, 0x88) + _mm512_shuffle_f32x4(halves, halves, 0xdd);
}

/* Within each quarter, lane p is the sum of all of rows[p]. */
VEC_INLINE vf add_in_quarters(const vf *rows)
{
    const vf low = _mm512_unpacklo_ps(rows[0], rows[1]) + _mm512_unpackhi_ps(rows[0], rows[1]);
    const vf high = _mm512_unpacklo_ps(rows[2], rows[3]) + _mm512_unpackhi_ps(rows[2], rows[3]);
    return _mm512_shuffle_ps(low, high, 0x44) + _mm512_shuffle_ps(low, high, 0xee);
}

VEC_INLINE vf add_lanes(const vf *rows)
{
    return add_quarters(add_in_quarters(rows), add_in_quarters(rows + 4));
}

VEC_INLINE vf firsts_in_quarters(const vf *rows)
{
    return _mm512_shuffle_ps(_mm512_unpacklo_ps(rows[0], rows[1]), _mm512_unpacklo_ps(rows[2], rows[3]), 0x44);
}

VEC_INLINE vf add_first_lanes(const vf *rows)
{
    return add_quarters(firsts_in_quarters(rows), firsts_in_quarters(rows + 4));
}

VEC_INLINE const char *start_prefetch(const char *next, int64_t step, int64_t turns)
{
    (void)step;
    (void)turns;
    return next;
}

VEC_INLINE const char *prefetch_for_turn(const char *next, int64_t step)
{
    return prefetch_step(next, step / 2);
}

/* In assembly, so that it keeps its place among the products. */
VEC_INLINE vf add_here(vf a, vf b)
{
    vf sum;
    __asm__ volatile("vaddps %2, %1, %0" : "=v"(sum) : "v"(a), "v"(b));
    return sum;
}

VEC_INLINE void add_turn(vf sums[PIXELS][VECTORS], int pixels, int vectors, const float *words, const vf *weights)
{
    vf held[2 * VECTORS];
    UNROLL
    for (int i = 0; i < 2 * vectors; i++)
        held[i] = weights[i];
    UNROLL
    for (int p = 0; p < pixels; p++) {
        const vf a0 = vf_splat(words[p * ROW_WORDS]), a1 = vf_splat(words[p * ROW_WORDS + 1]);
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const vf left = add_here(a0, held[vectors + v]), right = add_here(a1, held[v]);
            sums[p][v] = vf_mac(sums[p][v], left, right);
            vf_keep_alive(left);
            vf_keep_alive(right);
        }
        vf_keep_alive(a0);
        vf_keep_alive(a1);
    }
    UNROLL
    for (int i = 0; i < 2 * vectors; i++)
        vf_keep_alive(held[i]);
    UNROLL
    for (int word = 2; word < CB_CROSSED_TURN_WORDS; word++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            held[v] = weights[word * vectors + v];
        UNROLL
        for (int p = 0; p < pixels; p++) {
            const vf input = vf_splat(words[p * ROW_WORDS + word]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[p][v] = vf_mac(sums[p][v], held[v], input);
            vf_keep_alive(input);
        }
        UNROLL
        for (int v = 0; v < vectors; v++)
            vf_keep_alive(held[v]);
    }
}

#endif
