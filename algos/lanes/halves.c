/* Kernels that read and write f16 and bf16 in place. With three taps, converting each input again for each row costs
 * less than staging it. Compiled for each instruction set, and for AVX-512 BF16. */
#include "algos/simd/vec.h"

enum { SKIPS_PADDING = true };

VEC_INLINE vf multiply_add(vf sum, vf input, vf weight)
{
    return vf_mac(sum, input, weight);
}

#define EACH_STRIDE(DO, dtype) EACH_TILE(DO, dtype, 3, 1, 1) EACH_TILE(DO, dtype, 3, 1, 2)
#define EACH_KERNEL(DO) EACH_STRIDE(DO, CB_F16) EACH_STRIDE(DO, CB_BF16)
#include "algos/lanes/rows.h"

const cb_lanes_kernels VEC_NAME(cb_lanes_halves) = {.rows = rows_kernels};
