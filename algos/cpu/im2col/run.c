/* In nchw a product is filter x columns, and in nhwc columns x filter, so that either way it has dst's layout. */
#include "algos/cpu/im2col/blas.h"
#include "algos/cpu/im2col/state.h"

#include <string.h>

/* A piece of the pixels and channels of one image and group, through all phases. */
typedef struct {
    const cb_call *call;
    const cb_im2col_state *state;
    int64_t image, group;
    cb_range pixels, channels;
    const float *src; /* of its image and group */
    float *tile, *sums;
} task;

static cb_range piece(const cb_pieces *whole, int64_t index)
{
    return (cb_range){index * whole->step, cb_min(whole->size, (index + 1) * whole->step)};
}

static void multiply_nchw(const task *t, const cb_plain_layer *l, const float *filter, cb_range depth,
                          cb_blas_product *product)
{
    const bool copies = !cb_src_is_columns(l);
    product->a_stride_elems = cb_columns_depth(l);
    product->a = filter + t->channels.begin * product->a_stride_elems + depth.begin;
    if (copies)
        cb_columns_nchw(l, t->src, depth, t->pixels, t->tile);
    product->b = copies ? t->tile : t->src + depth.begin * t->state->pixels.size + t->pixels.begin;
    product->b_stride_elems = copies ? product->n : t->state->pixels.size;
    cb_blas_multiply(product);
}

static void multiply_nhwc(const task *t, const cb_plain_layer *l, const float *filter, cb_range depth,
                          cb_blas_product *product)
{
    const bool copies = !cb_src_is_columns(l);
    if (copies)
        cb_columns_nhwc(l, t->src, depth, t->pixels, t->tile);
    product->a = copies ? t->tile : t->src + t->pixels.begin * l->pixel_elems + depth.begin;
    product->a_stride_elems = copies ? product->k : l->pixel_elems;
    product->b = filter + depth.begin * t->state->channels.size + t->channels.begin;
    product->b_stride_elems = t->state->channels.size;
    cb_blas_multiply(product);
}

/* `filter` has all the groups. `product` has its sizes and its result's place. */
static void sum(const task *t, const cb_plain_layer *l, const float *filter, cb_blas_product product)
{
    const int64_t all = cb_columns_depth(l), step = t->state->depth_step;
    filter += t->group * t->state->channels.size * all;
    for (int64_t first = 0; first < all; first += step) {
        product.k = cb_min(step, all - first);
        product.accumulates = first > 0;
        (t->state->is_nhwc ? multiply_nhwc : multiply_nchw)(t, l, filter, (cb_range){first, first + product.k},
                                                            &product);
    }
}

/* The task's channels of some pixels of dst. */
static cb_finish_block block_of(const task *t, cb_range dst_pixels)
{
    const cb_im2col_state *state = t->state;
    const cb_problem *p = &t->call->plan->request.problem;
    const cb_tensor *dst = &t->call->plan->dst;
    const int64_t channel = t->group * state->channels.size + t->channels.begin;
    const int64_t at = cb_tensor_offset(dst, t->image, channel, 0, dst_pixels.begin);
    const int64_t pixels = dst_pixels.end - dst_pixels.begin, channels = t->channels.end - t->channels.begin;
    const float *channel_bias = p->bias == CB_BIAS_CHANNEL ? state->bias + channel : NULL;
    return (cb_finish_block){
        .dst = (float *)t->call->buffers->dst + at,
        .rows = state->is_nhwc ? pixels : channels,
        .columns = state->is_nhwc ? channels : pixels,
        .stride_elems = state->is_nhwc ? dst->c : dst->h * dst->w,
        .row_bias = state->is_nhwc ? NULL : channel_bias,
        .column_bias = state->is_nhwc ? channel_bias : NULL,
        .full_bias = p->bias == CB_BIAS_FULL ? state->bias + at : NULL,
        .z = p->z ? (const float *)t->call->buffers->z + at : NULL,
        .z_after = p->z_after,
        .act = p->act,
        .act_alpha = p->act_alpha,
    };
}

static void finish(const task *t, cb_range dst_pixels)
{
    const cb_problem *p = &t->call->plan->request.problem;
    if (p->bias != CB_BIAS_NONE || p->z || p->act != CB_ACT_IDENTITY) {
        const cb_finish_block block = block_of(t, dst_pixels);
        t->state->finish(&block);
    }
}

static void run_in_dst(const task *t)
{
    const cb_finish_block b = block_of(t, t->pixels);
    sum(t, &t->state->phases->layer, t->state->filter,
        (cb_blas_product){.m = b.rows, .n = b.columns, .c = b.dst, .c_stride_elems = b.stride_elems});
    finish(t, t->pixels);
}

/* Moves the task's sums to the phase's pixels of dst. */
static void scatter(const task *t, const cb_im2col_phase *phase, int64_t sums_stride_elems)
{
    const int64_t step = phase->x.step;
    for (cb_range left = t->pixels; left.begin < left.end;) {
        const cb_phase_run run = cb_phase_run_at(phase, left);
        const cb_finish_block b = block_of(t, run.dst_pixels);
        const float *sums = t->sums + (left.begin - t->pixels.begin) * (t->state->is_nhwc ? sums_stride_elems : 1);
        if (t->state->is_nhwc) {
            for (int64_t row = 0; row < b.rows; row += step, sums += sums_stride_elems)
                memcpy(b.dst + row * b.stride_elems, sums, b.columns * sizeof *sums);
        } else {
            for (int64_t row = 0; row < b.rows; row++, sums += sums_stride_elems)
                for (int64_t i = 0; i * step < b.columns; i++)
                    b.dst[row * b.stride_elems + i * step] = sums[i];
        }
        left.begin += run.outputs;
    }
}

/* The rows of dst that start with `phase`. */
static void finish_rows(const task *t, const cb_im2col_phase *phase)
{
    for (cb_range left = t->pixels; left.begin < left.end;) {
        const cb_phase_run run = cb_phase_run_at(phase, left);
        if (run.dst_pixels.begin < run.dst_pixels.end)
            finish(t, run.dst_pixels);
        left.begin += run.outputs;
    }
}

static void run_phases(const task *t)
{
    const cb_im2col_state *state = t->state;
    const int64_t pixels = t->pixels.end - t->pixels.begin, channels = t->channels.end - t->channels.begin;
    const int64_t rows = state->is_nhwc ? pixels : channels, columns = state->is_nhwc ? channels : pixels;
    const float *filter = state->filter;
    for (const cb_im2col_phase *phase = state->phases; phase < state->phases + state->phase_count; phase++) {
        const int64_t depth = cb_columns_depth(&phase->layer);
        if (!depth)
            memset(t->sums, 0, rows * columns * sizeof *t->sums);
        sum(t, &phase->layer, filter,
            (cb_blas_product){.m = rows, .n = columns, .c = t->sums, .c_stride_elems = columns});
        filter += depth * t->call->plan->request.problem.oc;
        scatter(t, phase, columns);
        if (phase->x.first + 1 == cb_min(phase->x.step, phase->x.dst_size))
            finish_rows(t, phase - phase->x.first);
    }
}

static void run_share(const void *context, int thread, int threads)
{
    const cb_call *call = context;
    const cb_im2col_state *state = call->plan->state;
    const cb_problem *p = &call->plan->request.problem;
    const int64_t blocks = state->pixels.count * state->channels.count;
    const cb_range share = cb_share(state->images * p->groups * blocks, thread, threads);
    task t = {.call = call, .state = state};
    if (state->thread_elems) {
        t.tile = (float *)call->buffers->workspace + thread * state->thread_elems;
        t.sums = state->sums_elems ? t.tile + state->tile_elems : NULL;
    }
    for (int64_t i = share.begin; i < share.end; i++) {
        t.image = i / blocks / p->groups;
        t.group = i / blocks % p->groups;
        t.pixels = piece(&state->pixels, i % state->pixels.count);
        t.channels = piece(&state->channels, i % blocks / state->pixels.count);
        t.src = (const float *)call->buffers->src +
                cb_tensor_offset(&call->plan->src, t.image, t.group * cb_group_ic(p), 0, 0);
        if (t.sums)
            run_phases(&t);
        else
            run_in_dst(&t);
    }
}

cb_status cb_im2col_run(const cb_plan *plan, const cb_buffers *buffers)
{
    cb_team_run(plan->request.target.threads, run_share, &(cb_call){plan, buffers});
    return CB_OK;
}
