/* Convolution as OpenBLAS matrix products, a cache-sized tile of the column matrix at a time.
 *
 * In nchw a product is filter x columns, and in nhwc columns x filter, so that either way it lands in dst. */
#include "algos/cpu/im2col/blas.h"
#include "algos/cpu/im2col/columns.h"
#include "algos/cpu/im2col/finish.h"
#include "algos/plan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_DEPTH = 320, /* OpenBLAS cuts deeper products at about this depth itself */
    TILE_STEP = 16,      /* whole cache lines of dst, and whole tiles of OpenBLAS's kernels */
    EVEN_TASKS_A_THREAD = 8,
};

/* [0, size) in `count` pieces of `step`, the last of which may be short. */
typedef struct {
    int64_t size, step, count;
} axis;

typedef struct {
    bool is_nhwc;
    int64_t images; /* 1 in nhwc, where the pixels run on through the batch */
    axis pixels, channels, depth;
    int64_t tile_elems; /* of each thread's workspace; 0 when src is the column matrix already */
    float *filter;      /* for each group: channels x depth in nchw, depth x channels in nhwc */
    float *bias;
    cb_finish_in_place_fn *finish;
} im2col_state;

static const cb_option im2col_options[] = {
    {.name = "layout", .values = "nchw|nhwc", .help = "the layout it computes in"},
    {.name = "pixels", .values = "64|128|256|512|1024|2048", .help = "the most output pixels in a tile"},
    {.name = "depth", .values = "128|320|640|1280", .help = "the most products of each output in a tile"},
    {0},
};

/* The strides of nhwc are channel counts, which always fit. */
static bool nchw_strides_fit(const cb_problem *p)
{
    return cb_oh(p) * cb_ow(p) <= INT_MAX && cb_products(p) <= INT_MAX;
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

static axis cut(int64_t size, int64_t pieces)
{
    const int64_t step = cb_min(size, cb_round_up(cb_div_up(size, pieces), TILE_STEP));
    return (axis){.size = size, .step = step, .count = cb_div_up(size, step)};
}

static cb_range piece(const axis *whole, int64_t index)
{
    return (cb_range){index * whole->step, cb_min(whole->size, (index + 1) * whole->step)};
}

/* The least factor that makes `tasks` a multiple of `threads`. */
static int64_t evening_factor(int64_t tasks, int threads)
{
    int64_t factor = 1;
    while (tasks * factor % threads)
        factor++;
    return factor;
}

static void choose_tiles(im2col_state *state, const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const int threads = request->target.threads;
    state->images = state->is_nhwc ? 1 : p->n;
    const int64_t pixels = p->n / state->images * cb_oh(p) * cb_ow(p), matrices = state->images * p->groups;

    const int64_t most_depth = cb_setting_int(&request->settings, "depth", DEFAULT_DEPTH);
    state->depth = cut(cb_products(p), cb_div_up(cb_products(p), most_depth));
    /* OpenBLAS packs the filter anew for each tile, so tiles are as wide as the cache allows. */
    const int64_t cached_pixels = request->target.l2_bytes / (int64_t)sizeof(float) / state->depth.step;
    const int64_t most_pixels = cb_setting_int(&request->settings, "pixels", cb_clamp(cached_pixels, 256, 2048));
    int64_t pixel_pieces = cb_div_up(pixels, most_pixels), channel_pieces = 1;

    /* Too few tasks to even out: cut the longer side, as the other side's packing is repeated for each piece. */
    if (matrices * pixel_pieces < EVEN_TASKS_A_THREAD * threads) {
        if (pixels / pixel_pieces >= cb_group_oc(p))
            pixel_pieces = cb_round_up(pixel_pieces, evening_factor(matrices, threads));
        else
            channel_pieces = evening_factor(matrices * pixel_pieces, threads);
    }
    state->pixels = cut(pixels, pixel_pieces);
    state->channels = cut(cb_group_oc(p), channel_pieces);
    state->tile_elems = cb_is_pointwise(p) ? 0 : cb_round_up(state->pixels.step * state->depth.step, TILE_STEP);
}

static void transpose_filter(const cb_problem *p, const float *filter, float *packed)
{
    const int64_t group_ic = cb_group_ic(p), group_oc = cb_group_oc(p), taps = p->kh * p->kw;
    for (int64_t oc = 0; oc < p->oc; oc++) {
        float *column = packed + oc / group_oc * group_oc * cb_products(p) + oc % group_oc;
        for (int64_t ic = 0; ic < group_ic; ic++)
            for (int64_t tap = 0; tap < taps; tap++)
                column[(tap * group_ic + ic) * group_oc] = *filter++;
    }
}

static cb_status pack_weights(im2col_state *state, const cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    state->filter = cb_alloc(cb_filter_elems(p) * sizeof(float));
    if (!state->filter)
        return CB_NO_MEMORY;
    if (state->is_nhwc)
        transpose_filter(p, weights->filter, state->filter);
    else
        memcpy(state->filter, weights->filter, cb_filter_elems(p) * sizeof(float));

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
    im2col_state *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;

    state->is_nhwc = prefers_nhwc(request);
    state->finish = CB_FOR_ISA(cb_finish_in_place, request->target.isa);
    choose_tiles(state, request);
    cb_plan_set_format(plan, state->is_nhwc ? CB_NHWC : CB_NCHW);
    state->tile_elems = cb_spaced_scratch(state->tile_elems, sizeof(float), request->target.threads);
    plan->workspace_bytes = request->target.threads * state->tile_elems * sizeof(float);
    cb_plan_set_variant(plan, "%s %dx%d%s", cb_blas_core(), (int)state->pixels.step, (int)state->depth.step,
                        state->tile_elems ? "" : " no copy");
    return pack_weights(state, plan, weights);
}

/* The block of dst that one task finishes. */
typedef struct {
    const cb_problem *problem;
    const im2col_state *state;
    const float *src, *filter; /* of its image and group */
    float *tile;
    cb_range pixels, channels;
} task;

static void multiply_nchw(const task *t, cb_range depth, cb_blas_product *product)
{
    product->a = t->filter + t->channels.begin * t->state->depth.size + depth.begin;
    product->a_stride_elems = t->state->depth.size;
    if (t->tile)
        cb_columns_nchw(t->problem, t->src, depth, t->pixels, t->tile);
    product->b = t->tile ? t->tile : t->src + depth.begin * t->state->pixels.size + t->pixels.begin;
    product->b_stride_elems = t->tile ? product->n : t->state->pixels.size;
    cb_blas_multiply(product);
}

static void multiply_nhwc(const task *t, cb_range depth, cb_blas_product *product)
{
    if (t->tile)
        cb_columns_nhwc(t->problem, t->src, depth, t->pixels, t->tile);
    product->a = t->tile ? t->tile : t->src + t->pixels.begin * t->problem->ic + depth.begin;
    product->a_stride_elems = t->tile ? product->k : t->problem->ic;
    product->b = t->filter + depth.begin * t->state->channels.size + t->channels.begin;
    product->b_stride_elems = t->state->channels.size;
    cb_blas_multiply(product);
}

static void sum_block(const task *t, const cb_finish_block *block)
{
    cb_blas_product product = {
        .m = block->rows, .n = block->columns, .c = block->dst, .c_stride_elems = block->stride_elems};
    for (int64_t i = 0; i < t->state->depth.count; i++) {
        const cb_range depth = piece(&t->state->depth, i);
        product.k = depth.end - depth.begin;
        product.accumulates = i > 0;
        (t->state->is_nhwc ? multiply_nhwc : multiply_nchw)(t, depth, &product);
    }
}

typedef struct {
    const cb_plan *plan;
    const cb_buffers *buffers;
} job;

static cb_finish_block block_of(const job *work, const task *t, int64_t image, int64_t group)
{
    const im2col_state *state = t->state;
    const cb_tensor *dst = &work->plan->dst;
    const int64_t channel = group * state->channels.size + t->channels.begin;
    const int64_t at = cb_tensor_offset(dst, image, channel, 0, t->pixels.begin);
    const int64_t pixels = t->pixels.end - t->pixels.begin, channels = t->channels.end - t->channels.begin;
    const float *channel_bias = t->problem->bias == CB_BIAS_CHANNEL ? state->bias + channel : NULL;
    return (cb_finish_block){
        .dst = (float *)work->buffers->dst + at,
        .rows = state->is_nhwc ? pixels : channels,
        .columns = state->is_nhwc ? channels : pixels,
        .stride_elems = state->is_nhwc ? dst->c : state->pixels.size,
        .row_bias = state->is_nhwc ? NULL : channel_bias,
        .column_bias = state->is_nhwc ? channel_bias : NULL,
        .full_bias = t->problem->bias == CB_BIAS_FULL ? state->bias + at : NULL,
        .z = t->problem->z ? (const float *)work->buffers->z + at : NULL,
        .z_after = t->problem->z_after,
        .act = t->problem->act,
        .act_alpha = t->problem->act_alpha,
    };
}

static void run_share(const void *context, int thread, int threads)
{
    const job *work = context;
    const im2col_state *state = work->plan->state;
    const cb_problem *p = &work->plan->request.problem;
    const int64_t blocks = state->pixels.count * state->channels.count;
    const cb_range share = cb_share(state->images * p->groups * blocks, thread, threads);
    const bool has_epilogue = p->bias != CB_BIAS_NONE || p->z || p->act != CB_ACT_IDENTITY;

    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t image = i / blocks / p->groups, group = i / blocks % p->groups;
        const task t = {
            .problem = p,
            .state = state,
            .src = (const float *)work->buffers->src +
                   cb_tensor_offset(&work->plan->src, image, group * cb_group_ic(p), 0, 0),
            .filter = state->filter + group * state->channels.size * state->depth.size,
            .tile = state->tile_elems ? (float *)work->buffers->workspace + thread * state->tile_elems : NULL,
            .pixels = piece(&state->pixels, i % state->pixels.count),
            .channels = piece(&state->channels, i % blocks / state->pixels.count),
        };
        const cb_finish_block block = block_of(work, &t, image, group);
        sum_block(&t, &block);
        if (has_epilogue)
            state->finish(&block);
    }
}

static cb_status im2col_run(const cb_plan *plan, const cb_buffers *buffers)
{
    cb_team_run(plan->request.target.threads, run_share, &(job){plan, buffers});
    return CB_OK;
}

static void im2col_release(cb_plan *plan)
{
    im2col_state *state = plan->state;
    if (!state)
        return;
    free(state->filter);
    free(state->bias);
    free(state);
}

static const cb_algo im2col = {
    .name = "im2col",
    .summary = "OpenBLAS matrix products on cache-sized tiles of the column matrix",
    .options = im2col_options,
    .takes = "dtype=f32 " CB_TAKES_FULL_EPILOGUE,
    .declines = im2col_declines,
    .prepare = im2col_prepare,
    .run = im2col_run,
    .release = im2col_release,
    .version = cb_blas_version,
    .one_isa_a_process = true,
};

const cb_algo *const cb_module_algos[] = {&im2col, NULL};
