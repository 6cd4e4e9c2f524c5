/* Cuts each image into overlapping tiles, and keeps the outputs of a tile that wrapping round has not spoiled. */
#include "algos/algo.h"

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/fft/transform.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/outliers/outliers.h"
#include "algos/cpu/path.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <math.h>
#include <stdlib.h>

enum { LONGEST_KERNEL = 101 }; /* leaves the largest tile 28 outputs */
enum { ROUNDINGS = 100 };      /* a few in each pass, and a lone outlier spreads its share unevenly */

static const int tile_sizes[] = {8, 12, 16, 18, 24, 32, 36, 48, 54, 64, 72, 96, 108, CB_FFT_MOST_POINTS};

typedef struct {
    int size;
    int64_t tiles, outputs; /* along the image, and in one tile */
} axis_tiling;

typedef struct {
    const cb_fft_kernels *kernels;
    cb_fft_shape shape;
    axis_tiling y, x;
    cb_epilogue epilogue;
    int64_t lanes, vectors;
    char *spectra;
    float *taps;       /* the filter, by vector and tap */
    cb_outliers watch; /* its groups are the vectors, and its regions the tiles */
    int64_t spectrum_bytes, tile_bytes, thread_bytes;
} fft_state;

static const char *fft_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (p->groups != p->ic || p->groups != p->oc)
        return "needs a depthwise layer";
    if (cb_is_strided(p) || cb_is_dilated(p))
        return "needs stride 1 and dilation 1";
    if (cb_max(p->kh, p->kw) > LONGEST_KERNEL)
        return "needs a kernel of at most 101 x 101";
    if (cb_max(p->kh, p->kw) > cb_setting_int(&request->settings, "tile", CB_FFT_MOST_POINTS))
        return "needs a tile as large as the kernel";
    return NULL;
}

/* Into as few passes as can be, with radices as even as can be. Returns how many. */
static int factor(int points, cb_fft_pass passes[CB_FFT_MOST_PASSES])
{
    static const int radices[] = {3, 4, 6, 8, 9};
    const int count = points <= 9 ? 1 : points <= 9 * 9 ? 2 : 3;
    for (int i = 0, blocks = 1; i < count; blocks *= passes[i++].radix) {
        const int *radix = radices;
        while (points % *radix || pow(*radix, count - i) < points)
            radix++;
        points /= *radix;
        passes[i] = (cb_fft_pass){.radix = *radix, .blocks = blocks, .part = points};
    }
    return count;
}

/* For each real point of a tile: the passes both ways, and half of the work between them. */
static double axis_cycles(const cb_model *m, int points)
{
    const double bits_a_pass = 2.8; /* of a mean radix: smaller ones make more passes, with less arithmetic in each */
    return m->fft_pass_cycles * log2(points) / bits_a_pass + m->fft_point_cycles;
}

/* When one tile holds the whole axis, what wraps round lands on the leading padding, so it needs that much less room.
 */
static axis_tiling tile_axis(const cb_request *request, int64_t inputs, int64_t outputs, int64_t taps, int64_t pad)
{
    const int64_t span = outputs + taps - 1, most = cb_setting_int(&request->settings, "tile", CB_FFT_MOST_POINTS);
    const int64_t whole = cb_max(cb_max(cb_min(pad + inputs, span), span - pad), outputs);
    const cb_model *m = request->target.model;
    axis_tiling best = {0};
    double least = INFINITY;
    for (size_t i = 0; i < CB_COUNT(tile_sizes) && tile_sizes[i] <= most; i++) {
        const int size = tile_sizes[i];
        if (size < taps)
            continue;
        const int64_t each = size >= whole ? outputs : size - taps + 1, tiles = cb_div_up(outputs, each);
        /* Large tiles leave L2. */
        const double cycles = (double)(tiles * size) * (axis_cycles(m, size) + size * m->fft_size_cycles);
        if (cycles < least) {
            least = cycles;
            best = (axis_tiling){.size = size, .tiles = tiles, .outputs = each};
        }
    }
    return best;
}

static void tile_image(const cb_request *request, axis_tiling *y, axis_tiling *x)
{
    const cb_problem *p = &request->problem;
    *y = tile_axis(request, p->ih, cb_oh(p), p->kh, p->pad_top);
    *x = tile_axis(request, p->iw, cb_ow(p), p->kw, p->pad_left);
}

static cb_format format_for(const cb_request *request)
{
    return request->format == CB_NHWC || request->problem.ic == 1 ? CB_NHWC : cb_vector_format(request->target.isa);
}

static double fft_cycles(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_model *m = request->target.model;
    axis_tiling y, x;
    tile_image(request, &y, &x);
    const double planes = (double)(p->n * cb_div_up(p->ic, cb_lanes(request->target.isa)));
    const double spectra_bytes = (double)(p->ic * y.size * x.size * CB_WORD_BYTES),
                 all_bytes = spectra_bytes + cb_image_bytes(p);
    const int threads = request->target.threads;
    return cb_fetch_cycles(&request->target, spectra_bytes / threads, all_bytes / threads, all_bytes) +
           planes * (double)(y.tiles * y.size) * (double)(x.tiles * x.size) *
               (axis_cycles(m, y.size) + axis_cycles(m, x.size / 2)) / fmin(planes, threads) +
           cb_conversion_cycles(request, format_for(request));
}

static cb_root root_at(double turns)
{
    return (cb_root){(float)cos(2 * M_PI * turns), (float)sin(2 * M_PI * turns)};
}

static void set_axis(cb_fft_axis *axis, int points)
{
    axis->points = points;
    axis->count = factor(points, axis->passes);
    for (int j = 0; j < points; j++)
        axis->roots[j] = root_at(-(double)j / points);
}

static void set_shape(cb_fft_shape *shape, int rows, int columns)
{
    set_axis(&shape->y, rows);
    set_axis(&shape->x, columns / 2);
    for (int j = 0; j < columns / 2; j++)
        shape->folds[j] = root_at(0.5 * j / columns);
    shape->pitch = columns / 2 | 1; /* so that a column spreads over the cache's sets */
}

static cb_fft_input filter_input(const fft_state *f, const cb_problem *p, int64_t vector)
{
    return (cb_fft_input){.values = f->taps + vector * p->kh * p->kw * f->lanes,
                          .dtype = CB_F32,
                          .row_elems = p->kw * f->lanes,
                          .pixel_elems = f->lanes,
                          .channels = f->lanes,
                          .rows = {0, p->kh},
                          .columns = {0, p->kw}};
}

static cb_status transform_filter(fft_state *f, const cb_problem *p, const void *filter)
{
    const int64_t taps = p->kh * p->kw;
    char *tile = cb_alloc(f->tile_bytes);
    if (!tile)
        return CB_NO_MEMORY;
    for (int64_t c = 0; c < p->oc; c++)
        for (int64_t tap = 0; tap < taps; tap++)
            f->taps[(c / f->lanes * taps + tap) * f->lanes + c % f->lanes] =
                (float)cb_load(p->dtype, filter, c * taps + tap);
    for (int64_t vector = 0; vector < f->vectors; vector++) {
        const cb_fft_input input = filter_input(f, p, vector);
        f->kernels->transform_filter(&f->shape, &input, tile, f->spectra + vector * f->spectrum_bytes);
    }
    free(tile);
    return CB_OK;
}

static cb_status fft_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    const cb_isa isa = plan->request.target.isa;
    fft_state *f = plan->state = cb_alloc(sizeof *f);
    if (!f)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, format_for(&plan->request));
    f->kernels = CB_FOR_ISA(cb_fft_transforms, isa);
    f->lanes = cb_lanes(isa);
    f->vectors = cb_div_up(p->oc, f->lanes);
    tile_image(&plan->request, &f->y, &f->x);
    set_shape(&f->shape, f->y.size, f->x.size);

    const int64_t vector_bytes = f->lanes * (int64_t)sizeof(float);
    f->spectrum_bytes = vector_bytes * f->y.size * f->x.size;
    f->tile_bytes = 2 * vector_bytes * f->y.size * f->shape.pitch;
    f->thread_bytes = cb_round_up(f->tile_bytes + vector_bytes * f->x.size, CB_ALIGNMENT);
    f->thread_bytes = cb_spaced_scratch(f->thread_bytes, 1, plan->request.target.threads);
    plan->workspace_bytes = f->thread_bytes * plan->request.target.threads;
    f->spectra = cb_alloc(f->vectors * f->spectrum_bytes);
    f->taps = cb_alloc(f->vectors * p->kh * p->kw * vector_bytes);
    if (!f->spectra || !f->taps || cb_epilogue_prepare(&f->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    f->watch = cb_outliers_plan(plan, f->vectors, f->y.tiles * f->x.tiles, weights->filter,
                                cb_filter_energy_of(p, weights->filter), ROUNDINGS);
    cb_plan_set_variant(plan, "%s %dx%d", cb_vector_isa_name(isa), f->y.size, f->x.size);
    return transform_filter(f, p, weights->filter);
}

/* A vector's tiles follow each other, so that its spectrum stays in the cache. */
static cb_region region_of(const cb_outliers *w, int64_t item)
{
    return (cb_region){
        .group = item / w->regions / w->images, .image = item / w->regions % w->images, .index = item % w->regions};
}

static void compute_tile(const cb_call *job, int thread, cb_region region, bool directly)
{
    const cb_tensor *src = &job->plan->src, *dst = &job->plan->dst;
    const cb_problem *p = &job->plan->request.problem;
    const fft_state *f = job->plan->state;
    const int64_t image = region.image, vector = region.group;
    const int64_t y = region.index / f->x.tiles * f->y.outputs, x = region.index % f->x.tiles * f->x.outputs;
    const int64_t top = y - p->pad_top, left = x - p->pad_left, channel = vector * f->lanes;
    const int64_t channels = cb_min(f->lanes, p->oc - channel), pixel_elems = cb_tensor_pixel_stride(src);
    char *tile = (char *)job->buffers->workspace + thread * f->thread_bytes, *sums = tile + f->tile_bytes;

    const cb_fft_input input = {.values = job->buffers->src,
                                .dtype = p->dtype,
                                .at = cb_tensor_offset(src, image, channel, top, left),
                                .row_elems = p->iw * pixel_elems,
                                .pixel_elems = pixel_elems,
                                .channels = channels,
                                .rows = {-top, p->ih - top},
                                .columns = {-left, p->iw - left}};
    if (!directly) { /* one lane may hold all of the squares */
        const double squares = f->kernels->correlate(&f->shape, &input, f->spectra + vector * f->spectrum_bytes, tile);
        const double level = squares / (f->y.size * f->x.size);
        cb_outliers_note(&f->watch, job->buffers->workspace, thread, region, level * (double)f->vectors / (double)p->oc,
                         level);
    }

    const cb_fft_input filter = filter_input(f, p, vector);
    const bool stores = f->epilogue.is_plain && channels == f->lanes && !directly;
    cb_sums row = {.sums = sums,
                   .pixels = cb_min(f->x.outputs, dst->w - x),
                   .channels = channels,
                   .sums_stride_elems = f->lanes,
                   .first_channel = channel,
                   .dst_at = cb_tensor_offset(dst, image, channel, y, x),
                   .dst_stride_elems = pixel_elems};
    cb_fft_output output = {.count = row.pixels,
                            .step_elems = stores ? pixel_elems : f->lanes,
                            .bias = (const float *)f->epilogue.channel_bias + channel,
                            .clamp = stores ? f->epilogue.clamp : CB_NO_CLAMP};
    for (int64_t i = 0; i < cb_min(f->y.outputs, dst->h - y); i++, row.dst_at += dst->w * pixel_elems) {
        output.sums = stores ? (float *)job->buffers->dst + row.dst_at : (float *)sums;
        if (directly)
            f->kernels->sum_row(&input, &filter, i, &output);
        else
            f->kernels->read_row(&f->shape, tile, i, &output);
        if (!stores)
            f->epilogue.finish(&f->epilogue, job->buffers, &row);
    }
}

static void run_tile(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const fft_state *f = job->plan->state;
    compute_tile(job, thread, region_of(&f->watch, item), false);
}

static void repair_tile(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const fft_state *f = job->plan->state;
    const cb_region region = region_of(&f->watch, item);
    if (cb_outliers_excess(&f->watch, job->buffers->workspace, region) > 1)
        compute_tile(job, thread, region, true);
}

static cb_status fft_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const fft_state *f = plan->state;
    const int64_t items = f->vectors * plan->dst.n * f->y.tiles * f->x.tiles;
    cb_outliers_start(&f->watch, buffers->workspace);
    cb_team_each(plan->request.target.threads, items, run_tile, &(cb_call){plan, buffers});
    if (cb_outliers_judge(&f->watch, buffers))
        cb_team_each(plan->request.target.threads, items, repair_tile, &(cb_call){plan, buffers});
    return CB_OK;
}

static void fft_release(cb_plan *plan)
{
    fft_state *f = plan->state;
    if (!f)
        return;
    cb_epilogue_release(&f->epilogue);
    free(f->spectra);
    free(f->taps);
    free(f);
}

static const cb_option fft_options[] = {
    {.name = "tile", .values = "16|32|48|72|128", .help = "the longest side of a transform"},
    CB_MATH_OPTION,
    {0},
};

const cb_algo cb_fft = {
    .name = "fft",
    .summary = "depthwise convolution by fast Fourier transforms, for large kernels",
    .options = fft_options,
    .takes = CB_TAKES_FLOATS CB_TAKES_CPU_EPILOGUE,
    .declines = fft_declines,
    .prepare = fft_prepare,
    .run = fft_run,
    .cycles = fft_cycles,
    .release = fft_release,
};
