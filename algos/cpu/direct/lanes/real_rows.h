/* rows.h, and the staging of floating-point types, for a file that has also defined `load_inputs`. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_REAL_ROWS_H
#define CB_ALGOS_CPU_DIRECT_LANES_REAL_ROWS_H

#include "algos/cpu/direct/lanes/rows.h"

VEC_INLINE void stage_rows(cb_lanes_stage_args a, cb_dtype dtype, int64_t channels)
{
    const cb_range inside = columns_in_src(&a);
    const vi picks = a.picks ? *(const vi *)a.picks : (vi){0};
    vf *to = a.window;
    for (int64_t r = 0, y = a.first_y; r < a.rows; r++, y += a.y_step, to += a.pitch) {
        if (y < 0 || y >= a.ih)
            continue;
        int64_t at = (y * a.iw + a.first_x + inside.begin) * a.pixel_stride_elems;
        pad_columns(to, a.columns, inside, (vf){0});
        UNROLL_BY_4
        for (int64_t x = inside.begin; x < inside.end; x++, at += a.pixel_stride_elems) {
            const vf inputs = load_inputs(dtype, a.src, at, channels);
            to[x] = a.picks ? vf_permute(inputs, picks) : inputs;
        }
    }
}

#endif
