/* `winograd`: a thread transforms a block of tiles, multiplies it and transforms it back while it is in the cache. */
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/split.h"
#include "algos/cpu/winograd/lookahead.h"
#include "algos/cpu/winograd/narrow.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const cb_option winograd_options[] = {
    {.name = "tile", .values = "2|3|4|5|6|7", .help = "outputs along each side of a tile: F(tile, kernel)"},
    {.name = "fold", .values = "1|3|4", .help = "neighbours in a 1-D layer that become a column of a 2-D one"},
    {.name = "block", .values = "12|24|36|54|108", .accepts = cb_is_count, .help = "tiles in a cache block"},
    {.name = "divide",
     .values = "blocks|positions",
     .help = "what threads divide: the blocks, or each block's positions"},
    {.name = "groups", .values = "apart|together", .help = "narrow groups: each in turn, or side by side in a vector"},
    CB_STRIP_OPTIONS,
    {.name = "products", .values = "plain|crossed|split", .help = "crossed needs x86, and split AMX"},
    {0},
};

/* Planes take long runs of pixels. A row under the least is cheaper to convert afterwards. */
enum { PLANE_RUN_PIXELS = 96, LEAST_PLANE_COLUMNS = 32 };

static bool writes_planes(const cb_request *request, const cb_winograd_axes *a)
{
    const cb_problem *p = &request->problem;
    return request->format == CB_NCHW && p->dtype == CB_F32 && a->x.dilation * a->x.spread == 1 &&
           cb_ow(p) >= LEAST_PLANE_COLUMNS;
}

static void lay_out_scratch(cb_winograd_state *w, const cb_request *request)
{
    const cb_winograd_tiling *t = &w->tiling;
    const int64_t tiles = cb_slice_tiles(t), lanes = t->kernel->lanes, budget = request->target.l1_bytes / 4;
    const int64_t group_ic = w->group_channels, in_channels = cb_min(CB_PASS_CHANNELS, group_ic);
    w->output_channels = w->writes_planes ? CB_PLANES_AT_ONCE : CB_PASS_CHANNELS;
    const int64_t out_channels = cb_min(w->output_channels, w->panels.widest_block);
    w->input_tiles = cb_clamp(
        budget / (t->axes.y.points * t->axes.x.tile * t->axes.x.stride * in_channels * CB_WORD_BYTES), 1, tiles);
    w->output_tiles = cb_clamp(budget / (t->axes.y.tile * t->axes.x.points * out_channels * CB_WORD_BYTES), 1, tiles);
    if (w->writes_planes)
        w->output_tiles = cb_min(PLANE_RUN_PIXELS / t->axes.x.tile, tiles);
    w->outputs_at_elems = t->axes.y.tile * cb_between_row_elems(w->output_tiles * t->axes.x.points * out_channels);
    const int64_t between =
        cb_max(t->axes.y.points * cb_between_row_elems(cb_input_columns(&t->axes.x, w->input_tiles) * in_channels),
               w->outputs_at_elems + w->output_tiles * t->axes.x.tile * out_channels);

    const int64_t last_run = t->axes.x.phases * ((group_ic - 1) % CB_PASS_CHANNELS + 1);
    const int64_t words = cb_round_up(t->words - last_run + cb_round_up(last_run, lanes), lanes);
    const int64_t sums = t->divides_positions ? w->panels.padded_channels : w->panels.widest_block;
    w->between_elems = cb_odd_lines_elems(between);
    w->inputs = (cb_tile_store){cb_odd_lines_elems(t->positions * words), words};
    w->sums = (cb_tile_store){cb_odd_lines_elems(t->positions * sums), sums};
    w->input_places = tiles * cb_slab_layers(t);
    w->sums_at_elems = w->input_places * w->inputs.tile_elems;
    w->loudness_at_elems = w->sums_at_elems + tiles * cb_slab_slices(t) * w->sums.tile_elems;
    w->stores_elems = w->loudness_at_elems + cb_between_row_elems(2 * w->input_places);
    int64_t *last = t->divides_positions ? &w->between_elems : &w->stores_elems;
    *last = cb_spaced_scratch(*last, sizeof(float), request->target.threads);
}

static void describe_src(cb_winograd_state *w, int32_t zero_point)
{
    const cb_winograd_tiling *t = &w->tiling;
    w->pixel_channels = w->problem.ic / t->word_channels;
    w->group_channels = cb_group_ic(&w->problem) / t->word_channels;
    w->channel_bytes = (int64_t)cb_dtype_bytes(w->problem.dtype) * t->word_channels;
    const uint32_t a_third = 0xaaaaaaab; /* modulo 2^32 */
    w->integers = (cb_pass_integers){
        .zero_point = (int16_t)zero_point,
        .odd_inverse = (t->axes.y.points == 6 ? a_third : 1) * (t->axes.x.points == 6 ? a_third : 1),
        .shift = __builtin_ctz(cb_integer_scale(t->axes.y.points) * cb_integer_scale(t->axes.x.points))};
}

static void name_variant(cb_plan *plan, const cb_winograd_state *w)
{
    const cb_winograd_tiling *t = &w->tiling;
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    const bool integer = cb_dtype_is_integer(w->problem.dtype);
    const char *isa = (integer ? cb_integer_isa_name : cb_vector_isa_name)(plan->request.target.isa);
    cb_plan_set_variant(plan, "%s F(%dx%d,%dx%d) %dx%d block=%" PRId64 " panels=%" PRId64 " split=%" PRId64 "%s",
                        cb_is_split(t->kernel) ? "amx 6xbf16" : isa, y->tile, x->tile, y->taps, x->taps,
                        t->kernel->most_pixels[t->vectors - 1], t->vectors * t->kernel->lanes,
                        cb_slice_tiles(t) * cb_slab_slices(t), w->panels.blocks[0].panels, t->parts,
                        cb_crossed_suffix(t->kernel));
    if (t->axes.z.outputs > 1)
        cb_plan_set_variant(plan, "%s slices=%" PRId64, plan->variant, cb_slab_slices(t));
    if (t->axes.fold > 1)
        cb_plan_set_variant(plan, "%s fold=%d", plan->variant, t->axes.fold);
    if (x->pieces > 1)
        cb_plan_set_variant(plan, "%s pieces=%d", plan->variant, x->pieces);
    if (t->divides_positions)
        cb_plan_set_variant(plan, "%s divide=positions", plan->variant);
}

static cb_status prepare_apart(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    cb_winograd_state *w = plan->state = cb_alloc(sizeof *w);
    if (!w)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NHWC);
    w->problem = *p;
    w->is_watched = !cb_dtype_is_integer(p->dtype);
    const cb_filter_energy energy = w->is_watched ? cb_filter_energy_of(p, weights->filter) : (cb_filter_energy){0};
    cb_crossed_weigh(&plan->request, weights->filter);
    if (cb_split_kernel(&plan->request) && !cb_amx_is_granted())
        cb_settings_set(&plan->request.settings, "products", "plain");
    w->tiling = cb_winograd_tile(&plan->request, w->is_watched ? &energy : NULL);
    const cb_winograd_tiling *t = &w->tiling;
    describe_src(w, weights->src_zero_point);
    w->writes_planes = writes_planes(&plan->request, &t->axes);
    if (w->writes_planes)
        plan->dst = cb_dst_tensor(p, CB_NCHW);
    if (cb_panels_cut(&w->panels, t->kernel->lanes, t->channels, t->parts, t->vectors, t->block_panels) != CB_OK ||
        cb_epilogue_prepare(&w->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    w->planes = cb_planes_of(plan, &w->epilogue);
    lay_out_scratch(w, &plan->request);
    w->looks_ahead = cb_lookahead_pays(w, &plan->request.target);
    const int64_t tiles = cb_slice_tiles(t) * cb_slab_slices(t);
    w->weights = cb_alloc(p->groups * w->panels.padded_channels * t->positions * cb_position_words(t) * sizeof(float));
    w->live_words = cb_alloc(t->positions * t->chunks * sizeof *w->live_words);
    w->tile_offsets = cb_alloc(tiles * sizeof *w->tile_offsets);
    const int64_t zeros_bytes =
        cb_min(t->axes.x.inputs, cb_input_columns(&t->axes.x, w->input_tiles) * cb_column_step(&t->axes)) *
        w->pixel_channels * w->channel_bytes;
    w->zeros = cb_alloc(zeros_bytes);
    if (!w->weights || !w->live_words || !w->tile_offsets || !w->zeros)
        return CB_NO_MEMORY;
    memset(w->zeros, weights->src_zero_point, zeros_bytes);
    for (int64_t tile = 0; tile < tiles; tile++)
        w->tile_offsets[tile] = tile * w->inputs.tile_elems * CB_WORD_BYTES;
    cb_winograd_pack(w, weights->filter);

    plan->workspace_bytes = cb_winograd_thread_at_elems(w, plan->request.target.threads) * sizeof(float);
    name_variant(plan, w);
    return w->is_watched ? cb_winograd_guard(plan, weights->filter, energy) : CB_OK;
}

static void winograd_release(cb_plan *plan)
{
    cb_winograd_state *w = plan->state;
    if (!w)
        return;
    cb_panels_release(&w->panels);
    cb_epilogue_release(&w->epilogue);
    cb_repair_release(&w->repair);
    free(w->weights);
    free(w->live_words);
    free(w->tile_offsets);
    free(w->zeros);
    free(w);
}

static double cycles_apart(const cb_request *request)
{
    const cb_winograd_tiling t = cb_winograd_tile(request, NULL);
    return t.cycles + (writes_planes(request, &t.axes) ? cb_plane_writing_cycles(request)
                                                       : cb_conversion_cycles(request, CB_NHWC));
}

/* The options for tiles and blocks are about groups that are apart. */
static bool runs_together(const cb_request *request)
{
    const cb_settings *settings = &request->settings;
    if (!cb_path_takes(&cb_narrow_path, request))
        return false;
    if (settings->count > (cb_setting(settings, "math") != NULL))
        return cb_setting_is(settings, "groups", "together");
    return cb_narrow_path.cycles(request) < cycles_apart(request);
}

static cb_status winograd_prepare(cb_plan *plan, const cb_weights *weights)
{
    if (!runs_together(&plan->request))
        return prepare_apart(plan, weights);
    plan->run = cb_narrow_path.run;
    plan->release = cb_narrow_path.release;
    return cb_narrow_path.prepare(plan, weights);
}

static double winograd_cycles(const cb_request *request)
{
    return runs_together(request) ? cb_narrow_path.cycles(request) : cycles_apart(request);
}

const cb_algo cb_winograd = {
    .name = "winograd",
    .summary = "Winograd's minimal filtering, with its transforms and products fused in the cache",
    .options = winograd_options,
    .takes = CB_TAKES_FLOATS CB_TAKES_INTEGERS CB_TAKES_CPU_EPILOGUE "depth transposed ",
    .declines = cb_winograd_declines,
    .prepare = winograd_prepare,
    .run = cb_winograd_run,
    .release = winograd_release,
    .cycles = winograd_cycles,
};
