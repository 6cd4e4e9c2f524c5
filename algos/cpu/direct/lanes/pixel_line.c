/* The cb_pixel_line_kernels. Compiled for each instruction set. */
#include "algos/cpu/direct/lanes/pixel_row.h"
#include "algos/cpu/epilogue/clamp.h"

enum { MOST_TAPS = 5, VECTORS = CB_LINE_BLOCK_VECTORS, BLOCK = VECTORS * VEC_LANES, WIDEST_TILE = 8 };

typedef struct {
    int taps, stride, tile;
} shape;

/* `first_tap` is the first output's first that is not in the padding, and `end_tap` follows the last output's last. */
VEC_INLINE void add_line(vf *sums, const float *src, int64_t step, const float *weights, int64_t first_tap,
                         int64_t end_tap, shape s)
{
    const int last = (s.tile - 1) * s.stride, count = last + s.taps, edge = s.taps / 2;
    vf held[MOST_TAPS];
    UNROLL
    for (int tap = 0; tap < s.taps; tap++)
        held[tap] = vf_load(weights + tap * BLOCK);
    UNROLL
    for (int column = 0; column < count; column++) {
        if (column && column % 2 == 0) { /* an address can add the step once by itself */
            src += 2 * step;
            VEC_OPAQUE(src);
        }
        if ((column < edge && column < first_tap) || (column >= count - edge && column - last >= end_tap))
            continue;
        const vf input = vf_load(src + column % 2 * step);
        UNROLL
        for (int tap = s.taps - 1; tap >= 0; tap--)
            if (column >= tap && (column - tap) % s.stride == 0 && (column - tap) / s.stride < s.tile)
                sums[(column - tap) / s.stride] = vf_mac(sums[(column - tap) / s.stride], input, held[tap]);
    }
}

VEC_INLINE void run_tile(const cb_pixel_layout *l, const cb_pixel_row *row, int64_t x, shape s)
{
    const int taps = s.taps, stride = s.stride, tile = s.tile;
    const int64_t first_tap = l->x_taps[x].begin, end_tap = l->x_taps[x + tile - 1].end;
    const int64_t step = l->channels, block_elems = (1 + l->kh * taps) * BLOCK;
    const int64_t src_at = row->src_at + x * stride * step + row->y_taps.begin * l->tap_y_step;
    for (int64_t block = row->blocks.begin; block < row->blocks.end; block++) {
        const int64_t channel = cb_min(block * BLOCK, l->channels - BLOCK);
        const float *bias = l->weights + block * block_elems, *weights = bias + (1 + row->y_taps.begin * taps) * BLOCK;
        const float *src = (const float *)row->src + (src_at + channel);
        vf sums[VECTORS * WIDEST_TILE];
        UNROLL
        for (int i = 0; i < VECTORS * tile; i++)
            sums[i] = vf_load(bias + i / tile * VEC_LANES);
        for (int64_t y = row->y_taps.begin; y < row->y_taps.end; y++, src += l->tap_y_step, weights += taps * BLOCK) {
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                add_line(sums + v * tile, src + v * VEC_LANES, step, weights + v * VEC_LANES, first_tap, end_tap, s);
        }
        vf_clamp_all(l->clamp, sums, VECTORS * tile);
        float *dst = (float *)row->dst + (x - row->columns.begin) * step + channel;
        UNROLL
        for (int p = 0; p < tile; p++, dst += step) {
            VEC_OPAQUE(dst);
            UNROLL
            for (int v = 0; v < VECTORS; v++)
                vf_store(dst + v * VEC_LANES, sums[v * tile + p]);
        }
    }
}

/* The last tile steps back, and repeats some outputs. */
VEC_INLINE void run_row(cb_pixel_layout l, cb_pixel_row row, shape s)
{
    for (int64_t x = row.columns.begin; x < row.columns.end; x += s.tile)
        run_tile(&l, &row, cb_min(x, row.columns.end - s.tile), s);
}

#if VEC_REGISTERS >= 32
#define EACH_TILE(DO, ...) DO(__VA_ARGS__, 7) DO(__VA_ARGS__, 8)
#else
#define EACH_TILE(DO, ...) DO(__VA_ARGS__, 4) DO(__VA_ARGS__, 5)
#endif
#define EACH_KERNEL(DO) EACH_TILE(DO, 3, 1) EACH_TILE(DO, 3, 2) EACH_TILE(DO, 5, 1) EACH_TILE(DO, 5, 2)

#define DEFINE_KERNEL(taps, stride, tile)                                                                              \
    static void row_##taps##_##stride##_##tile(const cb_pixel_layout *layout, const cb_pixel_row *row)                 \
    {                                                                                                                  \
        run_row(*layout, *row, (shape){taps, stride, tile});                                                           \
    }
#define LIST_KERNEL(taps, stride, tile) {row_##taps##_##stride##_##tile, taps, stride, tile},

EACH_KERNEL(DEFINE_KERNEL)
static const cb_pixel_line_kernel kernels[] = {EACH_KERNEL(LIST_KERNEL){0}};
const cb_pixel_line_kernels VEC_NAME(cb_pixel_lines) = {kernels};
