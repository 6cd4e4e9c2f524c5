/* Words of integers, from a vector of bytes for each of their elements. Bytes are cheap to shuffle only within each
 * 16-byte part of a vector. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_WORDS_H
#define CB_ALGOS_CPU_DIRECT_LANES_WORDS_H

#include "algos/cpu/simd/vec.h"

/* As cb_word_format has it for this build. */
#if defined(__AVX512VNNI__) || defined(__ARM_FEATURE_DOTPROD) || defined(CB_SIMD_INT7)
enum { WORD_ELEMS = 4 };
#else
enum { WORD_ELEMS = 2 };
#endif
#ifdef __ARM_FEATURE_DOTPROD
#define UNFLIPPED_DTYPE CB_S8
#else
#define UNFLIPPED_DTYPE CB_U8
#endif
enum { PART_BYTES = 16, PART_LANES = 4, PARTS = VEC_LANES / PART_LANES };

typedef uint8_t vb __attribute__((vector_size(sizeof(vf))));

/* In each part: the first or second halves of both, in turn. */
VEC_INLINE vb interleave(vb first, vb second, int half)
{
    vb from;
    UNROLL
    for (int i = 0; i < (int)sizeof from; i += 2) {
        from[i] = i / PART_BYTES * PART_BYTES + (half * PART_BYTES + i % PART_BYTES) / 2;
        from[i + 1] = from[i] + sizeof from;
    }
    return VEC_SHUFFLE(first, second, from);
}

/* The four lanes of each part take the four bytes of its lane number `lane`. */
VEC_INLINE vi words_of(const vb *elements, int lane)
{
    const vb even = interleave(elements[0], elements[WORD_ELEMS / 2], lane / 2);
    const vb odd = WORD_ELEMS == 2 ? (vb){0} : interleave(elements[1], elements[WORD_ELEMS - 1], lane / 2);
    return (vi)interleave(even, odd, lane % 2);
}

/* The parts take the lanes in turn. */
VEC_INLINE vf deal_to_parts(vf value)
{
    vi from;
    UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        from[lane] = lane % PART_LANES * PARTS + lane / PART_LANES;
    return VEC_SHUFFLE(value, value, from);
}

#endif
