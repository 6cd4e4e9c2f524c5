/* The parts of strip_crossed.c for AVX2. */
#ifndef CB_ALGOS_CPU_GEMM_CROSSED_AVX2_H
#define CB_ALGOS_CPU_GEMM_CROSSED_AVX2_H

#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/simd/vec.h"

enum { PIXELS = 5, VECTORS = 2 }; /* 5 x 2 sums + 4 weights + 2 factors = all 16 registers */
enum { ROW_WORDS = CB_CROSSED_WORDS };
#define MOST_PIXELS PIXELS, PIXELS

VEC_INLINE unsigned sign_bits(vi value)
{
    return _mm256_movemask_ps((vf)value);
}

VEC_INLINE vf odd_lanes_twice(vf value)
{
    return _mm256_movehdup_ps(value);
}

/* Lane p is the sum of the two halves' lanes p, or for the last row of their first lanes. */
VEC_INLINE vf add_halves(vf four_rows, vf last_row)
{
    return _mm256_permute2f128_ps(four_rows, last_row, 0x20) + _mm256_permute2f128_ps(four_rows, last_row, 0x31);
}

/* Lane p is the sum of all of rows[p]. */
VEC_INLINE vf add_lanes(const vf *rows)
{
    const vf last = _mm256_hadd_ps(rows[4], rows[4]);
    return add_halves(_mm256_hadd_ps(_mm256_hadd_ps(rows[0], rows[1]), _mm256_hadd_ps(rows[2], rows[3])),
                      _mm256_hadd_ps(last, last));
}

/* Lane p is the sum of lanes 0 and 4 of rows[p], where the turns begin. */
VEC_INLINE vf add_first_lanes(const vf *rows)
{
    return add_halves(
        _mm256_shuffle_ps(_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3]), 0x44), rows[4]);
}

/* A turn has time to ask for one line of its `step` bytes, so any more are asked for first. Both return where to go on.
 */
VEC_INLINE const char *start_prefetch(const char *next, int64_t step, int64_t turns)
{
    for (int64_t left = turns * (step - CB_ALIGNMENT); left > 0; left -= CB_ALIGNMENT, next += CB_ALIGNMENT)
        __builtin_prefetch(next, 0, 2);
    return next;
}

VEC_INLINE const char *prefetch_for_turn(const char *next, int64_t step)
{
    __builtin_prefetch(next, 0, 2);
    return next + cb_min(step, CB_ALIGNMENT);
}

/* The parts of a turn. Weights are in registers 10 to 13, and inputs in 14 and 15. Each IF leaves out what a smaller
 * tile lacks. */
// clang-format off
#define IF(condition, text) ".if " condition "\n" text ".endif\n"
#define IF_WIDE(text) IF("%c[vectors] - 1", text)
#define EACH_PIXEL(step, word)                                                                                         \
    step(word, 0, 0, 1) IF("%c[pixels] > 1", step(word, 1, 2, 3)) IF("%c[pixels] > 2", step(word, 2, 4, 5))            \
    IF("%c[pixels] > 3", step(word, 3, 6, 7)) IF("%c[pixels] > 4", step(word, 4, 8, 9))
#define WEIGHTS(word, left, right)                                                                                     \
    "vmovaps 32 * " #word " * %c[vectors](%[weights]), %%ymm" #left "\n"                                               \
    IF_WIDE("vmovaps 32 * " #word " * %c[vectors] + 32(%[weights]), %%ymm" #right "\n")
#define INPUT(word, p, to) "vbroadcastss 4 * " #word " + " #p " * %c[row](%[words]), %%ymm" #to "\n"
#define CROSS(b0, b1, sum)                                                                                             \
    "vaddps %%ymm" #b1 ", %%ymm14, %%ymm14\n"                                                                          \
    "vaddps %%ymm" #b0 ", %%ymm15, %%ymm15\n"                                                                          \
    "vfmadd231ps %%ymm15, %%ymm14, %" #sum "\n"
#define CROSSED(word, p, left, right) INPUT(0, p, 14) INPUT(1, p, 15) CROSS(10, 12, left) IF_WIDE(CROSS(11, 13, right))
#define PLAIN(word, p, left, right)                                                                                    \
    INPUT(word, p, 14) "vfmadd231ps %%ymm10, %%ymm14, %" #left "\n" IF_WIDE("vfmadd231ps %%ymm11, %%ymm14, %" #right "\n")

/* In assembly, as no register is spare, and on Zen 3 an addition between a pixel's two loads costs 6%. */
#define ADD_TURN(pixel_count, vector_count)                                                                            \
    __asm__ volatile(WEIGHTS(0, 10, 11) WEIGHTS(1, 12, 13) EACH_PIXEL(CROSSED, 0)                                      \
                     WEIGHTS(2, 10, 11) EACH_PIXEL(PLAIN, 2) WEIGHTS(3, 10, 11) EACH_PIXEL(PLAIN, 3)                   \
                     : "+x"(sums[0][0]), "+x"(sums[0][1]), "+x"(sums[1][0]), "+x"(sums[1][1]), "+x"(sums[2][0]),       \
                       "+x"(sums[2][1]), "+x"(sums[3][0]), "+x"(sums[3][1]), "+x"(sums[4][0]), "+x"(sums[4][1])        \
                     : [words] "r"(words), [weights] "r"(weights), [pixels] "i"(pixel_count),                          \
                       [vectors] "i"(vector_count), [row] "i"(ROW_WORDS * sizeof(float))                               \
                     : "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory")
// clang-format on

#define UP_TO_5(each, vectors) each(1, vectors) each(2, vectors) each(3, vectors) each(4, vectors) each(5, vectors)
#define EACH_TILE(each) UP_TO_5(each, 1) UP_TO_5(each, 2)
#define TURN_OF_TILE(pixel_count, vector_count)                                                                        \
    if (pixels == (pixel_count) && vectors == (vector_count))                                                          \
        ADD_TURN(pixel_count, vector_count);

VEC_INLINE void add_turn(vf sums[PIXELS][VECTORS], int pixels, int vectors, const float *words, const vf *weights)
{
    EACH_TILE(TURN_OF_TILE)
}

#endif
