/* Every activation. CB_ACT is the name of one, so one that is missing here does not compile. NaN passes through each.
 */
#pragma once

#include "algos/cuda/runtime/numbers.cuh"

/* A dst of 16 or 8 bits hides the error of the hardware's tanh, which is at most 2^-11 of its value. */
constexpr bool IS_ROUGH = DST_DTYPE != F32;

DEVICE float rough_tanh(float x)
{
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

/* `value` times the sigmoid of a logit takes one transcendental instruction when rough, and otherwise two. The
 * logit comes times LOGIT_SCALE, which folds into its coefficients. */
constexpr float LOGIT_SCALE = IS_ROUGH ? 0.5f : -1.44269504f;

DEVICE float gate(float value, float scaled_logit)
{
    if constexpr (IS_ROUGH)
        return fmaf(0.5f * value, rough_tanh(scaled_logit), 0.5f * value);
    float power, share;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(scaled_logit));
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(1.0f + power));
    return value * share;
}

/* Horner's rule, times LOGIT_SCALE. */
template <class... Rest> DEVICE float scaled_polynomial(float s, float first, Rest... rest)
{
    if constexpr (sizeof...(rest) == 0)
        return LOGIT_SCALE * first;
    else
        return fmaf(s, scaled_polynomial(s, rest...), LOGIT_SCALE * first);
}

namespace activations
{

DEVICE float identity(float x)
{
    return x;
}

DEVICE float relu(float x)
{
    return max_or_nan(x, 0.0f);
}

DEVICE float relu6(float x)
{
    return min_or_nan(relu(x), 6.0f);
}

DEVICE float hswish(float x)
{
    return x * __saturatef(fmaf(x, 1.0f / 6, 0.5f));
}

/* Never rough: 1 + tanh cancels, which would leave a small probability none of its digits. */
DEVICE float sigmoid(float x)
{
    return __fdividef(1.0f, 1.0f + __expf(-x));
}

DEVICE float silu(float x)
{
    return gate(x, LOGIT_SCALE * x);
}

/* The coefficients are from scripts/studies/fit_activations.py. Past 5 it is x or 0 to within 2e-6. */
DEVICE float gelu(float x)
{
    const float s = fminf(x * x, 25.0f);
    if constexpr (IS_ROUGH)
        return gate(x, x * scaled_polynomial(s, 1.59525464f, 0.0738519198f, -6.82550627e-4f));
    return gate(x,
                x * scaled_polynomial(s, 1.59570405f, 0.0728786464f, -2.28672068e-4f, -6.38651671e-5f, 2.34669539e-6f));
}

DEVICE float gelu_tanh(float x)
{
    constexpr float SLOPE = 1.59576912f; /* 2 * sqrt(2 / pi) */
    return gate(x, x * scaled_polynomial(x * x, SLOPE, SLOPE * 0.044715f));
}

DEVICE float tanh(float x)
{
    return IS_ROUGH ? rough_tanh(x) : tanhf(x);
}

DEVICE float leaky_relu(float x)
{
    return x < 0.0f ? __uint_as_float(CB_ACT_ALPHA_BITS) * x : x;
}

} // namespace activations

DEVICE float activate(float x)
{
    return activations::CB_ACT(x);
}
