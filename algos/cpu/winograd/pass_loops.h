/* The loops of passes.h. The including file first defines load_input, transform_input, transform_sums, add_bias,
 * IS_REAL, EACH_INPUT and EACH_OUTPUT, and then fills its cb_winograd_passes with ALL_PASSES. */
#ifndef CB_ALGOS_CPU_WINOGRAD_PASS_LOOPS_H
#define CB_ALGOS_CPU_WINOGRAD_PASS_LOOPS_H

#include <float.h>

VEC_INLINE void load_points(int points, cb_dtype dtype, const cb_pass *pass, int64_t at, int64_t count, vf *values)
{
    UNROLL
    for (int j = 0; j < points; j++)
        values[j] = load_input(dtype, pass, j, at, count);
}

/* Scattered stores that miss L1 are slow to retire, so a pass asks for the lines of its next run. */
VEC_INLINE void prefetch_results(const cb_pass *pass, const float *out, int results)
{
    UNROLL
    for (int i = 0; i < results && VEC_LANES * sizeof(float) == CB_ALIGNMENT; i++)
        __builtin_prefetch(out + pass->inner.out_stride_elems + i * pass->out_step_elems, 1);
}

/* Apart from the running sum, which would make each line wait for the one before. */
VEC_INLINE vf sum_of_squares(int points, const vf *d)
{
    vf sum = vf_splat(FLT_MIN);
    UNROLL
    for (int j = 0; j < points; j++)
        sum += d[j] * d[j];
    return sum;
}

VEC_INLINE void transform_line(int points, int kept, const vf *d, float *out, int64_t step)
{
    if (kept == points)
        transform_input(points, d, out, step);
#if IS_REAL
    else
        transform_edge_input(points, kept, d, out, step);
#endif
}

VEC_INLINE void input_loops(int points, int kept, cb_dtype dtype, bool adds_squares, const cb_pass pass)
{
    vf squares = {0};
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
                if (adds_squares)
                    squares += sum_of_squares(points, d);
                else if (pass.outer.count > 1)
                    prefetch_results(&pass, out, points);
                transform_line(points, kept, d, out, pass.out_step_elems);
            }
            if (__builtin_expect(whole < pass.length, 0)) {
                load_points(points, dtype, &pass, at, pass.length % VEC_LANES, d);
                if (adds_squares)
                    squares += sum_of_squares(points, d);
                transform_line(points, kept, d, out, pass.out_step_elems);
            }
        }
    }
    if (adds_squares)
        *pass.squares += vf_sum(squares);
}

VEC_INLINE void input_pass(int points, int kept, cb_dtype dtype, const cb_pass *pass)
{
    if (IS_REAL && pass->squares)
        input_loops(points, kept, dtype, true, *pass);
    else
        input_loops(points, kept, dtype, false, *pass);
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
                    prefetch_results(&pass, out, outputs);
                    add_bias(&pass, vf_load(pass.bias + c), y, outputs);
                }
                UNROLL
                for (int k = 0; k < outputs; k++)
                    vf_store(out + k * pass.out_step_elems, y[k]);
            }
        }
    }
}

// clang-format off
#define DEFINE_INPUT(n, dtype) static void input_##n##_##dtype(const cb_pass *pass) { input_pass(n, n, dtype, pass); }
#define DEFINE_OUTPUT(n, m) static void output_##n##_##m(const cb_pass *pass) { output_pass(n, m, *pass); }
EACH_INPUT(DEFINE_INPUT)
EACH_OUTPUT(DEFINE_OUTPUT)

#define LIST_INPUT(n, dtype) [n][dtype] = input_##n##_##dtype,
#define LIST_OUTPUT(n, m) [n][m] = output_##n##_##m,
#define ALL_PASSES .input = {EACH_INPUT(LIST_INPUT)}, .output = {EACH_OUTPUT(LIST_OUTPUT)}
// clang-format on

#endif
