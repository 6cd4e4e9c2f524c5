#include "algos/simd/panels.h"

#include <math.h>
#include <stdlib.h>

/* Adds `count` panels of one width from `first`, in even blocks. Returns the channel after them. */
static int64_t add_blocks(cb_panels *all, int64_t *blocks, cb_panel_block like, int64_t count, int64_t block_panels,
                          int64_t channels)
{
    const int lanes = like.last_lanes;
    for (int64_t i = 0, cuts = cb_div_up(count, block_panels); i < cuts; i++) {
        const cb_range share = cb_share(count, i, cuts);
        like.panels = share.end - share.begin;
        like.padded_channels = like.panels * like.vectors * lanes;
        like.channels = cb_min(like.padded_channels, channels - like.first);
        like.last_lanes = (int)(lanes - (like.padded_channels - like.channels));
        all->widest_block = cb_max(all->widest_block, like.padded_channels);
        all->blocks[(*blocks)++] = like;
        like.first += like.padded_channels;
    }
    return like.first;
}

cb_status cb_panels_cut(cb_panels *all, int lanes, int64_t channels, int64_t parts, int vectors, int64_t block_panels)
{
    const int64_t total = cb_div_up(channels, lanes);
    *all = (cb_panels){.parts = parts,
                       .padded_channels = total * lanes,
                       .first_block = cb_alloc((parts + 1) * sizeof *all->first_block),
                       .blocks = cb_alloc(total * sizeof *all->blocks)};
    if (!all->first_block || !all->blocks)
        return CB_NO_MEMORY;
    int64_t blocks = 0;
    for (int64_t part = 0; part < parts; part++) {
        const cb_range share = cb_share(total, part, parts);
        const int64_t own = share.end - share.begin, panels = cb_div_up(own, vectors), wider = own % panels;
        cb_panel_block like = {.first = share.begin * lanes, .vectors = (int)(own / panels) + 1, .last_lanes = lanes};
        like.first = add_blocks(all, &blocks, like, wider, block_panels, channels);
        like.vectors--;
        add_blocks(all, &blocks, like, panels - wider, block_panels, channels);
        all->first_block[part + 1] = blocks;
    }
    return CB_OK;
}

void cb_panels_release(cb_panels *panels)
{
    free(panels->first_block);
    free(panels->blocks);
}

cb_strip cb_block_strip(const cb_strip_kernel *kernel, const cb_panel_block *block, const cb_tiles *tiles)
{
    static const int64_t no_offset = 0;
    return (cb_strip){.segment_offsets = &no_offset,
                      .segments = 1,
                      .panels = block->panels,
                      .last_lanes = kernel->lanes,
                      .prefetch_step_bytes = cb_div_up(block->vectors * kernel->lanes * CB_WORD_BYTES, tiles->count)};
}

static double tile_cycles(int64_t pixels, int64_t vectors)
{
    const double latency = 4, loads = (double)(pixels + vectors);
    /* Even while the multipliers are the limit each load costs a little, and weights, which come from L2, more. */
    return fmax(fmax((double)(pixels * vectors), loads) / 2, latency) + (double)vectors * 0.06 + (double)pixels * 0.02;
}

double cb_strip_cycles(const cb_strip_kernel *kernel, int64_t pixels, int64_t channels, int vectors)
{
    const int64_t total = cb_div_up(channels, kernel->lanes), panels = cb_div_up(total, vectors);
    double cycles = 0;
    for (int wide = 0; wide < 2; wide++) {
        const int64_t count = wide ? total % panels : panels - total % panels, width = total / panels + wide;
        if (!count)
            continue;
        const int64_t tiles = cb_div_up(pixels, kernel->most_pixels[width - 1]), larger = pixels % tiles;
        cycles += (double)count * ((double)larger * tile_cycles(pixels / tiles + 1, width) +
                                   (double)(tiles - larger) * tile_cycles(pixels / tiles, width));
    }
    return cycles;
}

int cb_best_vectors(const cb_strip_kernel *kernel, int64_t pixels, int64_t channels)
{
    int best = 1;
    for (int vectors = 2; vectors <= CB_TILE_VECTORS && kernel->most_pixels[vectors - 1]; vectors++)
        if (cb_strip_cycles(kernel, pixels, channels, vectors) < cb_strip_cycles(kernel, pixels, channels, best))
            best = vectors;
    return best;
}

int cb_vectors_setting(const cb_settings *settings, const cb_strip_kernel *kernel, int64_t pixels, int64_t channels)
{
    int vectors = (int)cb_setting_int(settings, "vectors", cb_best_vectors(kernel, pixels, channels));
    while (!kernel->most_pixels[vectors - 1])
        vectors--;
    return vectors;
}

double cb_overlap_cycles(const cb_target *target, double product_cycles, double weight_bytes, int64_t shares)
{
    const double from_l2 = 32, from_l3 = 16, from_memory = 5; /* bytes a cycle */
    const double missed = fmin(1, fmax(0, 2 * weight_bytes * (double)shares / (double)target->l3_bytes - 0.5));
    const double fetch = weight_bytes < 0.6 * (double)target->l2_bytes
                             ? weight_bytes / from_l2
                             : weight_bytes * ((1 - missed) / from_l3 + missed / from_memory);
    return cbrt(pow(product_cycles, 3) + pow(fetch, 3)); /* the larger, and a little more where they are close */
}
