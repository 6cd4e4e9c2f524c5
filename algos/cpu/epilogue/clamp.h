/* The activations that are short enough for kernels to apply themselves. NaN passes through each. */
#ifndef CB_ALGOS_CPU_EPILOGUE_CLAMP_H
#define CB_ALGOS_CPU_EPILOGUE_CLAMP_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/simd/vec.h"

/* In the value's own register, where they are scarce. */
VEC_INLINE vf vf_raise(vf value, vf least)
{
#ifdef CB_SIMD_AVX2
    __asm__("vmaxps %0, %1, %0" : "+x"(value) : "x"(least));
    return value;
#else
    return vf_max(least, value);
#endif
}

/* With the branches outside the loops, for a kernel's accumulators. The constants are loaded here, or each would hold a
 * register throughout the kernel's loops. */
VEC_INLINE void vf_clamp_all(cb_clamping clamp, vf *values, int count)
{
    static const struct constants {
        float zero, six, sixth, half, one;
    } constants = {0, 6, 1.F / 6, 0.5F, 1};
    if (clamp.kind == CB_CLAMP_NONE)
        return;
    const struct constants *c = &constants;
    VEC_OPAQUE(c);
    const vf zero = vf_splat(c->zero);
    if (__builtin_expect(clamp.kind == CB_CLAMP_RELU, 1)) {
        UNROLL
        for (int i = 0; i < count; i++)
            values[i] = vf_raise(values[i], zero);
    } else if (clamp.kind == CB_CLAMP_RELU6) {
        UNROLL
        for (int i = 0; i < count; i++)
            values[i] = vf_min(vf_splat(c->six), vf_raise(values[i], zero));
    } else if (clamp.kind == CB_CLAMP_LEAKY) {
        union {
            float value;
            uint32_t bits;
        } slope = {clamp.slope};
        VEC_OPAQUE(slope.bits);
        UNROLL
        for (int i = 0; i < count; i++)
            values[i] = vf_raise(values[i], values[i] * slope.value);
    } else {
        const vf sixth = vf_splat(c->sixth);
        UNROLL
        for (int i = 0; i < count; i++) {
            if (VEC_REGISTERS == 16) /* which leaves no room to keep the others */
                VEC_OPAQUE(c);
            values[i] *= vf_min(vf_raise(values[i] * sixth + c->half, zero), vf_splat(c->one));
        }
    }
}

#endif
