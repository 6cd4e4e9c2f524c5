/* Kernels that read and write f16 and bf16 in place. Converting each input again for each row of taps costs no
 * more than staging it. Compiled for each instruction set, and for AVX-512 BF16. */
#include "algos/cpu/simd/vec.h"

enum { SKIPS_PADDING = true };

VEC_INLINE vf multiply_add(vf sum, vf input, vf weight)
{
    return vf_mac(sum, input, weight);
}

#define EACH_STRIDE(DO, dtype, taps) EACH_TILE(DO, dtype, taps, 1, 1) EACH_TILE(DO, dtype, taps, 1, 2)
#define EACH_WIDTH(DO, dtype)                                                                                          \
    EACH_STRIDE(DO, dtype, 3) EACH_STRIDE(DO, dtype, 5) EACH_TILE(DO, dtype, 4, 1, 1) EACH_TILE(DO, dtype, 7, 1, 1)
#define EACH_KERNEL(DO) EACH_WIDTH(DO, CB_F16) EACH_WIDTH(DO, CB_BF16)
#include "algos/cpu/direct/lanes/rows.h"

const cb_lanes_kernels VEC_NAME(cb_lanes_halves) = {.rows = rows_kernels};
