/* Walks the pieces of work: stage, sum, finish. */
#include "algos/cpu/direct/lanes/lanes.h"

#include "algos/cpu/direct/lanes/tables.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <stdlib.h>

typedef struct {
    cb_lanes_scheme scheme;
    cb_epilogue epilogue;
    cb_lanes_tables tables;
    int64_t window_bytes, thread_bytes;
} lanes_state;

static const char *lanes_declines(const cb_request *request)
{
    cb_lanes_scheme scheme;
    return cb_lanes_scheme_for(request, &scheme);
}

static bool kernel_narrows(const cb_plan *plan, const lanes_state *state)
{
    return state->epilogue.only_narrows && state->scheme.word_elems > 1 && plan->dst.format != CB_NHWC;
}

static bool may_store_to_dst(const cb_plan *plan, const lanes_state *state, int64_t columns, int64_t channels)
{
    const cb_lanes_scheme *s = &state->scheme;
    return s->is_unbuffered || ((state->epilogue.is_plain || kernel_narrows(plan, state)) &&
                                columns >= s->kernel->tile && (plan->dst.format != CB_NHWC || channels == s->lanes));
}

static void size_workspace(cb_plan *plan, lanes_state *state)
{
    const cb_lanes_scheme *s = &state->scheme;
    const bool is_one_strip_to_dst = s->strips == 1 && may_store_to_dst(plan, state, s->strip_columns, 0);
    const int64_t sums = is_one_strip_to_dst ? 0 : s->finish_rows * s->strip_columns + s->kernel->tile;
    const int64_t vector_bytes = s->lanes * CB_WORD_BYTES;
    state->window_bytes = s->window_rows * s->pitch * vector_bytes;
    state->thread_bytes = cb_round_up(state->window_bytes + sums * vector_bytes, CB_ALIGNMENT);
    state->thread_bytes = cb_spaced_scratch(state->thread_bytes, 1, plan->request.target.threads);
    plan->workspace_bytes = state->thread_bytes * plan->request.target.threads;
}

static cb_status lanes_prepare(cb_plan *plan, const cb_weights *weights)
{
    lanes_state *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;
    const cb_lanes_scheme *s = &state->scheme;
    const char *reason = cb_lanes_scheme_for(&plan->request, &state->scheme);
    if (reason)
        return cb_fail(CB_DECLINED, "%s", reason);
    cb_plan_set_format(plan, s->format);
    plan->src = cb_tensor_as(&plan->src, s->format);
    plan->dst = cb_tensor_as(&plan->dst, s->format);

    if (cb_epilogue_prepare(&state->epilogue, plan, weights) != CB_OK ||
        cb_lanes_tables_fill(&state->tables, s, &plan->request, weights, state->epilogue.channel_bias) != CB_OK)
        return CB_NO_MEMORY;
    size_workspace(plan, state);
    cb_plan_set_variant(plan, "lanes %dx%d %s %s", s->kernel->taps, s->kernel->tile,
                        s->reads_in_place ? "in place" : "staged", s->multiplier_name);
    return CB_OK;
}

static void lanes_release(cb_plan *plan)
{
    lanes_state *state = plan->state;
    if (!state)
        return;
    cb_epilogue_release(&state->epilogue);
    cb_lanes_tables_release(&state->tables);
    free(state);
}

/* A thread's place, with the kernels' arguments. All vectors of a band and strip share most of them. */
typedef struct {
    const cb_plan *plan;
    const cb_buffers *buffers;
    cb_lanes_stage_args stage;
    cb_lanes_rows_args rows;
    void *sums;
    int64_t src_at, dst_at; /* of channel 0: the image, and the piece's first output */
    int64_t src_channel_elems, dst_channel_elems, src_elem_bytes;
} walker;

static walker start_walker(const cb_plan *plan, const cb_buffers *buffers, int thread)
{
    const lanes_state *state = plan->state;
    const cb_lanes_scheme *s = &state->scheme;
    const cb_problem *p = &plan->request.problem;
    char *own = state->thread_bytes ? (char *)buffers->workspace + thread * state->thread_bytes : NULL;
    return (walker){
        .plan = plan,
        .buffers = buffers,
        .stage = {.dtype = p->dtype,
                  .pixel_stride_elems = cb_tensor_pixel_stride(&plan->src),
                  .ih = p->ih,
                  .iw = p->iw,
                  .y_step = s->y_step,
                  .rows_a_word = s->rows_a_word,
                  .dilation_h = p->dilation_h,
                  .picks = s->moves_inputs ? state->tables.picks : NULL,
                  .word_format = state->tables.word_format,
                  .window = own,
                  .pitch = s->pitch},
        .rows = {.src = own,
                 .src_row_step = s->reads_in_place ? p->stride_h * p->iw : p->stride_h / s->y_step * s->pitch,
                 .stride = p->stride_w,
                 .line_offsets = state->tables.line_offsets,
                 .depth = s->depth,
                 .depth_weights = cb_lanes_lines(s) * s->kernel->taps,
                 .moves = state->tables.moves,
                 .dst_pixel_elems = cb_tensor_pixel_stride(&plan->dst),
                 .dst_row_elems = plan->dst.w * cb_tensor_pixel_stride(&plan->dst),
                 .prefetches = s->reads_in_place && s->strips == 1 &&
                               cb_image_bytes(p) > (double)cb_usable_l3_bytes(&plan->request.target) / 2,
                 .narrows = kernel_narrows(plan, state) ? &state->epilogue : NULL,
                 .clamp = s->is_unbuffered ? cb_clamp_of(p->act) : state->epilogue.clamp},
        .sums = own ? own + state->window_bytes : NULL,
        .src_channel_elems = s->format == CB_NHWC ? 1 : p->ih * p->iw,
        .dst_channel_elems = s->format == CB_NHWC ? 1 : plan->dst.h * plan->dst.w,
        .src_elem_bytes = (int64_t)cb_dtype_bytes(p->dtype),
    };
}

static void move_to(walker *w, int64_t image, int64_t area)
{
    const cb_plan *plan = w->plan;
    const lanes_state *state = plan->state;
    const cb_lanes_scheme *s = &state->scheme;
    const cb_problem *p = &plan->request.problem;
    const int64_t y = area / s->strips * s->band_rows, x = area % s->strips * s->strip_columns;
    w->rows.rows = cb_min(s->band_rows, plan->dst.h - y);
    w->rows.width = cb_min(s->strip_columns, plan->dst.w - x);
    w->rows.lines = state->tables.lines + y;
    w->stage.first_y = y * p->stride_h - p->pad_top;
    w->stage.first_x = x * p->stride_w - p->pad_left;
    w->stage.rows = cb_lanes_window_rows(p, s, w->rows.rows);
    w->stage.columns = cb_lanes_window_columns(p, s, w->rows.width);
    w->rows.src_at = s->reads_in_place ? w->stage.first_y * p->iw + w->stage.first_x : 0;
    w->rows.columns =
        s->chunks == 1 ? (cb_range){-w->stage.first_x, p->iw - w->stage.first_x} : (cb_range){0, w->stage.columns};
    w->rows.first_unread = (w->stage.first_y + cb_span_h(p)) * p->iw;
    w->src_at = cb_tensor_offset(&plan->src, image, 0, 0, 0);
    w->dst_at = cb_tensor_offset(&plan->dst, image, 0, y, x);
}

static void read_vector(walker *w, const lanes_state *state, int64_t vector)
{
    const cb_lanes_scheme *s = &state->scheme;
    const int64_t ic = vector * s->vector_ic, in_block = s->format == CB_NHWC ? 0 : ic & (s->lanes - 1);
    const char *src = (const char *)w->buffers->src;
    src += (w->src_at + (ic - in_block) * w->src_channel_elems) * w->src_elem_bytes;
    if (s->reads_in_place) {
        w->rows.src = src;
        return;
    }
    w->stage.src = src;
    w->stage.readable_channels = s->format == CB_NHWC ? w->plan->src.c - ic : s->lanes;
    if (w->stage.picks)
        w->stage.picks = state->tables.picks + (in_block ? in_block / s->vector_ic * state->tables.place_picks : 0);
    s->kernels->stage(&w->stage);
}

/* A few rows at a time, so that their sums stay in L1. */
static void sum_and_finish(const walker *w, const lanes_state *state, cb_sums block)
{
    const cb_lanes_scheme *s = &state->scheme;
    cb_lanes_rows_args rows = w->rows;
    rows.narrows = NULL;
    rows.dst = w->sums;
    rows.dst_pixel_elems = s->lanes;
    rows.dst_row_elems = s->lanes * rows.width;
    for (int64_t left = w->rows.rows; left; left -= rows.rows) {
        rows.rows = cb_min(left, s->finish_rows);
        s->kernel->run(&rows);
        rows.lines += rows.rows;
        rows.src_at += rows.rows * rows.src_row_step;
        rows.first_unread += rows.rows * rows.src_row_step;

        const int64_t adjoining_rows = s->strips == 1 ? rows.rows : 1;
        block.pixels = adjoining_rows * rows.width;
        for (int64_t y = 0; y < rows.rows; y += adjoining_rows) {
            block.sums = (const float *)w->sums + y * rows.dst_row_elems;
            state->epilogue.finish(&state->epilogue, w->buffers, &block);
            block.dst_at += adjoining_rows * w->rows.dst_row_elems;
        }
    }
}

static void run_vector(walker *w, int64_t vector)
{
    const lanes_state *state = w->plan->state;
    const cb_lanes_scheme *s = &state->scheme;
    const int64_t oc = vector * s->vector_oc, dst_at = w->dst_at + oc * w->dst_channel_elems;
    const int64_t channels = s->format == CB_NHWC ? cb_min(s->vector_oc, w->plan->dst.c - oc) : s->lanes;
    read_vector(w, state, vector);
    w->rows.weights = state->tables.weights + vector * state->tables.vector_weights;
    if (may_store_to_dst(w->plan, state, w->rows.width, channels)) {
        w->rows.dst = (char *)w->buffers->dst + dst_at * w->src_elem_bytes;
        w->rows.first_channel = oc;
        s->kernel->run(&w->rows);
        return;
    }
    sum_and_finish(w, state,
                   (cb_sums){.channels = channels,
                             .sums_stride_elems = s->lanes,
                             .first_channel = oc,
                             .dst_at = dst_at,
                             .dst_stride_elems = w->rows.dst_pixel_elems});
}

/* In the order of memory: blocked formats finish a vector's image first, and nhwc a piece's channels. */
static void run_share(const void *context, int thread, int threads)
{
    const cb_call *job = context;
    const cb_lanes_scheme *s = &((const lanes_state *)job->plan->state)->scheme;
    const int64_t areas = s->bands * s->strips, per_image = areas * s->vectors;
    const cb_range share = cb_share(job->plan->dst.n * per_image, thread, threads);
    const bool vectors_first = s->format == CB_NHWC || areas == 1;
    walker w = start_walker(job->plan, job->buffers, thread);
    for (int64_t piece = share.begin; piece < share.end;) {
        const int64_t within = piece % per_image, first = vectors_first ? within % s->vectors : within / areas;
        const int64_t count = vectors_first ? cb_min(s->vectors - first, share.end - piece) : 1;
        move_to(&w, piece / per_image, vectors_first ? within / s->vectors : within % areas);
        for (int64_t vector = first; vector < first + count; vector++)
            run_vector(&w, vector);
        piece += count;
    }
}

static cb_status lanes_run(const cb_plan *plan, const cb_buffers *buffers)
{
    cb_team_run(plan->request.target.threads, run_share, &(cb_call){.plan = plan, .buffers = buffers});
    return CB_OK;
}

const cb_path cb_lanes_path = {
    .name = "lanes",
    .takes = CB_TAKES_FLOATS CB_TAKES_INTEGERS CB_TAKES_CPU_EPILOGUE,
    .declines = lanes_declines,
    .prepare = lanes_prepare,
    .run = lanes_run,
    .release = lanes_release,
    .cycles = cb_lanes_cycles,
};
