#include "algos/cpu/outliers/repair.h"

#include "algos/machine/team.h"
#include "layouts/axis.h"
#include <stdlib.h>
#include <string.h>

enum { PANEL_VECTORS = 2 };

static float *panel_weights(const cb_repair *r, const cb_problem *p, int64_t group, const cb_panel_block *panel)
{
    return r->weights + (group * r->panels.padded_channels + panel->first) * cb_products(p);
}

/* A window goes by tap, and then by channel. */
static void pack_panel(const cb_repair *r, const cb_problem *p, const void *filter, int64_t group,
                       const cb_panel_block *panel)
{
    const int64_t taps = cb_kernel_taps(p), inputs = cb_group_ic(p), first = group * cb_group_oc(p) + panel->first;
    float *to = panel_weights(r, p, group, panel);
    for (int64_t input = 0; input < inputs; input++)
        for (int64_t c = 0; c < panel->channels; c++)
            for (int64_t tap = 0; tap < taps; tap++)
                to[(tap * inputs + input) * panel->padded_channels + c] =
                    (float)cb_load(p->dtype, filter, cb_filter_offset(p, first + c, input) + tap);
}

cb_status cb_repair_prepare(cb_repair *r, cb_plan *plan, const cb_epilogue *epilogue, const void *filter)
{
    const cb_problem *p = &plan->request.problem;
    const cb_target *target = &plan->request.target;
    *r = (cb_repair){.epilogue = epilogue,
                     .kernel = CB_FOR_ISA(cb_strip_f32, target->isa),
                     .copy = CB_FOR_ISA(cb_widen_to_f32, target->isa)};
    const int lanes = r->kernel->lanes;
    const int64_t parts = cb_min(target->threads, cb_div_up(cb_group_oc(p), PANEL_VECTORS * lanes));
    if (cb_panels_cut(&r->panels, lanes, cb_group_oc(p), parts, PANEL_VECTORS, 1) != CB_OK)
        return CB_NO_MEMORY;
    r->weights = cb_alloc(p->groups * r->panels.padded_channels * cb_products(p) * sizeof(float));
    if (!r->weights)
        return CB_NO_MEMORY;
    for (int64_t group = 0; group < p->groups; group++)
        for (int64_t i = 0; i < r->panels.first_block[parts]; i++)
            pack_panel(r, p, filter, group, &r->panels.blocks[i]);

    const int64_t window_bytes = cb_odd_lines_elems(cb_products(p) + lanes) * CB_WORD_BYTES; /* a copy overruns */
    for (int i = 0; i < CB_REPAIR_PIXELS; i++)
        r->window_offsets[i] = i * window_bytes;
    r->sums_at_bytes = CB_REPAIR_PIXELS * window_bytes;
    r->thread_bytes = r->sums_at_bytes + CB_REPAIR_PIXELS * r->panels.widest_block * CB_WORD_BYTES;
    plan->workspace_bytes = cb_max((int64_t)plan->workspace_bytes, r->thread_bytes * target->threads);
    return CB_OK;
}

void cb_repair_release(cb_repair *r)
{
    cb_panels_release(&r->panels);
    free(r->weights);
}

/* Every thread meets every suspect. They divide the output channels, so that a few pixels cost each little of the
 * filter, and those with the same channels take full queues in turn. */
struct cb_repair_queue {
    const cb_repair *repair;
    const cb_outliers *watch;
    const cb_call *call;
    cb_suspects_fn *suspects;
    int64_t sharers;

    char *scratch;
    int64_t part, turn, group;
    int64_t pixels[CB_REPAIR_PIXELS], count;
};

/* Its taps that bring no input, as most of a transposed layer's do, get zeros. */
static void gather_window(const cb_repair_queue *q, int64_t pixel, char *to)
{
    const cb_problem *p = &q->call->plan->request.problem;
    const cb_axis d = cb_axis_of(p, CB_AXIS_D), h = cb_axis_of(p, CB_AXIS_H), w = cb_axis_of(p, CB_AXIS_W);
    const int64_t inputs = cb_group_ic(p), elem_bytes = (int64_t)cb_dtype_bytes(p->dtype);
    const int64_t row = pixel / w.outputs, slice = row / h.outputs, image = slice / d.outputs;
    for (int64_t tap_row = 0; tap_row < p->kd * p->kh; tap_row++) {
        const int64_t z = cb_axis_input(&d, slice % d.outputs, tap_row / p->kh),
                      y = cb_axis_input(&h, row % h.outputs, tap_row % p->kh);
        for (int64_t kx = 0; kx < p->kw; kx++, to += inputs * CB_WORD_BYTES) {
            const int64_t x = cb_axis_input(&w, pixel % w.outputs, kx);
            if (z < 0 || y < 0 || x < 0) {
                memset(to, 0, inputs * CB_WORD_BYTES);
                continue;
            }
            const int64_t at = (((image * p->id + z) * p->ih + y) * p->iw + x) * p->ic + q->group * inputs;
            const char *from = (const char *)q->call->buffers->src + at * elem_bytes;
            q->repair->copy(p->dtype, &(cb_runs){.from = from, .to = to, .count = 1, .elems = inputs});
        }
    }
}

static void compute_panel(const cb_repair_queue *q, const cb_panel_block *panel)
{
    const cb_repair *r = q->repair;
    const cb_problem *p = &q->call->plan->request.problem;
    const int64_t channel = q->group * cb_group_oc(p) + panel->first;
    const cb_tiles tiles = cb_split_pixels(r->kernel, q->count, panel->vectors);
    cb_strip strip = cb_block_strip(r->kernel, panel, &tiles);
    strip.src = q->scratch;
    strip.pixel_offsets = r->window_offsets;
    strip.words = cb_products(p);
    strip.weights = panel_weights(r, p, q->group, panel);
    strip.prefetch = (const char *)strip.weights + strip.words * panel->padded_channels * CB_WORD_BYTES;
    strip.start = (const float *)r->epilogue->channel_bias + channel;
    strip.out = (float *)(q->scratch + r->sums_at_bytes);
    strip.out_stride_elems = panel->padded_channels;
    cb_strip_run(&strip, &tiles);
    for (int64_t i = 0; i < q->count; i++)
        r->epilogue->finish(r->epilogue, q->call->buffers,
                            &(cb_sums){.sums = strip.out + i * panel->padded_channels,
                                       .pixels = 1,
                                       .channels = panel->channels,
                                       .first_channel = channel,
                                       .dst_at = q->pixels[i] * p->oc + channel});
}

static void empty_queue(cb_repair_queue *q)
{
    const cb_repair *r = q->repair;
    if (q->count && q->turn++ % q->sharers == 0) {
        for (int64_t i = 0; i < q->count; i++)
            gather_window(q, q->pixels[i], q->scratch + r->window_offsets[i]);
        for (int64_t i = r->panels.first_block[q->part]; i < r->panels.first_block[q->part + 1]; i++)
            compute_panel(q, &r->panels.blocks[i]);
    }
    q->count = 0;
}

void cb_repair_pixel(cb_repair_queue *q, int64_t pixel)
{
    q->pixels[q->count++] = pixel;
    if (q->count == CB_REPAIR_PIXELS)
        empty_queue(q);
}

static void repair_share(const void *context, int thread, int64_t item)
{
    cb_repair_queue q = *(const cb_repair_queue *)context;
    void *workspace = q.call->buffers->workspace;
    q.scratch = (char *)workspace + thread * q.repair->thread_bytes;
    q.part = item / q.sharers;
    q.turn = item % q.sharers;
    for (q.group = 0; q.group < q.watch->groups; q.group++) {
        for (cb_region region = {.group = q.group}; region.image < q.watch->images; region.image++) {
            for (region.index = 0; region.index < q.watch->regions; region.index++) {
                const double excess = cb_outliers_excess(q.watch, workspace, region);
                if (excess > 1)
                    q.suspects(q.call->plan, region, excess, &q);
            }
        }
        empty_queue(&q);
    }
}

void cb_repair_run(const cb_repair *r, const cb_outliers *watch, const cb_call *call, cb_suspects_fn *suspects)
{
    if (!cb_outliers_judge(watch, call->buffers))
        return;
    const cb_repair_queue queue = {
        .repair = r, .watch = watch, .call = call, .suspects = suspects, .sharers = watch->threads / r->panels.parts};
    cb_team_each(watch->threads, r->panels.parts * queue.sharers, repair_share, &queue);
}
