/* `strassen`: a 1x1 layer, or a view of one, in seven products of quarters in place of eight. In Winograd's form of the
 * step, most of the additions are free, as one product starts from the sums of another. */
#include "algos/cpu/direct/direct.h"
#include "algos/cpu/epilogue/planes.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/shares.h"
#include "algos/cpu/outliers/repair.h"
#include "algos/cpu/strassen/scheme.h"
#include "algos/cpu/strassen/sums.h"
#include "algos/cpu/strassen/view.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <stdlib.h>

static const cb_option strassen_options[] = {CB_PIXELS_OPTION, CB_STRIP_OPTIONS, CB_PRODUCTS_OPTION, {0}};

typedef enum { S1, S2, S3, S4, A11, A12, A22 } operand;
/* Running sums in scratch, then where they start and end. */
typedef enum { X, Y, Z, FINISHING, BIAS, C11, C12, C21, C22 } place;

typedef struct {
    operand src;
    float filter[4]; /* the shares of B11, B12, B21 and B22 */
    place from, to;
} product;

/* C22 = Y + Z - X comes before the last. All sums start from the left half's bias, so the right half's are shifted. */
static const product products[CB_STRASSEN_PRODUCTS] = {
    {A11, {1, 0, 0, 0}, BIAS, X},  {A12, {0, 0, 1, 0}, X, C11}, {S2, {1, -1, 0, 1}, X, X},  {S3, {0, -1, 0, 1}, X, Y},
    {A22, {-1, 1, 1, -1}, Y, C21}, {S1, {-1, 1, 0, 0}, X, Z},   {S4, {0, 0, 0, 1}, Z, C12},
};

/* A block of `panels` stands for twice its channels of dst: the left half from twice its first, and then the right. */
typedef struct {
    cb_problem layer, problem; /* the second is the view */
    cb_strassen_scheme scheme;
    cb_panels panels;
    cb_epilogue epilogue;
    bool writes_planes;
    cb_planes planes;
    const cb_strassen_sums *sums;
    float *weights; /* by group, block, product and chunk */
    float *bias;    /* by the view's channel */
    float *shifts;  /* from the left half's bias to the right's */
    int64_t *pixel_offsets, *s_offsets;
    int64_t s_stride_elems, s_elems, sums_elems, thread_elems; /* scratch has S1 to S4, the sums, then the window */
    cb_outliers watch;                                         /* a region is a block's pixels in one image */
    cb_repair repair;
    double bias_energy, bias_level; /* what the bias adds to each region's */
} strassen;

/* Of one product. */
static int64_t stored_words(const strassen *s)
{
    return s->scheme.words + s->scheme.chunks * s->scheme.kernel->trailer_words;
}

static float *block_weights(const strassen *s, int64_t group, const cb_panel_block *block)
{
    return s->weights + (group * s->scheme.channels + block->first) * CB_STRASSEN_PRODUCTS * stored_words(s);
}

/* 0 for a channel of padding, and for the second copy of the middle word. */
static double quarter_weight(const strassen *s, const void *filter, int64_t group, int64_t channel, bool lower,
                             int64_t word)
{
    const cb_problem *p = &s->problem;
    const int64_t input = lower ? cb_group_ic(p) / 2 + word : word;
    if (channel >= cb_group_oc(p) || (lower && input < s->scheme.words))
        return 0;
    return cb_load(p->dtype, filter, cb_view_weight(&s->layer, group, channel, input));
}

static void pack_block(const strassen *s, const void *filter, int64_t group, const cb_panel_block *block)
{
    const int64_t words = s->scheme.words, stored = stored_words(s), width = block->channels / block->panels;
    const int64_t chunks = s->scheme.chunks, chunk_words = words / chunks;
    const float *bias = s->bias + group * cb_group_oc(&s->problem) + 2 * block->first;
    for (int64_t c = 0; c < block->channels; c++) {
        s->shifts[group * s->scheme.channels + block->first + c] = bias[block->channels + c] - bias[c];
        for (int64_t word = 0; word < words; word++) {
            double b[4];
            for (int i = 0; i < 4; i++)
                b[i] = quarter_weight(s, filter, group, 2 * block->first + i % 2 * block->channels + c, i / 2, word);
            const int64_t chunk = word / chunk_words;
            const cb_range own = cb_stored_words(s->scheme.kernel, cb_share(words, chunk, chunks), chunk);
            float *to = block_weights(s, group, block) +
                        cb_panel_place(block, own, c / width, own.begin + word % chunk_words) + c % width;
            for (const product *m = products; m < products + CB_STRASSEN_PRODUCTS; m++, to += stored * block->channels)
                *to = (float)(m->filter[0] * b[0] + m->filter[1] * b[1] + m->filter[2] * b[2] + m->filter[3] * b[3]);
        }
    }
    cb_cross_weights(s->scheme.kernel, block_weights(s, group, block), CB_STRASSEN_PRODUCTS * chunks * block->panels,
                     block->vectors, chunk_words);
}

/* An output passes through up to four products' running sums, of operands that are sums themselves. They start from the
 * bias of another channel, so a loud bias counts as loud src does. */
static cb_status guard(strassen *s, cb_plan *plan, const void *filter)
{
    const double roundings_a_word = 16, bias_roundings_a_word = 4;
    const cb_problem *p = &s->problem;
    const cb_window *w = &s->scheme.window;
    const cb_filter_energy energy = cb_filter_energy_of(&s->layer, filter);
    for (int64_t c = 0; c < p->oc; c++) {
        const double square = pow(s->bias[c], 2);
        s->bias_energy += square / energy.mean / (double)p->oc;
        s->bias_level = fmax(s->bias_level, square / energy.largest * bias_roundings_a_word / roundings_a_word);
    }
    const cb_status status =
        cb_repair_prepare(&s->repair, plan, s->writes_planes ? &s->planes.as_nhwc : &s->epilogue, filter);
    s->watch = cb_outliers_plan(plan, p->groups, w->z.blocks * w->y.blocks * w->x.blocks, filter, energy,
                                roundings_a_word * (double)(s->scheme.words + 1));
    return status;
}

static bool writes_planes(const cb_request *request)
{
    return request->format == CB_NCHW && request->problem.dtype == CB_F32 && !request->problem.transposed;
}

static cb_status strassen_prepare(cb_plan *plan, const cb_weights *weights)
{
    if (cb_least_shares(&plan->request.problem, weights->filter).tap < CB_LEAST_TAP_SHARE)
        return cb_leave_to_direct(plan, weights);
    strassen *s = plan->state = cb_alloc(sizeof *s);
    if (!s)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NHWC);
    s->layer = plan->request.problem;
    s->writes_planes = writes_planes(&plan->request);
    if (s->writes_planes)
        plan->dst = cb_dst_tensor(&s->layer, CB_NCHW);
    s->problem = cb_view_of(&s->layer);
    const cb_problem *p = &s->problem;
    cb_crossed_weigh(&plan->request, weights->filter);
    s->scheme = cb_strassen_cut(&plan->request);
    s->sums = CB_FOR_ISA(cb_sums_of_quarters, plan->request.target.isa);
    const cb_strassen_scheme *cut = &s->scheme;
    if (cb_panels_cut(&s->panels, cut->kernel->lanes, cut->channels, cut->parts, cut->vectors, cut->block_panels) !=
            CB_OK ||
        cb_epilogue_prepare(&s->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    s->planes = cb_planes_of(plan, &s->epilogue);
    s->weights = cb_alloc(p->groups * cut->channels * CB_STRASSEN_PRODUCTS * stored_words(s) * sizeof(float));
    s->bias = cb_alloc((p->oc + CB_CHANNEL_SLACK) * sizeof(float));
    s->shifts = cb_alloc(p->groups * cut->channels * sizeof(float));
    s->pixel_offsets = cb_alloc(cut->window.block_pixels * sizeof *s->pixel_offsets);
    s->s_offsets = cb_alloc(cut->pixels * sizeof *s->s_offsets);
    if (!s->weights || !s->bias || !s->shifts || !s->pixel_offsets || !s->s_offsets)
        return CB_NO_MEMORY;

    s->s_stride_elems = cb_round_up(cut->words, cut->kernel->lanes);
    s->s_elems = cb_odd_lines_elems(cut->window.n.block_outputs * cut->pixels * s->s_stride_elems);
    s->sums_elems = cb_odd_lines_elems(cut->window.n.block_outputs * cut->pixels * s->panels.widest_block);
    s->thread_elems = 4 * (s->s_elems + s->sums_elems) + cut->staged_bytes / CB_WORD_BYTES;
    for (int64_t pixel = 0; pixel < cut->window.block_pixels; pixel++)
        s->pixel_offsets[pixel] = cb_window_pixel_offset(&cut->window, pixel);
    for (int64_t pixel = 0; pixel < cut->pixels; pixel++)
        s->s_offsets[pixel] = pixel * s->s_stride_elems * CB_WORD_BYTES;
    for (int64_t c = 0, oc = cb_group_oc(&s->layer); c < p->oc; c++)
        s->bias[c] = ((const float *)s->epilogue.channel_bias)[c / cb_group_oc(p) * oc + c % oc];
    for (int64_t group = 0; group < p->groups; group++)
        for (int64_t i = 0; i < s->panels.first_block[cut->parts]; i++)
            pack_block(s, weights->filter, group, &s->panels.blocks[i]);

    s->thread_elems = cb_spaced_scratch(s->thread_elems, sizeof(float), plan->request.target.threads);
    plan->workspace_bytes = s->thread_elems * sizeof(float) * plan->request.target.threads;
    cb_plan_set_variant(plan, "%s %dx%d pixels=%" PRId64 " panels=%" PRId64 " split=%" PRId64 "%s",
                        cb_vector_isa_name(plan->request.target.isa), cut->kernel->most_pixels[cut->vectors - 1],
                        cut->vectors * cut->kernel->lanes, cut->window.block_pixels, s->panels.blocks[0].panels,
                        cut->parts, cb_crossed_suffix(cut->kernel));
    return guard(s, plan, weights->filter);
}

/* One image of a block of pixels, and one block of panels. */
typedef struct {
    const strassen *state;
    const cb_buffers *buffers;
    float *scratch;
    cb_block pixels;
    int64_t images, image; /* in the block */
    int64_t half, lower;   /* the pixels in a half, and the first of the lower */
    int64_t group;
    const cb_panel_block *block;
} step;

static float *sums_at(const step *t, place sums)
{
    return t->scratch + 4 * t->state->s_elems + sums * t->state->sums_elems + t->image * t->half * t->block->channels;
}

static float *operand_at(const step *t, operand sum)
{
    return t->scratch + sum * t->state->s_elems + t->image * t->half * t->state->s_stride_elems;
}

/* In the block. */
static int64_t first_pixel(const step *t, bool is_lower)
{
    return t->image * (t->half + t->lower) + is_lower * t->lower;
}

static cb_sums quarter_of(const step *t, place quarter)
{
    const int64_t oc = t->state->problem.oc, channels = t->block->channels;
    const int64_t group_oc = cb_group_oc(&t->state->problem);
    const int64_t in_group = 2 * t->block->first + (quarter - C11) % 2 * channels,
                  first = t->group * group_oc + in_group;
    return (cb_sums){.sums = sums_at(t, FINISHING),
                     .pixels = t->half,
                     .channels = cb_clamp(group_oc - in_group, 0, channels),
                     .sums_stride_elems = channels,
                     .first_channel = first,
                     .dst_at = (t->pixels.first_pixel + first_pixel(t, quarter >= C21)) * oc + first,
                     .dst_stride_elems = oc};
}

static bool goes_straight(const step *t, place to)
{
    const strassen *s = t->state;
    return to >= C11 && s->epilogue.is_plain_but_for_z && !s->layer.transposed && !s->writes_planes &&
           quarter_of(t, to).channels == t->block->channels;
}

/* Points the strip at scratch, or at a quarter of dst. */
static void aim(const step *t, place to, cb_strip *strip)
{
    if (goes_straight(t, to)) {
        cb_strip_aim_at_dst(strip, &t->state->epilogue, t->buffers, quarter_of(t, to).dst_at, t->state->problem.oc);
        return;
    }
    strip->out = sums_at(t, to < C11 ? to : FINISHING);
    strip->out_stride_elems = t->block->channels;
    strip->z = NULL;
    strip->clamp = to >= C11 && t->state->writes_planes ? t->state->epilogue.clamp : CB_NO_CLAMP;
}

static void finish(const step *t, place to)
{
    const cb_epilogue *e = &t->state->epilogue;
    if (to >= C11 && !goes_straight(t, to)) {
        cb_sums quarter = quarter_of(t, to);
        if (t->state->writes_planes) {
            quarter.dst_at = cb_place_in_planes(&t->state->planes, quarter.dst_at);
            cb_finish_planes(&t->state->planes, t->buffers, &quarter);
        } else if (t->state->layer.transposed) {
            cb_scatter_patches(&t->state->layer, e, t->buffers, &quarter);
        } else {
            e->finish(e, t->buffers, &quarter);
        }
    }
}

static void add_last_quarter(const step *t)
{
    const strassen *s = t->state;
    cb_strip aimed = {0};
    aim(t, C22, &aimed);
    s->sums->last_quarter(&(cb_last_quarter){.x = sums_at(t, X),
                                             .y = sums_at(t, Y),
                                             .z = sums_at(t, Z),
                                             .shift = s->shifts + t->group * s->scheme.channels + t->block->first,
                                             .residual = aimed.z,
                                             .out = aimed.out,
                                             .out_stride_elems = aimed.out_stride_elems,
                                             .clamp = aimed.clamp,
                                             .pixels = t->half,
                                             .channels = t->block->channels});
    finish(t, C22);
}

/* Between its chunks, a quarter of dst waits in FINISHING. */
static void run_chunk(const step *t, const product *m, int64_t chunk, cb_strip *strip, const cb_tiles *tiles)
{
    const strassen *s = t->state;
    const place waits = m->to < C11 ? m->to : FINISHING;
    const place from = chunk ? waits : m->from, to = chunk + 1 < s->scheme.chunks ? waits : m->to;
    if (m->to == C12 && chunk == 0)
        add_last_quarter(t);
    strip->src = m->src <= S4 ? (const char *)operand_at(t, m->src)
                              : t->pixels.src + (m->src != A11) * (s->scheme.window.channels / 2) * CB_WORD_BYTES;
    strip->src += chunk * strip->words * CB_WORD_BYTES;
    strip->pixel_offsets = m->src <= S4 ? s->s_offsets : s->pixel_offsets + first_pixel(t, m->src == A22);
    strip->start = from == BIAS ? s->bias + quarter_of(t, C11).first_channel : sums_at(t, from);
    strip->start_stride_elems = from == BIAS ? 0 : t->block->channels;
    aim(t, to, strip);
    cb_strip_run(strip, tiles);
    finish(t, to);
}

/* A chunk's weights serve all images of the block before the next one's come. */
static void run_products(step *t)
{
    const strassen *s = t->state;
    const cb_tiles tiles = cb_split_pixels(s->scheme.kernel, t->half, t->block->vectors);
    const float *weights = block_weights(s, t->group, t->block);
    cb_strip strip = cb_block_strip(s->scheme.kernel, t->block, &tiles);
    strip.words = s->scheme.words / s->scheme.chunks;
    strip.prefetch_step_bytes = cb_div_up(strip.prefetch_step_bytes, t->images);
    for (const product *m = products; m < products + CB_STRASSEN_PRODUCTS; m++) {
        for (int64_t chunk = 0; chunk < s->scheme.chunks; chunk++) {
            strip.weights = weights;
            weights += (strip.words + s->scheme.kernel->trailer_words) * t->block->channels;
            strip.prefetch = (const char *)weights;
            for (t->image = 0; t->image < t->images; t->image++)
                run_chunk(t, m, chunk, &strip, &tiles);
        }
    }
}

static cb_pair_squares add_src(const step *t)
{
    const strassen *s = t->state;
    cb_src_sums sums = {.src = t->pixels.src,
                        .upper_offsets = s->pixel_offsets + first_pixel(t, false),
                        .lower_offsets = s->pixel_offsets + first_pixel(t, true),
                        .pixels = t->half,
                        .words = s->scheme.words,
                        .right_word = s->scheme.window.channels / 2,
                        .s_stride_elems = s->s_stride_elems};
    for (operand i = S1; i <= S4; i++)
        sums.s[i] = operand_at(t, i);
    return s->sums->src_sums(&sums);
}

static void note(const step *t, int thread, cb_region region, cb_pair_squares squares)
{
    const strassen *s = t->state;
    const double pair_elems = 4 * (double)s->scheme.words;
    const double energy = squares.all / pair_elems / (double)t->half + s->bias_energy;
    const double level = isnan(energy) ? INFINITY : squares.loudest / pair_elems + s->bias_level;
    cb_outliers_note(&s->watch, t->buffers->workspace, thread, region, energy, level);
}

static cb_block open_block(const step *t, int64_t block, cb_range images)
{
    const strassen *s = t->state;
    float *staged = t->scratch + 4 * (s->s_elems + s->sums_elems);
    if (!cb_gathers_patches(&s->layer))
        return cb_window_open(&s->scheme.window, t->buffers->src, block, t->group, (char *)staged);
    const cb_range own = cb_window_pixels_in_image(&s->scheme.window, block % s->watch.regions);
    const cb_range pixels = {images.begin * s->problem.iw + own.begin, (images.end - 1) * s->problem.iw + own.end};
    cb_gather_patches(&s->layer, s->scheme.window.staging.copy, t->buffers->src, t->group, pixels, staged);
    return (cb_block){.src = (char *)staged, .first_pixel = pixels.begin, .pixels = pixels.end - pixels.begin};
}

static void run_item(const void *context, int thread, int64_t item)
{
    step t = *(const step *)context;
    const strassen *s = t.state;
    const cb_window *w = &s->scheme.window;
    const int64_t part = item / w->blocks % s->panels.parts, block = item % w->blocks;
    const cb_range images = cb_share(w->n.outputs, block / s->watch.regions, w->n.blocks);
    t.group = item / w->blocks / s->panels.parts;
    t.scratch = (float *)t.buffers->workspace + thread * s->thread_elems;
    t.pixels = open_block(&t, block, images);
    t.images = images.end - images.begin;
    t.lower = t.pixels.pixels / t.images / 2;
    t.half = t.pixels.pixels / t.images - t.lower;
    for (t.image = 0; t.image < t.images; t.image++) {
        const cb_pair_squares squares = add_src(&t);
        if (part == 0)
            note(&t, thread, (cb_region){t.group, images.begin + t.image, block % s->watch.regions}, squares);
    }
    for (int64_t i = s->panels.first_block[part]; i < s->panels.first_block[part + 1]; i++) {
        t.block = &s->panels.blocks[i];
        run_products(&t);
    }
}

static void suspects(const cb_plan *plan, cb_region region, double excess, cb_repair_queue *queue)
{
    (void)excess;
    const strassen *s = plan->state;
    const cb_range pixels = cb_window_pixels_in_image(&s->scheme.window, region.index);
    const int64_t first = region.image * cb_dst_pixels(&s->problem), taps = s->problem.oc / s->layer.oc;
    for (int64_t pixel = first + pixels.begin; pixel < first + pixels.end; pixel++)
        for (int64_t tap = 0; tap < taps; tap++)
            cb_repair_pixel(queue, s->layer.transposed ? cb_patch_pixel(&s->layer, pixel, tap) : pixel);
}

static cb_status strassen_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const strassen *s = plan->state;
    const int64_t items = s->problem.groups * s->panels.parts * s->scheme.window.blocks;
    cb_outliers_start(&s->watch, buffers->workspace);
    cb_team_each(plan->request.target.threads, items, run_item, &(step){.state = s, .buffers = buffers});
    cb_repair_run(&s->repair, &s->watch, &(cb_call){plan, buffers}, suspects);
    return CB_OK;
}

static void strassen_release(cb_plan *plan)
{
    strassen *s = plan->state;
    if (!s)
        return;
    cb_panels_release(&s->panels);
    cb_epilogue_release(&s->epilogue);
    cb_repair_release(&s->repair);
    free(s->weights);
    free(s->bias);
    free(s->shifts);
    free(s->pixel_offsets);
    free(s->s_offsets);
    free(s);
}

static double strassen_cycles(const cb_request *request)
{
    return cb_strassen_cut(request).cycles +
           (writes_planes(request) ? cb_plane_writing_cycles(request) : cb_conversion_cycles(request, CB_NHWC));
}

const cb_algo cb_strassen = {
    .name = "strassen",
    .summary = "1x1 layers and patches with one step of Strassen's product: 7/8 of the multiplications",
    .options = strassen_options,
    .takes = CB_TAKES_FLOATS CB_TAKES_CPU_EPILOGUE "depth transposed ",
    .declines = cb_strassen_declines,
    .prepare = strassen_prepare,
    .run = strassen_run,
    .release = strassen_release,
    .cycles = strassen_cycles,
};
