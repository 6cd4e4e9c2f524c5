/* Conversions between element types, and the ordering of kernels within a run. */
#pragma once

#include "algos/cuda/runtime/problem.cuh"

template <class T> DEVICE float to_float(T value)
{
    return float(value);
}

DEVICE float to_float(Half value)
{
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
    return result;
}

DEVICE float to_float(Bfloat value)
{
    return __uint_as_float(unsigned(value.bits) << 16);
}

template <class T> DEVICE Sum widen(T value)
{
    if constexpr (IS_INTEGER)
        return value;
    else
        return to_float(value);
}

/* One instruction each, as fmaxf and fminf are, but those drop a NaN. */
DEVICE float max_or_nan(float a, float b)
{
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE float min_or_nan(float a, float b)
{
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

template <int LANES> DEVICE float sum_of_lanes(float value)
{
    UNROLL
    for (int step = 1; step < LANES; step *= 2)
        value += __shfl_xor_sync(~0U, value, step);
    return value;
}

DEVICE float max_of_warp(float value)
{
    UNROLL
    for (int step = 1; step < 32; step *= 2)
        value = max_or_nan(value, __shfl_xor_sync(~0U, value, step));
    return value;
}

/* Two floats rounded to a 16-bit type, `low` at the lower address. With `RECTIFY`, negatives become zero for free, and
 * NaN stays. */
template <Dtype D, bool RECTIFY = false> DEVICE unsigned round_pair(float low, float high)
{
    unsigned pair;
    if constexpr (D == F16 && RECTIFY)
        asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else if constexpr (D == F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else if constexpr (RECTIFY)
        asm("cvt.rn.relu.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

/* a * b + c on pairs of a 16-bit type. */
template <Dtype D = F16> DEVICE unsigned fma_half_pair(unsigned a, unsigned b, unsigned c)
{
    if constexpr (D == F16)
        asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    else
        asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

/* See cb_cuda_kernel.starts_early. Both do nothing in a kernel that was launched plainly. */
DEVICE void wait_for_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

DEVICE void let_next_kernel_start()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
