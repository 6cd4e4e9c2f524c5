/* `winograd`: a thread transforms a block of tiles, multiplies it and transforms it back while it is in the cache. */
#include "algos/plan.h"
#include "algos/team.h"
#include "algos/winograd/state.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const cb_option winograd_options[] = {
    {.name = "tile", .values = "2|3|4|5|6|7", .help = "outputs along each side of a tile: F(tile, kernel)"},
    {.name = "block", .values = "12|24|36|54|108", .accepts = cb_is_count, .help = "tiles in a cache block"},
    CB_STRIP_OPTIONS,
    {0},
};

static void lay_out_scratch(cb_winograd_state *w, const cb_request *request)
{
    const cb_winograd_tiling *t = &w->tiling;
    const int64_t tiles = cb_div_up(t->tiles, t->blocks), lanes = t->kernel->lanes,
                  budget = request->target.l1_bytes / 4;
    const int64_t group_ic = w->group_channels, in_channels = cb_min(CB_PASS_CHANNELS, group_ic);
    const int64_t out_channels = cb_min(CB_PASS_CHANNELS, w->panels.widest_block);
    w->input_tiles = cb_clamp(budget / (t->y.points * t->x.tile * t->x.stride * in_channels * CB_WORD_BYTES), 1, tiles);
    w->output_tiles = cb_clamp(budget / (t->y.tile * t->x.points * out_channels * CB_WORD_BYTES), 1, tiles);
    w->outputs_at_elems = t->y.tile * cb_between_row_elems(w->output_tiles * t->x.points * out_channels);
    const int64_t between =
        cb_max(t->y.points * cb_between_row_elems(cb_input_columns(&t->x, w->input_tiles) * in_channels),
               w->outputs_at_elems + w->output_tiles * t->x.tile * out_channels);

    const int64_t last_run = t->x.phases * ((group_ic - 1) % CB_PASS_CHANNELS + 1);
    const int64_t words = cb_round_up(t->words - last_run + cb_round_up(last_run, lanes), lanes);
    w->inputs = (cb_tile_store){cb_odd_lines_elems(between), cb_odd_lines_elems(t->positions * words), words};
    w->sums = (cb_tile_store){w->inputs.at_elems + tiles * w->inputs.tile_elems,
                              cb_odd_lines_elems(t->positions * w->panels.widest_block), w->panels.widest_block};
    w->thread_elems = w->sums.at_elems + tiles * w->sums.tile_elems;
}

static void describe_src(cb_winograd_state *w, int32_t zero_point)
{
    const cb_winograd_tiling *t = &w->tiling;
    w->pixel_channels = w->problem.ic / t->word_channels;
    w->group_channels = cb_group_ic(&w->problem) / t->word_channels;
    w->channel_bytes = (int64_t)cb_dtype_bytes(w->problem.dtype) * t->word_channels;
    const uint32_t a_third = 0xaaaaaaab; /* modulo 2^32 */
    w->integers =
        (cb_pass_integers){.zero_point = (int16_t)zero_point,
                           .odd_inverse = (t->y.points == 6 ? a_third : 1) * (t->x.points == 6 ? a_third : 1),
                           .shift = __builtin_ctz(cb_integer_scale(t->y.points) * cb_integer_scale(t->x.points))};
}

static cb_status winograd_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    cb_winograd_state *w = plan->state = cb_alloc(sizeof *w);
    if (!w)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NHWC);
    w->problem = *p;
    w->tiling = cb_winograd_tile(&plan->request);
    const cb_winograd_tiling *t = &w->tiling;
    describe_src(w, weights->src_zero_point);
    if (cb_panels_cut(&w->panels, t->kernel->lanes, cb_group_oc(p), t->parts, t->vectors, t->block_panels) != CB_OK ||
        cb_epilogue_prepare(&w->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    lay_out_scratch(w, &plan->request);
    const int64_t tiles = cb_div_up(t->tiles, t->blocks);
    w->weights = cb_alloc(p->groups * w->panels.padded_channels * t->positions * t->words * sizeof(float));
    w->tile_offsets = cb_alloc(tiles * sizeof *w->tile_offsets);
    const int64_t zeros_bytes =
        cb_min(p->iw, cb_input_columns(&t->x, w->input_tiles) * t->x.dilation) * w->pixel_channels * w->channel_bytes;
    w->zeros = cb_alloc(zeros_bytes);
    if (!w->weights || !w->tile_offsets || !w->zeros)
        return CB_NO_MEMORY;
    memset(w->zeros, weights->src_zero_point, zeros_bytes);
    for (int64_t tile = 0; tile < tiles; tile++)
        w->tile_offsets[tile] = tile * w->inputs.tile_elems * CB_WORD_BYTES;
    cb_winograd_pack(w, weights->filter);

    plan->workspace_bytes = w->thread_elems * sizeof(float) * plan->request.target.threads;
    cb_plan_set_variant(
        plan, "%s F(%dx%d,%dx%d) %dx%d block=%" PRId64 " panels=%" PRId64 " split=%" PRId64,
        (cb_dtype_is_integer(p->dtype) ? cb_dot_isa_name : cb_vector_isa_name)(plan->request.target.isa), t->y.tile,
        t->x.tile, t->y.taps, t->x.taps, t->kernel->most_pixels[t->vectors - 1], t->vectors * t->kernel->lanes, tiles,
        w->panels.blocks[0].panels, t->parts);
    return CB_OK;
}

/* The longest run that follows `run` in the block, of at most `most` tiles. Start from a run of zeros. */
static bool next_run(const cb_winograd_tiling *t, cb_range block, int64_t most, cb_tile_run *run)
{
    const int64_t place = run->place + run->count, tile = block.begin + place;
    const int64_t row = tile / t->x.tiles, column = tile % t->x.tiles;
    *run = (cb_tile_run){.image = row / t->y.tiles,
                         .y = cb_tile_first_output(&t->y, row % t->y.tiles),
                         .x = cb_tile_first_output(&t->x, column),
                         .count = cb_min(cb_min(most, block.end - tile), t->x.grid_tiles - column % t->x.grid_tiles),
                         .place = place};
    return run->count > 0;
}

static void multiply(const cb_winograd_state *w, int64_t group, const cb_panel_block *block, int64_t tile_count,
                     float *scratch)
{
    const cb_winograd_tiling *t = &w->tiling;
    const cb_tiles tiles = cb_split_pixels(t->kernel, tile_count, block->vectors);
    const int64_t shorter = t->words / t->chunks, longer = t->words % t->chunks;
    const float *weights = cb_block_weights(w, group, block);
    cb_strip strip = cb_block_strip(t->kernel, block, &tiles);
    strip.pixel_offsets = w->tile_offsets;
    strip.start_stride_elems = strip.out_stride_elems = w->sums.tile_elems;
    for (int64_t position = 0; position < t->positions; position++) {
        strip.src = (const char *)(scratch + w->inputs.at_elems + position * w->inputs.position_elems);
        strip.start = strip.out = scratch + w->sums.at_elems + position * w->sums.position_elems;
        for (int64_t chunk = 0; chunk < t->chunks; chunk++, strip.src += strip.words * CB_WORD_BYTES) {
            strip.words = shorter + (chunk < longer);
            strip.start_as = chunk ? CB_START_LAST : CB_START_NEVER;
            strip.weights = weights;
            weights += strip.words * block->padded_channels;
            strip.prefetch = (const char *)weights;
            cb_strip_run(&strip, &tiles);
        }
    }
}

typedef struct {
    const cb_winograd_state *state;
    const cb_buffers *buffers;
} winograd_job;

static void run_item(const void *context, int thread, int64_t item)
{
    const winograd_job *job = context;
    const cb_winograd_state *w = job->state;
    const cb_winograd_tiling *t = &w->tiling;
    const int64_t part = item / t->blocks % t->parts, group = item / t->blocks / t->parts;
    const cb_range tiles = cb_share(t->tiles, item % t->blocks, t->blocks);
    float *scratch = (float *)job->buffers->workspace + thread * w->thread_elems;
    for (cb_tile_run run = {0}; next_run(t, tiles, w->input_tiles, &run);)
        cb_winograd_input(w, job->buffers->src, group, &run, scratch);
    for (int64_t i = w->panels.first_block[part]; i < w->panels.first_block[part + 1]; i++) {
        multiply(w, group, &w->panels.blocks[i], tiles.end - tiles.begin, scratch);
        for (cb_tile_run run = {0}; next_run(t, tiles, w->output_tiles, &run);)
            cb_winograd_output(w, job->buffers, group, &w->panels.blocks[i], &run, scratch);
    }
}

static cb_status winograd_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const cb_winograd_state *w = plan->state;
    const int64_t items = w->problem.groups * w->tiling.parts * w->tiling.blocks;
    cb_team_each(plan->request.target.threads, items, run_item, &(winograd_job){w, buffers});
    return CB_OK;
}

static void winograd_release(cb_plan *plan)
{
    cb_winograd_state *w = plan->state;
    if (!w)
        return;
    cb_panels_release(&w->panels);
    cb_epilogue_release(&w->epilogue);
    free(w->weights);
    free(w->tile_offsets);
    free(w->zeros);
    free(w);
}

static double winograd_cycles(const cb_request *request)
{
    return cb_winograd_tile(request).cycles;
}

const cb_algo cb_winograd = {
    .name = "winograd",
    .summary = "Winograd's minimal filtering, with its transforms and products fused in the cache",
    .options = winograd_options,
    .declines = cb_winograd_declines,
    .prepare = winograd_prepare,
    .run = winograd_run,
    .release = winograd_release,
    .cycles = winograd_cycles,
};
