/* Every activation, on vectors. NaN passes through each. The error is under 1e-5 of the result, or of min(|x|, 1) if
 * that is more. `is_rough` allows 2e-4, for a dst of 16 or 8 bits. scripts/studies/fit_activations.py gives the
 * coefficients. */
#ifndef CB_ALGOS_CPU_EPILOGUE_ACTIVATION_H
#define CB_ALGOS_CPU_EPILOGUE_ACTIVATION_H

#include "algos/cpu/epilogue/clamp.h"
#include "algos/cpu/simd/vec_math.h"
#include <math.h>

/* Takes a logit to the power of two that vf_gate wants. */
#define TO_POWER(logit) ((float)(-M_LOG2E * (logit)))

/* `value` times the sigmoid of a logit. */
VEC_INLINE vf vf_gate(vf value, vf power, bool is_rough)
{
    return vf_divide(value, 1 + vf_exp2(power, is_rough), is_rough);
}

/* Past 5, both gelus are x or 0 to within 2e-6. */
VEC_INLINE vf gelu_square(vf x)
{
    return vf_min(vf_splat(25), x * x);
}

VEC_INLINE vf vf_gelu(vf x, bool is_rough)
{
    const vf s = gelu_square(x);
    if (is_rough)
        return vf_gate(x, x * (TO_POWER(1.59525464) + s * (TO_POWER(0.0738519198) + s * TO_POWER(-6.82550627e-4))),
                       true);
    const vf upper = TO_POWER(-2.28672068e-4) + s * (TO_POWER(-6.38651671e-5) + s * TO_POWER(2.34669539e-6));
    return vf_gate(x, x * (TO_POWER(1.59570405) + s * (TO_POWER(0.0728786464) + s * upper)), false);
}

VEC_INLINE vf vf_gelu_tanh(vf x, bool is_rough)
{
    const double slope = M_2_SQRTPI * M_SQRT2;
    return vf_gate(x, x * (TO_POWER(slope) + gelu_square(x) * TO_POWER(slope * 0.044715)), is_rough);
}

/* A ratio of polynomials, which unlike one of exponentials keeps its digits near 0. */
VEC_INLINE vf vf_tanh(vf x, bool is_rough)
{
    x = vf_max(vf_splat(-7), vf_min(vf_splat(7), x));
    const vf s = x * x;
    return vf_divide(x * (0.999998967F + s * (0.123220396F + s * (2.29307505e-3F + s * 3.99580581e-6F))),
                     1 + s * (0.456545994F + s * (0.0211515502F + s * 1.43982955e-4F)), is_rough);
}

#define FOR_EACH_VECTOR                                                                                                \
    UNROLL                                                                                                             \
    for (int i = 0; i < count; i++)

/* One branch serves `count` vectors. */
VEC_INLINE void vf_activate_all(cb_act act, float alpha, bool is_rough, vf *x, int count)
{
    switch (act) {
    case CB_ACT_IDENTITY:
    case CB_ACT_RELU:
    case CB_ACT_RELU6:
    case CB_ACT_HSWISH:
        vf_clamp_all(cb_clamp_of(act, alpha), x, count);
        return;
    case CB_ACT_SIGMOID:
        FOR_EACH_VECTOR x[i] = vf_gate(vf_splat(1), x[i] * TO_POWER(1), is_rough);
        return;
    case CB_ACT_SILU:
        FOR_EACH_VECTOR x[i] = vf_gate(x[i], x[i] * TO_POWER(1), is_rough);
        return;
    case CB_ACT_GELU:
        FOR_EACH_VECTOR x[i] = vf_gelu(x[i], is_rough);
        return;
    case CB_ACT_GELU_TANH:
        FOR_EACH_VECTOR x[i] = vf_gelu_tanh(x[i], is_rough);
        return;
    case CB_ACT_TANH:
        FOR_EACH_VECTOR x[i] = vf_tanh(x[i], is_rough);
        return;
    case CB_ACT_LEAKY_RELU:
        FOR_EACH_VECTOR x[i] = vf_relu(x[i]) + alpha * vf_min(vf_splat(0), x[i]);
        return;
    }
    __builtin_unreachable();
}

#endif
