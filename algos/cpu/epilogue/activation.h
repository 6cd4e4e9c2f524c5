/* Every activation, on vectors. NaN passes through each. */
#ifndef CB_ALGOS_CPU_EPILOGUE_ACTIVATION_H
#define CB_ALGOS_CPU_EPILOGUE_ACTIVATION_H

#include "algos/cpu/epilogue/clamp.h"

/* e^-x = 2^n * e^r with |r| <= ln(2) / 2, where Taylor's series to r^6 is within 2e-7. */
VEC_INLINE vf vf_sigmoid(vf x)
{
    const float ln2 = 0.69314718F, limit = 80; /* 2^n stays a normal float */
    x = vf_max(vf_splat(-limit), vf_min(vf_splat(limit), -x));
    const vi n = vi_round(x * (1 / ln2));
    const vf r = x - vf_from_ints(n) * ln2;
    const vf series = 1 + r * (1 + r * (1.F / 2 + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
    return 1 / (1 + series * (vf)((n + 127) << 23));
}

VEC_INLINE vf vf_hswish(vf x)
{
    return x * vf_min(vf_relu(x * (1.F / 6) + 0.5F), vf_splat(1));
}

#define FOR_EACH_VECTOR                                                                                                \
    UNROLL                                                                                                             \
    for (int i = 0; i < count; i++)

/* One branch serves `count` vectors. */
VEC_INLINE void vf_activate_all(cb_act act, vf *x, int count)
{
    switch (act) {
    case CB_ACT_IDENTITY:
    case CB_ACT_RELU:
    case CB_ACT_RELU6:
        vf_clamp_all(cb_clamp_of(act), x, count);
        return;
    case CB_ACT_SIGMOID:
        FOR_EACH_VECTOR x[i] = vf_sigmoid(x[i]);
        return;
    case CB_ACT_HSWISH:
        FOR_EACH_VECTOR x[i] = vf_hswish(x[i]);
        return;
    case CB_ACT_SILU:
    case CB_ACT_GELU:
    case CB_ACT_GELU_TANH:
    case CB_ACT_TANH:
    case CB_ACT_LEAKY_RELU:
        break; /* not claimed */
    }
    __builtin_unreachable();
}

#endif
