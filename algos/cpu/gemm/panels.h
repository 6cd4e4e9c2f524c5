/* How output channels are cut into the panels of a strip kernel, and where their weights lie. */
#ifndef CB_ALGOS_CPU_GEMM_PANELS_H
#define CB_ALGOS_CPU_GEMM_PANELS_H

#include "algos/cpu/gemm/strip.h"
#include "algos/cpu/path.h"

/* For the option lists of the algorithms over a strip kernel. */
// clang-format off
#define CB_STRIP_OPTIONS                                                                                               \
    CB_MATH_OPTION,                                                                                                    \
    {.name = "panels", .values = "1|2|4|8", .accepts = cb_is_count, .help = "register tiles across a cache block"},    \
    {.name = "split", .values = "1|2|4|8|16", .accepts = cb_is_count, .help = "threads across the output channels"},   \
    {.name = "vectors", .values = "2|3|4|1", .help = "vectors of output channels in a register tile, at most"}
#define CB_PRODUCTS_OPTION                                                                                             \
    {.name = "products", .values = "plain|crossed", .help = "on x86, crossed gives a quarter to the adders"}
#define CB_PIXELS_OPTION                                                                                               \
    {.name = "pixels", .values = "200|100|400|800|50", .accepts = cb_is_count, .help = "pixels in a cache block"}
// clang-format on

/* Neighbouring channels, in panels of one width. Only a group's last block ends inside a vector. */
typedef struct {
    int64_t first, channels;
    int64_t panels, padded_channels;
    int vectors, last_lanes;
} cb_panel_block;

/* One group's channels: in `parts` for as many threads, and each part in blocks. */
typedef struct {
    int64_t parts, padded_channels, widest_block;
    int64_t *first_block; /* of each part, and one past the last */
    cb_panel_block *blocks;
} cb_panels;

/* Steps `parts` from 0 through the counts worth trying for so many vectors of channels, or to the `split` setting. */
bool cb_next_parts(const cb_request *request, int64_t vectors, int64_t *parts);

/* The largest part, padded. */
static inline int64_t cb_part_channels(int64_t channels, int64_t lanes, int64_t parts)
{
    return cb_div_up(cb_div_up(channels, lanes), parts) * lanes;
}

/* How many times `shares`, from `least`, fill the fewest turns in which the threads are under a quarter idle. */
static inline int64_t cb_filling_factor(int64_t least, int64_t shares, int threads)
{
    while (4 * shares * least <= 3 * cb_round_up(shares * least, threads))
        least++;
    return cb_round_up(shares * least, threads) / shares;
}

/* The threads that share the pixels of one part of a group. */
static inline int64_t cb_pixel_sharers(const cb_request *request, int64_t groups, int64_t parts)
{
    const int threads = request->target.threads;
    return groups == 1 ? cb_div_up(threads, parts) : cb_filling_factor(1, groups * parts, threads);
}

/* Shrinks a block of `pixels` whose weights stay in L2, until each thread has a few. A thread prefetches the next
 * block's src, which another core may have written, and takes over a slow neighbour's last blocks. */
static inline int64_t cb_pixels_among_threads(const cb_request *request, int64_t sharers, int64_t pixels)
{
    enum { BLOCKS_A_THREAD = 4, LEAST_PIXELS = 48 };
    const cb_problem *p = &request->problem;
    const int64_t share = cb_div_up(p->n * cb_dst_pixels(p), sharers * BLOCKS_A_THREAD);
    return request->target.threads == 1 ? pixels : cb_min(pixels, cb_max(LEAST_PIXELS, share));
}

/* Panels have `vectors` vectors, or one fewer where that evens them out. `parts` must not exceed the vectors in all. */
cb_status cb_panels_cut(cb_panels *all, int lanes, int64_t channels, int64_t parts, int vectors, int64_t block_panels);
void cb_panels_release(cb_panels *panels);

/* A block's weights are packed in the order of their use: by chunk of words, then as a strip takes them. This is the
 * place, in words, of `word` for the first channel of `panel`. */
static inline int64_t cb_panel_place(const cb_panel_block *block, cb_range chunk, int64_t panel, int64_t word)
{
    const int64_t width = block->padded_channels / block->panels;
    return chunk.begin * block->padded_channels + (panel * (chunk.end - chunk.begin) + word - chunk.begin) * width;
}

/* Where the words of chunk number `index` lie, with the trailers of this chunk and of those before it. */
static inline cb_range cb_stored_words(const cb_strip_kernel *kernel, cb_range words, int64_t index)
{
    return (cb_range){cb_weight_words(kernel, words.begin) + index * kernel->trailer_words,
                      cb_weight_words(kernel, words.end) + (index + 1) * kernel->trailer_words};
}

/* A strip over the block that stores whole vectors and has one segment. It prefetches as many bytes as it has weights.
 */
cb_strip cb_block_strip(const cb_strip_kernel *kernel, const cb_panel_block *block, const cb_tiles *tiles);

/* Floats rounded up to an odd count of cache lines: a walk with this stride meets every set of a cache. */
static inline int64_t cb_odd_lines_elems(int64_t elems)
{
    const int64_t line = CB_ALIGNMENT / sizeof(float);
    return (cb_div_up(elems, line) | 1) * line;
}

#endif
