/* The cost model of a tiling. */
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/winograd/tiling.h"

/* For one vector of lines. */
static double pass_cycles(int points)
{
    static const double cycles[CB_MOST_POINTS + 1] = {[1] = 2, [4] = 6, [5] = 8.5, [6] = 10.5, [7] = 14, [8] = 16};
    return cycles[points];
}

/* One tile's two transforms. */
static double transform_cycles(const cb_model *m, const cb_problem *p, const cb_winograd_tiling *t, int64_t channels)
{
    const cb_winograd_axis *y = &t->y, *x = &t->x;
    const int64_t lanes = t->kernel->lanes, ic = cb_group_ic(p) / t->word_channels, vectors = channels / lanes;
    const double in = y->phases * ((double)(x->points * x->stride * ic) / (double)lanes * pass_cycles(y->points) +
                                   (double)(y->points * cb_div_up(x->phases * ic, lanes)) * pass_cycles(x->points));
    const double out = (double)vectors * (x->points * pass_cycles(y->points) + y->tile * pass_cycles(x->points));
    const bool finishes = !cb_epilogue_is_plain(p) || cb_group_oc(p) % lanes;
    const double runs =
        (double)(y->phases * ic + channels) / CB_PASS_CHANNELS * (double)t->positions / 64 + 1 / (double)x->grid_tiles;
    const double part_vectors = ic < lanes ? y->phases * x->phases * m->winograd_part_vector_cycles : 0;
    return m->winograd_input_factor * in + m->winograd_output_factor * out + runs * m->winograd_run_cycles +
           part_vectors + (double)(finishes * vectors * y->tile * x->tile) * m->winograd_finish_cycles;
}

static int64_t channels_at_once(const cb_winograd_tiling *t, int64_t channels)
{
    return cb_min(channels, t->block_panels * t->vectors * t->kernel->lanes);
}

static double product_cycles(const cb_model *m, const cb_winograd_tiling *t, int64_t tiles, int64_t channels)
{
    const double chunks = (double)t->chunks;
    const double blocks = (double)cb_div_up(channels, channels_at_once(t, channels));
    return (double)t->positions * (((double)t->words * t->word_cycles + m->tile_overhead_words * chunks) *
                                       cb_strip_cycles(m, t->kernel, tiles, channels, t->vectors) +
                                   blocks * chunks * m->winograd_call_cycles);
}

static double shared_block_cycles(const cb_request *request, const cb_winograd_tiling *t, int64_t tiles,
                                  int64_t channels)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    const double handover_cycles = m->handover_byte_cycles * (1 - 1.0 / target->threads);
    const int64_t pieces = t->positions * cb_div_up(channels, channels_at_once(t, channels));
    const double share = (double)cb_div_up(pieces, target->threads) / (double)pieces;
    const double weight_bytes = (double)(t->positions * t->words * channels * CB_WORD_BYTES);
    const double tile_bytes = (double)(t->positions * (t->words + channels) * CB_WORD_BYTES);
    const double own_tiles = (double)cb_div_up(tiles, target->threads);
    const double weights =
        cb_weight_cycles(target, weight_bytes * share, 2 * tile_bytes * own_tiles, p->groups * target->threads, 1);
    return cb_overlap_cycles(product_cycles(m, t, tiles, channels) * share, weights) +
           own_tiles * (transform_cycles(m, p, t, channels) + tile_bytes * handover_cycles) + 2 * m->barrier_cycles;
}

/* A stride's phases have several times the weights and inputs for each product saved, which wide vectors feel most. */
static double stride_factor(const cb_winograd_tiling *t)
{
    return t->kernel->lanes == 16 && t->y.phases * t->x.phases > 1 ? 1.2 : 1;
}

double cb_winograd_estimate(const cb_request *request, const cb_winograd_tiling *t, int64_t tiles, int64_t channels)
{
    const cb_model *m = request->target.model;
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    if (t->divides_positions)
        return shared_block_cycles(request, t, tiles, channels) * stride_factor(t) * (double)(p->groups * t->blocks);
    const double positions = (double)t->positions, words = (double)t->words;
    const int64_t block_channels = channels_at_once(t, channels);
    const double blocks = (double)cb_div_up(channels, block_channels), products = product_cycles(m, t, tiles, channels);

    const double weight_bytes = positions * words * (double)channels * CB_WORD_BYTES, image_bytes = cb_image_bytes(p);
    const double all_weight_bytes = weight_bytes * (double)(t->parts * p->groups);
    const double channel_bytes = positions * (double)tiles * CB_WORD_BYTES, input_bytes = channel_bytes * words;
    const double kept_bytes = input_bytes + channel_bytes * (double)block_channels,
                 busy_bytes = kept_bytes + weight_bytes / blocks;
    const double all_bytes = all_weight_bytes + kept_bytes * target->threads;
    const double weights = cb_weight_cycles(target, weight_bytes, kept_bytes, p->groups * t->parts, t->blocks);
    const double rereads = cb_fetch_cycles(target, input_bytes * blocks, busy_bytes, kept_bytes * target->threads);
    const double spills = cb_fetch_cycles(target, input_bytes + channel_bytes * (double)channels, busy_bytes,
                                          kept_bytes * target->threads);
    const double image =
        cb_fetch_cycles(target, cb_block_image_bytes(p, (double)(tiles * t->y.tile * t->x.tile), channels),
                        image_bytes / target->threads + weight_bytes + kept_bytes, image_bytes + all_bytes);
    const double block = cb_overlap_cycles(products, weights + m->winograd_reread_share * rereads) +
                         transform_cycles(m, p, t, channels) * (double)tiles + m->winograd_image_stalls * image +
                         m->winograd_spill_stalls * spills;
    const bool is_narrow = p->groups > 1 || (t->kernel->lanes == 16 && p->ic <= 8 && p->oc <= 16);
    /* A narrow layer's runs are short, and a group's also far apart, so the passes' loops and cache misses weigh more.
     */
    const double narrowness = is_narrow ? 1 + 0.25 / (double)cb_div_up(cb_group_oc(p), t->kernel->lanes) : 1;
    return cb_team_cycles(target, block * narrowness * stride_factor(t), p->groups * t->parts, t->blocks, tiles,
                          t->tiles);
}
