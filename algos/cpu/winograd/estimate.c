/* The cost model of a tiling. */
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/split.h"
#include "algos/cpu/winograd/edges.h"
#include <assert.h>

/* For one vector of lines. */
static double pass_cycles(int points)
{
    static const double cycles[CB_MOST_POINTS + 1] = {[1] = 2, [4] = 6, [5] = 8.5, [6] = 10.5, [7] = 14, [8] = 16};
    return cycles[points];
}

/* Of an axis's points times its phases and pieces, those that lack the last tap. */
static double dead_share(const cb_winograd_axis *a)
{
    const int64_t parts = (int64_t)a->phases * a->pieces;
    const int64_t lacking = cb_min((int64_t)a->taps * parts - a->kernel, a->phases);
    return a->transposed ? 0 : (double)cb_max(lacking, 0) / (double)(parts * a->points);
}

/* Of the words, as cb_live_words has them. Short sums gain little by it, and under a whole run of channels about half
 * of x's zeros end no chunk. With 16 lanes, counting it leads to tiles that are no faster. */
static double live_share(const cb_winograd_tiling *t)
{
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    if (t->axes.fold > 1 || t->turn_taps > 1 || t->words <= CB_PASS_CHANNELS || t->kernel->lanes == 16)
        return 1;
    const bool has_short_runs = y->phases > 1 && t->words < CB_PASS_CHANNELS * y->phases * x->phases;
    return (1 - dead_share(y)) * (1 - dead_share(x) * (has_short_runs ? 0.5 : 1));
}

/* What a block holds, on average. */
typedef struct {
    int64_t tiles, channels;
    double input_tiles;
    int64_t later_turns, later_tiles; /* after the first turn, but for those that lie wholly in the padding */
    double weight_bytes;
} load;

static load load_of(const cb_winograd_tiling *t, int64_t channels)
{
    const cb_winograd_axis *z = &t->axes.z;
    assert(z->outputs > 0);
    const int64_t slices = cb_slab_slices(t), taps = cb_depth_taps(z);
    const int64_t layers = z->phases * slices + (taps - z->phases) * cb_min(z->dilation, slices);
    load l = {.tiles = cb_slice_tiles(t) * slices,
              .channels = channels,
              .input_tiles = (double)(cb_slice_tiles(t) * cb_min(layers, z->inputs))};
    int64_t later_slices = 0;
    for (int turn = 1; turn < t->turns; turn++) {
        const cb_range met = cb_slices_of_tap(z, 0, z->outputs, (t->first_tap + turn) % t->turns);
        l.later_turns += met.begin < met.end;
        later_slices += met.end - met.begin;
    }
    l.later_tiles = l.later_turns ? cb_div_up(l.tiles * later_slices, l.later_turns * z->outputs) : 0;
    l.weight_bytes = live_share(t) * (double)(t->positions * cb_weight_words(t->kernel, t->words) *
                                              (t->turn_taps + l.later_turns) * channels * CB_WORD_BYTES);
    return l;
}

static double input_cycles(const cb_model *m, const cb_problem *p, const cb_winograd_tiling *t)
{
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    const int64_t lanes = t->kernel->lanes, ic = cb_group_ic(p) / t->word_channels;
    /* Columns that lie apart in a 1-D layer cannot share a vector. */
    const bool are_apart = cb_is_1d(p) && x->dilation > 1;
    const int64_t column_lanes = are_apart ? cb_round_up(ic, lanes) : ic;
    const double down = (double)(x->points * x->stride * column_lanes) / (double)lanes * pass_cycles(y->points);
    const double across = (double)(y->points * cb_div_up(x->phases * ic, lanes)) * pass_cycles(x->points);
    const int part_vectors = ic >= lanes ? 0 : are_apart ? x->points : x->phases;
    return y->phases * x->pieces *
           (m->winograd_input_factor * (down + across) + part_vectors * m->winograd_part_vector_cycles);
}

/* Each copy of the output channels takes calls and whole vectors of its own in the second pass. The two weights for
 * that were set by hand, from timings of a dozen transposed layers on Zen 3. */
static double output_cycles(const cb_model *m, const cb_problem *p, const cb_winograd_tiling *t, int64_t channels)
{
    const double runs_a_copied_row = 0.05, finishes_a_part_vector = 4;
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    const double vectors = (double)channels / t->kernel->lanes;
    const double more_copies = (double)(cb_div_up(cb_copies(&t->axes), t->parts) - 1);
    const bool is_ragged = cb_group_oc(p) % t->kernel->lanes;
    const double part_vectors = is_ragged ? more_copies : 0;
    const double passes =
        vectors * x->points * pass_cycles(y->points) + (vectors + part_vectors) * y->tile * pass_cycles(x->points);
    const double finishes = is_ragged || !cb_epilogue_is_plain(p) ? vectors + part_vectors * finishes_a_part_vector : 0;
    return m->winograd_output_factor * passes + finishes * y->tile * x->tile * m->winograd_finish_cycles +
           more_copies * y->tile * runs_a_copied_row * m->winograd_run_cycles;
}

/* One output tile's share of the two transforms. */
static double transform_cycles(const cb_model *m, const cb_problem *p, const cb_winograd_tiling *t, const load *l)
{
    const cb_winograd_axis *x = &t->axes.x;
    const double input_tiles = l->input_tiles / (double)l->tiles, words = input_tiles * (double)t->words / x->phases;
    const int64_t run_tiles = t->axes.z.outputs > 1 ? cb_min(x->stretch_tiles, cb_slice_tiles(t)) : x->stretch_tiles;
    const double runs = (words + (double)l->channels) / CB_PASS_CHANNELS * (double)t->positions / 64 +
                        (1 + input_tiles) / 2 / (double)run_tiles;
    const double passes = input_tiles * input_cycles(m, p, t) + output_cycles(m, p, t, l->channels);
    const double converting = p->dtype == CB_F32 ? 1 : cb_dtype_is_integer(p->dtype) ? 1.4 : 1.8; /* timed on Zen 5 */
    return passes * converting + runs * m->winograd_run_cycles;
}

static int64_t channels_at_once(const cb_winograd_tiling *t, int64_t channels)
{
    return cb_min(channels, t->block_panels * t->vectors * t->kernel->lanes);
}

static double turn_cycles(const cb_target *target, const cb_winograd_tiling *t, int64_t tiles, int64_t channels)
{
    const cb_model *m = target->model;
    const double chunks = (double)t->chunks, words = live_share(t) * (double)(t->words * t->turn_taps);
    const double blocks = (double)cb_div_up(channels, channels_at_once(t, channels));
    if (cb_is_split(t->kernel))
        return (double)t->positions * chunks * blocks *
               cb_split_strip_cycles(target, tiles, t->words * t->turn_taps / t->chunks,
                                     cb_div_up(channels, (int64_t)blocks));
    const double scaling = cb_scaling_cycles(t->kernel, words / chunks, channels, t->block_panels * t->vectors);
    /* The weights' arrival slows the crossed kernel as 1.6 more tiles would. Past 50, larger scratch undoes the gain.
     */
    const double arrival = (1 + 1.6 / (double)cb_min(tiles, 50)) * m->crossed_winograd_factor;
    const double word_cycles = t->word_cycles * (cb_is_crossed(t->kernel) ? arrival : 1);
    return (double)t->positions * ((words * word_cycles + m->tile_overhead_words * chunks) *
                                       cb_strip_cycles(m, t->kernel, tiles, channels, t->vectors) +
                                   chunks * (blocks * m->winograd_call_cycles + (double)tiles * scaling));
}

/* With 16 lanes, counting what the edges save leads to tiles that are no faster. */
static double product_cycles(const cb_target *target, const cb_winograd_tiling *t, const load *l)
{
    const double later =
        l->later_turns ? (double)l->later_turns * turn_cycles(target, t, l->later_tiles, l->channels) : 0;
    return (turn_cycles(target, t, l->tiles, l->channels) + later) *
           (t->kernel->lanes == 16 ? 1 : cb_cropped_share(&t->axes));
}

static double shared_block_cycles(const cb_request *request, const cb_winograd_tiling *t, const load *l)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    const double handover_cycles = m->handover_byte_cycles * (1 - 1.0 / target->threads);
    const int64_t pieces = t->positions * cb_div_up(l->channels, channels_at_once(t, l->channels));
    const double share = (double)cb_div_up(pieces, target->threads) / (double)pieces;
    const double tile_words = (double)t->words * l->input_tiles / (double)l->tiles + (double)l->channels;
    const double tile_bytes = (double)t->positions * tile_words * CB_WORD_BYTES;
    const double own_tiles = (double)cb_div_up(l->tiles, target->threads);
    const double weights =
        cb_weight_cycles(target, l->weight_bytes * share, 2 * tile_bytes * own_tiles, p->groups * target->threads, 1);
    return cb_overlap_cycles(product_cycles(target, t, l) * share, weights) +
           own_tiles * (transform_cycles(m, p, t, l) + tile_bytes * handover_cycles) + 2 * m->barrier_cycles;
}

/* A stride's phases have several times the weights and inputs for each product saved, which wide vectors feel most. */
static double stride_factor(const cb_model *m, const cb_winograd_tiling *t)
{
    return t->kernel->lanes == 16 && t->axes.y.phases * t->axes.x.phases > 1 ? m->winograd_stride_factor : 1;
}

/* A slab's runs are short, and so are the lines of a folded row. Few channels feel that: by a fifth, on Zen 3. */
static double short_run_factor(const cb_problem *p, const cb_winograd_tiling *t)
{
    if (t->words * t->turn_taps <= 4 && t->axes.z.outputs == 1) /* and sums so short are mostly their tile's overhead */
        return 1.2;
    const int64_t few = t->axes.fold > 1 ? t->kernel->lanes : t->axes.z.outputs > 1 ? 16 : 0;
    return p->groups == 1 && p->ic <= few ? 1.2 : 1;
}

/* The src and dst that a block is the first to touch, or that lie a whole slab back. */
static double block_image_bytes(const cb_problem *p, const cb_winograd_tiling *t, const load *l)
{
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    const int64_t src_bytes = cb_group_ic(p) * y->phases * x->phases * (int64_t)cb_dtype_bytes(p->dtype);
    const int64_t dst_bytes = l->channels * (int64_t)cb_dtype_bytes(cb_dst_dtype(p));
    return y->tile * x->tile * (l->input_tiles * (double)src_bytes + (double)(l->tiles * dst_bytes));
}

double cb_winograd_estimate(const cb_request *request, const cb_winograd_tiling *t, int64_t channels)
{
    const cb_model *m = request->target.model;
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const load l = load_of(t, channels);
    const int64_t tiles = l.tiles, all_blocks = t->blocks * t->slabs;
    if (t->divides_positions)
        return shared_block_cycles(request, t, &l) * stride_factor(m, t) * (double)(p->groups * all_blocks);
    const double positions = (double)t->positions;
    const int64_t block_channels = channels_at_once(t, channels);
    const double blocks = (double)cb_div_up(channels, block_channels), products = product_cycles(target, t, &l);

    const double weight_bytes = l.weight_bytes, image_bytes = cb_image_bytes(p);
    const double all_weight_bytes = weight_bytes * (double)(t->parts * p->groups);
    const double channel_bytes = positions * (double)tiles * CB_WORD_BYTES;
    const double input_bytes = positions * l.input_tiles * CB_WORD_BYTES * (double)t->words;
    const double kept_bytes = input_bytes + channel_bytes * (double)block_channels,
                 busy_bytes = kept_bytes + weight_bytes / blocks;
    const double all_bytes = all_weight_bytes + kept_bytes * target->threads;
    const double weights = cb_weight_cycles(target, weight_bytes, kept_bytes, p->groups * t->parts, all_blocks);
    const double rereads = cb_fetch_cycles(target, input_bytes * blocks, busy_bytes, kept_bytes * target->threads);
    const double spills = cb_fetch_cycles(target, input_bytes + channel_bytes * (double)channels, busy_bytes,
                                          kept_bytes * target->threads);
    const double image =
        cb_fetch_cycles(target, block_image_bytes(p, t, &l), image_bytes / target->threads + weight_bytes + kept_bytes,
                        image_bytes + all_bytes);
    const double block = cb_overlap_cycles(products, weights + m->winograd_reread_share * rereads) +
                         transform_cycles(m, p, t, &l) * (double)tiles + m->winograd_image_stalls * image +
                         m->winograd_spill_stalls * spills;
    const bool is_narrow = p->groups > 1 || (t->kernel->lanes == 16 && p->ic <= 8 && p->oc <= 16);
    /* A narrow layer's runs are short, and a group's also far apart, so the passes' loops and cache misses weigh more.
     */
    const double narrowness = is_narrow ? 1 + 0.25 / (double)cb_div_up(t->channels, t->kernel->lanes) : 1;
    return cb_team_cycles(target, block * narrowness * stride_factor(m, t) * short_run_factor(p, t),
                          p->groups * t->parts, all_blocks, tiles, t->tiles * t->axes.z.outputs);
}
