/* The kernels that sum rows of outputs, for a file that has defined `multiply_add` and SKIPS_PADDING. It may also
 * define NARROWS_TO, where s8 stands for u8 too, and list other kernels than the usual ones in EACH_KERNEL. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_ROWS_H
#define CB_ALGOS_CPU_DIRECT_LANES_ROWS_H

#include "algos/cpu/direct/lanes/kernels.h"
#include "algos/cpu/epilogue/clamp.h"
#include "algos/cpu/epilogue/narrowing.h"
#include "algos/cpu/simd/line.h"

#ifndef NARROWS_TO
#define NARROWS_TO CB_F32
#endif

enum { WIDEST_TILE = 14 };

VEC_INLINE void add_tap(vf *sums, const vf *inputs, vf weight, int64_t stride, int tile)
{
    UNROLL
    for (int i = 0; i < tile; i++)
        sums[i] = multiply_add(sums[i], vf_load(inputs + i * stride), weight);
}

VEC_INLINE void store_sums(const cb_lanes_rows_args *a, int64_t at, const vf *sums, cb_dtype dtype, int tile)
{
    char *dst = (char *)a->dst + at * vec_elem_bytes(dtype);
    UNROLL
    for (int i = 0; i < tile; i++) {
        if (dtype == CB_F32) {
            vf_store(dst, sums[i]);
            dst += a->dst_pixel_elems * sizeof(float);
        } else if (dtype == CB_F16 || (i + 1 == tile && tile % 2)) {
            vf_store_as(dtype, dst, i * VEC_LANES, sums[i]);
        } else if (i % 2) {
            vf_store(dst + i / 2 * sizeof(vf), vf_pack_bf16(sums[i - 1], sums[i]));
        }
    }
}

VEC_INLINE void requantise_sums(char *dst, const narrowing *n, const vf *sums, cb_dtype dtype, int tile)
{
    UNROLL
    for (int i = 0; i + 4 <= tile; i += 4)
        vf_store(dst + i * VEC_LANES, narrow_sums(n, dtype, sums + i, 1, 4));
    const int left = tile % 4, whole = tile - left;
    if (left == 3) /* steps back */
        vf_store(dst + (tile - 4) * VEC_LANES, narrow_sums(n, dtype, sums + tile - 4, 1, 4));
    else if (left)
        vf_store_piece(dst + whole * VEC_LANES, narrow_sums(n, dtype, sums + whole, 1, left), 0, left * VEC_LANES);
}

/* The hardware loses track of rows that are read side by side. A tile uses up stride x stride inputs for each output,
 * and asks for as many, in the order of memory. */
VEC_INLINE void prefetch_ahead(const cb_lanes_rows_args *a, int64_t y, int64_t x, int64_t bytes, int stride, int tile)
{
    enum { AHEAD_BYTES = 2048 };
    const int64_t vector_bytes = VEC_LANES * bytes,
                  unread = a->first_unread + y * a->src_row_step + x * stride * stride;
    const char *src = (const char *)a->src + (unread * vector_bytes + AHEAD_BYTES);
    const char *dst = (const char *)a->dst + (y * a->dst_row_elems * bytes + x * vector_bytes + AHEAD_BYTES);
    UNROLL
    for (int i = 0; i < tile * stride * stride * vector_bytes; i += CB_ALIGNMENT)
        __builtin_prefetch(src + i);
    UNROLL
    for (int i = 0; i < tile * vector_bytes; i += CB_ALIGNMENT)
        __builtin_prefetch(dst + i, 1);
}

/* A causal layer's first output has only its last tap in src, and the others lack no more than add_line allows. */
VEC_INLINE void add_edged_line(vf *sums, const char *inputs, const vf *weights, cb_range columns, line_shape s)
{
    if (SKIPS_PADDING && s.taps == CB_LANES_CAUSAL_TAPS && __builtin_expect(columns.begin > s.taps / 2, 0)) {
        sums[0] = multiply_add(sums[0], vf_load_as(s.dtype, inputs, (s.taps - 1) * VEC_LANES), weights[s.taps - 1]);
        s.tile--;
        add_line(sums + 1, inputs + VEC_LANES * vec_elem_bytes(s.dtype), weights,
                 (cb_range){columns.begin - 1, columns.end - 1}, s);
    } else {
        add_line(sums, inputs, weights, columns, s);
    }
}

/* What the tiles of a row share. A tile of a single pass pays nothing for the others: a tile leaves both counts at 0,
 * and reads what it needs between passes from the caller's arguments, not from their copy. */
typedef struct {
    narrowing requantising;
    const int64_t *lines, *lines_end;
    const vf *weights;
    const cb_lanes_rows_args *given;
    int64_t passes, turns;
    bool is_to_s8;
} row_walk;

VEC_INLINE void sum_tile(const cb_lanes_rows_args *a, row_walk *row, int64_t y, int64_t x, cb_dtype dtype, int taps,
                         int gap, int stride, int tile)
{
    const int64_t column = x * (stride ? stride : a->stride);
    int64_t at = (a->src_at + y * a->src_row_step + column) * VEC_LANES * vec_elem_bytes(dtype);
    const cb_range columns = {a->columns.begin - column, a->columns.end - column};
    const cb_dtype narrows_to = NARROWS_TO;
    if (narrows_to == CB_F32 && __builtin_expect(a->prefetches, 0))
        prefetch_ahead(a, y, x, vec_elem_bytes(dtype), stride ? stride : 1, tile);
    vf sums[WIDEST_TILE];
    UNROLL
    for (int i = 0; i < tile; i++)
        sums[i] = vf_load(a->bias);
    for (const vf *first = row->weights;; first += row->given->pass_weights) {
        const vf *weights = first;
        for (const int64_t *line = row->lines; line != row->lines_end; line++, weights += taps) {
            VEC_OPAQUE(weights);
            const void *inputs = (const char *)a->src + (at + *line);
            if (stride)
                add_edged_line(sums, inputs, weights, columns, (line_shape){dtype, 0, taps, gap, stride, tile});
            else
                add_tap(sums, inputs, *weights, a->stride, tile);
        }
        if (__builtin_expect(a->passes == 1, 1))
            break;
        const cb_lanes_rows_args *given = row->given;
        const bool is_last = ++row->passes == a->passes;
        if (given->depth > 1) {
            const vi move = ((const vi *)given->moves)[is_last];
            UNROLL
            for (int i = 0; i < tile; i++)
                sums[i] = vf_permute(sums[i], move);
        }
        if (is_last) {
            row->passes = row->turns = 0;
            break;
        }
        if (__builtin_expect(given->slice_step != 0, 0) && ++row->turns == given->depth) {
            row->turns = 0;
            at += row->passes == given->wraps_at ? given->wrap_step : given->slice_step;
        }
    }
    const int64_t dst_at = y * a->dst_row_elems + x * a->dst_pixel_elems;
    if (narrows_to == CB_F32 || !a->narrows) {
        vf_clamp_all(a->clamp, sums, tile);
        store_sums(a, dst_at, sums, dtype, tile);
    } else if (narrows_to == CB_BF16) {
        vf_clamp_all(cb_clamp_of(a->narrows->act, a->narrows->act_alpha), sums, tile);
        store_sums(a, dst_at, sums, CB_BF16, tile);
    } else if (row->is_to_s8) {
        requantise_sums((char *)a->dst + dst_at, &row->requantising, sums, CB_S8, tile);
    } else {
        requantise_sums((char *)a->dst + dst_at, &row->requantising, sums, CB_U8, tile);
    }
}

/* The last tile of a row steps back, and repeats some outputs. */
VEC_INLINE void sum_rows(const cb_lanes_rows_args *given, cb_dtype dtype, int taps, int gap, int stride, int tile)
{
    const cb_lanes_rows_args a = *given;
    const int64_t last = cb_max(0, a.width - tile);
    row_walk row = {.given = given};
    if (is_requantised(NARROWS_TO) && a.narrows) {
        row.is_to_s8 = a.narrows->dst_dtype == CB_S8;
        row.requantising = start_narrowing(row.is_to_s8 ? CB_S8 : CB_U8, a.narrows);
        take_scales(&row.requantising, CB_S8, a.narrows, a.first_channel, 1);
    }
    for (int64_t y = 0; y < a.rows; y++) {
        row.lines = a.line_offsets + a.lines[y].begin;
        row.lines_end = a.line_offsets + a.lines[y].end;
        row.weights = (const vf *)a.weights + a.lines[y].begin * taps;
        for (int64_t x = 0; x < a.width; x += tile)
            sum_tile(&a, &row, y, cb_min(x, last), dtype, taps, gap, stride, tile);
    }
}

#if VEC_REGISTERS >= 32
#define EACH_TILE(DO, ...) DO(__VA_ARGS__, 5) DO(__VA_ARGS__, 7) DO(__VA_ARGS__, 8) DO(__VA_ARGS__, 14)
#else
#define EACH_TILE(DO, ...) DO(__VA_ARGS__, 5) DO(__VA_ARGS__, 7) DO(__VA_ARGS__, 8)
#endif

#ifndef EACH_KERNEL
// clang-format off
#define EACH_KERNEL(DO)                                                                                                \
    EACH_TILE(DO, CB_F32, 1, 1, 0) EACH_TILE(DO, CB_F32, 4, 1, 1) EACH_TILE(DO, CB_F32, 3, 4, 1)                       \
    EACH_TILE(DO, CB_F32, 3, 1, 1) EACH_TILE(DO, CB_F32, 3, 1, 2) EACH_TILE(DO, CB_F32, 3, 2, 1)                       \
    EACH_TILE(DO, CB_F32, 5, 1, 1) EACH_TILE(DO, CB_F32, 5, 1, 2) EACH_TILE(DO, CB_F32, 5, 2, 1)                       \
    EACH_TILE(DO, CB_F32, 7, 1, 1) EACH_TILE(DO, CB_F32, 7, 1, 2) EACH_TILE(DO, CB_F32, 2, 1, 1)
// clang-format on
#endif

#define DEFINE_KERNEL(dtype, taps, gap, stride, tile)                                                                  \
    static void rows_##dtype##_##taps##_##gap##_##stride##_##tile(const cb_lanes_rows_args *args)                      \
    {                                                                                                                  \
        sum_rows(args, dtype, taps, gap, stride, tile);                                                                \
    }
#define LIST_KERNEL(dtype, taps, gap, stride, tile)                                                                    \
    {rows_##dtype##_##taps##_##gap##_##stride##_##tile, dtype, taps, gap, stride, tile},

EACH_KERNEL(DEFINE_KERNEL)
static const cb_lanes_rows_kernel rows_kernels[] = {EACH_KERNEL(LIST_KERNEL){0}};

/* For staging: the window's columns that lie in src. */
VEC_INLINE cb_range columns_in_src(const cb_lanes_stage_args *a)
{
    return (cb_range){cb_clamp(-a->first_x, 0, a->columns), cb_clamp(a->iw - a->first_x, 0, a->columns)};
}

VEC_INLINE void pad_columns(vf *row, int64_t columns, cb_range inside, vf padding)
{
    __asm__("" : "+m"(padding)); /* or these short loops become calls to memset */
    for (int64_t x = 0; x < inside.begin; x++)
        row[x] = padding;
    for (int64_t x = inside.end; x < columns; x++)
        row[x] = padding;
}

#endif
