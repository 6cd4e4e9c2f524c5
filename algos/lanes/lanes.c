/* Packs the weights, and walks the pieces of work: stage, sum, finish. */
#include "algos/lanes/lanes.h"

#include "algos/lanes/scheme.h"
#include "algos/plan.h"
#include "algos/team.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    cb_lanes_scheme scheme;
    cb_epilogue epilogue;
    cb_word_format words;
    int32_t *weights; /* by vector, line, tap and lane */
    int32_t *picks;   /* by place of the vector's inputs in their block, then as cb_lanes_stage_args has them */
    int64_t *line_offsets;
    cb_range *lines; /* by output row */
    int64_t window_bytes, thread_bytes;
} lanes_state;

static const char *lanes_declines(const cb_request *request)
{
    cb_lanes_scheme scheme;
    return cb_lanes_scheme_for(request, &scheme);
}

static int64_t vector_weights(const cb_lanes_scheme *s)
{
    return cb_lanes_lines(s) * s->kernel->taps * s->lanes;
}

static int64_t picks_a_place(const cb_lanes_scheme *s)
{
    return s->depth * s->rows_a_word * s->lanes;
}

static void pack_weights(lanes_state *state, const cb_problem *p, const void *filter)
{
    const cb_lanes_scheme *s = &state->scheme;
    for (int64_t oc = 0, from = 0; oc < p->oc; oc++) {
        const int64_t first = oc / s->vector_oc * vector_weights(s) + oc % s->vector_oc;
        for (int64_t i = 0; i < cb_products(p); i++, from++) {
            const int64_t ic = i / (p->kh * p->kw), y = i / p->kw % p->kh, x = i % p->kw;
            const int64_t line = (y / s->rows_a_word * s->depth + ic / s->word_elems) * s->chunks;
            const int64_t word = first + (line * s->kernel->taps + x) * s->lanes;
            if (cb_dtype_is_integer(p->dtype))
                cb_word_put_weight(&state->words, state->weights + word, ic % s->word_elems + y % s->rows_a_word,
                                   ((const int8_t *)filter)[from], (uint32_t *)state->epilogue.channel_bias + oc);
            else
                cb_store(CB_F32, state->weights, word, cb_load(p->dtype, filter, from));
        }
    }
}

static void fill_picks(lanes_state *state, const cb_problem *p)
{
    const cb_lanes_scheme *s = &state->scheme;
    const int64_t places = s->lanes / s->vector_ic, ic = cb_group_ic(p);
    const bool integer = cb_dtype_is_integer(p->dtype);
    memset(state->picks, integer ? 0xff : 0, places * picks_a_place(s) * CB_WORD_BYTES);
    for (int64_t place = 0; place < places; place++) {
        for (int64_t lane = 0; lane < s->vector_oc; lane++) {
            for (int64_t i = 0; i < ic * s->rows_a_word; i++) {
                const int64_t channel = place * s->vector_ic + lane / cb_group_oc(p) * ic + i % ic;
                int32_t *pick = state->picks + place * picks_a_place(s) + lane;
                pick += (ic == 1 ? i : i / s->word_elems) * s->lanes;
                if (integer)
                    ((uint8_t *)pick)[i % s->word_elems * CB_WORD_BYTES / s->word_elems] = (uint8_t)channel;
                else
                    *pick = (int32_t)channel;
            }
        }
    }
}

static void fill_lines(lanes_state *state, const cb_problem *p)
{
    const cb_lanes_scheme *s = &state->scheme;
    const int64_t per_row = s->depth * s->chunks;
    for (int64_t line = 0; line < cb_lanes_lines(s); line++) {
        const int64_t y = line / per_row * s->rows_a_word * p->dilation_h, depth = line / s->chunks % s->depth;
        state->line_offsets[line] = line % s->chunks * s->kernel->taps * p->dilation_w +
                                    (s->reads_in_place ? y * p->iw : (y / s->y_step * s->depth + depth) * s->pitch);
    }
    for (int64_t oy = 0; oy < cb_oh(p); oy++) {
        const int64_t top = oy * p->stride_h - p->pad_top;
        const cb_range in_src = {cb_min(p->kh, cb_div_up(cb_max(0, -top), p->dilation_h)) * per_row,
                                 cb_min(p->kh, cb_div_up(cb_max(0, p->ih - top), p->dilation_h)) * per_row};
        state->lines[oy] = cb_dtype_is_integer(p->dtype) ? (cb_range){0, cb_lanes_lines(s)} : in_src;
    }
}

static bool may_store_to_dst(const cb_plan *plan, const lanes_state *state, int64_t columns, int64_t channels)
{
    return state->epilogue.is_plain && columns >= state->scheme.kernel->tile &&
           (plan->dst.format != CB_NHWC || channels == state->scheme.lanes);
}

static void size_workspace(cb_plan *plan, lanes_state *state)
{
    const cb_lanes_scheme *s = &state->scheme;
    const bool is_one_strip_to_dst = s->strips == 1 && may_store_to_dst(plan, state, s->strip_columns, 0);
    const int64_t sums = is_one_strip_to_dst ? 0 : s->band_rows * s->strip_columns + s->kernel->tile;
    const int64_t vector_bytes = s->lanes * CB_WORD_BYTES;
    state->window_bytes = s->window_rows * s->depth * s->pitch * vector_bytes;
    state->thread_bytes = cb_round_up(state->window_bytes + sums * vector_bytes, CB_ALIGNMENT);
    plan->workspace_bytes = state->thread_bytes * plan->request.target.threads;
}

static cb_status lanes_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    const cb_isa isa = plan->request.target.isa;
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

    state->words = cb_word_format_for(isa, p->dtype, weights->src_zero_point);
    state->weights = cb_alloc(s->vectors * vector_weights(s) * CB_WORD_BYTES);
    state->picks = cb_alloc(s->lanes / s->vector_ic * picks_a_place(s) * CB_WORD_BYTES);
    state->line_offsets = cb_alloc(cb_lanes_lines(s) * sizeof *state->line_offsets);
    state->lines = cb_alloc(cb_oh(p) * sizeof *state->lines);
    if (!state->weights || !state->picks || !state->line_offsets || !state->lines ||
        cb_epilogue_prepare(&state->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    pack_weights(state, p, weights->filter);
    fill_picks(state, p);
    fill_lines(state, p);
    size_workspace(plan, state);
    cb_plan_set_variant(plan, "lanes %dx%d %s %s", s->kernel->taps, s->kernel->tile,
                        s->reads_in_place ? "in place" : "staged",
                        cb_dtype_is_integer(p->dtype) ? cb_dot_isa_name(isa) : cb_vector_isa_name(isa));
    return CB_OK;
}

static void lanes_release(cb_plan *plan)
{
    lanes_state *state = plan->state;
    if (!state)
        return;
    cb_epilogue_release(&state->epilogue);
    free(state->weights);
    free(state->picks);
    free(state->line_offsets);
    free(state->lines);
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
    int64_t src_channel_elems, dst_channel_elems, dst_pixel_elems, src_elem_bytes;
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
                  .depth = s->depth,
                  .rows_a_word = s->rows_a_word,
                  .dilation_h = p->dilation_h,
                  .picks = cb_is_depthwise(p) && !cb_dtype_is_integer(p->dtype) ? NULL : state->picks,
                  .words = state->words,
                  .window = own,
                  .pitch = s->pitch},
        .rows = {.src = own,
                 .src_row_step =
                     s->reads_in_place ? p->stride_h * p->iw : p->stride_h / s->y_step * s->depth * s->pitch,
                 .stride = p->stride_w,
                 .line_offsets = state->line_offsets},
        .sums = own ? own + state->window_bytes : NULL,
        .src_channel_elems = s->format == CB_NHWC ? 1 : p->ih * p->iw,
        .dst_channel_elems = s->format == CB_NHWC ? 1 : plan->dst.h * plan->dst.w,
        .dst_pixel_elems = cb_tensor_pixel_stride(&plan->dst),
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
    w->rows.lines = state->lines + y;
    w->stage.first_y = y * p->stride_h - p->pad_top;
    w->stage.first_x = x * p->stride_w - p->pad_left;
    w->stage.rows = cb_lanes_window_rows(p, s, w->rows.rows);
    w->stage.columns = cb_lanes_window_columns(p, s, w->rows.width);
    w->rows.src_at = s->reads_in_place ? w->stage.first_y * p->iw + w->stage.first_x : 0;
    w->rows.columns =
        s->chunks == 1 ? (cb_range){-w->stage.first_x, p->iw - w->stage.first_x} : (cb_range){0, w->stage.columns};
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
        w->stage.picks = state->picks + (in_block ? in_block / s->vector_ic * picks_a_place(s) : 0);
    s->kernels->stage(&w->stage);
}

static void run_vector(walker *w, int64_t vector)
{
    const cb_plan *plan = w->plan;
    const lanes_state *state = plan->state;
    const cb_lanes_scheme *s = &state->scheme;
    const int64_t oc = vector * s->vector_oc, dst_at = w->dst_at + oc * w->dst_channel_elems;
    const int64_t channels = s->format == CB_NHWC ? cb_min(s->vector_oc, plan->dst.c - oc) : s->lanes;
    const bool is_stored = may_store_to_dst(plan, state, w->rows.width, channels);
    read_vector(w, state, vector);

    cb_lanes_rows_args *rows = &w->rows;
    rows->weights = state->weights + vector * vector_weights(s);
    rows->bias = (const float *)state->epilogue.channel_bias + oc;
    rows->dst = is_stored ? (float *)w->buffers->dst + dst_at : w->sums;
    rows->dst_pixel_elems = is_stored ? w->dst_pixel_elems : s->lanes;
    rows->dst_row_elems = rows->dst_pixel_elems * (is_stored ? plan->dst.w : rows->width);
    rows->clamp = state->epilogue.clamp;
    s->kernel->run(rows);
    if (is_stored)
        return;

    const int64_t joined_rows = s->strips == 1 ? rows->rows : 1;
    for (int64_t y = 0; y < rows->rows; y += joined_rows)
        state->epilogue.finish(&state->epilogue, w->buffers,
                               &(cb_sums){.sums = (const float *)w->sums + y * rows->dst_row_elems,
                                          .pixels = joined_rows * rows->width,
                                          .channels = channels,
                                          .sums_stride_elems = s->lanes,
                                          .first_channel = oc,
                                          .dst_at = dst_at + y * plan->dst.w * w->dst_pixel_elems,
                                          .dst_stride_elems = w->dst_pixel_elems});
}

typedef struct {
    const cb_plan *plan;
    const cb_buffers *buffers;
} lanes_job;

/* In the order of memory: blocked formats finish a vector's image first, and nhwc a piece's channels. */
static void run_share(const void *context, int thread, int threads)
{
    const lanes_job *job = context;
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
    cb_team_run(plan->request.target.threads, run_share, &(lanes_job){.plan = plan, .buffers = buffers});
    return CB_OK;
}

const cb_algo cb_lanes_path = {
    .name = "lanes",
    .declines = lanes_declines,
    .prepare = lanes_prepare,
    .run = lanes_run,
    .release = lanes_release,
    .cycles = cb_lanes_cycles,
};
