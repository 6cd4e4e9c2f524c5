/* Compiled for each instruction set. With the point count a constant, every coefficient folds at compile time. */
#include "algos/winograd/passes.h"
#include "algos/simd/activation.h"

/* Every second value of `d` against the product of (y - a * a) over the pairs other than `skipped`. */
VEC_INLINE vf apply_pairs(int points, int skipped, const vf *d)
{
    float terms[CB_MOST_PAIRS + 1] = {1};
    int degree = 0;
    UNROLL
    for (int pair = 0; pair < (points - 1) / 2; pair++) {
        if (pair == skipped)
            continue;
        const float square = cb_point_pairs[points][pair] * cb_point_pairs[points][pair];
        UNROLL
        for (int i = CB_MOST_PAIRS; i >= 0; i--)
            terms[i] = (i ? terms[i - 1] : 0) - square * terms[i];
        degree++;
    }
    vf sum = d[2 * degree];
    UNROLL
    for (int i = degree - 1; i >= 0; i--)
        sum += terms[i] * d[2 * i];
    return sum;
}

/* The row of a point is the polynomial that vanishes at all the other finite points. */
VEC_INLINE void transform_input(int points, const vf *d, float *out, int64_t step)
{
    const int zero = points % 2 == 0;
    if (zero)
        vf_store(out, apply_pairs(points, -1, d));
    UNROLL
    for (int pair = 0; pair < (points - 1) / 2; pair++) {
        const vf even = apply_pairs(points, pair, d + zero), odd = apply_pairs(points, pair, d + zero + 1);
        vf_store(out + (zero + 2 * pair) * step, odd + cb_point_pairs[points][pair] * even);
        vf_store(out + (zero + 2 * pair + 1) * step, odd - cb_point_pairs[points][pair] * even);
    }
    vf_store(out + (points - 1) * step, apply_pairs(points, -1, d + zero));
}

/* Output i weighs each point by its i-th power. */
VEC_INLINE void transform_sums(int points, int outputs, const vf *m, vf *y)
{
    const int zero = points % 2 == 0;
    UNROLL
    for (int i = 0; i < outputs; i++)
        y[i] = i == outputs - 1 ? m[points - 1] : i == 0 && zero ? m[0] : -(vf){0}; /* adding -0 folds away */
    UNROLL
    for (int pair = 0; pair < (points - 1) / 2; pair++) {
        const vf plus = m[zero + 2 * pair], minus = m[zero + 2 * pair + 1];
        float power = 1;
        UNROLL
        for (int i = 0; i < outputs; i++, power *= cb_point_pairs[points][pair])
            y[i] += power * (i % 2 ? plus - minus : plus + minus);
    }
}

VEC_INLINE void load_points(int points, cb_dtype dtype, const cb_pass *pass, int64_t at, int64_t count, vf *values)
{
    UNROLL
    for (int j = 0; j < points; j++) {
        values[j] = vf_load_part_as(dtype, pass->in[j], at, count);
    }
}

VEC_INLINE void input_pass(int points, cb_dtype dtype, const cb_pass pass)
{
    const int64_t whole = pass.length & -VEC_LANES;
    for (int64_t i = 0; i < pass.outer.count; i++) {
        for (int64_t j = 0; j < pass.inner.count; j++) {
            int64_t at = i * pass.outer.in_stride_elems + j * pass.inner.in_stride_elems;
            float *out = pass.out + i * pass.outer.out_stride_elems + j * pass.inner.out_stride_elems;
            vf d[CB_MOST_POINTS];
            for (const int64_t end = at + whole; at != end; at += VEC_LANES, out += VEC_LANES) {
                VEC_OPAQUE(at);
                VEC_OPAQUE(out);
                load_points(points, dtype, &pass, at, VEC_LANES, d);
                transform_input(points, d, out, pass.out_step_elems);
            }
            if (__builtin_expect(whole < pass.length, 0)) {
                load_points(points, dtype, &pass, at, pass.length % VEC_LANES, d);
                transform_input(points, d, out, pass.out_step_elems);
            }
        }
    }
}

VEC_INLINE void output_pass(int points, int outputs, const cb_pass pass)
{
    for (int64_t i = 0; i < pass.outer.count; i++) {
        for (int64_t j = 0; j < pass.inner.count; j++) {
            int64_t at = i * pass.outer.in_stride_elems + j * pass.inner.in_stride_elems;
            float *out = pass.out + i * pass.outer.out_stride_elems + j * pass.inner.out_stride_elems;
            for (int64_t c = 0; c < pass.length; c += VEC_LANES, at += VEC_LANES, out += VEC_LANES) {
                VEC_OPAQUE(at);
                VEC_OPAQUE(out);
                vf m[CB_MOST_POINTS], y[CB_MOST_POINTS];
                load_points(points, CB_F32, &pass, at, VEC_LANES, m);
                transform_sums(points, outputs, m, y);
                if (pass.bias) {
                    UNROLL
                    for (int k = 0; k < outputs; k++)
                        y[k] += vf_load(pass.bias + c);
                    vf_clamp_all(pass.clamp, y, outputs);
                }
                UNROLL
                for (int k = 0; k < outputs; k++)
                    vf_store(out + k * pass.out_step_elems, y[k]);
            }
        }
    }
}

// clang-format off
#define EACH_TYPE(each, n) each(n, CB_F32) each(n, CB_F16) each(n, CB_BF16)
#define EACH_INPUT(each) EACH_TYPE(each, 1) EACH_TYPE(each, 4) EACH_TYPE(each, 5) EACH_TYPE(each, 6) \
                         EACH_TYPE(each, 7) EACH_TYPE(each, 8)
#define EACH_OUTPUT(each) each(1, 1) \
                          each(4, 2) each(4, 3) \
                          each(5, 2) each(5, 3) each(5, 4) \
                          each(6, 2) each(6, 3) each(6, 4) each(6, 5) \
                          each(7, 2) each(7, 3) each(7, 4) each(7, 5) each(7, 6) \
                          each(8, 2) each(8, 3) each(8, 4) each(8, 5) each(8, 6) each(8, 7)

#define DEFINE_INPUT(n, dtype) static void input_##n##_##dtype(const cb_pass *pass) { input_pass(n, dtype, *pass); }
#define DEFINE_OUTPUT(n, m) static void output_##n##_##m(const cb_pass *pass) { output_pass(n, m, *pass); }
EACH_INPUT(DEFINE_INPUT)
EACH_OUTPUT(DEFINE_OUTPUT)

#define LIST_INPUT(n, dtype) [n][dtype] = input_##n##_##dtype,
#define LIST_OUTPUT(n, m) [n][m] = output_##n##_##m,
const cb_winograd_passes VEC_NAME(cb_passes) = {.input = {EACH_INPUT(LIST_INPUT)}, .output = {EACH_OUTPUT(LIST_OUTPUT)}};
// clang-format on
