/* The strip kernel for pairs of bf16, on AVX-512 BF16. */
#include "algos/cpu/gemm/kernels.h"
#include "algos/cpu/simd/vec.h"

VEC_INLINE vf multiply_add(vf sum, vf weights, vf src)
{
    __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(src));
    return sum;
}

#define NARROWS_TO CB_BF16
#include "algos/cpu/gemm/strip_tiles.h"

const cb_strip_kernel cb_strip_bf16 = {.name = "bf16", STRIP_TILES};
