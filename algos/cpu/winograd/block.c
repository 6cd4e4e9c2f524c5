/* Which slices a block holds, and how its sums take them in. */
#include "algos/cpu/winograd/state.h"

cb_winograd_block cb_winograd_block_at(const cb_winograd_tiling *t, int64_t group, int64_t index)
{
    const cb_range tiles = cb_share(t->tiles, index % t->blocks, t->blocks);
    const cb_range slices = cb_share(t->axes.z.outputs, index / t->blocks, t->slabs);
    return (cb_winograd_block){.group = group,
                               .first_tile = tiles.begin,
                               .tiles = tiles.end - tiles.begin,
                               .first_slice = slices.begin,
                               .slices = slices.end - slices.begin,
                               .slots = cb_slots_for(&t->axes, tiles)};
}

int64_t cb_layer_slice(const cb_winograd_tiling *t, const cb_winograd_block *block, int64_t layer)
{
    const cb_winograd_axis *z = &t->axes.z;
    const int64_t step = cb_min(z->dilation, block->slices), phase_layers = cb_phase_layers(z, block->slices, z->taps);
    const int64_t phase = layer / phase_layers, own = layer % phase_layers;
    if (own >= cb_phase_layers(z, block->slices, cb_div_up(cb_depth_taps(z) - phase, z->stride)))
        return CB_UNREAD;
    const int64_t slice = (block->first_slice + own % step + own / step * z->dilation) * z->stride + phase - z->pad;
    if (slice >= 0 && slice < z->inputs)
        return slice;
    const int64_t first = cb_first_layer(z, block->slices, t->first_tap);
    return t->turns == 1 || (layer >= first && layer < first + block->slices) ? CB_ZEROS : CB_UNREAD;
}

int cb_block_turns(const cb_winograd_state *w, const cb_winograd_block *block, cb_turn *turns)
{
    const cb_winograd_tiling *t = &w->tiling;
    const int64_t layer_bytes = block->tiles * w->inputs.tile_elems * CB_WORD_BYTES;
    int count = 0;
    for (int i = 0; i < t->turns; i++) {
        const int tap = (t->first_tap + i) % t->turns;
        const cb_range slices =
            i ? cb_slices_of_tap(&t->axes.z, block->first_slice, block->slices, tap) : (cb_range){0, block->slices};
        cb_turn *turn = &turns[count];
        turn->first_place = slices.begin * block->tiles;
        turn->places = (slices.end - slices.begin) * block->tiles;
        turn->first_word = i * cb_turn_words(t);
        for (int j = 0; j < t->turn_taps; j++)
            turn->tap_offsets[j] = (cb_first_layer(&t->axes.z, block->slices, tap + j) + slices.begin) * layer_bytes;
        count += turn->places > 0;
    }
    return count;
}
