/* A tile's inputs lie at distances that the kernel knows, so it needs no table of pixels, and src is read in place. */
#include "algos/cpu/direct/packs.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const cb_packs_kernel *kernel;
    int64_t lanes, vectors, panels; /* the last two of one group */
    int64_t runs, blocks;           /* of one image. A block has whole runs of CB_PACKS_PIXELS, and the last the rest */
} scheme;

typedef struct {
    scheme scheme;
    cb_epilogue epilogue;
    float *weights; /* by group, and then by panel */
} packs;

static cb_format packs_format(const cb_request *request)
{
    return cb_vector_format(request->target.isa);
}

static const char *packs_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const int lanes = cb_lanes(request->target.isa);
    if (request->format != CB_FORMAT_ANY && request->format != packs_format(request))
        return "needs the blocked format of the vector's width";
    if (!cb_is_pointwise(p) || cb_dst_pixels(p) < CB_PACKS_PIXELS)
        return "needs a pointwise layer with 12 pixels or more";
    if (p->ic < lanes || (p->groups > 1 && (cb_group_ic(p) % lanes || cb_group_oc(p) % lanes)))
        return "needs a vector of input channels or more, and groups of whole vectors";
    return NULL;
}

static scheme scheme_for(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    scheme s = {.kernel = CB_FOR_ISA(cb_packs, target->isa),
                .lanes = cb_lanes(target->isa),
                .runs = cb_dst_pixels(p) / CB_PACKS_PIXELS};
    s.vectors = cb_div_up(cb_group_oc(p), s.lanes);
    const int64_t most_vectors = cb_setting_int(&request->settings, "vectors", s.kernel->most_vectors);
    s.panels = cb_div_up(s.vectors, cb_min(most_vectors, s.kernel->most_vectors));
    const int64_t pixels =
        cb_setting_int(&request->settings, "pixels", target->l2_bytes / 4 / (cb_group_ic(p) * CB_WORD_BYTES));
    const int64_t blocks = cb_div_up(cb_dst_pixels(p), cb_max(pixels, 1));
    s.blocks = cb_min(cb_round_up(blocks, cb_div_up(target->threads, p->n * p->groups)), s.runs);
    return s;
}

static void pack_filter(const packs *state, const cb_problem *p, const float *filter)
{
    const scheme *s = &state->scheme;
    const int64_t inputs = cb_group_ic(p), outputs = cb_group_oc(p);
    float *to = state->weights;
    for (int64_t panel = 0; panel < p->groups * s->panels; panel++) {
        const cb_range vectors = cb_share(s->vectors, panel % s->panels, s->panels);
        for (int64_t input = 0; input < inputs; input++)
            for (int64_t c = vectors.begin * s->lanes; c < vectors.end * s->lanes; c++)
                *to++ = c < outputs ? filter[cb_filter_offset(p, panel / s->panels * outputs + c, input)] : 0;
    }
}

static cb_status packs_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    packs *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, packs_format(&plan->request));
    const scheme s = state->scheme = scheme_for(&plan->request);
    state->weights = cb_alloc(p->ic * s.vectors * s.lanes * sizeof(float));
    if (!state->weights || cb_epilogue_prepare(&state->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    pack_filter(state, p, weights->filter);
    const int64_t widest = cb_div_up(s.vectors, s.panels);
    cb_plan_set_variant(plan, "packs %dx%" PRId64 " %s pixels=%" PRId64, s.kernel->tiles[widest - 1].pixels,
                        widest * s.lanes, cb_vector_isa_name(plan->request.target.isa),
                        cb_div_up(s.runs, s.blocks) * CB_PACKS_PIXELS);
    return CB_OK;
}

/* A few tiles at a time, which are finished in dst while they are in L1. */
static void run_and_finish(const cb_call *job, cb_packs_args args, int64_t vectors)
{
    enum { PIECE_PIXELS = 4 * CB_PACKS_PIXELS };
    const packs *state = job->plan->state;
    const int64_t lanes = state->scheme.lanes;
    for (int64_t left = args.pixels; left; left -= args.pixels) {
        args.pixels = left < PIECE_PIXELS + CB_PACKS_PIXELS ? left : PIECE_PIXELS;
        state->scheme.kernel->tiles[vectors - 1].run(&args);
        for (float *sums = args.dst; sums < args.dst + vectors * args.pack_elems; sums += args.pack_elems)
            state->epilogue.finish(&state->epilogue, job->buffers,
                                   &(cb_sums){.sums = sums,
                                              .pixels = 1,
                                              .channels = args.pixels * lanes,
                                              .dst_at = sums - (float *)job->buffers->dst});
        args.src += args.pixels * lanes;
        args.dst += args.pixels * lanes;
    }
}

static void run_block(const void *context, int thread, int64_t item)
{
    (void)thread;
    const cb_call *job = context;
    const cb_plan *plan = job->plan;
    const cb_problem *p = &plan->request.problem;
    const packs *state = plan->state;
    const scheme *s = &state->scheme;
    const cb_epilogue *e = &state->epilogue;
    const int64_t image = item / s->blocks / p->groups, group = item / s->blocks % p->groups;
    const cb_range runs = cb_share(s->runs, item % s->blocks, s->blocks);
    const int64_t first = runs.begin * CB_PACKS_PIXELS, inputs = cb_group_ic(p);
    cb_packs_args args = {.src = (const float *)job->buffers->src +
                                 cb_tensor_offset(&plan->src, image, group * inputs, 0, 0) + first * s->lanes,
                          .pixels = (runs.end == s->runs ? cb_dst_pixels(p) : runs.end * CB_PACKS_PIXELS) - first,
                          .channels = inputs,
                          .pack_elems = cb_dst_pixels(p) * s->lanes,
                          .clamp = e->is_plain_but_for_z ? cb_clamp_of(e->act, e->act_alpha) : CB_NO_CLAMP};
    for (int64_t panel = 0; panel < s->panels; panel++) {
        const cb_range vectors = cb_share(s->vectors, panel, s->panels);
        const int64_t channel = (group * s->vectors + vectors.begin) * s->lanes;
        const int64_t at = cb_tensor_offset(&plan->dst, image, channel, 0, 0) + first * s->lanes;
        args.bias = (const float *)e->channel_bias + channel;
        args.weights = state->weights + channel * inputs;
        args.dst = (float *)job->buffers->dst + at;
        args.z = e->is_plain_but_for_z && p->z ? (const float *)job->buffers->z + at : NULL;
        if (e->is_plain_but_for_z)
            s->kernel->tiles[vectors.end - vectors.begin - 1].run(&args);
        else
            run_and_finish(job, args, vectors.end - vectors.begin);
    }
}

static cb_status packs_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const packs *state = plan->state;
    const cb_problem *p = &plan->request.problem;
    const int64_t items = p->n * p->groups * state->scheme.blocks;
    cb_team_each(plan->request.target.threads, items, run_block, &(cb_call){plan, buffers});
    return CB_OK;
}

static void packs_release(cb_plan *plan)
{
    packs *state = plan->state;
    if (!state)
        return;
    cb_epilogue_release(&state->epilogue);
    free(state->weights);
    free(state);
}

static double packs_cycles(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    const scheme s = scheme_for(request);
    const int64_t pixels = cb_div_up(cb_dst_pixels(p), s.blocks), inputs = cb_group_ic(p);
    double word_cycles = 0;
    for (int64_t panel = 0; panel < s.panels; panel++) {
        const cb_range vectors = cb_share(s.vectors, panel, s.panels);
        const int64_t width = vectors.end - vectors.begin, tile = s.kernel->tiles[width - 1].pixels;
        word_cycles +=
            (double)cb_round_up(cb_dst_pixels(p), tile) / (double)(s.blocks * tile) * cb_tile_cycles(m, tile, width);
    }
    const double products = word_cycles * ((double)inputs + m->packs_overhead_words);

    const double image_bytes = cb_image_bytes(p), weight_bytes = (double)(inputs * s.vectors * s.lanes) * sizeof(float);
    const double block_bytes = cb_block_image_bytes(p, (double)pixels, s.vectors * s.lanes);
    const double fetch = cb_weight_cycles(target, weight_bytes, block_bytes, p->groups, p->n * s.blocks) +
                         cb_fetch_cycles(target, block_bytes, image_bytes / target->threads + weight_bytes,
                                         image_bytes + weight_bytes * (double)p->groups);
    /* In each pack of dst, the hardware's prefetch runs on into the next thread's block. */
    const double overrun_bytes = target->threads > 1 ? 4096 * (double)s.vectors : 0;
    const double block = cb_overlap_cycles(products, fetch) + overrun_bytes * m->handover_byte_cycles;
    const double largest_share = (double)(cb_div_up(s.runs, s.blocks) * s.blocks) / (double)s.runs;
    const int64_t turns = cb_div_up(p->n * p->groups * s.blocks, target->threads);
    return block * ((double)(turns - 1) + (target->threads > 1 ? largest_share : 1));
}

const cb_path cb_packs_path = {
    .name = "packs",
    .takes = "dtype=f32 " CB_TAKES_CPU_EPILOGUE "depth ",
    .declines = packs_declines,
    .prepare = packs_prepare,
    .run = packs_run,
    .release = packs_release,
    .cycles = packs_cycles,
    .format = packs_format,
};
