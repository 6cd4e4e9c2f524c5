/* Convolution as OpenBLAS matrix products, a cache-sized tile of the column matrix at a time. */
#include "algos/cpu/im2col/blas.h"
#include "algos/cpu/im2col/state.h"
#include "algos/plan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_DEPTH = 320, /* OpenBLAS cuts deeper products at about this depth itself */
    TILE_STEP = 16,      /* whole cache lines of dst, and whole tiles of OpenBLAS's kernels */
    EVEN_TASKS_A_THREAD = 8,
    MOST_SCATTERED_CHANNELS = 256, /* so that their sums take about the room of a tile */
};

static const cb_option im2col_options[] = {
    {.name = "layout", .values = "nchw|nhwc", .help = "the layout it computes in"},
    {.name = "pixels", .values = "64|128|256|512|1024|2048", .help = "the most output pixels in a tile"},
    {.name = "depth", .values = "128|320|640|1280", .help = "the most products of each output in a tile"},
    {0},
};

/* The strides of nhwc are channel counts, which always fit. */
static bool nchw_strides_fit(const cb_problem *p)
{
    return cb_dst_pixels(p) <= INT_MAX && cb_products(p) <= INT_MAX;
}

static const char *im2col_declines(const cb_request *request)
{
    if (cb_setting_is(&request->settings, "layout", "nchw") && !nchw_strides_fit(&request->problem))
        return "needs layout=nhwc for a plane or filter beyond OpenBLAS's 32-bit strides";
    return NULL;
}

static bool prefers_nhwc(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (cb_setting(&request->settings, "layout"))
        return cb_setting_is(&request->settings, "layout", "nhwc");
    if (!nchw_strides_fit(p))
        return true;
    /* The gather copies runs of channels in nhwc and of pixels in nchw, and short runs cost more than a reorder. */
    if (cb_group_ic(p) < TILE_STEP && (p->groups > 1 || request->format == CB_FORMAT_ANY))
        return false;
    return request->format != CB_NCHW;
}

static cb_pieces cut(int64_t size, int64_t pieces)
{
    const int64_t step = cb_min(size, cb_round_up(cb_div_up(size, pieces), TILE_STEP));
    return (cb_pieces){.size = size, .step = step, .count = cb_div_up(size, step)};
}

/* The least factor that makes `tasks` a multiple of `threads`. */
static int64_t evening_factor(int64_t tasks, int threads)
{
    int64_t factor = 1;
    while (tasks * factor % threads)
        factor++;
    return factor;
}

static void choose_depth(cb_im2col_state *state, const cb_request *request)
{
    int64_t deepest = 1;
    for (int64_t i = 0; i < state->phase_count; i++)
        deepest = cb_max(deepest, cb_columns_depth(&state->phases[i].layer));
    const int64_t most = cb_setting_int(&request->settings, "depth", DEFAULT_DEPTH);
    state->depth_step = cut(deepest, cb_div_up(deepest, most)).step;
}

static bool scatters(const cb_problem *p)
{
    return p->transposed && cb_is_strided(p);
}

static void choose_tiles(cb_im2col_state *state, const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_plain_layer *layer = &state->phases->layer;
    const int threads = request->target.threads;
    state->images = state->is_nhwc ? 1 : p->n;
    const int64_t pixels = p->n / state->images * layer->z.outputs * layer->y.outputs * layer->x.outputs;
    const int64_t channel_cuts = scatters(p) ? cb_div_up(cb_group_oc(p), MOST_SCATTERED_CHANNELS) : 1;
    const int64_t matrices = state->images * p->groups * channel_cuts;

    /* OpenBLAS packs the filter anew for each tile, so tiles are as wide as the cache allows. */
    const int64_t cached_pixels = request->target.l2_bytes / (int64_t)sizeof(float) / state->depth_step;
    const int64_t most_pixels = cb_setting_int(&request->settings, "pixels", cb_clamp(cached_pixels, 256, 2048));
    int64_t pixel_pieces = cb_div_up(pixels, most_pixels), channel_pieces = 1;

    /* Too few tasks to even out: cut the longer side, as the other side's packing is repeated for each piece. */
    if (matrices * pixel_pieces < EVEN_TASKS_A_THREAD * threads) {
        if (pixels / pixel_pieces >= cb_group_oc(p) / channel_cuts)
            pixel_pieces = cb_round_up(pixel_pieces, evening_factor(matrices, threads));
        else
            channel_pieces = evening_factor(matrices * pixel_pieces, threads);
    }
    state->pixels = cut(pixels, pixel_pieces);
    state->channels = cut(cb_group_oc(p), channel_cuts * channel_pieces);
}

static void size_workspace(cb_im2col_state *state, cb_plan *plan)
{
    const int threads = plan->request.target.threads;
    for (int64_t i = 0; i < state->phase_count; i++)
        if (!cb_src_is_columns(&state->phases[i].layer))
            state->tile_elems = cb_round_up(state->pixels.step * state->depth_step, TILE_STEP);
    if (scatters(&plan->request.problem))
        state->sums_elems = cb_round_up(state->pixels.step * state->channels.step, TILE_STEP);
    state->thread_elems = cb_spaced_scratch(state->tile_elems + state->sums_elems, sizeof(float), threads);
    plan->workspace_bytes = threads * state->thread_elems * sizeof(float);
}

static cb_status pack_weights(cb_im2col_state *state, const cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    state->filter = cb_alloc(cb_filter_elems(p) * sizeof(float));
    if (!state->filter)
        return CB_NO_MEMORY;
    float *packed = state->filter;
    for (int64_t i = 0; i < state->phase_count; i++)
        packed = cb_im2col_pack(p, &state->phases[i], state->is_nhwc, weights->filter, packed);

    if (p->bias == CB_BIAS_NONE)
        return CB_OK;
    state->bias = cb_alloc(cb_bias_elems(p) * sizeof(float));
    if (!state->bias)
        return CB_NO_MEMORY;
    const cb_tensor plain = cb_tensor_as(&plan->dst, CB_NCHW);
    if (p->bias == CB_BIAS_FULL)
        cb_reorder(&plain, weights->bias, &plan->dst, state->bias);
    else
        memcpy(state->bias, weights->bias, p->oc * sizeof(float));
    return CB_OK;
}

static cb_status im2col_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_request *request = &plan->request;
    const cb_status status = cb_blas_start(request->target.isa);
    if (status)
        return status;
    cb_im2col_state *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;
    state->phase_count = cb_im2col_phase_count(&request->problem);
    state->phases = cb_alloc(state->phase_count * sizeof *state->phases);
    if (!state->phases)
        return CB_NO_MEMORY;
    for (int64_t i = 0; i < state->phase_count; i++)
        state->phases[i] = cb_im2col_phase_of(&request->problem, i);

    state->is_nhwc = prefers_nhwc(request);
    state->finish = CB_FOR_ISA(cb_finish_in_place, request->target.isa);
    choose_depth(state, request);
    choose_tiles(state, request);
    cb_plan_set_format(plan, state->is_nhwc ? CB_NHWC : CB_NCHW);
    size_workspace(state, plan);
    cb_plan_set_variant(plan, "%s %dx%d%s", cb_blas_core(), (int)state->pixels.step, (int)state->depth_step,
                        state->tile_elems ? "" : " no copy");
    return pack_weights(state, plan, weights);
}

static void im2col_release(cb_plan *plan)
{
    cb_im2col_state *state = plan->state;
    if (!state)
        return;
    free(state->phases);
    free(state->filter);
    free(state->bias);
    free(state);
}

static const cb_algo im2col = {
    .name = "im2col",
    .summary = "OpenBLAS matrix products on cache-sized tiles of the column matrix",
    .options = im2col_options,
    .takes = "dtype=f32 " CB_TAKES_FULL_EPILOGUE "depth transposed ",
    .declines = im2col_declines,
    .prepare = im2col_prepare,
    .run = cb_im2col_run,
    .release = im2col_release,
    .version = cb_blas_version,
    .one_isa_a_process = true,
};

const cb_algo *const cb_module_algos[] = {&im2col, NULL};
