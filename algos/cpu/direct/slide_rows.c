/* The kernels of slide.h. Compiled for each instruction set. */
#include "algos/cpu/direct/slide.h"
#include "algos/cpu/epilogue/clamp.h"

enum { SKIPS_PADDING = true, LINE_FLOATS = 16, TILES_AHEAD = 4 };

VEC_INLINE vf multiply_add(vf sum, vf input, vf weight)
{
    return vf_mac(sum, input, weight);
}

#include "algos/cpu/simd/line.h"

/* Those of a later tile. The lines of one pack share its cache lines, so each asks for its part of them. */
VEC_INLINE void prefetch_inputs(const float *inputs, line_shape s)
{
    if (s.splat_step == 1) {
        UNROLL
        for (int i = 0; i < s.stride; i++)
            __builtin_prefetch(inputs + (2 * s.stride + i) * LINE_FLOATS);
    } else if (s.taps == 1) {
        const int64_t channel = (int64_t)((uintptr_t)inputs / sizeof(float) % VEC_LANES);
        const float *part = inputs - channel + s.tile * VEC_LANES + channel * CB_SLIDE_TILE;
        UNROLL
        for (int i = 0; i < CB_SLIDE_CHANNELS * CB_SLIDE_TILE; i += LINE_FLOATS)
            __builtin_prefetch(part + i);
    }
}

/* Two vectors after each line of taps: a whole tile's at once would take all the buffers that the loads wait for.
 * It pays with AVX-512 on Intel's servers, and costs up to 9% with AVX2 on Zen 3. */
enum { PREFETCHES_OUTPUTS = VEC_LANES == LINE_FLOATS };

VEC_INLINE const float *prefetch_outputs(const float *outputs)
{
    __builtin_prefetch(outputs, 1);
    __builtin_prefetch(outputs + VEC_LANES, 1);
    return outputs + 2 * VEC_LANES;
}

VEC_INLINE void sum_tile(const cb_slide_row *row, int64_t x, cb_range columns, line_shape s)
{
    const int channels = s.taps == 1 && s.splat_step > 1 ? CB_SLIDE_CHANNELS : 1;
    int64_t at = row->src_at + x * s.stride * s.splat_step;
    const vf *weights = (const vf *)row->weights;
    vf sums[CB_SLIDE_TILE];
    UNROLL
    for (int i = 0; i < s.tile; i++)
        sums[i] = vf_load(row->bias);
    const float *ahead = row->dst + (x + TILES_AHEAD * s.tile) * VEC_LANES, *end = ahead + s.tile * VEC_LANES;
    for (int64_t left = row->slices;; at += row->slice_step) {
        for (const int64_t *line = row->line_offsets; line != row->line_offsets + row->lines; line++) {
            const float *inputs = row->src + (at + *line);
            VEC_OPAQUE(inputs);
            prefetch_inputs(inputs, s);
            if (PREFETCHES_OUTPUTS && ahead < end)
                ahead = prefetch_outputs(ahead);
            UNROLL
            for (int c = 0; c < channels; c++, weights += s.taps)
                add_line(sums, inputs + c, weights, columns, s);
        }
        if (__builtin_expect(!--left, 1))
            break;
        weights = (const vf *)(row->weights + (row->slices - left) * row->slice_weights);
    }
    while (PREFETCHES_OUTPUTS && ahead < end)
        ahead = prefetch_outputs(ahead);
    vf_clamp_all(row->clamp, sums, s.tile);
    UNROLL
    for (int i = 0; i < s.tile; i++)
        vf_store(row->dst + (x + i) * VEC_LANES, sums[i]);
}

/* The last tile steps back, and repeats some outputs. */
VEC_INLINE void sum_row(cb_slide_row row, line_shape s)
{
    const int64_t span = (s.tile - 1) * s.stride + s.taps;
    for (int64_t next = 0; next < row.width; next += s.tile) {
        const int64_t x = cb_min(next, row.width - s.tile);
        const cb_range columns = {row.columns.begin - x * s.stride, row.columns.end - x * s.stride};
        if (s.taps == 1 || (columns.begin <= 0 && columns.end >= span))
            sum_tile(&row, x, (cb_range){0, span}, s);
        else
            sum_tile(&row, x, columns, s);
    }
}

/* Sums, a line's weights and an input fit the registers. */
#if VEC_REGISTERS >= 32
#define EACH_TILE(DO, ...) DO(__VA_ARGS__, 10) DO(__VA_ARGS__, 14) DO(__VA_ARGS__, 16)
#define EACH_LONG_LINE_TILE EACH_TILE
#else
#define EACH_TILE(DO, ...) DO(__VA_ARGS__, 10) DO(__VA_ARGS__, 12)
#define EACH_LONG_LINE_TILE(DO, ...) DO(__VA_ARGS__, 8)
#endif

// clang-format off
#define EACH_KERNEL(DO)                                                                                                \
    EACH_TILE(DO, 1, 1, 1) EACH_TILE(DO, 1, 3, 1) EACH_TILE(DO, 1, 3, 2)                                               \
    EACH_LONG_LINE_TILE(DO, 1, 5, 1) EACH_LONG_LINE_TILE(DO, 1, 5, 2)                                                  \
    EACH_LONG_LINE_TILE(DO, 1, 7, 1) EACH_LONG_LINE_TILE(DO, 1, 7, 2)                                                  \
    EACH_TILE(DO, VEC_LANES, 1, 1) EACH_TILE(DO, VEC_LANES, 3, 1) EACH_TILE(DO, VEC_LANES, 3, 2)
// clang-format on

#define DEFINE_KERNEL(pack, taps, stride, tile)                                                                        \
    static void row_##pack##_##taps##_##stride##_##tile(const cb_slide_row *row)                                       \
    {                                                                                                                  \
        sum_row(*row, (line_shape){CB_F32, pack, taps, 1, stride, tile});                                              \
    }
#define LIST_KERNEL(pack, taps, stride, tile) {row_##pack##_##taps##_##stride##_##tile, pack, taps, stride, tile},

EACH_KERNEL(DEFINE_KERNEL)
static const cb_slide_kernel kernels[] = {EACH_KERNEL(LIST_KERNEL){0}};
const cb_slide_kernels VEC_NAME(cb_slide) = {kernels};
