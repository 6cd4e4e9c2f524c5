/* The strip kernel for pairs of 16-bit integers, on AVX-512 VNNI. */
#include "algos/cpu/gemm/kernels.h"
#include "algos/cpu/simd/vec.h"

VEC_INLINE vf multiply_add(vf sum, vf weights, vf src)
{
    __asm__ volatile("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(src));
    return sum;
}

#include "algos/cpu/gemm/strip_tiles.h"

const cb_strip_kernel cb_strip_s16 = {.name = "s16", STRIP_TILES};
