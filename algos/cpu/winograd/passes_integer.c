/* The passes for s8 and u8, on the points 0, 1, -1, infinity, and for six also 2 and -2. Inputs are pairs of 16 bits,
 * and grow at most 100 times. Sums wrap round, which leaves their low bits right. Compiled for each x86 instruction
 * set. */
#include "algos/cpu/simd/vec.h"
#include "algos/cpu/winograd/passes.h"

typedef uint16_t vs __attribute__((vector_size(sizeof(vf)))); /* unsigned, so that spare lanes may wrap */

VEC_INLINE vf load_input(cb_dtype dtype, const cb_pass *pass, int point, int64_t at, int64_t count)
{
    if (dtype == CB_F32)
        return vf_load_part_as(CB_F32, pass->in[point], at, count);
    const uint16_t *pairs = (const uint16_t *)pass->in[point] + at;
    const vf part = count < VEC_LANES ? vf_load_bytes(pairs, (int)count * 2) : (vf){0};
    const vs wide = (vs)vi_load_byte_pairs(count < VEC_LANES ? (const void *)&part : pairs, dtype == CB_S8);
    return (vf)(dtype == CB_U8 ? wide - (uint16_t)pass->integers.zero_point : wide);
}

VEC_INLINE void transform_input(int points, const vf *words, float *out, int64_t step)
{
    vs d[CB_MOST_POINTS], t[CB_MOST_POINTS];
    UNROLL
    for (int i = 0; i < points; i++)
        t[i] = d[i] = (vs)words[i];
    if (points == 4) {
        t[0] = d[2] - d[0];
        t[1] = d[2] + d[1];
        t[2] = d[2] - d[1];
        t[3] = d[3] - d[1];
    } else if (points == 6) {
        const vs even = d[4] - d[2], odd = d[3] - d[1], far_even = d[4] - d[2] * 4, far_odd = d[3] - d[1] * 4;
        t[0] = even + (d[0] - d[2]) * 4;
        t[1] = far_even + far_odd;
        t[2] = far_even - far_odd;
        t[3] = even + odd * 2;
        t[4] = even - odd * 2;
        t[5] = d[5] - d[3] - odd * 4;
    }
    UNROLL
    for (int i = 0; i < points; i++)
        vf_store(out + i * step, (vf)t[i]);
}

/* As for f32, and with the share of the scale that would not fit in infinity's weights. */
VEC_INLINE void transform_sums(int points, int outputs, const vf *m, vf *y)
{
    UNROLL
    for (int i = 0; i < outputs; i++) {
        vu sum = i == outputs - 1 ? (vu)m[points - 1] * (points == 6 ? CB_INFINITY_SHARE : 1) : (vu){0};
        if (i == 0 && points > 1)
            sum += (vu)m[0];
        UNROLL
        for (int pair = 0; pair < (points - 1) / 2; pair++) {
            const vu plus = (vu)m[1 + 2 * pair], minus = (vu)m[2 + 2 * pair];
            sum += (i % 2 ? plus - minus : plus + minus) << (pair * i);
        }
        y[i] = (vf)sum;
    }
}

/* The scale divides the sum, so its odd part goes by multiplying with the inverse modulo 2^32. */
VEC_INLINE void add_bias(const cb_pass *pass, vf bias, vf *y, int outputs)
{
    UNROLL
    for (int i = 0; i < outputs; i++)
        y[i] = (vf)((vu)((vi)((vu)y[i] * pass->integers.odd_inverse) >> pass->integers.shift) + (vu)bias);
}

#define IS_REAL false
// clang-format off
#define EACH_TYPE(each, n) each(n, CB_F32) each(n, CB_S8) each(n, CB_U8)
#define EACH_INPUT(each) EACH_TYPE(each, 1) EACH_TYPE(each, 4) EACH_TYPE(each, 6)
#define EACH_OUTPUT(each) each(1, 1) each(4, 2) each(4, 3) each(6, 3) each(6, 4) each(6, 5)
// clang-format on
#include "algos/cpu/winograd/pass_loops.h"

const cb_winograd_passes VEC_NAME(cb_integer_passes) = {ALL_PASSES};
