/* A block's inputs are copied to panels that stay in L1, or for long sums in L2, and the whole filter streams past
 * them. A 1x1 layer's first tile makes that copy as it multiplies. */
#include "algos/cpu/direct/columns.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/panels.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LINE_FLOATS = CB_ALIGNMENT / sizeof(float), MOST_TERMS = 1 << 13 };

typedef struct {
    const cb_columns_kernels *kernels;
    int64_t lanes, terms;
    int64_t pixels, vectors, panels, blocks; /* of an image */
    int64_t block_panels, block_pixels;      /* the most in a block */
    int64_t tiles, parts;                    /* of a group's output channels */
    double cycles;
} scheme;

typedef struct {
    scheme scheme;
    cb_epilogue epilogue;
    float *weights; /* by group and tile */
    int64_t *term_offsets;
    int64_t *lines, tile_lines; /* of a block's src, and each tile's share of them */
    int64_t sums_at_elems, thread_elems;
} columns;

static double estimate(const cb_request *request, const scheme *s)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    const double tiles = (double)cb_div_up(s->tiles, s->parts), terms = (double)s->terms;
    const double channels = s->kernels->channels, vectors = (double)s->vectors / (double)s->blocks;
    const double term =
        vectors * (channels / 2 + m->tile_weight_cycles + channels * m->tile_input_cycles / CB_PANEL_VECTORS);
    const double products = tiles * (terms + m->columns_overhead_terms) * term;
    const double copies = vectors * terms * (cb_is_pointwise(p) ? 1 : m->columns_gather_cycles * (double)s->lanes);

    const double weight_bytes = tiles * channels * terms * CB_WORD_BYTES, image_bytes = cb_image_bytes(p);
    const double panel_bytes = (double)s->block_pixels * terms * CB_WORD_BYTES;
    const double block_bytes = cb_block_image_bytes(p, vectors * (double)s->lanes, (int64_t)(tiles * channels));
    const double fetch =
        cb_weight_cycles(target, weight_bytes, block_bytes, p->groups * s->parts, p->n * s->blocks) +
        cb_fetch_cycles(target, tiles * panel_bytes, panel_bytes, panel_bytes) +
        cb_fetch_cycles(target, block_bytes, image_bytes / target->threads + weight_bytes, image_bytes + weight_bytes);
    return (cb_overlap_cycles(products, fetch) + copies) *
           (double)cb_div_up(p->groups * s->parts * p->n * s->blocks, target->threads);
}

static scheme scheme_for(const cb_request *request)
{
    enum { MOST_PIXELS = 768 }; /* whose sums stay in L1 */
    const cb_problem *p = &request->problem;
    scheme s = {.kernels = CB_FOR_ISA(cb_columns, request->target.isa),
                .lanes = cb_lanes(request->target.isa),
                .terms = cb_products(p),
                .pixels = cb_dst_pixels(p),
                .parts = 1,
                .cycles = INFINITY};
    s.vectors = cb_div_up(s.pixels, s.lanes);
    s.panels = cb_div_up(s.vectors, CB_PANEL_VECTORS);
    s.tiles = cb_div_up(cb_group_oc(p), s.kernels->channels);
    const int64_t fitting = cb_min(request->target.l1_bytes / 2 / (s.terms * CB_WORD_BYTES), MOST_PIXELS);
    const int64_t pixels = cb_setting_int(&request->settings, "pixels", fitting);
    const int64_t least_blocks = cb_div_up(s.panels, cb_max(1, pixels / (CB_PANEL_VECTORS * s.lanes)));
    scheme best = s;
    for (int64_t parts = 0; cb_next_parts(request, s.tiles, &parts);) {
        s.parts = parts;
        s.blocks =
            cb_min(cb_round_up(least_blocks, cb_div_up(cb_pixel_sharers(request, p->groups, s.parts), p->n)), s.panels);
        s.block_panels = cb_div_up(s.panels, s.blocks);
        s.block_pixels = s.block_panels * CB_PANEL_VECTORS * s.lanes;
        s.cycles = estimate(request, &s);
        if (s.cycles < best.cycles)
            best = s;
    }
    return best;
}

static const char *columns_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (request->format != CB_NCHW && !cb_setting_is(&request->settings, "path", "columns"))
        return "needs nchw"; /* in which alone it wins */
    if (cb_is_padded(p) || cb_dst_pixels(p) <= cb_lanes(request->target.isa) || cb_products(p) > MOST_TERMS)
        return "needs an unpadded layer of more pixels than a vector, and sums of at most 8192 products";
    return NULL;
}

static float *tile_weights(const columns *state, int64_t group, int64_t tile)
{
    const scheme *s = &state->scheme;
    return state->weights + (group * s->tiles + tile) * (1 + s->terms) * s->kernels->channels;
}

static void pack_filter(columns *state, const cb_problem *p, const float *filter)
{
    const int64_t channels = state->scheme.kernels->channels;
    for (int64_t oc = 0; oc < p->oc; oc++) {
        const int64_t own = oc % cb_group_oc(p);
        float *to = tile_weights(state, oc / cb_group_oc(p), own / channels) + own % channels;
        *to = ((const float *)state->epilogue.channel_bias)[oc];
        for (int64_t term = 1; term <= state->scheme.terms; term++)
            to[term * channels] = *filter++;
    }
}

static cb_status list_offsets(columns *state, const cb_problem *p)
{
    const scheme *s = &state->scheme;
    const int64_t plane_lines = cb_is_pointwise(p) ? cb_div_up(s->block_pixels, LINE_FLOATS) : 0;
    const int64_t tiles = cb_div_up(s->tiles, s->parts);
    state->tile_lines = cb_round_up(cb_div_up(s->terms * plane_lines, tiles), 2);
    state->lines = cb_alloc((tiles * state->tile_lines + 1) * sizeof *state->lines);
    state->term_offsets = cb_alloc(s->terms * sizeof *state->term_offsets);
    if (!state->lines || !state->term_offsets)
        return CB_NO_MEMORY;
    for (int64_t i = 0; i < s->terms * plane_lines; i++)
        state->lines[i] = i / plane_lines * s->pixels + i % plane_lines * LINE_FLOATS;
    for (int64_t term = 0; term < s->terms; term++) {
        const int64_t row = term / p->kw, slice = row / p->kh,
                      z = slice / p->kd * p->id + slice % p->kd * p->dilation_d;
        state->term_offsets[term] = (z * p->ih + row % p->kh * p->dilation_h) * p->iw + term % p->kw * p->dilation_w;
    }
    return CB_OK;
}

static cb_status columns_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    const cb_target *target = &plan->request.target;
    columns *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NCHW);
    const scheme s = state->scheme = scheme_for(&plan->request);
    state->weights = cb_alloc(p->groups * s.tiles * (1 + s.terms) * s.kernels->channels * sizeof(float));
    if (!state->weights || list_offsets(state, p) != CB_OK ||
        cb_epilogue_prepare(&state->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    pack_filter(state, p, weights->filter);
    state->sums_at_elems = cb_round_up(s.terms * s.block_pixels, LINE_FLOATS);
    state->thread_elems =
        cb_spaced_scratch(state->sums_at_elems + cb_round_up(s.kernels->channels * s.block_pixels, LINE_FLOATS),
                          sizeof(float), target->threads);
    plan->workspace_bytes = state->thread_elems * sizeof(float) * target->threads;
    cb_plan_set_variant(plan, "columns %s pixels=%" PRId64 " split=%" PRId64, cb_vector_isa_name(target->isa),
                        s.block_pixels, s.parts);
    return CB_OK;
}

static void gather_panels(const cb_plan *plan, const float *src, cb_range pixels, const cb_columns_args *args)
{
    const columns *state = plan->state;
    const scheme *s = &state->scheme;
    const cb_problem *p = &plan->request.problem;
    const int64_t oh = cb_oh(p), ow = cb_ow(p);
    int64_t x = pixels.begin % ow, y = pixels.begin / ow % oh, z = pixels.begin / ow / oh, offsets[LINE_FLOATS];
    for (int64_t panel = 0, left = pixels.end - pixels.begin; left > 0; panel++) {
        for (int64_t v = 0; v < CB_PANEL_VECTORS - (panel >= args->full_panels); v++) {
            for (int64_t lane = 0; lane < s->lanes; lane++) {
                offsets[lane] = (z * p->stride_d * p->ih + y * p->stride_h) * p->iw + x * p->stride_w;
                if (--left <= 0 || ++x < ow)
                    continue;
                x = 0;
                y = y + 1 < oh ? y + 1 : 0;
                z += !y;
            }
            s->kernels->gather(src, state->term_offsets, s->terms, offsets,
                               args->panels + (panel * s->terms * CB_PANEL_VECTORS + v) * s->lanes);
        }
    }
}

static void run_block(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const cb_problem *p = &job->plan->request.problem;
    const columns *state = job->plan->state;
    const scheme *s = &state->scheme;
    const int64_t image = item / s->blocks % p->n, share = item / s->blocks / p->n, group = share / s->parts;
    const cb_range panels = cb_share(s->panels, item % s->blocks, s->blocks);
    const cb_range vectors = {cb_share(s->vectors, panels.begin, s->panels).begin,
                              cb_share(s->vectors, panels.end - 1, s->panels).end};
    const cb_range pixels = {vectors.begin * s->lanes, cb_min(vectors.end * s->lanes, s->pixels)};
    const cb_range tiles = cb_share(s->tiles, share % s->parts, s->parts);
    const bool is_whole = pixels.end == vectors.end * s->lanes;
    const float *src = (const float *)job->buffers->src + (image * p->ic + group * cb_group_ic(p)) * cb_src_pixels(p);
    cb_columns_args args = {.panels = (float *)job->buffers->workspace + thread * state->thread_elems,
                            .short_panels =
                                (panels.end - panels.begin) * CB_PANEL_VECTORS - (vectors.end - vectors.begin),
                            .terms = s->terms,
                            .plane_elems = s->pixels,
                            .next = src + (pixels.end < s->pixels ? pixels.end : p->ic * s->pixels),
                            .lines_end = state->lines};
    args.full_panels = panels.end - panels.begin - args.short_panels;
    if (cb_is_pointwise(p) && is_whole)
        args.src = src + pixels.begin;
    else
        gather_panels(job->plan, src, pixels, &args);

    const bool has_next = pixels.end < s->pixels || image + 1 < p->n;
    const int64_t channels = s->kernels->channels;
    const cb_epilogue *e = &state->epilogue;
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++, args.src = NULL) {
        const cb_sums sums = {.sums = args.panels + state->sums_at_elems, /* a plane passes for a pixel */
                              .pixels = cb_min(channels, cb_group_oc(p) - tile * channels),
                              .channels = pixels.end - pixels.begin,
                              .sums_stride_elems = s->block_pixels,
                              .dst_at =
                                  (image * p->oc + group * cb_group_oc(p) + tile * channels) * s->pixels + pixels.begin,
                              .dst_stride_elems = s->pixels};
        const bool stores = e->is_plain_but_for_z && is_whole && sums.pixels == channels;
        float *dst = (float *)job->buffers->dst + sums.dst_at;
        args.weights = tile_weights(state, group, tile);
        args.z = stores && e->adds_z_before ? (const float *)job->buffers->z + sums.dst_at : NULL;
        args.clamp = stores ? cb_clamp_of(e->act, e->act_alpha) : CB_NO_CLAMP;
        args.out = stores ? dst : args.panels + state->sums_at_elems;
        args.out_stride_elems = stores ? s->pixels : s->block_pixels;
        args.ahead = dst + (tile + 1 < tiles.end ? channels * s->pixels
                                                 : sums.channels - (tile - tiles.begin) * channels * s->pixels);
        args.lines = args.lines_end;
        args.lines_end += has_next ? state->tile_lines : 0;
        s->kernels->run(&args);
        if (!stores)
            e->finish(e, job->buffers, &sums);
    }
}

static cb_status columns_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const cb_problem *p = &plan->request.problem;
    const scheme *s = &((const columns *)plan->state)->scheme;
    cb_team_each(plan->request.target.threads, p->groups * s->parts * p->n * s->blocks, run_block,
                 &(cb_call){plan, buffers});
    return CB_OK;
}

static void columns_release(cb_plan *plan)
{
    columns *state = plan->state;
    if (!state)
        return;
    cb_epilogue_release(&state->epilogue);
    free(state->weights);
    free(state->term_offsets);
    free(state->lines);
    free(state);
}

static double columns_cycles(const cb_request *request)
{
    return scheme_for(request).cycles;
}

const cb_path cb_columns_path = {
    .name = "columns",
    .takes = "dtype=f32 " CB_TAKES_CPU_EPILOGUE "depth ",
    .declines = columns_declines,
    .prepare = columns_prepare,
    .run = columns_run,
    .release = columns_release,
    .cycles = columns_cycles,
    .format = cb_always_nchw,
};
