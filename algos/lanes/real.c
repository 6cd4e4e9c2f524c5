/* The kernels for f32, f16 and bf16, which all sum in f32. Compiled for each instruction set. */
#include "algos/simd/vec.h"

enum { SKIPS_PADDING = true, REQUANTISES = false };

VEC_INLINE vf multiply_add(vf sum, vf input, vf weight)
{
    return vf_mac(sum, input, weight);
}

#include "algos/lanes/rows.h"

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
            const vf inputs = vf_load_part_as(dtype, a.src, at, channels);
            to[x] = a.picks ? vf_permute(inputs, picks) : inputs;
        }
    }
}

static void stage(const cb_lanes_stage_args *args)
{
    if (args->readable_channels < VEC_LANES)
        stage_rows(*args, args->dtype, args->readable_channels);
    else if (args->dtype == CB_F16)
        stage_rows(*args, CB_F16, VEC_LANES);
    else if (args->dtype == CB_BF16)
        stage_rows(*args, CB_BF16, VEC_LANES);
    else
        stage_rows(*args, CB_F32, VEC_LANES);
}

const cb_lanes_kernels VEC_NAME(cb_lanes_real) = {.stage = stage, .rows = rows_kernels};
