/* A run of taps against a run of a row's outputs, for a file that has defined `multiply_add` and SKIPS_PADDING. */
#ifndef CB_ALGOS_CPU_SIMD_LINE_H
#define CB_ALGOS_CPU_SIMD_LINE_H

#include "algos/cpu/simd/vec.h"

enum { MOST_TAPS = 7 };

/* Known when the kernel is compiled. */
typedef struct {
    cb_dtype dtype;
    int splat_step; /* 0 where a column is a vector of inputs; else it is one f32, so far from the last, for all lanes
                     */
    int taps, gap, stride, tile;
} line_shape;

/* Each input is loaded once, and meets every tap that uses it. Those outside `columns` are padding. */
VEC_INLINE void add_line(vf *sums, const void *inputs, const vf *weights, cb_range columns, line_shape s)
{
    const int count = (s.tile - 1) * s.stride + (s.taps - 1) * s.gap + 1, edge = SKIPS_PADDING ? s.taps / 2 * s.gap : 0;
    vf held[MOST_TAPS];
    UNROLL
    for (int tap = 0; tap < s.taps; tap++)
        held[tap] = vf_load(weights + tap);
    UNROLL
    for (int column = 0; column < count; column++) {
        if ((column < edge && column < columns.begin) || (column >= count - edge && column >= columns.end))
            continue;
        const float *one = (const float *)inputs + column * s.splat_step;
        const vf input = s.splat_step ? vf_splat(*one) : vf_load_as(s.dtype, inputs, column * VEC_LANES);
        /* Loading again for each tap saves an instruction. Doing so for every column would make the loads the limit. */
        const bool loads_again = s.splat_step && (s.taps == 1 || column % 2);
        UNROLL
        for (int tap = s.taps - 1; tap >= 0; tap--) {
            const int start = column - tap * s.gap;
            if (start < 0 || start % s.stride || start / s.stride >= s.tile)
                continue;
            vf *sum = &sums[start / s.stride];
            *sum = loads_again ? vf_mac_splat(*sum, held[tap], one) : multiply_add(*sum, input, held[tap]);
        }
    }
}

#endif
