/* The strip kernel for s8 and u8. Compiled for each instruction set and dot-product extension. */
#include "algos/cpu/gemm/kernels.h"
#include "algos/cpu/simd/vec.h"

#if defined(CB_SIMD_AVX2)
#define PRODUCT_TAKES_A_REGISTER
#elif defined(CB_SIMD_AVX512)
#define NARROWS_TO CB_S8
#endif

VEC_INLINE vf multiply_add(vf sum, vf weights, vf src)
{
    return (vf)vi_dot((vi)sum, (vi)src, (vi)weights);
}

#include "algos/cpu/gemm/strip_tiles.h"

#ifdef CB_SIMD_INT7
const cb_strip_kernel cb_strip_integer_int7 = {.name = "int7", STRIP_TILES};
#else
const cb_strip_kernel VEC_NAME(cb_strip_integer) = {.name = "int", STRIP_TILES};
#endif
