#include "algos/cpu/winograd/narrow.h"

#include "algos/cpu/direct/direct.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/winograd/state.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <stdlib.h>

enum { TILE = CB_NARROW_TILE, TAPS = CB_NARROW_TAPS, POINTS = CB_NARROW_POINTS, QUAD = CB_NARROW_QUAD };
enum { MOST_VECTORS = 2 }; /* of a group. Wider ones fill the strip kernel's tile */

static const cb_winograd_axis either_axis = {.taps = TAPS, .tile = TILE, .points = POINTS};

typedef struct {
    int64_t lanes, width, vectors, bundles;
    int64_t bands, runs, run_columns; /* a band is a row of tiles, cut into runs */
} scheme;

typedef struct {
    scheme scheme;
    const cb_narrow_kernels *kernels;
    cb_epilogue epilogue;
    float *weights, *taps; /* by bundle: transformed, and as they are */
    cb_outliers watch;     /* its groups are the bundles, and its regions the runs */
    bool is_far;           /* src and dst come from memory */
    double corner_share, smooth_share;
    int64_t scratch_elems, thread_elems;
} narrow;

static const char *narrow_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const int64_t channels = cb_group_ic(p), lanes = cb_lanes(request->target.isa);
    if (p->kh != TAPS || p->kw != TAPS || cb_is_strided(p) || cb_is_dilated(p))
        return "needs a 3x3 kernel with stride 1 and dilation 1";
    if (p->groups == 1 || p->ic != p->oc || channels % QUAD || channels > MOST_VECTORS * lanes ||
        (channels % lanes && lanes % channels))
        return "needs as many outputs as inputs, in groups that fill quads and vectors";
    return NULL;
}

static scheme scheme_for(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const int64_t lanes = cb_lanes(request->target.isa), tiles = cb_div_up(cb_ow(p), TILE);
    scheme s = {.lanes = lanes,
                .width = cb_min(cb_group_ic(p), lanes),
                .vectors = cb_div_up(cb_group_ic(p), lanes),
                .bands = cb_div_up(cb_oh(p), TILE),
                .runs = cb_div_up(tiles, CB_NARROW_RUN_TILES)};
    s.bundles = cb_div_up(p->ic, s.vectors * lanes);
    s.run_columns = cb_div_up(tiles, s.runs) * TILE;
    return s;
}

/* The weights of a bundle, for `side` rows and columns. */
static int64_t bundle_elems(const scheme *s, int side)
{
    return s->vectors * s->vectors * s->width * s->lanes * side * side;
}

static int64_t weight_place(const scheme *s, int side, int64_t oc, int64_t ic, int row, int column)
{
    const int64_t to = oc / s->lanes % s->vectors, from = ic / s->lanes % s->vectors, move = (oc ^ ic) % s->lanes;
    const int64_t product = ((row * s->vectors + to) * s->vectors + from) * side + column;
    return oc / s->lanes / s->vectors * bundle_elems(s, side) + (product * s->width + move) * s->lanes +
           (oc % s->lanes ^ move / QUAD * QUAD);
}

static void pack_pair(narrow *n, const cb_problem *p, const void *filter, const cb_filter_transform *g, int64_t oc,
                      int64_t own_ic)
{
    const int64_t ic = oc / cb_group_oc(p) * cb_group_ic(p) + own_ic;
    double rows[TAPS][POINTS] = {0};
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        const double weight = cb_load(p->dtype, filter, cb_filter_offset(p, oc, own_ic) + tap);
        n->taps[weight_place(&n->scheme, TAPS, oc, ic, tap / TAPS, tap % TAPS)] = (float)weight;
        for (int j = 0; j < POINTS; j++)
            rows[tap / TAPS][j] += g->rows[j][tap % TAPS] * weight;
    }
    for (int i = 0; i < POINTS; i++) {
        float *to = n->weights + weight_place(&n->scheme, POINTS, oc, ic, i, 0);
        for (int j = 0; j < POINTS; j++, to += n->scheme.width * n->scheme.lanes)
            *to = (float)(g->rows[i][0] * rows[0][j] + g->rows[i][1] * rows[1][j] + g->rows[i][2] * rows[2][j]);
    }
}

/* What error.h needs to know. */
static cb_winograd_tiling tiling_for(const cb_problem *p)
{
    return (cb_winograd_tiling){
        .axes = {.y = either_axis, .x = either_axis}, .words = cb_group_ic(p), .chunks = 1, .turns = 1, .turn_taps = 1};
}

/* Levels are gauged as in guard.c, but a run is as loud as its loudest tile. */
static void plan_watch(cb_plan *plan, narrow *n, const void *filter, cb_filter_energy energy, double variance)
{
    const scheme *s = &n->scheme;
    const double end_energy = cb_axis_error_of(&either_axis).end_energies[0]; /* the other end's is the same */
    n->corner_share = 1 / (QUAD * end_energy * end_energy);
    n->smooth_share = CB_SMOOTH_SHARE / (double)(cb_group_ic(&plan->request.problem) * POINTS * POINTS);
    n->watch = cb_outliers_plan(plan, s->bundles, s->bands * s->runs, filter, energy, variance);
}

static cb_status narrow_prepare(cb_plan *plan, const cb_weights *weights)
{
    const double loudest_run_of_noise = 12;
    const cb_problem *p = &plan->request.problem;
    const cb_target *target = &plan->request.target;
    const cb_winograd_tiling tiling = tiling_for(p);
    const cb_filter_energy energy = cb_winograd_filter(&tiling, cb_filter_energy_of(p, weights->filter));
    const double variance = cb_winograd_variance(&tiling);
    if (!cb_setting(&plan->request.settings, "groups") &&
        cb_most_level_ratio(p->dtype, energy, variance) < loudest_run_of_noise)
        return cb_leave_to_direct(plan, weights);

    narrow *n = plan->state = cb_alloc(sizeof *n);
    if (!n)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, cb_vector_format(target->isa));
    plan->src = cb_tensor_as(&plan->src, plan->src.format);
    plan->dst = cb_tensor_as(&plan->dst, plan->dst.format);
    const scheme s = n->scheme = scheme_for(&plan->request);
    n->kernels = CB_FOR_ISA(cb_narrow, target->isa);
    n->is_far = cb_image_bytes(p) > (double)cb_usable_l3_bytes(target) / 2;
    n->weights = cb_alloc(s.bundles * bundle_elems(&s, POINTS) * sizeof(float));
    n->taps = cb_alloc(s.bundles * bundle_elems(&s, TAPS) * sizeof(float));
    if (!n->weights || !n->taps || cb_epilogue_prepare(&n->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    const cb_filter_transform g = cb_filter_transform_of(&either_axis, false);
    for (int64_t oc = 0; oc < p->oc; oc++)
        for (int64_t ic = 0; ic < cb_group_ic(p); ic++)
            pack_pair(n, p, weights->filter, &g, oc, ic);

    n->scratch_elems = (s.vectors + 1) * POINTS * CB_NARROW_PITCH * s.lanes;
    n->thread_elems =
        cb_round_up(n->scratch_elems + s.vectors * TILE * s.run_columns * s.lanes, CB_ALIGNMENT / sizeof(float));
    n->thread_elems = cb_spaced_scratch(n->thread_elems, sizeof(float), target->threads);
    plan->workspace_bytes = n->thread_elems * sizeof(float) * target->threads;
    plan_watch(plan, n, weights->filter, energy, variance);
    cb_plan_set_variant(plan, "%s F(4x4,3x3) groups=together", cb_vector_isa_name(target->isa));
    return CB_OK;
}

/* `dst_at` is the place of the run's first output. */
static void finish_run(const cb_call *job, const cb_narrow_run *run, int64_t channel, int64_t dst_at)
{
    const narrow *n = job->plan->state;
    const int64_t lanes = n->scheme.lanes, row_elems = job->plan->dst.w * lanes;
    for (int64_t vector = 0; vector < run->vectors; vector++)
        for (int64_t y = 0; y < run->height; y++)
            n->epilogue.finish(&n->epilogue, job->buffers,
                               &(cb_sums){.sums = run->dst + vector * run->dst_plane_elems + y * run->dst_row_elems,
                                          .pixels = run->length,
                                          .channels = lanes,
                                          .sums_stride_elems = lanes,
                                          .first_channel = channel + vector * lanes,
                                          .dst_at = dst_at + (vector * job->plan->dst.h + y) * row_elems,
                                          .dst_stride_elems = lanes});
}

static void note_run(const cb_call *job, int thread, cb_region region, const cb_narrow_run *run,
                     cb_narrow_loudness loudness)
{
    const narrow *n = job->plan->state;
    const int64_t inputs = (run->length + TAPS - 1) * POINTS * run->vectors * n->scheme.lanes;
    cb_outliers_note(&n->watch, job->buffers->workspace, thread, region, loudness.squares / (float)inputs,
                     loudness.corner * n->corner_share + loudness.squares * n->smooth_share);
}

/* A bundle's bands follow each other, so that its weights stay in the cache. A repair takes only the loud runs. */
static void compute_band(const cb_call *job, int thread, int64_t item, bool repairs)
{
    const cb_problem *p = &job->plan->request.problem;
    const cb_tensor *dst = &job->plan->dst;
    const narrow *n = job->plan->state;
    const scheme *s = &n->scheme;
    const int64_t band = item % s->bands, image = item / s->bands % p->n, bundle = item / s->bands / p->n;
    const int64_t y = band * TILE, top = y - p->pad_top, channel = bundle * s->vectors * s->lanes;
    const int64_t plane = (image * s->bundles + bundle) * s->vectors;
    const bool stores = n->epilogue.is_plain && !repairs;
    float *scratch = (float *)job->buffers->workspace + thread * n->thread_elems;
    cb_narrow_run run = {.src = job->buffers->src,
                         .dtype = p->dtype,
                         .src_row_elems = p->iw * s->lanes,
                         .src_plane_elems = p->ih * p->iw * s->lanes,
                         .rows = {-top, p->ih - top},
                         .vectors = s->vectors,
                         .width = s->width,
                         .weights = repairs ? n->taps + bundle * bundle_elems(s, TAPS)
                                            : n->weights + bundle * bundle_elems(s, POINTS),
                         .bias = (const float *)n->epilogue.channel_bias + channel,
                         .height = cb_min(TILE, dst->h - y),
                         .dst_row_elems = (stores ? dst->w : s->run_columns) * s->lanes,
                         .dst_plane_elems = (stores ? dst->h * dst->w : TILE * s->run_columns) * s->lanes,
                         .clamp = n->epilogue.clamp,
                         .prefetches = stores && n->is_far,
                         .scratch = scratch};
    cb_region region = {.group = bundle, .image = image, .index = band * s->runs};
    for (int64_t x = 0; x < dst->w; x += s->run_columns, region.index++) {
        if (repairs && !(cb_outliers_excess(&n->watch, job->buffers->workspace, region) > 1))
            continue;
        const int64_t left = x - p->pad_left, dst_at = ((plane * dst->h + y) * dst->w + x) * s->lanes;
        run.length = cb_min(s->run_columns, dst->w - x);
        run.src_at = ((plane * p->ih + top) * p->iw + left) * s->lanes;
        run.columns =
            (cb_range){cb_clamp(-left, 0, run.length + TAPS - 1), cb_clamp(p->iw - left, 0, run.length + TAPS - 1)};
        run.dst = stores ? (float *)job->buffers->dst + dst_at : scratch + n->scratch_elems;
        if (repairs)
            n->kernels->directly(&run);
        else
            note_run(job, thread, region, &run, n->kernels->transformed(&run));
        if (!stores)
            finish_run(job, &run, channel, dst_at);
    }
}

static void run_band(const void *context, int thread, int64_t item)
{
    compute_band(context, thread, item, false);
}

static void repair_band(const void *context, int thread, int64_t item)
{
    compute_band(context, thread, item, true);
}

static cb_status narrow_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const narrow *n = plan->state;
    const int64_t items = n->scheme.bundles * plan->dst.n * n->scheme.bands;
    cb_outliers_start(&n->watch, buffers->workspace);
    cb_team_each(plan->request.target.threads, items, run_band, &(cb_call){plan, buffers});
    if (cb_outliers_judge(&n->watch, buffers))
        cb_team_each(plan->request.target.threads, items, repair_band, &(cb_call){plan, buffers});
    return CB_OK;
}

static void narrow_release(cb_plan *plan)
{
    narrow *n = plan->state;
    if (!n)
        return;
    cb_epilogue_release(&n->epilogue);
    free(n->weights);
    free(n->taps);
    free(n);
}

/* It counts vector instructions, at two a cycle. */
static double narrow_cycles(const cb_request *request)
{
    enum { TRANSFORM_SLOTS = 12, COLUMN_SLOTS = 20, RUN_SLOTS = 300 };
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const scheme s = scheme_for(request);
    const int64_t tiles = cb_div_up(cb_ow(p), TILE), shuffles = QUAD - 1 + 2 * (s.width / QUAD - 1);
    const int64_t row = s.vectors * (TRANSFORM_SLOTS + POINTS * (s.width + shuffles / 2)) + TRANSFORM_SLOTS;
    const double finish = cb_epilogue_is_plain(p) ? 0 : TILE * target->model->lanes_finish_slots;
    const double band = (double)s.vectors * ((double)(tiles * POINTS * row + s.runs * RUN_SLOTS) +
                                             (double)cb_ow(p) * (2 * COLUMN_SLOTS + finish));
    const double weight_bytes = (double)(s.bundles * bundle_elems(&s, POINTS) * CB_WORD_BYTES);
    const double all_bytes = weight_bytes + cb_image_bytes(p);
    const int64_t items = s.bundles * p->n * s.bands;
    return band / 2 * (double)cb_div_up(items, target->threads) +
           cb_fetch_cycles(target, weight_bytes / target->threads, all_bytes / target->threads, all_bytes) +
           cb_conversion_cycles(request, cb_vector_format(target->isa));
}

const cb_path cb_narrow_path = {
    .name = "narrow",
    .takes = CB_TAKES_FLOATS CB_TAKES_CPU_EPILOGUE,
    .declines = narrow_declines,
    .prepare = narrow_prepare,
    .run = narrow_run,
    .release = narrow_release,
    .cycles = narrow_cycles,
};
