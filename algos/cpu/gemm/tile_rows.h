/* How a register tile's sums come from memory and go there. */
#ifndef CB_ALGOS_CPU_GEMM_TILE_ROWS_H
#define CB_ALGOS_CPU_GEMM_TILE_ROWS_H

#include "algos/cpu/epilogue/clamp.h"
#include "algos/cpu/gemm/strip.h"

enum { LINE_FLOATS = 16 };

/* Rows in turn, from one pointer for every three: an address can add the stride once or twice by itself. */
typedef struct {
    char *base;
    int64_t stride_bytes;
} row_walk;

VEC_INLINE float *next_row(row_walk *walk, int row)
{
    if (row % 3 == 0) {
        walk->base += row ? 3 * walk->stride_bytes : 0;
        VEC_OPAQUE(walk->base);
    }
    return (float *)(walk->base + row % 3 * walk->stride_bytes);
}

VEC_INLINE row_walk walk_from(const float *first, int64_t stride_elems)
{
    return (row_walk){(char *)first, stride_elems * (int64_t)sizeof(float)};
}

VEC_INLINE void take_start(vf *sums, int pixels, int vectors, row_walk walk, bool adds)
{
    UNROLL
    for (int p = 0; p < pixels; p++) {
        const float *start = next_row(&walk, p);
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const vf value = vf_load(start + v * VEC_LANES);
            sums[p * vectors + v] = adds ? sums[p * vectors + v] + value : value;
        }
    }
}

VEC_INLINE void prefetch_tile(int pixels, int vectors, row_walk walk)
{
    UNROLL
    for (int p = 0; p < pixels; p++) {
        const float *out = next_row(&walk, p);
        UNROLL
        for (int c = 0; c < vectors * VEC_LANES; c += LINE_FLOATS)
            __builtin_prefetch(out + c, 1);
    }
}

/* Asks for every line on the way: with gaps, weights that miss L3 arrive at half the rate. Returns where to go on. */
VEC_INLINE const char *prefetch_step(const char *next, int64_t half_step)
{
    if (__builtin_expect(half_step > CB_ALIGNMENT, 0)) {
        for (int64_t line = 0; line < 2 * half_step; line += CB_ALIGNMENT)
            __builtin_prefetch(next + line, 0, 2);
    } else {
        __builtin_prefetch(next, 0, 2);
        __builtin_prefetch(next + half_step, 0, 2);
    }
    next += 2 * half_step;
    VEC_OPAQUE(next);
    return next;
}

/* For the tile that goes to `out`. */
VEC_INLINE row_walk walk_z(const cb_strip *s, const float *out, int64_t ahead_elems)
{
    return walk_from(s->z + (out - s->out + ahead_elems), s->out_stride_elems);
}

VEC_INLINE void prefetch_outputs(const cb_strip *s, int pixels, int vectors, const float *out)
{
    prefetch_tile(pixels, vectors, walk_from(out + s->out_ahead_elems, s->out_stride_elems));
    if (__builtin_expect(s->z != NULL, 0))
        prefetch_tile(pixels, vectors, walk_z(s, out, s->out_ahead_elems));
}

VEC_INLINE void add_z_and_clamp(const cb_strip *s, vf *sums, int pixels, int vectors, const float *out)
{
    if (__builtin_expect(s->z != NULL, 0))
        take_start(sums, pixels, vectors, walk_z(s, out, 0), true);
    vf_clamp_all(s->clamp, sums, pixels * vectors);
}

VEC_INLINE void store_tile(const vf *sums, int pixels, int vectors, row_walk walk, int last_lanes)
{
    UNROLL
    for (int p = 0; p < pixels; p++) {
        float *out = next_row(&walk, p);
        UNROLL
        for (int v = 0; v < vectors; v++)
            vf_store_part_as(CB_F32, out, v * VEC_LANES, v + 1 < vectors ? VEC_LANES : last_lanes,
                             sums[p * vectors + v]);
    }
}

#endif
