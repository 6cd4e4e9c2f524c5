/* A few channels of a block at a time are copied to a window with their padding. There the rows form one run of pixels,
 * and the outputs that fall between two rows are computed and dropped. */
#include "algos/cpu/direct/planar.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WINDOW_ELEMS = 1 << 16 }; /* only a vast kernel or dilation needs more */

typedef struct {
    cb_problem problem;                 /* a pointwise layer's image is one row */
    int64_t bands, strips;              /* of an image's rows and columns */
    int64_t pitch, plane_elems, planes; /* of the window, which holds so many input channels */
    int64_t pixels, tile_pixels;        /* the sums of one output channel, in a block and in the longest tile */
    bool in_place;                      /* then src is the window, and the last strip starts early to fill its tiles */
    int64_t passes;                     /* over the window, each for a tile's output channels */
} scheme;

typedef struct {
    scheme scheme;
    cb_epilogue epilogue;
    int64_t *offsets;
    float *weights; /* by input channel, tap and output channel */
    int64_t thread_elems;
} planar;

static scheme scheme_for(const cb_request *request)
{
    enum { BLOCK_PIXELS = 1024, STRIP_COLUMNS = 256, STREAMS = 8 /* that the hardware prefetches side by side */ };
    scheme s = {.problem = request->problem, .tile_pixels = CB_PLANAR_VECTORS * cb_lanes(request->target.isa)};
    cb_problem *p = &s.problem;
    if (cb_is_pointwise(p)) {
        p->iw *= p->ih;
        p->ih = 1;
    }
    const int64_t oh = cb_oh(p), ow = cb_ow(p), rim_rows = cb_span_h(p) - 1, rim_columns = cb_span_w(p) - 1;
    const int64_t sharers = cb_div_up(request->target.threads, p->n);
    const int64_t wanted =
        cb_setting_int(&request->settings, "pixels", cb_min(BLOCK_PIXELS, cb_div_up(oh * ow, sharers)));
    s.strips = cb_div_up(ow, cb_min(wanted, oh == 1 ? ow : cb_max(STRIP_COLUMNS, 8 * rim_columns)));
    s.pitch = cb_div_up(ow, s.strips) + rim_columns;
    s.bands = cb_div_up(oh, cb_max(cb_div_up(wanted, s.pitch), cb_max(rim_rows, 1)));
    const int64_t rows = cb_div_up(oh, s.bands);
    s.pixels = cb_round_up(rows * s.pitch - rim_columns, s.tile_pixels);
    s.plane_elems = cb_round_up(s.pixels + rim_rows * s.pitch + rim_columns, CB_ALIGNMENT / sizeof(float));
    s.planes = cb_clamp(request->target.l1_bytes / 2 / (s.plane_elems * CB_WORD_BYTES), 1, p->ic);
    s.passes = cb_div_up(p->oc, CB_PLANAR_CHANNELS);
    s.in_place = cb_is_pointwise(p) && ow >= s.tile_pixels;
    if (s.in_place) {
        s.pixels = cb_min(s.pixels, ow / s.tile_pixels * s.tile_pixels);
        s.strips = cb_div_up(ow, s.pixels);
        s.plane_elems = ow;
        s.planes = cb_min(STREAMS, p->ic);
    }
    return s;
}

static int64_t window_elems(scheme s)
{
    return s.in_place ? 0 : s.planes * s.plane_elems;
}

static const char *planar_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (p->groups > 1 || p->oc >= cb_lanes(request->target.isa) || cb_is_strided(p))
        return "needs one group, stride 1, and fewer output channels than a vector";
    if (request->format != CB_FORMAT_ANY && request->format != CB_NCHW)
        return "needs nchw";
    if (cb_max(cb_span_h(p), cb_span_w(p)) > MOST_WINDOW_ELEMS || window_elems(scheme_for(request)) > MOST_WINDOW_ELEMS)
        return "needs a smaller kernel or dilation";
    return NULL;
}

static cb_status planar_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    planar *state = plan->state = cb_alloc(sizeof *state);
    if (!state)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NCHW);
    const scheme s = state->scheme = scheme_for(&plan->request);
    const int64_t taps = p->kh * p->kw, products = cb_products(p);
    state->offsets = cb_alloc(s.planes * taps * sizeof *state->offsets);
    state->weights = cb_alloc(cb_filter_elems(p) * sizeof(float));
    if (!state->offsets || !state->weights || cb_epilogue_prepare(&state->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    for (int64_t term = 0; term < s.planes * taps; term++)
        state->offsets[term] =
            term / taps * s.plane_elems + term % taps / p->kw * p->dilation_h * s.pitch + term % p->kw * p->dilation_w;
    for (int64_t i = 0; i < cb_filter_elems(p); i++)
        state->weights[i % products * p->oc + i / products] = ((const float *)weights->filter)[i];
    state->thread_elems =
        cb_round_up(window_elems(s) + p->oc * s.pixels + CB_CHANNEL_SLACK, CB_ALIGNMENT / sizeof(float));
    state->thread_elems = cb_spaced_scratch(state->thread_elems, sizeof(float), plan->request.target.threads);
    plan->workspace_bytes = state->thread_elems * sizeof(float) * plan->request.target.threads;
    cb_plan_set_variant(plan, "planar %s pixels=%" PRId64, cb_vector_isa_name(plan->request.target.isa), s.pixels);
    return CB_OK;
}

/* Copies what `plane` has under the outputs in `rows` and `columns`. The rest of the window stays zero. */
static void stage_plane(const scheme *s, const float *plane, cb_range rows, cb_range columns, float *window)
{
    const cb_problem *p = &s->problem;
    const int64_t top = rows.begin - p->pad_top, bottom = cb_min(rows.end - p->pad_top + cb_span_h(p) - 1, p->ih);
    const int64_t left = columns.begin - p->pad_left, first = cb_max(left, 0);
    const int64_t count = cb_min(columns.end - p->pad_left + cb_span_w(p) - 1, p->iw) - first;
    for (int64_t y = cb_max(top, 0); y < bottom && count > 0; y++)
        memcpy(window + (y - top) * s->pitch + first - left, plane + y * p->iw + first, count * sizeof(float));
}

static void run_block(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const planar *state = job->plan->state;
    const scheme *s = &state->scheme;
    const cb_problem *p = &s->problem;
    const cb_planar_kernels *kernels = CB_FOR_ISA(cb_planar, job->plan->request.target.isa);
    const int64_t oh = cb_oh(p), ow = cb_ow(p), taps = p->kh * p->kw, image = item / s->strips / s->bands;
    const cb_range rows = cb_share(oh, item / s->strips % s->bands, s->bands);
    const int64_t strip = item % s->strips;
    const cb_range columns = s->in_place ? (cb_range){strip * s->pixels, cb_min((strip + 1) * s->pixels, ow)}
                                         : cb_share(ow, strip, s->strips);
    const int64_t width = columns.end - columns.begin,
                  early = s->in_place ? cb_round_up(width, s->tile_pixels) - width : 0;
    const int64_t pixels = s->in_place ? early + width : s->pixels;
    float *window = (float *)job->buffers->workspace + thread * state->thread_elems;
    float *sums = window + window_elems(*s);
    memset(window, 0, window_elems(*s) * sizeof(float));

    cb_planar_args args = {.offsets = state->offsets, .weights_stride_elems = p->oc, .pixels = pixels};
    for (int64_t first = 0; first < p->ic; first += s->planes) {
        const int64_t planes = cb_min(s->planes, p->ic - first);
        const float *src = (const float *)job->buffers->src + (image * p->ic + first) * p->ih * p->iw;
        for (int64_t i = 0; i < planes && !s->in_place; i++)
            stage_plane(s, src + i * p->ih * p->iw, rows, columns, window + i * s->plane_elems);
        args.src = s->in_place ? src + columns.begin - early : window;
        args.terms = planes * taps;
        for (int64_t pass = 0; pass < s->passes; pass++) {
            const cb_range channels = cb_share(p->oc, pass, s->passes);
            args.weights = state->weights + first * taps * p->oc + channels.begin;
            args.bias = first ? NULL : (const float *)state->epilogue.channel_bias + channels.begin;
            args.sums = sums + channels.begin * pixels;
            kernels->run[channels.end - channels.begin - 1](&args);
        }
    }
    for (int64_t c = 0; c < p->oc; c++) /* f32 is finished alike in every channel, so a row can pass for a pixel */
        state->epilogue.finish(&state->epilogue, job->buffers,
                               &(cb_sums){.sums = sums + c * pixels + early,
                                          .pixels = rows.end - rows.begin,
                                          .channels = width,
                                          .sums_stride_elems = s->pitch,
                                          .dst_at = ((image * p->oc + c) * oh + rows.begin) * ow + columns.begin,
                                          .dst_stride_elems = ow});
}

static cb_status planar_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const scheme *s = &((const planar *)plan->state)->scheme;
    cb_team_each(plan->request.target.threads, s->problem.n * s->bands * s->strips, run_block,
                 &(cb_call){plan, buffers});
    return CB_OK;
}

static void planar_release(cb_plan *plan)
{
    planar *state = plan->state;
    if (!state)
        return;
    cb_epilogue_release(&state->epilogue);
    free(state->offsets);
    free(state->weights);
    free(state);
}

static double planar_cycles(const cb_request *request)
{
    const cb_model *m = request->target.model;
    const cb_target *target = &request->target;
    const scheme s = scheme_for(request);
    const cb_problem *p = &s.problem;
    const double lanes = cb_lanes(target->isa), vectors = (double)s.pixels / lanes;
    const double term = fmax((double)p->oc * m->planar_product_cycles, (double)s.passes * m->planar_load_cycles);
    const double products = vectors * ((double)cb_products(p) * term + (double)(cb_div_up(p->ic, s.planes) * p->oc));
    const double rows =
        (double)(cb_div_up(cb_oh(p), s.bands) * (!s.in_place * p->ic + p->oc) + (cb_span_h(p) - 1) * p->ic);
    const double copies = rows * ((double)s.pitch / lanes * m->planar_copy_cycles + m->planar_row_cycles);
    const int64_t blocks = p->n * s.bands * s.strips;
    const int64_t all_pixels = s.in_place ? p->n * cb_round_up(p->iw, s.tile_pixels) : blocks * s.pixels;
    const double image_bytes = cb_image_bytes(p);
    const double fetch =
        cb_fetch_cycles(target, image_bytes / (double)blocks, image_bytes / target->threads, image_bytes);
    return cb_team_cycles(target, products + copies + fetch + m->planar_block_cycles, 1, blocks, s.pixels, all_pixels);
}

const cb_path cb_planar_path = {
    .name = "planar",
    .takes = "dtype=f32 " CB_TAKES_CPU_EPILOGUE,
    .declines = planar_declines,
    .prepare = planar_prepare,
    .run = planar_run,
    .release = planar_release,
    .cycles = planar_cycles,
};
