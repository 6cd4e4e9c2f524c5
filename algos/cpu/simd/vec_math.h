/* Powers of two and quotients, as short as an activation allows. A NaN passes through both. With `is_rough` the
 * relative error is under 8e-5, and otherwise under 3e-6. scripts/studies/fit_activations.py gives the coefficients. */
#ifndef CB_ALGOS_CPU_SIMD_VEC_MATH_H
#define CB_ALGOS_CPU_SIMD_VEC_MATH_H

#include "algos/cpu/simd/vec.h"

/* For 0 <= f <= 1. */
VEC_INLINE vf vf_exp2_of_fraction(vf f, bool is_rough)
{
    if (is_rough)
        return 0.999925274F + f * (0.695833246F + f * (0.226067331F + f * 0.0780246977F));
    return 1.00000259F + f * (0.693003856F + f * (0.24144271F + f * (0.0520114765F + f * 0.013534184F)));
}

#if defined(CB_SIMD_AVX512)

VEC_INLINE vf vf_exp2(vf x, bool is_rough)
{
    const vf fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); /* 0 for an infinity */
    return _mm512_scalef_ps(vf_exp2_of_fraction(fraction, is_rough), x);
}

/* For b >= 1, infinity included. The divider would take longer than all the rest of an activation. */
VEC_INLINE vf vf_divide(vf a, vf b, bool is_rough)
{
    const vf estimate = _mm512_rcp14_ps(b);
    if (is_rough)
        return a * estimate;
    return a * estimate * vf_min(2 - b * estimate, vf_splat(2)); /* which drops the NaN of infinity times 0 */
}

#else

VEC_INLINE vf vf_floor(vf x)
{
#if defined(CB_SIMD_AVX2)
    return _mm256_floor_ps(x);
#elif defined(CB_SIMD_NEON)
    return vrndmq_f32(x);
#else
    const vf nearest = x + 0x1.8p23F - 0x1.8p23F;
    return nearest + vf_from_ints(nearest > x);
#endif
}

VEC_INLINE vf vf_exp2(vf x, bool is_rough)
{
    x = vf_max(vf_splat(-127), vf_min(vf_splat(128), x)); /* the exponents of 0 and of infinity */
    const vf whole = vf_floor(x);
    return vf_exp2_of_fraction(x - whole, is_rough) * (vf)((vu)(whole + (0x1p23F + 127)) << 23);
}

VEC_INLINE vf vf_divide(vf a, vf b, bool is_rough)
{
    (void)is_rough;
    return a / b;
}

#endif

#endif
