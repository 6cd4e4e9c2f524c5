/* split.h's kernel. A pair of tiles of pixels is split into L1, and then meets each panel. */
#include "algos/cpu/gemm/split.h"
#include "algos/cpu/simd/amx.h"

enum { TILE_ROWS = 16, PAIR_ROWS = 2 * TILE_ROWS, PAIR_VECTORS = 2 };

typedef struct {
    vu rows[CB_SPLIT_PARTS][PAIR_ROWS];
} split_step;

/* Cutting leaves nothing over after three parts. The weights are rounded, so the terms left out have either sign. */
VEC_INLINE void split_words(const float *words, split_step *to, int64_t row)
{
    const float scale = 1 << CB_SPLIT_SRC_EXPONENT;
    vf first = vf_load(words) * scale, second = vf_load(words + VEC_LANES) * scale;
    UNROLL
    for (int part = 0; part < CB_SPLIT_PARTS; part++) {
        const vu first_part = (vu)first & 0xffff0000U, second_part = (vu)second & 0xffff0000U;
        to->rows[part][row] = (vu)first >> 16 | second_part;
        first -= (vf)first_part;
        second -= (vf)second_part;
    }
}

VEC_INLINE void split_pixels(const cb_strip *s, int64_t first, int64_t count, split_step *steps)
{
    for (int64_t segment = 0; segment < s->segments; segment++, steps += s->words / CB_SPLIT_STEP_WORDS) {
        for (int64_t row = 0; row < count; row++) {
            const float *words = (const float *)(s->src + s->pixel_offsets[first + row] + s->segment_offsets[segment]);
            for (int64_t step = 0; step < s->words / CB_SPLIT_STEP_WORDS; step++)
                split_words(words + step * CB_SPLIT_STEP_WORDS, steps + step, row);
        }
    }
    amx_memory_barrier(steps);
}

/* The sums of a pair and a panel, from the tiles until they are in `out`. */
typedef struct {
    const vf *next, *end; /* in the tray */
    const float *undoes_scale;
    float *out;
} waiting_sums;

/* What goes on between the products: the core overlaps vector work with the matrix unit only where they alternate. */
typedef struct {
    vf *tray;
    waiting_sums sums;
    int64_t out_stride_elems, out_ahead_elems, rows_a_term;
    bool adds;
    const char *weights, *weights_due; /* to prefetch */
    int64_t weight_bytes_a_term;
    const char *src, *src_end; /* a pixel's next words, to prefetch */
    int64_t src_stride_bytes, src_bytes, src_credit, src_credit_a_term;
} side_work;

VEC_INLINE void empty_tray(side_work *w, int64_t rows, int vectors)
{
    waiting_sums *s = &w->sums;
    for (; rows && s->next != s->end; rows--, s->next += PAIR_VECTORS, s->out += w->out_stride_elems) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            float *out = s->out + v * VEC_LANES;
            const vf sum = s->next[v] * vf_load(s->undoes_scale + v * VEC_LANES);
            vf_store(out, w->adds ? sum + vf_load(out) : sum);
            if (!w->adds && w->out_ahead_elems)
                __builtin_prefetch(out + w->out_ahead_elems, 0, 2);
        }
    }
}

/* What prefetching one pixel's words costs. A term earns a share of that, so that they spread evenly over the call. */
enum { ROW_CREDIT = 1024 };

VEC_INLINE void prefetch_for_term(side_work *w)
{
    for (w->weights_due += w->weight_bytes_a_term; w->weights < w->weights_due; w->weights += CB_ALIGNMENT)
        __builtin_prefetch(w->weights, 0, 2);
    for (w->src_credit += w->src_credit_a_term; w->src_credit > 0 && w->src < w->src_end; w->src_credit -= ROW_CREDIT) {
        for (int64_t at = 0; at < w->src_bytes; at += 2 * CB_ALIGNMENT) {
            __builtin_prefetch(w->src + at, 0, 2);
            __builtin_prefetch(w->src + at + CB_ALIGNMENT, 0, 2);
        }
        w->src += w->src_stride_bytes;
    }
}

/* Macros, because a tile's number is part of the instruction. */
#define MOVE_TO_TRAY(tile)                                                                                             \
    _tile_stored(tile, w->tray + (tile) / 2 * rows * PAIR_VECTORS + (tile) % 2, PAIR_VECTORS * sizeof(vf))

/* A store right behind its product would hold up those that follow, so a tile keeps its sums until it is needed. */
#define ADD_PRODUCT(tile, pixels, weights)                                                                             \
    do {                                                                                                               \
        if (!term && is_first) {                                                                                       \
            if (w->sums.next != w->sums.end)                                                                           \
                MOVE_TO_TRAY(tile);                                                                                    \
            _tile_zero(tile);                                                                                          \
        }                                                                                                              \
        _tile_dpbf16ps(tile, pixels, weights);                                                                         \
    } while (0)

/* Each term keeps the pixels or the weights of the one before, and each part of the weights is loaded once. */
VEC_INLINE void multiply_step(side_work *w, const split_step *pixels, const vf *weights, int rows, int vectors,
                              bool is_tall, bool is_first)
{
    static const int pixel_parts[CB_SPLIT_TERMS] = {0, 0, 1, 1, 2, 0},
                     weight_parts[CB_SPLIT_TERMS] = {2, 1, 1, 0, 0, 0};
    UNROLL
    for (int term = 0; term < CB_SPLIT_TERMS; term++) {
        const bool has_new_pixels = !term || pixel_parts[term] != pixel_parts[term - 1];
        const bool has_new_weights = !term || weight_parts[term] != weight_parts[term - 1];
        const vu *upper = pixels->rows[pixel_parts[term]];
        const vf *left = weights + weight_parts[term] * vectors * TILE_ROWS;
        if (has_new_pixels)
            _tile_loadd(4, upper, AMX_ROW_BYTES);
        if (has_new_weights)
            _tile_stream_loadd(6, left, AMX_ROW_BYTES);
        ADD_PRODUCT(0, 4, 6);
        if (vectors == 2 && has_new_weights)
            _tile_stream_loadd(7, left + TILE_ROWS, AMX_ROW_BYTES);
        if (vectors == 2)
            ADD_PRODUCT(1, 4, 7);
        if (is_tall && has_new_pixels)
            _tile_loadd(5, upper + rows, AMX_ROW_BYTES);
        if (is_tall)
            ADD_PRODUCT(2, 5, 6);
        if (is_tall && vectors == 2)
            ADD_PRODUCT(3, 5, 7);
        amx_memory_barrier(w->tray);
        prefetch_for_term(w);
        if (term >= 2 || !is_first)
            empty_tray(w, w->rows_a_term, vectors);
    }
}

VEC_INLINE void multiply_panel(side_work *w, const split_step *pixels, int64_t steps, const vf *weights, int rows,
                               int vectors, bool is_tall)
{
    if (!is_tall && w->sums.end > w->sums.next + rows * PAIR_VECTORS) {
        MOVE_TO_TRAY(2);
        MOVE_TO_TRAY(3);
    }
    multiply_step(w, pixels, weights, rows, vectors, is_tall, true);
    for (int64_t step = 1; step < steps; step++)
        multiply_step(w, pixels + step, weights + step * CB_SPLIT_PARTS * vectors * TILE_ROWS, rows, vectors, is_tall,
                      false);
}

VEC_INLINE void run_pairs(cb_strip *s, int64_t pixels, int vectors)
{
    const int64_t tiles = cb_div_up(pixels, TILE_ROWS), steps = s->segments * s->words / CB_SPLIT_STEP_WORDS;
    const int64_t terms = cb_div_up(tiles, 2) * s->panels * steps * CB_SPLIT_TERMS;
    const int64_t stride_bytes = pixels > 1 ? s->pixel_offsets[1] - s->pixel_offsets[0] : CB_ALIGNMENT;
    const int rows = (int)cb_div_up(pixels, tiles);
    const char *next_src =
        s->src + s->pixel_offsets[0] + s->segment_offsets[s->segments - 1] + s->words * CB_WORD_BYTES;
    split_step parts[CB_SPLIT_MOST_STEPS];
    vf tray[PAIR_ROWS * PAIR_VECTORS];
    side_work work = {.tray = tray,
                      .out_stride_elems = s->out_stride_elems,
                      .out_ahead_elems = s->out_ahead_elems,
                      .rows_a_term = cb_div_up(2 * rows, steps * CB_SPLIT_TERMS - 2),
                      .adds = s->start_as != CB_START_NEVER,
                      .weights = s->prefetch,
                      .weights_due = s->prefetch,
                      .weight_bytes_a_term = cb_div_up(s->prefetch_step_bytes * CB_SPLIT_STEP_WORDS, CB_SPLIT_TERMS),
                      .src = next_src,
                      .src_end = next_src + pixels * stride_bytes,
                      .src_stride_bytes = stride_bytes,
                      .src_bytes = s->words * CB_WORD_BYTES,
                      .src_credit_a_term = cb_div_up(pixels * ROW_CREDIT, terms)};
    side_work *w = &work;
    amx_configure(rows, TILE_ROWS);
    for (int64_t first = 0; first < pixels; first += 2 * rows) {
        const int64_t count = cb_min(2 * rows, pixels - first);
        const vf *weights = s->weights;
        split_pixels(s, first, count, parts);
        for (int64_t panel = 0; panel < s->panels; panel++, weights += vectors) {
            if (count > rows)
                multiply_panel(w, parts, steps, weights, rows, vectors, true);
            else
                multiply_panel(w, parts, steps, weights, rows, vectors, false);
            weights += steps * CB_SPLIT_PARTS * vectors * TILE_ROWS;
            w->sums = (waiting_sums){.next = tray,
                                     .end = tray + count * PAIR_VECTORS,
                                     .undoes_scale = (const float *)weights,
                                     .out = s->out + first * s->out_stride_elems + panel * vectors * VEC_LANES};
        }
    }
    MOVE_TO_TRAY(0);
    MOVE_TO_TRAY(1);
    MOVE_TO_TRAY(2);
    MOVE_TO_TRAY(3);
    amx_memory_barrier(tray);
    empty_tray(w, PAIR_ROWS, vectors);
    _tile_release();
    s->prefetch = work.weights_due;
}

static void narrow_pairs(cb_strip *strip, cb_range range)
{
    run_pairs(strip, range.end, 1);
}

static void wide_pairs(cb_strip *strip, cb_range range)
{
    run_pairs(strip, range.end, 2);
}

const cb_strip_kernel cb_strip_split = {.name = "6xbf16",
                                        .products = CB_PRODUCTS_SPLIT,
                                        .lanes = VEC_LANES,
                                        .word_multiple = CB_SPLIT_STEP_WORDS,
                                        .trailer_words = 1,
                                        .narrows_to = CB_F32,
                                        .most_pixels = {PAIR_ROWS, PAIR_ROWS},
                                        .run = {{narrow_pairs}, {wide_pairs}}};
