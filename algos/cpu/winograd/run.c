/* The order of the work: blocks of tiles, each through its input transform, its products and its output transform. */
#include "algos/cpu/winograd/lookahead.h"
#include "algos/machine/team.h"

static cb_winograd_scratch scratch_of(const cb_winograd_state *w, float *workspace, int thread)
{
    float *between = workspace + cb_winograd_thread_at_elems(w, thread);
    float *stores = w->tiling.divides_positions ? workspace : between + w->between_elems;
    return (cb_winograd_scratch){between, stores, stores + w->sums_at_elems};
}

static cb_strip strip_over(const cb_winograd_state *w, const cb_panel_block *block, const cb_tiles *tiles)
{
    cb_strip strip = cb_block_strip(w->tiling.kernel, block, tiles);
    strip.pixel_offsets = w->tile_offsets;
    strip.start_stride_elems = strip.out_stride_elems = w->sums.tile_elems;
    return strip;
}

static const float *position_weights(const cb_winograd_state *w, int64_t group, const cb_panel_block *block,
                                     int64_t position)
{
    return cb_block_weights(w, group, block) + position * w->tiling.words * block->padded_channels;
}

/* One position of one block of panels. */
typedef struct {
    const float *inputs, *weights;
    const float *next_weights; /* NULL when the strip is set to prefetch something else */
    float *sums;
    int64_t channels;
} product;

static void multiply(const cb_winograd_tiling *t, cb_strip *strip, const cb_tiles *tiles, product of)
{
    const int64_t shorter = t->words / t->chunks, longer = t->words % t->chunks;
    strip->src = (const char *)of.inputs;
    strip->start = strip->out = of.sums;
    for (int64_t chunk = 0; chunk < t->chunks; chunk++, strip->src += strip->words * CB_WORD_BYTES) {
        strip->words = shorter + (chunk < longer);
        strip->start_as = chunk ? CB_START_LAST : CB_START_NEVER;
        strip->weights = of.weights;
        of.weights += strip->words * of.channels;
        if (of.next_weights)
            strip->prefetch = (const char *)(chunk + 1 < t->chunks ? of.weights : of.next_weights);
        cb_strip_run(strip, tiles);
    }
}

static void transform_run(const cb_call *job, int thread, int64_t group, const cb_tile_run *run,
                          const cb_winograd_scratch *scratch, bool notes)
{
    float squares = 0;
    cb_winograd_input(job->plan->state, job->buffers->src, group, run, scratch, notes ? &squares : NULL);
    if (notes)
        cb_winograd_note(job, thread, group, run, scratch->inputs, squares);
}

static void run_own_block(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const cb_winograd_state *w = job->plan->state;
    const cb_winograd_tiling *t = &w->tiling;
    const int64_t part = item / t->blocks % t->parts, group = item / t->blocks / t->parts;
    const cb_range block = cb_share(t->tiles, item % t->blocks, t->blocks);
    const cb_winograd_scratch scratch = scratch_of(w, job->buffers->workspace, thread);
    for (cb_tile_run run = {0}; cb_next_run(t, block, w->input_tiles, &run);)
        transform_run(job, thread, group, &run, &scratch, w->is_watched && part == 0);
    cb_lookahead ahead;
    cb_lookahead_start(&ahead, w, job->buffers, item % t->blocks);
    for (int64_t i = w->panels.first_block[part]; i < w->panels.first_block[part + 1]; i++) {
        const cb_panel_block *panels = &w->panels.blocks[i];
        const cb_tiles tiles = cb_split_pixels(t->kernel, block.end - block.begin, panels->vectors);
        cb_strip strip = strip_over(w, panels, &tiles);
        const int64_t weights_step_bytes = strip.prefetch_step_bytes;
        const int64_t image_step_bytes = cb_div_up(ahead.product_bytes, tiles.count * t->words * panels->panels);
        for (int64_t position = 0; position < t->positions; position++) {
            strip.prefetch = cb_lookahead_take(&ahead);
            strip.prefetch_step_bytes = strip.prefetch ? image_step_bytes : weights_step_bytes;
            multiply(t, &strip, &tiles,
                     (product){.inputs = scratch.inputs + position * w->inputs.position_elems,
                               .weights = position_weights(w, group, panels, position),
                               .next_weights = strip.prefetch ? NULL : position_weights(w, group, panels, position + 1),
                               .sums = scratch.sums + position * w->sums.position_elems,
                               .channels = panels->padded_channels});
        }
        for (cb_tile_run run = {0}; cb_next_run(t, block, w->output_tiles, &run);)
            cb_winograd_output(w, job->buffers, group, panels, &run, &scratch);
    }
}

/* `share` counts blocks of panels through the positions. */
static void multiply_share(const cb_winograd_state *w, int64_t group, int64_t tile_count, cb_range share,
                           const cb_winograd_scratch *scratch)
{
    const int64_t count = w->panels.first_block[1];
    for (int64_t i = share.begin; i < share.end; i++) {
        const cb_panel_block *panels = &w->panels.blocks[i % count];
        const cb_tiles tiles = cb_split_pixels(w->tiling.kernel, tile_count, panels->vectors);
        const int64_t position = i / count, next = i + 1 < share.end ? i + 1 : share.begin;
        cb_strip strip = strip_over(w, panels, &tiles);
        multiply(&w->tiling, &strip, &tiles,
                 (product){.inputs = scratch->inputs + position * w->inputs.position_elems,
                           .weights = position_weights(w, group, panels, position),
                           .next_weights = position_weights(w, group, &w->panels.blocks[next % count], next / count),
                           .sums = scratch->sums + position * w->sums.position_elems + panels->first,
                           .channels = panels->padded_channels});
    }
}

/* No barrier ends a block: the next one's inputs are free by then, and its sums wait for its own first barrier. */
static void run_shared_blocks(const void *context, int thread, int threads)
{
    const cb_call *job = context;
    const cb_winograd_state *w = job->plan->state;
    const cb_winograd_tiling *t = &w->tiling;
    const cb_winograd_scratch scratch = scratch_of(w, job->buffers->workspace, thread);
    const int64_t panel_blocks = w->panels.first_block[1];
    for (int64_t item = 0; item < w->problem.groups * t->blocks; item++) {
        const cb_range block = cb_share(t->tiles, item % t->blocks, t->blocks);
        const int64_t group = item / t->blocks, tile_count = block.end - block.begin;
        const cb_range places = cb_share(tile_count, thread, threads),
                       to_last = {block.begin, block.begin + places.end};
        for (cb_tile_run run = {.place = places.begin}; cb_next_run(t, to_last, w->input_tiles, &run);)
            transform_run(job, thread, group, &run, &scratch, w->is_watched);
        cb_team_barrier(threads);
        multiply_share(w, group, tile_count, cb_share(t->positions * panel_blocks, thread, threads), &scratch);
        cb_team_barrier(threads);
        for (const cb_panel_block *panels = w->panels.blocks; panels < w->panels.blocks + panel_blocks; panels++) {
            const cb_winograd_scratch own = {.between = scratch.between, .sums = scratch.sums + panels->first};
            for (cb_tile_run run = {.place = places.begin}; cb_next_run(t, to_last, w->output_tiles, &run);)
                cb_winograd_output(w, job->buffers, group, panels, &run, &own);
        }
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
        cb_team_each(threads, w->problem.groups * w->tiling.parts * w->tiling.blocks, run_own_block, &job);
    if (w->is_watched)
        cb_repair_run(&w->repair, &w->watch, &job, cb_winograd_suspects);
    return CB_OK;
}
