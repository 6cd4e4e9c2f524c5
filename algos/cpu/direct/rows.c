#include "algos/cpu/direct/rows.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <stdlib.h>

enum { FINISH_ELEMS = 1024 }; /* small planes wait for each other, until their sums are worth a call */

typedef struct {
    const cb_rows_kernel *kernel;
    cb_epilogue epilogue;
    float *weights; /* by channel */
    int64_t thread_elems;
} rows;

/* NULL where none fits. */
static const cb_rows_kernel *kernel_for(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const int64_t oh = cb_oh(p);
    const cb_rows_kernel *best = NULL;
    for (const cb_rows_kernel *k = request->target.isa == CB_ISA_AVX2 ? cb_rows_kernels_avx2 : cb_rows_kernels_avx512;
         k->run; k++)
        if (k->taps == p->kh && k->stride == p->stride_h && k->stride == p->stride_w && k->tile <= oh &&
            (!best || cb_round_up(oh, k->tile) <= cb_round_up(oh, best->tile)))
            best = k;
    return best;
}

static const char *rows_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (request->format != CB_NCHW && !cb_setting_is(&request->settings, "path", "rows"))
        return "needs nchw"; /* in which alone it wins */
    if (!cb_is_depthwise(p) || request->target.isa < CB_ISA_AVX2)
        return "needs a depthwise layer, and AVX2";
    if (p->dilation_h > 1 || cb_max(p->pad_top, p->pad_bottom) > p->kh / 2 || !kernel_for(request))
        return "needs a tile of rows or more, under a usual kernel height, stride and padding";
    return NULL;
}

static cb_status rows_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    const cb_target *target = &plan->request.target;
    const int64_t taps = p->kh * p->kw;
    rows *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NCHW);
    state->kernel = kernel_for(&plan->request);
    state->weights = cb_alloc(p->oc * (1 + taps) * sizeof(float));
    if (!state->weights || cb_epilogue_prepare(&state->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    for (int64_t c = 0; c < p->oc; c++) {
        float *own = state->weights + c * (1 + taps);
        *own = ((const float *)state->epilogue.channel_bias)[c];
        for (int64_t tap = 0; tap < taps; tap++)
            own[1 + tap % p->kw * p->kh + tap / p->kw] = ((const float *)weights->filter)[c * taps + tap];
    }
    const int64_t sums = cb_round_up(FINISH_ELEMS + 2 * state->kernel->tile * plan->dst.w + CB_CHANNEL_SLACK,
                                     CB_ALIGNMENT / sizeof(float));
    state->thread_elems = cb_spaced_scratch(state->epilogue.is_plain ? 0 : sums, sizeof(float), target->threads);
    plan->workspace_bytes = state->thread_elems * sizeof(float) * target->threads;
    cb_plan_set_variant(plan, "rows %dx%d %s", state->kernel->taps, state->kernel->tile,
                        cb_vector_isa_name(target->isa));
    return CB_OK;
}

/* Floats are finished alike in every channel, so these places of dst can pass for a pixel. */
static void finish(const cb_call *job, const float *sums, cb_range places)
{
    const cb_epilogue *e = &((const rows *)job->plan->state)->epilogue;
    e->finish(e, job->buffers,
              &(cb_sums){.sums = sums, .pixels = 1, .channels = places.end - places.begin, .dst_at = places.begin});
}

/* A plane's last band steps back, and repeats some rows. It goes with the band before it, so that no two threads write
 * one output. */
static void run_share(const void *context, int thread, int threads)
{
    const cb_call *job = context;
    const cb_problem *p = &job->plan->request.problem;
    const rows *state = job->plan->state;
    const int64_t tile = state->kernel->tile, oh = job->plan->dst.h, ow = job->plan->dst.w, bands = oh / tile;
    const cb_range share = cb_share(p->n * p->oc * bands, thread, threads);
    cb_rows_band band = {.src = job->buffers->src,
                         .iw = p->iw,
                         .ow = ow,
                         .kw = p->kw,
                         .pad_left = p->pad_left,
                         .dilation_w = p->dilation_w,
                         .clamp = state->epilogue.clamp};
    float *sums = state->epilogue.is_plain ? NULL : (float *)job->buffers->workspace + thread * state->thread_elems;
    int64_t plane = share.begin / bands, channel = plane % p->oc;
    cb_range waiting = {0}; /* the places of dst whose sums are not yet finished */
    for (; plane * bands < share.end; plane++, channel = channel + 1 < p->oc ? channel + 1 : 0) {
        const int64_t end = (plane + 1) * bands <= share.end ? oh : (share.end - plane * bands) * tile;
        band.weights = state->weights + channel * (1 + p->kh * p->kw);
        for (int64_t next = cb_max(share.begin - plane * bands, 0) * tile; next < end; next += tile) {
            const int64_t y = cb_min(next, oh - tile), top = y * p->stride_h - p->pad_top,
                          dst_at = (plane * oh + y) * ow;
            band.src_at = (plane * p->ih + top) * p->iw;
            band.rows = (cb_range){-top, p->ih - top};
            if (sums && y == next && waiting.end - waiting.begin >= FINISH_ELEMS) {
                finish(job, sums, waiting);
                waiting.begin = waiting.end;
            }
            waiting = (cb_range){waiting.end ? waiting.begin : dst_at, dst_at + tile * ow};
            band.out = sums ? sums + (dst_at - waiting.begin) : (float *)job->buffers->dst + dst_at;
            state->kernel->run(&band);
        }
    }
    if (sums)
        finish(job, sums, waiting);
}

static cb_status rows_run(const cb_plan *plan, const cb_buffers *buffers)
{
    cb_team_run(plan->request.target.threads, run_share, &(cb_call){plan, buffers});
    return CB_OK;
}

static void rows_release(cb_plan *plan)
{
    rows *state = plan->state;
    if (!state)
        return;
    cb_epilogue_release(&state->epilogue);
    free(state->weights);
    free(state);
}

/* As the lanes path does, it leaves out the trips to memory. */
static double rows_cycles(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_model *m = request->target.model;
    const cb_rows_kernel *k = kernel_for(request);
    const int64_t lanes = cb_lanes(request->target.isa), loads = k->stride * ((k->tile - 1) * k->stride + k->taps);
    const double column = k->taps * k->tile / 2.0 + (double)loads * m->rows_load_cycles;
    const double tile = (double)p->kw * column + k->tile * (cb_ow(p) < lanes && lanes < 16 ? 10 : 1);
    return (double)(p->n * p->oc * cb_div_up(cb_oh(p), k->tile)) *
           ((double)cb_div_up(cb_ow(p), lanes) * tile + m->planar_row_cycles) / request->target.threads;
}

const cb_path cb_rows_path = {
    .name = "rows",
    .takes = "dtype=f32 " CB_TAKES_CPU_EPILOGUE,
    .declines = rows_declines,
    .prepare = rows_prepare,
    .run = rows_run,
    .release = rows_release,
    .cycles = rows_cycles,
    .format = cb_always_nchw,
};
