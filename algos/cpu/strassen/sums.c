/* Compiled for each instruction set. */
#include "algos/cpu/strassen/sums.h"
#include "algos/cpu/epilogue/clamp.h"
#include <float.h>

/* Returns the sum of the squares of what it reads. */
VEC_INLINE vf add_vector(const cb_src_sums *q, const char *upper, const char *lower, int64_t word, int64_t at,
                         int64_t count)
{
    const vf a11 = vf_load_part_as(CB_F32, upper, word, count), a21 = vf_load_part_as(CB_F32, lower, word, count);
    const vf a12 = vf_load_part_as(CB_F32, upper, q->right_word + word, count);
    const vf a22 = vf_load_part_as(CB_F32, lower, q->right_word + word, count);
    const vf first = a21 + a22, second = first - a11;
    vf_store(q->s[0] + at, first);
    vf_store(q->s[1] + at, second);
    vf_store(q->s[2] + at, a11 - a21);
    vf_store(q->s[3] + at, a12 - second);
    return FLT_MIN + a11 * a11 + a21 * a21 + a12 * a12 + a22 * a22;
}

static cb_pair_squares src_sums(const cb_src_sums *sums)
{
    const cb_src_sums q = *sums;
    const int64_t whole = q.words & -VEC_LANES;
    cb_pair_squares pairs = {0};
    for (int64_t pixel = 0; pixel < q.pixels; pixel++) {
        const char *upper = q.src + q.upper_offsets[pixel], *lower = q.src + q.lower_offsets[pixel];
        vf squares = {0};
        for (int64_t word = 0; word < whole; word += VEC_LANES)
            squares += add_vector(&q, upper, lower, word, pixel * q.s_stride_elems + word, VEC_LANES);
        if (whole < q.words)
            squares += add_vector(&q, upper, lower, whole, pixel * q.s_stride_elems + whole, q.words % VEC_LANES);
        const double pair = vf_sum(squares);
        pairs.all += pair;
        pairs.loudest = pair > pairs.loudest ? pair : pairs.loudest;
    }
    return pairs;
}

static void last_quarter(const cb_last_quarter *quarter)
{
    const cb_last_quarter q = *quarter;
    for (int64_t pixel = 0, at = 0; pixel < q.pixels; pixel++) {
        for (int64_t c = 0; c < q.channels; c += VEC_LANES, at += VEC_LANES) {
            const vf z = vf_load(q.z + at) + vf_load(q.shift + c);
            vf out = vf_load(q.y + at) - vf_load(q.x + at) + z;
            if (q.residual)
                out += vf_load(q.residual + pixel * q.out_stride_elems + c);
            vf_clamp_all(q.clamp, &out, 1);
            vf_store(q.z + at, z);
            vf_store(q.out + pixel * q.out_stride_elems + c, out);
        }
    }
}

const cb_strassen_sums VEC_NAME(cb_sums_of_quarters) = {.src_sums = src_sums, .last_quarter = last_quarter};
