#include "algos/cpu/gemm/panels.h"

#include <stdlib.h>

bool cb_next_parts(const cb_request *request, int64_t vectors, int64_t *parts)
{
    const int64_t threads = request->target.threads, most = cb_min(threads, vectors);
    const int64_t wanted = cb_min(cb_setting_int(&request->settings, "split", 0), most);
    while (++*parts <= most)
        if (wanted ? *parts == wanted : threads % *parts == 0 || *parts == most)
            return true;
    return false;
}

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
                      .prefetch_step_bytes = cb_div_up(
                          cb_weight_words(kernel, block->vectors * kernel->lanes) * CB_WORD_BYTES, tiles->count)};
}
