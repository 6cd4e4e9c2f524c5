/* The activations that are short enough for kernels to apply themselves. NaN passes through each. */
#ifndef CB_ALGOS_CPU_EPILOGUE_CLAMP_H
#define CB_ALGOS_CPU_EPILOGUE_CLAMP_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/simd/vec.h"

/* With the branches outside the loops, for a kernel's accumulators. */
VEC_INLINE void vf_clamp_all(cb_clamp_kind clamp, vf *values, int count)
{
    if (clamp == CB_CLAMP_NONE)
        return;
    UNROLL
    for (int i = 0; i < count; i++)
        values[i] = vf_relu(values[i]);
    if (__builtin_expect(clamp == CB_CLAMP_RELU, 1))
        return;
    UNROLL
    for (int i = 0; i < count; i++)
        values[i] = vf_min(vf_splat(6), values[i]);
}

#endif
