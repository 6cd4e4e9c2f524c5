/* The order of the work: blocks of tiles, each through its input transform, its products and its output transform. */
#include "algos/cpu/gemm/split.h"
#include "algos/cpu/winograd/lookahead.h"
#include "algos/machine/team.h"
#include <assert.h>
#include <string.h>

static cb_winograd_scratch scratch_of(const cb_winograd_state *w, float *workspace, int thread)
{
    float *between = workspace + cb_winograd_thread_at_elems(w, thread);
    float *stores = w->tiling.divides_positions ? workspace : between + w->between_elems;
    float *levels = stores + w->loudness_at_elems;
    return (cb_winograd_scratch){between, stores, stores + w->sums_at_elems, levels, levels + w->input_places};
}

static const float *position_weights(const cb_winograd_state *w, int64_t group, const cb_panel_block *block,
                                     int64_t position)
{
    return cb_block_weights(w, group, block) + position * cb_position_words(&w->tiling) * block->padded_channels;
}

/* A block of tiles on one thread. */
typedef struct {
    const cb_call *job;
    const cb_winograd_state *w;
    int thread;
    cb_winograd_scratch scratch;
    cb_winograd_block block;
    int turn_count;
    cb_turn turns[CB_MOST_DEPTH_TAPS];

    /* For the block of panels at hand, and the slots of the position at hand. */
    const cb_panel_block *panels;
    cb_range slots;
    int64_t left_out;
    cb_tiles tiles[CB_MOST_DEPTH_TAPS];
    int64_t weights_steps_bytes[CB_MOST_DEPTH_TAPS], tile_words;
    cb_strip strip;
} work;

static void start_work(work *k, const cb_call *job, int thread, int64_t group, int64_t index)
{
    k->job = job;
    k->w = job->plan->state;
    k->thread = thread;
    k->scratch = scratch_of(k->w, job->buffers->workspace, thread);
    const cb_winograd_block block = k->block = cb_winograd_block_at(&k->w->tiling, group, index);
    k->turn_count = cb_block_turns(k->w, &block, k->turns);
}

static void take_panels(work *k, const cb_panel_block *panels, cb_range slots)
{
    const cb_winograd_tiling *t = &k->w->tiling;
    assert(k->turn_count > 0 && t->words > 0);
    k->panels = panels;
    k->slots = slots;
    k->tile_words = 0;
    k->left_out = k->block.tiles - (slots.end - slots.begin);
    for (int i = 0; i < k->turn_count && slots.begin < slots.end; i++) {
        k->tiles[i] = cb_split_pixels(t->kernel, k->turns[i].places - k->left_out, panels->vectors);
        k->strip = cb_block_strip(t->kernel, panels, &k->tiles[i]);
        k->weights_steps_bytes[i] = k->strip.prefetch_step_bytes;
        k->tile_words += k->tiles[i].count * t->words * t->turn_taps * panels->panels;
    }
    k->strip.pixel_offsets = k->w->tile_offsets + slots.begin;
    k->strip.segments = t->turn_taps;
    k->strip.segment_offsets = k->turns[0].tap_offsets;
    k->strip.start_as = CB_START_NEVER;
    k->strip.out_ahead_elems = cb_is_split(t->kernel) ? k->w->sums.position_elems : 0;
    k->strip.start_stride_elems = k->strip.out_stride_elems = k->w->sums.tile_elems;
}

static cb_range slots_of(const work *k, int row, int column)
{
    const cb_winograd_axes *a = &k->w->tiling.axes;
    return cb_slots_without(&k->block.slots, cb_edge_leaves_out(&a->y, row), cb_edge_leaves_out(&a->x, column));
}

static void zero_sums(const work *k, float *sums, cb_range slots)
{
    for (int64_t slot = slots.begin; slot < slots.end; slot++)
        memset(sums + slot * k->w->sums.tile_elems, 0, k->panels->padded_channels * sizeof(float));
}

/* The strip is aimed at the first chunk of the first turn. */
static void multiply_in_chunks(work *k, const int64_t *live, const float *next_weights)
{
    const cb_winograd_tiling *t = &k->w->tiling;
    const int64_t shorter = t->words / t->chunks, longer = t->words % t->chunks, channels = k->panels->padded_channels;
    cb_strip strip = k->strip;
    const float *first_weights = strip.weights;
    for (int i = 0; i < k->turn_count; i++) {
        const cb_turn *turn = &k->turns[i];
        const float *weights = first_weights + turn->first_word * channels;
        const float *after = i + 1 < k->turn_count ? first_weights + turn[1].first_word * channels : next_weights;
        strip.src = k->strip.src;
        strip.segment_offsets = turn->tap_offsets;
        strip.start = strip.out = k->strip.out + turn->first_place * strip.out_stride_elems;
        for (int64_t chunk = 0; chunk < t->chunks;) {
            int64_t passed = 0; /* words, up to the next chunk that has live ones */
            strip.words = live[chunk];
            strip.weights = weights;
            do {
                const int64_t words = shorter + (chunk < longer);
                passed += words;
                weights += (cb_weight_words(t->kernel, words) + t->kernel->trailer_words) * channels;
            } while (++chunk < t->chunks && !live[chunk]);
            if (next_weights) {
                strip.prefetch = (const char *)(chunk < t->chunks ? weights : after);
                strip.prefetch_step_bytes = k->weights_steps_bytes[i];
            }
            cb_strip_run(&strip, &k->tiles[i]);
            strip.src += passed * CB_WORD_BYTES;
            strip.start_as = t->word_channels == 1 ? CB_START_LAST : CB_START_FIRST; /* the last is added as f32 */
        }
    }
}

/* One position. `next_weights` is NULL when the strip is set to prefetch something else. */
static inline void multiply(work *k, int64_t position, float *sums, const float *weights, const float *next_weights)
{
    const cb_winograd_state *w = k->w;
    const int64_t *live = cb_live_words(w, position);
    sums += position * w->sums.position_elems;
    if (k->left_out) {
        zero_sums(k, sums, (cb_range){0, k->slots.begin});
        zero_sums(k, sums, (cb_range){k->slots.end, k->block.tiles});
        if (k->left_out == k->block.tiles)
            return;
    }
    k->strip.src = (const char *)(k->scratch.inputs + position * w->inputs.position_elems);
    k->strip.start = k->strip.out = sums + k->slots.begin * w->sums.tile_elems;
    k->strip.weights = weights;
    k->strip.words = live[0];
    if (next_weights) {
        k->strip.prefetch = (const char *)next_weights;
        k->strip.prefetch_step_bytes = k->weights_steps_bytes[0];
    }
    if (k->turn_count == 1 && w->tiling.chunks == 1)
        cb_strip_run(&k->strip, &k->tiles[0]);
    else
        multiply_in_chunks(k, live, next_weights);
}

static void transform_layer(const work *k, int64_t layer, int64_t slice, cb_range tiles, bool gauges)
{
    const cb_winograd_state *w = k->w;
    const int64_t first = layer * k->block.tiles, tile_elems = w->inputs.tile_elems;
    if (slice == CB_ZEROS) {
        memset(k->scratch.inputs + (first + tiles.begin) * tile_elems, 0,
               (tiles.end - tiles.begin) * tile_elems * sizeof(float));
        return;
    }
    for (cb_tile_run run = {.tile = tiles.begin};
         cb_next_run(&w->tiling, &k->block, tiles.end, w->input_tiles, &run);) {
        float squares = 0;
        cb_winograd_input(w, k->job->buffers->src, k->block.group, slice, &run, k->scratch.between,
                          k->scratch.inputs + (first + run.slot) * tile_elems, gauges ? &squares : NULL);
        if (gauges)
            cb_winograd_gauge(w, &k->scratch, first, &run, squares);
    }
}

/* One of `shares` of the layers that are read. */
static void transform_inputs(const work *k, int share, int shares, bool gauges)
{
    const cb_winograd_tiling *t = &k->w->tiling;
    const int64_t layers = cb_block_layers(t, &k->block);
    int64_t read = layers;
    for (int64_t layer = 0; layer < layers && shares > 1; layer++)
        read -= cb_layer_slice(t, &k->block, layer) == CB_UNREAD;
    const cb_range places = cb_share(read * k->block.tiles, share, shares);
    for (int64_t layer = 0, done = 0; layer < layers; layer++) {
        const int64_t slice = cb_layer_slice(t, &k->block, layer);
        if (slice != CB_UNREAD)
            transform_layer(k, layer, slice, cb_tiles_among(&k->block, done++, places), gauges);
    }
}

static void transform_sums(const work *k, const cb_panel_block *panels, const float *sums, cb_range places)
{
    const cb_winograd_state *w = k->w;
    const cb_winograd_block *block = &k->block;
    for (int64_t slice = 0; slice < block->slices; slice++) {
        const cb_range tiles = cb_tiles_among(block, slice, places);
        for (cb_tile_run run = {.tile = tiles.begin}; cb_next_run(&w->tiling, block, tiles.end, w->output_tiles, &run);)
            cb_winograd_output(w, k->job->buffers, block->group, block->first_slice + slice, panels, &run,
                               k->scratch.between, sums + (slice * block->tiles + run.slot) * w->sums.tile_elems);
    }
}

static inline void take_slots(work *k, cb_range slots)
{
    if (slots.begin != k->slots.begin || slots.end != k->slots.end)
        take_panels(k, k->panels, slots);
}

static void multiply_positions(work *k, const cb_panel_block *panels, cb_lookahead *ahead)
{
    const cb_winograd_tiling *t = &k->w->tiling;
    assert(k->block.tiles > 0);
    take_panels(k, panels, (cb_range){0, k->block.tiles});
    const int64_t image_step_bytes = cb_div_up(ahead->product_bytes, k->tile_words);
    const float *weights = cb_block_weights(k->w, k->block.group, panels);
    const int64_t position_elems = cb_position_words(t) * panels->padded_channels;
    const cb_range inner = cb_slots_without(&k->block.slots, true, true);
    const bool has_edges = inner.end - inner.begin < k->block.tiles;
    for (int row = 0, position = 0; row < t->axes.y.points; row++) {
        for (int column = 0; column < t->axes.x.points; column++, position++, weights += position_elems) {
            if (has_edges)
                take_slots(k, slots_of(k, row, column));
            k->strip.prefetch = cb_lookahead_take(ahead);
            k->strip.prefetch_step_bytes = image_step_bytes;
            multiply(k, position, k->scratch.sums, weights, k->strip.prefetch ? NULL : weights + position_elems);
        }
    }
}

static void run_own_block(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const cb_winograd_state *w = job->plan->state;
    const cb_winograd_tiling *t = &w->tiling;
    const int64_t blocks = t->blocks * t->slabs, part = item / blocks % t->parts, group = item / blocks / t->parts;
    work k;
    start_work(&k, job, thread, group, item % blocks);
    const cb_range places = {0, k.block.tiles * k.block.slices};
    const bool notes = w->is_watched && part == 0;
    transform_inputs(&k, 0, 1, notes);
    if (notes)
        cb_winograd_note(job, thread, &k.block, places, &k.scratch);
    cb_lookahead ahead;
    cb_lookahead_start(&ahead, w, job->buffers, item % blocks);
    for (int64_t i = w->panels.first_block[part]; i < w->panels.first_block[part + 1]; i++) {
        multiply_positions(&k, &w->panels.blocks[i], &ahead);
        transform_sums(&k, k.panels, k.scratch.sums, places);
    }
}

/* `share` counts blocks of panels through the positions. */
static void multiply_share(work *k, cb_range share)
{
    const cb_winograd_state *w = k->w;
    const int64_t count = w->panels.first_block[1];
    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t next = i + 1 < share.end ? i + 1 : share.begin;
        const int position = (int)(i / count), columns = w->tiling.axes.x.points;
        take_panels(k, &w->panels.blocks[i % count], slots_of(k, position / columns, position % columns));
        multiply(k, position, k->scratch.sums + k->panels->first,
                 position_weights(w, k->block.group, k->panels, position),
                 position_weights(w, k->block.group, &w->panels.blocks[next % count], next / count));
    }
}

/* No barrier ends a block: the next one's inputs are free by then, and its sums wait for its own first barrier. */
static void run_shared_blocks(const void *context, int thread, int threads)
{
    const cb_call *job = context;
    const cb_winograd_state *w = job->plan->state;
    const cb_winograd_tiling *t = &w->tiling;
    const int64_t blocks = t->blocks * t->slabs, panel_blocks = w->panels.first_block[1];
    for (int64_t item = 0; item < w->problem.groups * blocks; item++) {
        work k;
        start_work(&k, job, thread, item / blocks, item % blocks);
        const cb_range places = cb_share(k.block.tiles * k.block.slices, thread, threads);
        transform_inputs(&k, thread, threads, w->is_watched);
        cb_team_barrier(threads);
        if (w->is_watched)
            cb_winograd_note(job, thread, &k.block, places, &k.scratch);
        multiply_share(&k, cb_share(t->positions * panel_blocks, thread, threads));
        cb_team_barrier(threads);
        for (const cb_panel_block *panels = w->panels.blocks; panels < w->panels.blocks + panel_blocks; panels++)
            transform_sums(&k, panels, k.scratch.sums + panels->first, places);
    }
}

cb_status cb_winograd_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const cb_winograd_state *w = plan->state;
    const cb_call job = {plan, buffers};
    const int threads = plan->request.target.threads;
    if (w->is_watched)
        cb_outliers_start(&w->watch, buffers->workspace);
    if (w->tiling.divides_positions)
        cb_team_run(threads, run_shared_blocks, &job);
    else
        cb_team_each(threads, w->problem.groups * w->tiling.parts * w->tiling.blocks * w->tiling.slabs, run_own_block,
                     &job);
    if (w->is_watched)
        cb_repair_run(&w->repair, &w->watch, &job, cb_winograd_suspects);
    return CB_OK;
}
