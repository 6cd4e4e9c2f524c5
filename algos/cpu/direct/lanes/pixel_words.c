/* The pixel path's kernels for s8 and u8. A block is one vector of bytes, whose taps become words in registers.
 * Compiled for each instruction set and dot-product extension. */
#include "algos/cpu/direct/lanes/pixel_row.h"
#include "algos/cpu/direct/lanes/words.h"
#include "algos/cpu/epilogue/narrowing.h"

enum { VECTORS = CB_BLOCK_VECTORS, BLOCK = VECTORS * VEC_LANES, TAPS = CB_SLIDING_TAPS };

/* On AVX2 the weights stay in memory and the result may go to any register, as the sums leave few. */
VEC_INLINE vi add_products(vi sum, vi words, const vi *weights)
{
#ifdef CB_SIMD_AVX2
    vi result;
    __asm__ volatile("vpmaddwd %3, %2, %0\n\tvpaddd %1, %0, %0" : "=&x"(result) : "xm"(sum), "x"(words), "m"(*weights));
    return result;
#else
    return vi_dot(sum, words, *weights);
#endif
}

/* s32 for sums that a pass will finish. */
VEC_INLINE cb_dtype stored_dtype(const cb_pixel_layout *l)
{
    return l->stores_sums ? CB_S32 : l->dtype == CB_S8 ? CB_S8 : CB_U8;
}

/* To place `at` of the row's dst. `scales` are the block's. */
VEC_INLINE void store_block(cb_dtype dtype, narrowing n, const vi *scales, const vi *sums, void *dst, int64_t at)
{
    if (dtype != CB_S32) {
        UNROLL
        for (int v = 0; v < VECTORS; v++)
            n.scales[v] = (vf)scales[v];
        vf_store((char *)dst + at, narrow_in_parts(&n, dtype, (const vf *)sums, VECTORS, VECTORS));
        return;
    }
    UNROLL
    for (int i = 0; i < VECTORS * PARTS; i++) {
        const vi sum = sums[i % VECTORS];
        const int first = i / VECTORS * PART_LANES;
        typedef int32_t part __attribute__((vector_size(PART_BYTES), aligned(1)));
        *(part *)((int32_t *)dst + at + i * PART_LANES) =
            (part){sum[first], sum[first + 1], sum[first + 2], sum[first + 3]};
    }
}

VEC_INLINE narrowing narrowing_of(const cb_pixel_layout *l)
{
    return l->stores_sums ? (narrowing){0} : start_narrowing(stored_dtype(l), l->epilogue);
}

VEC_INLINE const vi *block_weights(const cb_pixel_layout *l, int64_t block)
{
    return (const vi *)l->weights + block * (CB_HEAD_WORDS + l->words) * VECTORS;
}

/* Any kernel: each output makes its own words. */
static void run_taps(const cb_pixel_layout *layout, const cb_pixel_row *given)
{
    const cb_pixel_layout l = *layout;
    const cb_pixel_row row = *given;
    const narrowing n = narrowing_of(&l);
    const int64_t words = l.words;
    const uint8_t *taps[CB_MOST_INTEGER_PIXEL_TAPS];
    for (int64_t x = row.columns.begin; x < row.columns.end; x++) {
        for (int64_t word = 0; word < words; word++)
            for (int e = 0; e < WORD_ELEMS; e++)
                taps[word * WORD_ELEMS + e] = l.padding;
        for (int64_t y = row.y_taps.begin; y < row.y_taps.end; y++)
            for (int64_t tap = l.x_taps[x].begin; tap < l.x_taps[x].end; tap++)
                taps[y * l.kw + tap] = (const uint8_t *)row.src +
                                       (row.src_at + x * l.src_output_step + y * l.tap_y_step + tap * l.tap_x_step);
        for (int64_t block = row.blocks.begin; block < row.blocks.end; block++) {
            const int64_t channel = cb_min(block * BLOCK, l.channels - BLOCK);
            const vi *head = block_weights(&l, block), *weights = head + CB_HEAD_WORDS * VECTORS;
            vi sums[VECTORS] = {head[0], head[1], head[2], head[3]};
            for (int64_t word = 0; word < words; word++, weights += VECTORS) {
                vb elements[WORD_ELEMS];
                UNROLL
                for (int e = 0; e < WORD_ELEMS; e++)
                    elements[e] = (vb)vf_load(taps[word * WORD_ELEMS + e] + channel) ^ l.flip;
                UNROLL
                for (int v = 0; v < VECTORS; v++)
                    sums[v] = add_products(sums[v], words_of(elements, v), weights + v);
            }
            store_block(stored_dtype(&l), n, head + VECTORS, sums, row.dst,
                        (x - row.columns.begin) * l.channels + channel);
        }
    }
}

/* A block's next column of src. Rows in the padding stand still. */
typedef struct {
    const uint8_t *rows[TAPS];
    int64_t steps[TAPS];
    int64_t x;
} column_walk;

VEC_INLINE void load_column(const cb_pixel_layout *l, column_walk *walk, vb *column)
{
    if (__builtin_expect((uint64_t)walk->x++ >= (uint64_t)l->iw, 0)) {
        column[0] = column[1] = column[2] = (vb)vf_load(l->padding) ^ l->flip;
        return;
    }
    UNROLL
    for (int y = 0; y < TAPS; y++) {
        column[y] = (vb)vf_load(walk->rows[y]) ^ l->flip;
        walk->rows[y] += walk->steps[y];
    }
}

/* The sums of the next two outputs, so far, and the last row of the column before. */
typedef struct {
    vi next[VECTORS], after_next[VECTORS];
    vb last_row;
} waiting;

/* A column's words meet all three taps at once. Up to `ahead` steps before the first output, no sum is complete. */
VEC_INLINE void step(const cb_pixel_layout *l, column_walk *walk, const vi *head, waiting *w, vi *sums, int stride,
                     int ahead)
{
    vb middle[TAPS + 1] = {[TAPS - 1] = w->last_row}, last[TAPS + 1] = {0};
    if (stride == 2)
        load_column(l, walk, middle);
    load_column(l, walk, last);
    w->last_row = last[2];
    UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const vi *weights = head + CB_HEAD_WORDS * VECTORS + v;
        const vi words = words_of(last, v);
        vi *started = stride == 1 ? &w->after_next[v] : &w->next[v];
        if (!ahead)
            sums[v] = add_products(w->next[v], words, weights + 2 * VECTORS);
        if (stride == 1 && ahead < 2)
            w->next[v] = add_products(w->after_next[v], words, weights + VECTORS);
        if (stride == 2 && !ahead)
            sums[v] = add_products(sums[v], words_of(middle, v), weights + VECTORS);
        *started = add_products(head[v], words, weights);
        if (WORD_ELEMS == 2) {
            const vi third_row = words_of((vb[WORD_ELEMS]){middle[2], last[2]}, v);
            *started = add_products(*started, third_row, weights + 3 * VECTORS);
            if (!ahead)
                sums[v] = add_products(sums[v], third_row, weights + 4 * VECTORS);
        }
    }
}

VEC_INLINE void slide_block(cb_pixel_layout layout, const cb_pixel_row *row, narrowing n, int64_t block, cb_dtype dtype,
                            int stride)
{
    const cb_pixel_layout *l = &layout;
    if (dtype == UNFLIPPED_DTYPE) /* as it is, but now the compiler knows */
        layout.flip = 0;
    const int early = stride == 1 ? 2 : 1;
    const int64_t channel = cb_min(block * BLOCK, l->channels - BLOCK);
    column_walk walk = {.x = (row->columns.begin - early) * stride - l->pad_left + TAPS - stride};
    UNROLL
    for (int y = 0; y < TAPS; y++) {
        const bool exists = y >= row->y_taps.begin && y < row->y_taps.end && walk.x < l->iw;
        const int64_t at = row->src_at + y * l->tap_y_step + (cb_max(walk.x, 0) + l->pad_left) * l->channels + channel;
        walk.rows[y] = exists ? (const uint8_t *)row->src + at : l->padding;
        walk.steps[y] = exists ? l->channels : 0;
    }
    const vi *head = block_weights(l, block);
    waiting w = {0};
    vi sums[VECTORS];
    UNROLL
    for (int ahead = early; ahead > 0; ahead--)
        step(l, &walk, head, &w, sums, stride, ahead);
    for (int64_t at = 0, end = (row->columns.end - row->columns.begin) * l->channels; at < end; at += l->channels) {
        VEC_OPAQUE(head);
        step(l, &walk, head, &w, sums, stride, 0);
        store_block(dtype, n, head + VECTORS, sums, row->dst, at + channel);
    }
}

VEC_INLINE void slide(cb_pixel_layout l, cb_pixel_row row, int stride)
{
    const narrowing n = narrowing_of(&l);
    for (int64_t block = row.blocks.begin; block < row.blocks.end; block++) {
        if (stored_dtype(&l) == CB_S8)
            slide_block(l, &row, n, block, CB_S8, stride);
        else if (stored_dtype(&l) == CB_U8)
            slide_block(l, &row, n, block, CB_U8, stride);
        else
            slide_block(l, &row, n, block, CB_S32, stride);
    }
}

static void slide_by_1(const cb_pixel_layout *layout, const cb_pixel_row *row)
{
    slide(*layout, *row, 1);
}

static void slide_by_2(const cb_pixel_layout *layout, const cb_pixel_row *row)
{
    slide(*layout, *row, 2);
}

const cb_pixel_word_kernels VEC_NAME(cb_pixel_words) = {.any = run_taps, .sliding = {slide_by_1, slide_by_2}};
