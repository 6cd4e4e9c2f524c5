/* The kernels for f32, f16 and bf16, which all sum in f32. Compiled for each instruction set. */
#include "algos/cpu/simd/vec.h"

enum { SKIPS_PADDING = true };

VEC_INLINE vf multiply_add(vf sum, vf input, vf weight)
{
    return vf_mac(sum, input, weight);
}

#define load_inputs vf_load_part_as
#include "algos/cpu/direct/lanes/real_rows.h"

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
