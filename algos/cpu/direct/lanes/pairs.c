/* The kernels for bf16 groups whose lanes each multiply a pair of channels. Compiled for AVX-512 BF16. */
#include "algos/cpu/simd/vec.h"

enum { SKIPS_PADDING = true };
#define NARROWS_TO CB_BF16

VEC_INLINE vf multiply_add(vf sum, vf input, vf weight)
{
    return _mm512_dpbf16_ps(sum, (__m512bh)input, (__m512bh)weight);
}

VEC_INLINE vf load_inputs(cb_dtype dtype, const void *src, int64_t at, int64_t channels)
{
    return vf_load_bytes((const uint16_t *)src + at, (int)channels * vec_elem_bytes(dtype));
}

// clang-format off
#define EACH_KERNEL(DO)                                                                                                \
    EACH_TILE(DO, CB_F32, 1, 1, 0) EACH_TILE(DO, CB_F32, 3, 1, 1) EACH_TILE(DO, CB_F32, 3, 1, 2)                       \
    EACH_TILE(DO, CB_F32, 3, 2, 1) EACH_TILE(DO, CB_F32, 5, 1, 1)
// clang-format on
#include "algos/cpu/direct/lanes/real_rows.h"

static void stage(const cb_lanes_stage_args *args)
{
    stage_rows(*args, CB_BF16, cb_min(args->readable_channels, VEC_LANES));
}

const cb_lanes_kernels cb_lanes_pairs = {.stage = stage, .rows = rows_kernels};
