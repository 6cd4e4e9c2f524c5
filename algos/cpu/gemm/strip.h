/* The matrix-product kernel under `direct`, `winograd` and `strassen`: a strip of pixels times panels of weights.
 * A word is 32 bits of src: one f32, or the narrower values that one lane multiplies at once. */
#ifndef CB_ALGOS_CPU_GEMM_STRIP_H
#define CB_ALGOS_CPU_GEMM_STRIP_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/simd/integer.h"

enum { CB_TILE_PIXELS = 8, CB_TILE_VECTORS = 4 /* the most of any kernel */ };

/* out[p][c] = clamp(start[p][c] + z[p][c] + the sum over segments s and words w of src[p, s, w] * weights[c, s, w]). */
typedef struct {
    const char *src;
    const int64_t *pixel_offsets, *segment_offsets; /* in bytes: their sum is where a segment's words lie */
    int64_t segments, words;

    const void *weights; /* aligned: panel, segment, word, then the panel's vectors */
    int64_t panels;
    int last_lanes; /* how much of the last panel's last vector is stored */

    const float *start; /* whole vectors are read */
    int64_t start_stride_elems;
    /* Adding it last rounds less, where it is as large as the sum. */
    enum { CB_START_FIRST, CB_START_LAST, CB_START_NEVER } start_as;
    float *out;
    int64_t out_stride_elems;
    int64_t out_ahead_elems; /* a tile prefetches the outputs so far past its own */
    const float *z;          /* optional, with the strides of `out`. It needs whole vectors of f32, and no AMX */
    cb_clamping clamp;

    /* Where cb_strip_narrows allows, the sums may go to `dst` in its own type, not to `out`. */
    struct {
        const cb_epilogue *epilogue;
        char *dst;
        int64_t first_channel, stride_bytes;
    } narrow;

    /* Memory to bring into the cache meanwhile, and the bytes to move on for each word of each tile and panel. */
    const char *prefetch;
    int64_t prefetch_step_bytes;
    bool has_far_weights; /* which the smallest tiles then read in several streams */
} cb_strip;

/* Runs the pixels of `range` in tiles of one size, and moves the strip's `prefetch` on. */
typedef void cb_tiles_fn(cb_strip *strip, cb_range range);

/* The last two are those of crossed.h and split.h. */
typedef enum { CB_PRODUCTS_PLAIN, CB_PRODUCTS_CROSSED, CB_PRODUCTS_SPLIT } cb_strip_products;

typedef struct {
    const char *name;
    cb_strip_products products;
    int lanes;
    int word_multiple;   /* of a segment's words, unless 0 */
    int trailer_words;   /* which follow each panel's weights; plain products have none */
    cb_dtype narrows_to; /* its tiles can store this type themselves; s8 stands for u8 too */
    /* By a panel's vectors, from 1: the most pixels in a tile, or 0; and the function for each count, from 1.
     * Split products have one function, which takes all of a strip's pixels. */
    int most_pixels[CB_TILE_VECTORS];
    cb_tiles_fn *run[CB_TILE_VECTORS][CB_TILE_PIXELS];
} cb_strip_kernel;

CB_FOR_EACH_ISA(const cb_strip_kernel, cb_strip_f32);

/* The words that a channel's weights take for so many words of src, without the trailer. */
static inline int64_t cb_weight_words(const cb_strip_kernel *kernel, int64_t words)
{
    return kernel->products == CB_PRODUCTS_SPLIT ? words + words / 2 : words;
}

/* Whether tiles can narrow their own sums: part of a vector takes AVX-512's masks. That spreads the stores to dst among
 * the products. */
static inline bool cb_strip_narrows(const cb_strip_kernel *kernel, const cb_epilogue *epilogue, int last_lanes)
{
    const cb_dtype dtype = epilogue->dst_dtype == CB_U8 ? CB_S8 : epilogue->dst_dtype;
    return epilogue->only_narrows && dtype == kernel->narrows_to &&
           (last_lanes == kernel->lanes || kernel->lanes == 16);
}

/* For an epilogue that is plain but for z, whose trip from memory then overlaps the products. `at` is the first pixel's
 * place in dst. */
static inline void cb_strip_aim_at_dst(cb_strip *strip, const cb_epilogue *epilogue, const cb_buffers *buffers,
                                       int64_t at, int64_t stride_elems)
{
    strip->out = (float *)buffers->dst + at;
    strip->out_stride_elems = stride_elems;
    strip->z = epilogue->adds_z_before ? (const float *)buffers->z + at : NULL;
    strip->clamp = cb_clamp_of(epilogue->act, epilogue->act_alpha);
}

/* Pixels in tiles whose sizes differ by at most one, as a short last tile would wait on the multiplier's latency. */
typedef struct {
    cb_tiles_fn *larger, *smaller;
    int64_t in_larger, pixels, count;
} cb_tiles;

static inline cb_tiles cb_split_pixels(const cb_strip_kernel *kernel, int64_t pixels, int vectors)
{
    const int64_t count = cb_div_up(pixels, kernel->most_pixels[vectors - 1]);
    cb_tiles_fn *const *run = kernel->run[vectors - 1];
    if (kernel->products == CB_PRODUCTS_SPLIT)
        return (cb_tiles){.smaller = run[0], .pixels = pixels, .count = count};
    const int64_t size = pixels / count, larger = pixels % count;
    return (cb_tiles){.larger = larger ? run[size] : NULL,
                      .smaller = run[size - 1],
                      .in_larger = larger * (size + 1),
                      .pixels = pixels,
                      .count = count};
}

static inline void cb_strip_run(cb_strip *strip, const cb_tiles *tiles)
{
    if (tiles->larger)
        tiles->larger(strip, (cb_range){0, tiles->in_larger});
    tiles->smaller(strip, (cb_range){tiles->in_larger, tiles->pixels});
}

#endif
