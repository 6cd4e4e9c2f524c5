/* Compiled for each instruction set. */
#include "algos/cpu/winograd/passes.h"
#include "algos/cpu/epilogue/clamp.h"
#include "algos/cpu/winograd/transforms.h"

VEC_INLINE vf load_input(cb_dtype dtype, const cb_pass *pass, int point, int64_t at, int64_t count)
{
    return vf_load_part_as(dtype, pass->in[point], at, count);
}

VEC_INLINE void add_bias(const cb_pass *pass, vf bias, vf *y, int outputs)
{
    UNROLL
    for (int i = 0; i < outputs; i++)
        y[i] += bias;
    vf_clamp_all(pass->clamp, y, outputs);
}

#define IS_REAL true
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
// clang-format on
#include "algos/cpu/winograd/pass_loops.h"

// clang-format off
#define EACH_EDGE_OF(each, dtype) each(6, 4, dtype) each(8, 4, dtype) each(8, 6, dtype)
#define EACH_EDGE(each) EACH_EDGE_OF(each, CB_F32) EACH_EDGE_OF(each, CB_F16) EACH_EDGE_OF(each, CB_BF16)
#define DEFINE_EDGE(n, kept, dtype) \
    static void edge_##n##_##kept##_##dtype(const cb_pass *pass) { input_pass(n, kept, dtype, pass); }
#define LIST_EDGE(n, kept, dtype) [n][kept][dtype] = edge_##n##_##kept##_##dtype,
EACH_EDGE(DEFINE_EDGE)
// clang-format on

typedef float quad __attribute__((vector_size(16)));

VEC_INLINE quad fold(vf value)
{
    quad quads[VEC_LANES / 4];
    memcpy(quads, &value, sizeof value);
    UNROLL
    for (int i = 1; i < VEC_LANES / 4; i++)
        quads[0] += quads[i];
    return quads[0];
}

/* Lane i is the sum of values[i]. */
VEC_INLINE quad add_across(const vf *values)
{
    const quad a = fold(values[0]), b = fold(values[1]), c = fold(values[2]), d = fold(values[3]);
    const quad ab = (quad){a[0], b[0], a[1], b[1]} + (quad){a[2], b[2], a[3], b[3]};
    const quad cd = (quad){c[0], d[0], c[1], d[1]} + (quad){c[2], d[2], c[3], d[3]};
    return (quad){ab[0], ab[1], cd[0], cd[1]} + (quad){ab[2], ab[3], cd[2], cd[3]};
}

VEC_INLINE float larger(float a, float b)
{
    return a > b ? a : b;
}

/* A position has room for whole vectors. A NaN may get lost here, but it has made `base` infinite. */
static void corner_levels(const cb_corners *corners, const float *tile, int64_t count, float base, float *levels)
{
    static const int32_t lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const cb_corners c = *corners;
    const int64_t last = (c.words - 1) & -VEC_LANES;
    const vi is_in_last = (vi)vf_load(lane_numbers) < (int32_t)(c.words - last);
    const quad shares = {c.shares[0], c.shares[1], c.shares[2], c.shares[3]};
    for (int64_t place = 0; place < count; place++, tile += c.tile_elems) {
        vf squares[CB_CORNERS];
        UNROLL
        for (int i = 0; i < CB_CORNERS; i++) {
            const vf value = (vf)((vi)vf_load(tile + c.at_elems[i] + last) & is_in_last);
            squares[i] = c.floor + value * value;
        }
        for (int64_t word = 0; word < last; word += VEC_LANES) {
            UNROLL
            for (int i = 0; i < CB_CORNERS; i++) {
                const vf value = vf_load(tile + c.at_elems[i] + word);
                squares[i] += value * value;
            }
        }
        const quad each = add_across(squares) * shares + base;
        levels[place] = larger(larger(larger(each[0], each[1]), larger(each[2], each[3])), base);
    }
}

const cb_winograd_passes VEC_NAME(cb_passes) = {ALL_PASSES, .edge_input = {EACH_EDGE(LIST_EDGE)},
                                                .corner_levels = corner_levels};
