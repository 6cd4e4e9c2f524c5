/* The strip kernel for acc=f16, on NEON's half arithmetic. A lane keeps two sums, of even and of odd elements. */
#include "algos/cpu/gemm/kernels.h"
#include "algos/cpu/simd/vec.h"

VEC_INLINE vf multiply_add(vf sum, vf weights, vf src)
{
    return (vf)vfmaq_f16((float16x8_t)sum, (float16x8_t)weights, (float16x8_t)src);
}

VEC_INLINE vf add_halves(vf sum)
{
    return vpaddq_f32(vcvt_f32_f16(vget_low_f16((float16x8_t)sum)), vcvt_high_f32_f16((float16x8_t)sum));
}

#define SUM_TO_F32 add_halves
#include "algos/cpu/gemm/strip_tiles.h"

const cb_strip_kernel cb_strip_f16 = {.name = "f16", STRIP_TILES};
