/* The loops of peak.h, compiled for each instruction set. */
#include "algos/cpu/peak/peak.h"
#include "algos/cpu/simd/vec.h"

enum { CHAINS = VEC_REGISTERS * 3 / 4, READ_BYTES = 256 };

double VEC_NAME(cb_fma_loop)(int64_t iterations)
{
    volatile vf unknown = vf_splat(0.5F);
    vf sums[CHAINS];
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        sums[i] = unknown;
    /* Each sum is its own factor, or portable C would multiply once, outside the loop. It halves and comes back. */
    const vf down = -unknown, up = unknown + unknown;
    for (int64_t step = 0; step < iterations; step++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++)
            sums[i] = vf_mac(sums[i], sums[i], down);
        UNROLL
        for (int i = 0; i < CHAINS; i++)
            sums[i] = vf_mac(sums[i], sums[i], up);
    }
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        unknown = sums[i];
    return 4.0 * CHAINS * VEC_LANES * (double)iterations;
}

void VEC_NAME(cb_read_loop)(const void *memory, size_t bytes)
{
    vi seen[4] = {0};
    for (size_t at = 0; at + READ_BYTES <= bytes; at += READ_BYTES) {
        UNROLL
        for (size_t i = 0; i < READ_BYTES / sizeof(vf); i++)
            seen[i % 4] |= (vi)vf_load((const vf *)((const char *)memory + at) + i);
    }
    volatile vi kept = seen[0] | seen[1] | seen[2] | seen[3];
    (void)kept;
}
