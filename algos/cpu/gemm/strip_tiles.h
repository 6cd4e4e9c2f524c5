/* The register tiles of strip.h. The including file first defines `multiply_add(sum, weights, src)` on vectors of
 * words, and then lists the tiles in its cb_strip_kernel with STRIP_TILES. It may also define
 * PRODUCT_TAKES_A_REGISTER, SUM_TO_F32(sum) if its sums are narrower, and NARROWS_TO. */
#ifndef CB_ALGOS_CPU_GEMM_STRIP_TILES_H
#define CB_ALGOS_CPU_GEMM_STRIP_TILES_H

#include "algos/cpu/epilogue/narrowing.h"
#include "algos/cpu/gemm/strip.h"
#include "algos/cpu/gemm/tile_rows.h"

#ifndef NARROWS_TO
#define NARROWS_TO CB_F32
#endif

/* Scalar work is kept small throughout: on Intel's cores it takes turns on the ports that multiply. */
enum { WORDS_A_TURN = 4, NEAR_BYTES = 2048 };

typedef float src_word __attribute__((aligned(1), may_alias));

VEC_INLINE void add_word(vf *sums, int pixels, int vectors, const char *const *rows, int64_t at, const vf *weights)
{
    vf loaded[CB_TILE_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        loaded[v] = vf_load(weights + v);
    UNROLL
    for (int p = 0; p < pixels; p++) {
        const vf word = vf_splat(*(const src_word *)(rows[p] + at));
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[p * vectors + v] = multiply_add(sums[p * vectors + v], loaded[v], word);
        vf_keep_alive(word);
    }
    UNROLL
    for (int v = 0; v < vectors * (pixels > 1); v++) /* for one pixel, GCC would load integers a second time */
        vf_keep_alive(loaded[v]);
}

VEC_INLINE void add_turn(vf *sums, int pixels, int vectors, const char *const *rows, int64_t at, const vf *weights)
{
    UNROLL
    for (int w = 0; w < WORDS_A_TURN; w++)
        add_word(sums, pixels, vectors, rows, at + w * CB_WORD_BYTES, weights + w * vectors);
}

/* Each vector of dst takes `across` vectors from each of `together` pixels. */
VEC_INLINE void narrow_tile(const cb_strip *s, const vf *sums, int pixels, int vectors, cb_dtype dtype, int64_t pixel,
                            int64_t panel)
{
    const int bytes = vec_elem_bytes(dtype), most = 4 / bytes;
    const int across = vectors == 3 || vectors > most ? most : vectors, together = most / across;
    const int64_t channel = panel * vectors * VEC_LANES;
    const int row_bytes = ((vectors - 1) * VEC_LANES + (panel + 1 == s->panels ? s->last_lanes : VEC_LANES)) * bytes;
    narrowing n = start_narrowing(dtype, s->narrow.epilogue);
    take_scales(&n, dtype, s->narrow.epilogue, s->narrow.first_channel + channel, across);
    row_walk walk = {s->narrow.dst + pixel * s->narrow.stride_bytes + channel * bytes, s->narrow.stride_bytes};
    UNROLL
    for (int p = 0; p < pixels; p += together) {
        char *dst = (char *)next_row(&walk, p);
        int v = 0;
        if (vectors > across) {
            vf_store(dst, narrow_sums(&n, dtype, sums + p * vectors, across, across));
            v = across;
        }
        const int rows = pixels - p < together ? pixels - p : together, own = vectors - v;
        const vf packed = narrow_sums(&n, dtype, sums + p * vectors + v, across, rows * own);
        const int piece_bytes = (own == 3 ? 4 : own) * VEC_LANES * bytes, skipped = v * VEC_LANES * bytes;
        UNROLL
        for (int row = 0; row < rows; row++)
            vf_store_piece_start((row ? (char *)next_row(&walk, p + row) : dst) + skipped, packed, row, piece_bytes,
                                 row_bytes - skipped);
    }
}

/* Takes the thirds of a segment side by side, as several streams keep more lines on their way from memory than one.
 * Returns the words done, which are whole turns. */
VEC_INLINE int64_t add_in_streams(vf *sums, int pixels, int vectors, const char *const *rows, int64_t at,
                                  const vf *weights, int64_t words)
{
    enum { STREAMS = 3 }; /* four would often lie in the same sets of the cache */
    const int64_t stream_words = words / STREAMS & -WORDS_A_TURN;
    for (int64_t left = stream_words; left; left--, at += CB_WORD_BYTES, weights += vectors) {
        UNROLL
        for (int stream = 0; stream < STREAMS; stream++) {
            const vf *own = weights + stream * stream_words * vectors;
            UNROLL
            for (size_t line = 0; line < vectors * sizeof(vf); line += CB_ALIGNMENT)
                __builtin_prefetch((const char *)own + NEAR_BYTES / STREAMS + line);
            add_word(sums, pixels, vectors, rows, at + stream * stream_words * CB_WORD_BYTES, own);
        }
    }
    return STREAMS * stream_words;
}

/* Returns where to go on. */
VEC_INLINE const char *prefetch_for_turn(int pixels, int vectors, const vf *weights, const char *next,
                                         int64_t half_step)
{
    if (pixels <= 2) { /* the arrival of this tile's own weights is the limit */
        UNROLL
        for (size_t line = 0; line < WORDS_A_TURN * vectors * sizeof(vf); line += CB_ALIGNMENT)
            __builtin_prefetch((const char *)weights + NEAR_BYTES + line);
        return next;
    }
    return prefetch_step(next, half_step);
}

/* One tile of one panel. Returns the weights that follow. */
VEC_INLINE const vf *run_tile(cb_strip *s, int pixels, int vectors, const char *const *rows, const vf *weights,
                              const float *start, float *out, int64_t pixel, int64_t panel)
{
    vf sums[CB_TILE_PIXELS * CB_TILE_VECTORS];
    if (s->start_as == CB_START_FIRST && !s->start_stride_elems) {
        UNROLL
        for (int i = 0; i < pixels * vectors; i++)
            sums[i] = vf_load(start + i % vectors * VEC_LANES);
    } else if (s->start_as == CB_START_FIRST) {
        take_start(sums, pixels, vectors, walk_from(start, s->start_stride_elems), false);
    } else {
        UNROLL
        for (int i = 0; i < pixels * vectors; i++)
            sums[i] = (vf){0};
    }
    if (VEC_LANES < LINE_FLOATS) /* so many lines at once would take all the buffers that the loads wait for */
        prefetch_outputs(s, pixels, vectors, out);

    const bool has_far_weights = s->has_far_weights;
    const char *prefetch = s->prefetch;
    const int64_t half_step = s->prefetch_step_bytes * (WORDS_A_TURN / 2);
    const int64_t *segment = s->segment_offsets;
    do {
        int64_t at = *segment;
        const int64_t end = at + (s->words & -WORDS_A_TURN) * CB_WORD_BYTES;
        if (pixels <= 2 && has_far_weights) {
            const int64_t done = add_in_streams(sums, pixels, vectors, rows, at, weights, s->words);
            weights += done * vectors;
            at += done * CB_WORD_BYTES;
        }
        while (at != end) {
            prefetch = prefetch_for_turn(pixels, vectors, weights, prefetch, half_step);
            add_turn(sums, pixels, vectors, rows, at, weights);
            weights += WORDS_A_TURN * vectors;
            at += WORDS_A_TURN * CB_WORD_BYTES;
            VEC_OPAQUE(at);
        }
        for (int64_t left = s->words & (WORDS_A_TURN - 1); left; left--) {
            add_word(sums, pixels, vectors, rows, at, weights);
            weights += vectors;
            at += CB_WORD_BYTES;
            VEC_OPAQUE(at);
            VEC_OPAQUE(left);
        }
    } while (++segment != s->segment_offsets + s->segments);
    s->prefetch = prefetch;

#ifdef SUM_TO_F32
    UNROLL
    for (int i = 0; i < pixels * vectors; i++)
        sums[i] = SUM_TO_F32(sums[i]);
#endif
    if (s->start_as == CB_START_LAST)
        take_start(sums, pixels, vectors, walk_from(start, s->start_stride_elems), true);
    const cb_dtype narrows_to = NARROWS_TO;
    if (narrows_to != CB_F32 && s->narrow.epilogue) {
        if (narrows_to == CB_S8 && s->narrow.epilogue->dst_dtype == CB_U8)
            narrow_tile(s, sums, pixels, vectors, CB_U8, pixel, panel);
        else
            narrow_tile(s, sums, pixels, vectors, narrows_to, pixel, panel);
        return weights;
    }
    add_z_and_clamp(s, sums, pixels, vectors, out);
    if (__builtin_expect(s->last_lanes < VEC_LANES && panel + 1 == s->panels, 0))
        store_tile(sums, pixels, vectors, walk_from(out, s->out_stride_elems), s->last_lanes);
    else
        store_tile(sums, pixels, vectors, walk_from(out, s->out_stride_elems), VEC_LANES);
    return weights;
}

VEC_INLINE void run_tiles(cb_strip *s, cb_range range, int pixels, int vectors)
{
    for (int64_t pixel = range.begin; pixel < range.end; pixel += pixels) {
        const char *rows[CB_TILE_PIXELS];
        UNROLL
        for (int p = 0; p < pixels; p++)
            rows[p] = s->src + s->pixel_offsets[pixel + p];
        const vf *weights = s->weights;
        const float *start = s->start + pixel * s->start_stride_elems;
        float *out = s->out + pixel * s->out_stride_elems;
        int64_t panel = 0;
        do {
            weights = run_tile(s, pixels, vectors, rows, weights, start, out, pixel, panel);
            start += vectors * VEC_LANES;
            out += vectors * VEC_LANES;
        } while (++panel < s->panels);
    }
}

VEC_INLINE int64_t tile_prefetch_bytes(const cb_strip *s)
{
    return s->prefetch_step_bytes * s->segments * s->words;
}

/* Short sums feel each instruction around their products, the more so beside a busy sibling thread. So the usual strip
 * of them has a loop with nothing else in it, whose tiles ask for their few lines at once. */
VEC_INLINE bool is_short(const cb_strip *s)
{
    enum { MOST_PREFETCH_BYTES = 6 * CB_ALIGNMENT };
    return s->start_as == CB_START_FIRST && !s->start_stride_elems && !s->z && !s->narrow.epilogue &&
           s->last_lanes == VEC_LANES && s->words >= WORDS_A_TURN && tile_prefetch_bytes(s) <= MOST_PREFETCH_BYTES;
}

/* Returns the weights that follow. */
VEC_INLINE const vf *add_short_segment(vf *sums, int pixels, int vectors, const char *const *rows, int64_t at,
                                       const vf *weights, int64_t words)
{
    const int64_t turns_end = at + (words & -WORDS_A_TURN) * CB_WORD_BYTES, end = at + words * CB_WORD_BYTES;
    do {
        add_turn(sums, pixels, vectors, rows, at, weights);
        weights += WORDS_A_TURN * vectors;
        at += WORDS_A_TURN * CB_WORD_BYTES;
        VEC_OPAQUE(at);
    } while (at != turns_end);
    while (at != end) {
        add_word(sums, pixels, vectors, rows, at, weights);
        weights += vectors;
        at += CB_WORD_BYTES;
        VEC_OPAQUE(at);
    }
    return weights;
}

VEC_INLINE void run_short_tiles(cb_strip *given, cb_range range, int pixels, int vectors)
{
    const cb_strip s = *given; /* which the stores cannot alias */
    const char *next = s.prefetch, *due = next;
    for (int64_t pixel = range.begin; pixel < range.end; pixel += pixels) {
        const char *rows[CB_TILE_PIXELS];
        UNROLL
        for (int p = 0; p < pixels; p++)
            rows[p] = s.src + s.pixel_offsets[pixel + p];
        const vf *weights = s.weights;
        const float *start = s.start;
        float *out = s.out + pixel * s.out_stride_elems, *end = out + s.panels * vectors * VEC_LANES;
        do {
            vf sums[CB_TILE_PIXELS * CB_TILE_VECTORS];
            UNROLL
            for (int i = 0; i < pixels * vectors; i++)
                sums[i] = vf_load(start + i % vectors * VEC_LANES);
            if (VEC_LANES < LINE_FLOATS)
                prefetch_tile(pixels, vectors, walk_from(out + s.out_ahead_elems, s.out_stride_elems));
            for (due += tile_prefetch_bytes(&s); next < due; next += CB_ALIGNMENT)
                __builtin_prefetch(next, 0, 2);
            const int64_t *segment = s.segment_offsets;
            do
                weights = add_short_segment(sums, pixels, vectors, rows, *segment, weights, s.words);
            while (++segment != s.segment_offsets + s.segments);
            vf_clamp_all(given->clamp, sums, pixels * vectors);
            store_tile(sums, pixels, vectors, walk_from(out, s.out_stride_elems), VEC_LANES);
            start += vectors * VEC_LANES;
            out += vectors * VEC_LANES;
        } while (out != end);
    }
    given->prefetch = due;
}

#define UP_TO_2(each, vectors) each(1, vectors) each(2, vectors)
#define UP_TO_4(each, vectors) UP_TO_2(each, vectors) each(3, vectors) each(4, vectors)
#define UP_TO_6(each, vectors) UP_TO_4(each, vectors) each(5, vectors) each(6, vectors)
#define UP_TO_8(each, vectors) UP_TO_6(each, vectors) each(7, vectors) each(8, vectors)

/* A tile's sums, one panel row and a broadcast fit the registers. Past 8 pixels, the row pointers would not. */
#if VEC_REGISTERS == 32
#define EACH_TILE(each) UP_TO_8(each, 1) UP_TO_8(each, 2) UP_TO_8(each, 3) UP_TO_6(each, 4)
#define MOST_PIXELS 8, 8, 8, 6
#elif defined(PRODUCT_TAKES_A_REGISTER)
#define EACH_TILE(each) UP_TO_8(each, 1) UP_TO_6(each, 2) UP_TO_2(each, 3) each(3, 3) UP_TO_2(each, 4)
#define MOST_PIXELS 8, 6, 3, 2
#else
#define EACH_TILE(each) UP_TO_8(each, 1) UP_TO_6(each, 2) UP_TO_4(each, 3) UP_TO_2(each, 4)
#define MOST_PIXELS 8, 6, 4, 2
#endif

/* Nearly all of a long strip's tiles are the largest. */
VEC_INLINE void run_strip(cb_strip *strip, cb_range range, int pixels, int vectors)
{
    if (pixels > 2 && pixels == (const int[]){MOST_PIXELS}[vectors - 1] && is_short(strip))
        run_short_tiles(strip, range, pixels, vectors);
    else
        run_tiles(strip, range, pixels, vectors);
}

#define DEFINE_TILE(pixels, vectors)                                                                                   \
    static void tiles_##pixels##x##vectors(cb_strip *strip, cb_range range)                                            \
    {                                                                                                                  \
        run_strip(strip, range, pixels, vectors);                                                                      \
    }
EACH_TILE(DEFINE_TILE)

#define LIST_TILE(pixels, vectors) [(vectors)-1][(pixels)-1] = tiles_##pixels##x##vectors,
#define STRIP_TILES                                                                                                    \
    .lanes = VEC_LANES, .narrows_to = NARROWS_TO, .most_pixels = {MOST_PIXELS}, .run = {EACH_TILE(LIST_TILE)}

#endif
