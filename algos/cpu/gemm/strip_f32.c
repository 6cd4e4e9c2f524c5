/* The f32 strip kernel, compiled for each instruction set. */
#include "algos/cpu/simd/vec.h"

VEC_INLINE vf multiply_add(vf sum, vf weights, vf src)
{
    return vf_mac(sum, weights, src);
}

#if VEC_LANES > 4
#define NARROWS_TO CB_F16
#endif
#include "algos/cpu/gemm/strip_tiles.h"

const cb_strip_kernel VEC_NAME(cb_strip_f32) = {.name = "f32", STRIP_TILES};
