/* How output channels are cut into the panels of a strip kernel, and where their weights lie. */
#ifndef CB_ALGOS_SIMD_PANELS_H
#define CB_ALGOS_SIMD_PANELS_H

#include "algos/simd/strip.h"

/* For the option lists of the algorithms over a strip kernel. */
// clang-format off
#define CB_STRIP_OPTIONS                                                                                               \
    {.name = "panels", .values = "1|2|4|8", .accepts = cb_is_count, .help = "register tiles across a cache block"},    \
    {.name = "split", .values = "1|2|4|8|16", .accepts = cb_is_count, .help = "threads across the output channels"},   \
    {.name = "vectors", .values = "2|3|4|1", .help = "vectors of output channels in a register tile, at most"}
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

/* Panels have `vectors` vectors, or one fewer where that evens them out. `parts` must not exceed the vectors in all. */
cb_status cb_panels_cut(cb_panels *panels, int lanes, int64_t channels, int64_t parts, int vectors,
                        int64_t block_panels);
void cb_panels_release(cb_panels *panels);

/* A block's weights are packed in the order of their use: by chunk of words, then as a strip takes them. This is the
 * place, in words, of `word` for the first channel of `panel`. */
static inline int64_t cb_panel_place(const cb_panel_block *block, cb_range chunk, int64_t panel, int64_t word)
{
    const int64_t width = block->padded_channels / block->panels;
    return chunk.begin * block->padded_channels + (panel * (chunk.end - chunk.begin) + word - chunk.begin) * width;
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

/* Cycles for one word of `pixels` x `channels`, on a core that loads two vectors and multiplies two each cycle. */
double cb_strip_cycles(const cb_strip_kernel *kernel, int64_t pixels, int64_t channels, int vectors);
/* The panel width with the fewest of those. */
int cb_best_vectors(const cb_strip_kernel *kernel, int64_t pixels, int64_t channels);
/* That width, unless the `vectors` setting gives another. */
int cb_vectors_setting(const cb_settings *settings, const cb_strip_kernel *kernel, int64_t pixels, int64_t channels);

/* Starting and storing a tile takes about as long as so many words. */
#define CB_TILE_OVERHEAD_WORDS 3.0

/* Cycles for products that meanwhile fetch `weight_bytes`, which is one of `shares` that each run reads. */
double cb_overlap_cycles(const cb_target *target, double product_cycles, double weight_bytes, int64_t shares);

#endif
