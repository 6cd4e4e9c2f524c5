/* Depthwise nhwc layers a few pixels at a time, in place. It loads an input again for each tap or row of taps, but
 * stages nothing and does no work on padding. That wins on nhwc, and on tiny images. */
#include "algos/cpu/direct/lanes/lanes.h"
#include "algos/cpu/direct/lanes/pixel_row.h"
#include "algos/cpu/direct/lanes/scheme.h"
#include "algos/machine/model.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    cb_pixel_layout layout;
    cb_pixel_row_fn *run_row;
    cb_epilogue epilogue;
    int64_t block_channels, tile, least_columns;
    int64_t whole_blocks, blocks, parts;
    int64_t finish_columns, thread_elems; /* when the kernel stores sums */
} pixel_state;

/* Outputs that a row's tiles compute, where a tile's overhead counts as one. */
static int64_t row_work(const cb_pixel_line_kernel *kernel, int64_t width)
{
    return cb_div_up(width, kernel->tile) * (kernel->tile + 1);
}

/* NULL where none fits. */
static const cb_pixel_line_kernel *line_kernel(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_pixel_line_kernel *best = NULL;
    if (p->dtype != CB_F32 || p->dilation_w > 1 || cb_max(p->pad_left, p->pad_right) > p->kw / 2)
        return NULL;
    for (const cb_pixel_line_kernel *k = CB_FOR_ISA(cb_pixel_lines, request->target.isa)->rows; k->run; k++)
        if (k->taps == p->kw && k->stride == p->stride_w && k->tile <= cb_ow(p) &&
            (!best || row_work(k, cb_ow(p)) < row_work(best, cb_ow(p))))
            best = k;
    return best;
}

static bool slides_words(const cb_problem *p)
{
    return cb_dtype_is_integer(p->dtype) && p->kh == CB_SLIDING_TAPS && p->kw == CB_SLIDING_TAPS &&
           p->dilation_w == 1 && p->stride_w <= 2 && cb_ow(p) > 2;
}

/* Where an integer kernel wants a tap, among the elements of its words. */
static int64_t element_of(const cb_problem *p, int elems, int64_t tap)
{
    const int64_t y = tap / p->kw, x = tap % p->kw;
    return !slides_words(p) ? tap : y < elems ? x * elems + y : CB_SLIDING_TAPS * elems + 1 + x;
}

static int64_t count_words(const cb_problem *p, int elems)
{
    return element_of(p, elems, p->kh * p->kw - 1) / elems + 1;
}

static int64_t block_channels(const cb_request *request)
{
    return (line_kernel(request) ? CB_LINE_BLOCK_VECTORS : CB_BLOCK_VECTORS) * cb_lanes(request->target.isa);
}

static const char *pixel_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (!cb_is_depthwise(p) || p->oc < block_channels(request))
        return "needs a depthwise layer of at least four vectors of channels, or two under 3 or 5 taps a row";
    if (cb_dtype_is_integer(p->dtype) && p->kh * p->kw > CB_MOST_INTEGER_PIXEL_TAPS)
        return "needs an integer kernel of at most 256 taps";
    return request->format == cb_vector_format(request->target.isa) ? "needs nhwc" : NULL;
}

static cb_status prepare_floats(pixel_state *state, const cb_problem *p, const cb_weights *weights)
{
    const int64_t taps = p->kh * p->kw, blocks = state->blocks, width = state->block_channels;
    cb_pixel_layout *l = &state->layout;
    l->weights = cb_alloc(blocks * (1 + taps) * width * sizeof(float));
    if (!l->weights)
        return CB_NO_MEMORY;
    for (int64_t i = 0; i < blocks * width; i++) {
        const int64_t channel = cb_min(i / width * width, p->oc - width) + i % width;
        float *bias = l->weights + i / width * (1 + taps) * width + i % width;
        *bias = p->bias == CB_BIAS_CHANNEL ? (float)cb_load(p->dtype, weights->bias, channel) : 0;
        for (int64_t tap = 0; tap < taps; tap++)
            bias[(1 + tap) * width] = (float)cb_load(p->dtype, weights->filter, channel * taps + tap);
    }
    return CB_OK;
}

static cb_status prepare_integers(pixel_state *state, const cb_request *request, const cb_weights *weights)
{
    enum { SLIDING_COLUMNS = 8 }; /* at least, for each time that a block's sums start up */
    const cb_problem *p = &request->problem;
    const cb_word_format format = cb_word_format_for(request->target.isa, p->dtype, weights->src_zero_point);
    const cb_pixel_word_kernels *kernels = CB_FOR_INTEGER(cb_pixel_words, request->target.isa);
    const int64_t taps = p->kh * p->kw, width = state->block_channels, lanes = width / CB_BLOCK_VECTORS;
    const cb_epilogue *e = &state->epilogue;
    cb_pixel_layout *l = &state->layout;
    state->run_row = slides_words(p) ? kernels->sliding[p->stride_w - 1] : kernels->any;
    state->tile = slides_words(p) ? SLIDING_COLUMNS : 1;
    l->stores_sums = !e->only_narrows;
    l->epilogue = e;
    l->words = count_words(p, format.elems);
    l->flip = format.flip;
    l->padding = cb_alloc(p->oc);
    l->weights = cb_alloc(state->blocks * (CB_HEAD_WORDS + l->words) * width * CB_WORD_BYTES);
    if (!l->padding || !l->weights)
        return CB_NO_MEMORY;
    memset(l->padding, (uint8_t)format.zero ^ format.flip, p->oc);
    for (int64_t i = 0; i < state->blocks * width; i++) {
        const int64_t own = i % width, channel = cb_min(i - own, p->oc - width) + own;
        float *head =
            l->weights + (i - own) * (CB_HEAD_WORDS + l->words) + own / 4 % 4 * lanes + own / 16 * 4 + own % 4;
        uint32_t bias = ((const uint32_t *)e->channel_bias)[channel];
        for (int64_t tap = 0; tap < taps; tap++) {
            const int64_t element = element_of(p, format.elems, tap);
            float *place = head + (CB_HEAD_WORDS + element / format.elems) * width;
            cb_word_put_weight(&format, place, element % format.elems,
                               ((const int8_t *)weights->filter)[channel * taps + tap], &bias);
        }
        memcpy(head, &bias, sizeof bias);
        head[width] = e->steps_per_unit ? e->steps_per_unit[channel] : 0;
    }
    return CB_OK;
}

static void size_workspace(cb_plan *plan, pixel_state *state)
{
    enum { FINISH_ELEMS = 1024 };
    const int64_t channels = plan->dst.c, threads = plan->request.target.threads;
    state->finish_columns = cb_round_up(cb_div_up(FINISH_ELEMS, channels), state->tile);
    const int64_t elems = cb_round_up((state->finish_columns + state->least_columns - 1) * channels + CB_CHANNEL_SLACK,
                                      CB_ALIGNMENT / sizeof(float));
    state->thread_elems = cb_spaced_scratch(elems, sizeof(float), threads);
    plan->workspace_bytes = state->thread_elems * sizeof(float) * threads;
}

static cb_status pixel_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_request *request = &plan->request;
    const cb_problem *p = &request->problem;
    pixel_state *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NHWC);
    const int64_t width = block_channels(request), threads = request->target.threads;
    const cb_pixel_line_kernel *line = line_kernel(request);
    state->run_row = line ? line->run : CB_FOR_BF16(cb_run_pixel_row, request->target.isa);
    state->block_channels = width;
    state->tile = line ? line->tile : CB_BLOCK_PIXELS;
    state->least_columns = line ? line->tile : 1;
    state->whole_blocks = p->oc / width;
    state->blocks = cb_div_up(p->oc, width);
    state->parts = p->n * cb_oh(p) < 8 * threads ? cb_min(state->whole_blocks, threads) : 1;
    cb_pixel_layout *l = &state->layout;
    *l = (cb_pixel_layout){.dtype = p->dtype,
                           .clamp = cb_epilogue_fits_registers(p) ? cb_clamp_of(p->act, p->act_alpha) : CB_NO_CLAMP,
                           .stores_sums = !cb_epilogue_fits_registers(p),
                           .kh = p->kh,
                           .kw = p->kw,
                           .channels = p->oc,
                           .src_output_step = p->stride_w * p->oc,
                           .tap_y_step = p->dilation_h * p->iw * p->oc,
                           .tap_x_step = p->dilation_w * p->oc,
                           .x_taps = cb_alloc(cb_ow(p) * sizeof *l->x_taps),
                           .iw = p->iw,
                           .pad_left = p->pad_left};
    const bool integer = cb_dtype_is_integer(p->dtype);
    if (!l->x_taps || cb_epilogue_prepare(&state->epilogue, plan, weights) != CB_OK ||
        (integer ? prepare_integers(state, request, weights) : prepare_floats(state, p, weights)) != CB_OK)
        return CB_NO_MEMORY;
    for (int64_t x = 0; x < cb_ow(p); x++)
        l->x_taps[x] = cb_taps_in_src(x * p->stride_w - p->pad_left, p->iw, p->kw, p->dilation_w);
    if (l->stores_sums)
        size_workspace(plan, state);
    cb_plan_set_variant(plan, "pixel %s%s",
                        line              ? "lines "
                        : slides_words(p) ? "sliding "
                                          : "",
                        (integer ? cb_integer_isa_name : cb_vector_isa_name)(request->target.isa));
    return CB_OK;
}

/* A few columns at a time, so that their sums stay in L1. */
static void run_and_finish(const cb_call *job, cb_pixel_row row, int64_t dst_at, float *sums)
{
    const pixel_state *state = job->plan->state;
    const int64_t channels = state->layout.channels, block = state->block_channels;
    const int64_t first = row.blocks.begin * block, end = cb_min(row.blocks.end * block, channels);
    row.dst = sums;
    for (int64_t x = 0, width = row.columns.end; x < width; x = row.columns.end) {
        row.columns =
            (cb_range){x, x + state->finish_columns + state->least_columns > width ? width : x + state->finish_columns};
        state->run_row(&state->layout, &row);
        state->epilogue.finish(&state->epilogue, job->buffers,
                               &(cb_sums){.sums = sums + first,
                                          .pixels = row.columns.end - x,
                                          .channels = end - first,
                                          .sums_stride_elems = channels,
                                          .first_channel = first,
                                          .dst_at = dst_at + x * channels + first,
                                          .dst_stride_elems = channels});
    }
}

/* A block that steps back goes with the one that it overlaps, so that no two threads write one output. */
static void run_item(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const cb_plan *plan = job->plan;
    const pixel_state *state = plan->state;
    const cb_problem *p = &plan->request.problem;
    const int64_t y = item % plan->dst.h, plane = item / plan->dst.h, image = plane / state->parts;
    const int64_t top = y * p->stride_h - p->pad_top, elem_bytes = (int64_t)cb_dtype_bytes(plan->dst.dtype);
    const int64_t dst_at = (image * plan->dst.h + y) * plan->dst.w * p->oc;
    cb_pixel_row row = {.src = job->buffers->src,
                        .src_at = ((image * p->ih + top) * p->iw - p->pad_left) * p->oc,
                        .dst = (char *)job->buffers->dst + dst_at * elem_bytes,
                        .columns = {0, plan->dst.w},
                        .y_taps = cb_taps_in_src(top, p->ih, p->kh, p->dilation_h),
                        .blocks = cb_share(state->whole_blocks, plane % state->parts, state->parts)};
    if (row.blocks.end == state->whole_blocks)
        row.blocks.end = state->blocks;
    if (state->layout.stores_sums)
        run_and_finish(job, row, dst_at, (float *)job->buffers->workspace + thread * state->thread_elems);
    else
        state->run_row(&state->layout, &row);
}

static cb_status pixel_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const pixel_state *state = plan->state;
    const int64_t items = plan->dst.n * state->parts * plan->dst.h;
    cb_team_each(plan->request.target.threads, items, run_item, &(cb_call){plan, buffers});
    return CB_OK;
}

static void pixel_release(cb_plan *plan)
{
    pixel_state *state = plan->state;
    if (!state)
        return;
    cb_epilogue_release(&state->epilogue);
    free(state->layout.x_taps);
    free(state->layout.weights);
    free(state->layout.padding);
    free(state);
}

/* For one vector of one output, in slots of half a cycle. Making a word takes about as many as it has elements. */
static double integer_slots(const cb_request *request, int64_t vectors)
{
    enum { OUTPUT_SLOTS = 3, TAP_SLOTS = 3 /* to find one, for all vectors */ };
    const cb_problem *p = &request->problem;
    const int elems = cb_word_format_for(request->target.isa, p->dtype, 0).elems;
    const int64_t words = count_words(p, elems), made = slides_words(p) ? p->stride_w + (elems == 2) : words;
    const double sum = (double)words * cb_integer_cycles(request->target.isa) + 0.75 * (double)(made * elems);
    const double finish = cb_epilogue_only_clamps(p) ? OUTPUT_SLOTS : 2 * OUTPUT_SLOTS;
    if (slides_words(p))
        return sum * (1 + 2.0 / (double)(p->stride_w * cb_ow(p))) + finish;
    return sum + finish + (double)words + (double)(TAP_SLOTS * p->kh * p->kw) / (double)vectors;
}

static double pixel_cycles(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_model *m = request->target.model;
    const double alone = (double)cb_min(p->pad_left + p->pad_right, cb_ow(p)) / (double)cb_ow(p);
    const double tap_cycles = m->pixel_tap_cycles + (p->kw > 3 ? alone : 0); /* edge pixels share no weights */
    const int64_t vectors = cb_round_up(p->oc, block_channels(request)) / cb_lanes(request->target.isa);
    const double taps = (double)(p->kh * p->kw) * cb_share_of_taps_in_src(p);
    const double cycles = cb_dtype_is_integer(p->dtype) ? integer_slots(request, vectors) / 2
                                                        : taps * tap_cycles + m->pixel_output_cycles;
    return (double)(p->n * vectors * cb_oh(p) * cb_ow(p)) * cycles / request->target.threads;
}

const cb_path cb_pixel_path = {
    .name = "pixel",
    .takes = CB_TAKES_FLOATS CB_TAKES_INTEGERS CB_TAKES_CPU_EPILOGUE,
    .declines = pixel_declines,
    .prepare = pixel_prepare,
    .run = pixel_run,
    .release = pixel_release,
    .cycles = pixel_cycles,
};
