#include "algos/cuda/winograd/winograd.h"

#include "algos/cpu/outliers/outliers.h"
#include "algos/cuda/gemm/cost.h"
#include "algos/cuda/runtime/job.h"
#include "algos/cuda/winograd/points.h"
#include "algos/plan.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SIDE = 6, TRANSFORM_THREADS = 128, MOST_CANDIDATES = 64, WORKSPACE_ALIGNMENT = 256 };
enum { SRC_KERNEL, PRODUCT_KERNEL };

typedef struct {
    int tile;
    double cycles;
    cb_problem product; /* pointwise over the tiles, with a group for each point and each of the problem's groups */
    cb_gather_layout layout;
} scheme;

_Static_assert(sizeof(scheme) <= CB_CUDA_CHOICE_BYTES, "the scheme travels in the design");

static const cb_option winograd_options[] = {
    {.name = "tile", .values = "2|4", .help = "outputs on a side of a tile: F(2,3) or F(4,3)"},
    {.name = "pixels",
     .values = "32|64|128|256",
     .help = "as in cuda.gemm, for the products",
     .accepts = cb_is_tile_width},
    {.name = "channels", .values = "32|64|128|256", .help = "likewise"},
    {.name = "warps", .values = "1|2|4|8", .help = "likewise"},
    {.name = "split", .values = "1|2|4|8", .help = "likewise"},
    {.name = "depth", .values = "32|64|128", .help = "likewise"},
    {.name = "resident", .values = "1|2|3|4", .help = "likewise"},
    {0},
};

static const char *winograd_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (p->kh != 3 || p->kw != 3 || cb_is_strided(p) || cb_is_dilated(p))
        return "needs a 3x3 kernel with stride and dilation 1";
    return cb_tiling_declines(p);
}

/* The workspace holds the kernels' Watch, then src's points, then dst's. */
static size_t watch_bytes(const cb_problem *p)
{
    return (size_t)cb_round_up((p->n + 1) * 2 * (int64_t)sizeof(float), WORKSPACE_ALIGNMENT);
}

static size_t src_points_bytes(const scheme *s)
{
    return (size_t)cb_round_up(cb_src_elems(&s->product) * (int64_t)sizeof(float), WORKSPACE_ALIGNMENT);
}

static size_t dst_points_bytes(const scheme *s)
{
    return (size_t)cb_dst_elems(&s->product) * sizeof(float);
}

/* The transforms would magnify the error of split products too much. */
static cb_request product_request(const cb_request *request, const scheme *s)
{
    cb_request product = {.problem = s->product, .format = CB_NHWC, .settings = request->settings};
    cb_settings_set(&product.settings, "math", "f32");
    return product;
}

static cb_status plan_tile(const cb_request *request, const cb_cuda_gpu *gpu, int tile, scheme *s)
{
    const cb_problem *p = &request->problem;
    const int64_t tiles = p->n * cb_div_up(cb_oh(p), tile) * cb_div_up(cb_ow(p), tile), side = tile + 2;
    cb_tiling tiling;
    s->tile = tile;
    if (cb_problem_from_gemm(tiles, cb_group_oc(p), cb_group_ic(p), side * side * p->groups, &s->product) != CB_OK ||
        cb_tiling_declines(&s->product))
        return cb_fail(CB_DECLINED, "needs fewer channels: the transformed tensors would be too large");
    const cb_request product = product_request(request, s);
    const cb_status status = cb_tiling_choose(&product, gpu, &tiling);
    if (status != CB_OK)
        return status;

    cb_folding folding;
    cb_fold(&s->product, CB_NO_FOLDS, 0, &folding);
    cb_gather_lay_out(&folding, gpu, &tiling, &s->layout);
    const int64_t bytes = sizeof(float);
    s->cycles = cb_streaming_cycles(gpu, cb_src_elems(p) * bytes + (int64_t)src_points_bytes(s)) +
                cb_gather_cycles(&s->product, gpu, &s->layout) + cb_via_nhwc_cycles(p, gpu, request->format) +
                cb_streaming_cycles(gpu, cb_dst_elems(p) * bytes + (int64_t)dst_points_bytes(s));
    return CB_OK;
}

static cb_status plan_scheme(const cb_request *request, const cb_cuda_gpu *gpu, scheme *best)
{
    const int tile = (int)cb_setting_int(&request->settings, "tile", 0);
    const cb_status status = plan_tile(request, gpu, tile ? tile : 4, best);
    scheme small;
    if (status == CB_OK && !tile && plan_tile(request, gpu, 2, &small) == CB_OK && small.cycles < best->cycles)
        *best = small;
    return status;
}

/* A finite point's row is its powers, over the product of its distances to the others. Infinity takes the last tap. */
static void filter_matrix(int tile, double rows[MOST_SIDE][3])
{
    static const double points[2][MOST_SIDE - 1] = {{0, 1, -1},
                                                    {0, CB_WINOGRAD_A, -CB_WINOGRAD_A, CB_WINOGRAD_B, -CB_WINOGRAD_B}};
    const double *point = points[tile == 4];
    for (int i = 0; i <= tile; i++) {
        double distances = 1;
        for (int j = 0; j <= tile; j++)
            distances *= i == j ? 1 : point[i] - point[j];
        for (int tap = 0; tap < 3; tap++)
            rows[i][tap] = pow(point[i], tap) / distances;
    }
    memcpy(rows[tile + 1], (double[]){0, 0, 1}, sizeof rows[0]);
}

/* From pairs of channels with nine taps each, to points with all the pairs each. */
static void transform_filter(int tile, int64_t pairs, const float *filter, float *points)
{
    double g[MOST_SIDE][3];
    filter_matrix(tile, g);
    const int side = tile + 2;
    for (int y = 0; y < side; y++) {
        for (int64_t pair = 0; pair < pairs; pair++) {
            const float *taps = filter + 9 * pair;
            double row[3];
            for (int kx = 0; kx < 3; kx++)
                row[kx] = g[y][0] * taps[kx] + g[y][1] * taps[3 + kx] + g[y][2] * taps[6 + kx];
            for (int x = 0; x < side; x++)
                points[(y * side + x) * pairs + pair] = (float)(g[x][0] * row[0] + g[x][1] * row[1] + g[x][2] * row[2]);
        }
    }
}

/* The most that the squared terms of an output may add up to, over its image's sum of squares. The last kernel sees
 * the true terms, so the filter counts only through dst's RMS, and the margin for a large weight is not needed.
 * No output is within a negative one. */
static double limit_a_square(const cb_problem *p, const void *filter)
{
    const double spared_margin = 2, sum_roundings = 4 + (double)cb_group_ic(p) / 2;
    const double ratio =
        cb_most_level_ratio(CB_F32, (cb_filter_energy){.mean = 1, .largest = 1}, sum_roundings / spared_margin);
    const cb_filter_energy energy = cb_filter_energy_of(p, filter);
    const double felt = energy.mean * cb_src_trust(p, filter);
    return cb_filter_is_faint(energy) ? -1 : ratio * felt / (double)(p->ic * p->ih * p->iw);
}

static cb_status upload_plain_filter(cb_cuda_job *job, const void *filter, cb_cuda_address *address)
{
    const cb_problem *p = cb_cuda_problem(job);
    const size_t elems = (size_t)cb_filter_elems(p);
    float *values = cb_alloc((elems + 1) * sizeof(float));
    if (!values)
        return CB_NO_MEMORY;
    memcpy(values, filter, elems * sizeof(float));
    values[elems] = (float)fmin(limit_a_square(p, filter), FLT_MAX);
    const cb_status status = cb_cuda_upload(job, values, (elems + 1) * sizeof(float), address);
    free(values);
    return status;
}

static cb_status bind(cb_cuda_job *job, const cb_weights *weights)
{
    scheme s;
    memcpy(&s, cb_cuda_design_of(job)->choice, sizeof s);
    float *points = cb_alloc((size_t)cb_filter_elems(&s.product) * sizeof(float));
    if (!points)
        return CB_NO_MEMORY;
    transform_filter(s.tile, cb_filter_elems(cb_cuda_problem(job)) / 9, weights->filter, points);
    cb_status status = cb_gather_upload_filter(job, &s.product, &s.layout, points);
    free(points);

    cb_cuda_operands *op = cb_cuda_operands_of(job);
    const cb_cuda_address src_points = op->workspace + watch_bytes(cb_cuda_problem(job));
    const cb_cuda_operands product = {
        .src = src_points, .filter = op->filter, .dst = src_points + src_points_bytes(&s)};
    cb_cuda_set_argument(job, PRODUCT_KERNEL, &product, sizeof product);
    return status == CB_OK ? upload_plain_filter(job, weights->filter, &op->filter) : status;
}

static void add_transform(const cb_problem *problem, const scheme *s, bool is_src, cb_cuda_design *design)
{
    const int64_t channels = is_src ? problem->ic : problem->oc, run = channels % 2 ? 1 : 2;
    cb_cuda_kernel *kernel = cb_cuda_add_kernel(design, problem, "algos/cuda/winograd/transforms.cu",
                                                is_src ? "winograd_src" : "winograd_dst");
    cb_cuda_define(kernel, "CB_IS_SRC", is_src);
    const size_t points_at_bytes = watch_bytes(problem) + (is_src ? 0 : src_points_bytes(s));
    cb_cuda_define(kernel, "CB_POINTS_AT_ELEMS", (int64_t)(points_at_bytes / sizeof(float)));
    cb_cuda_define(kernel, "CB_TILE", s->tile);
    cb_cuda_define(kernel, "CB_RUN", run);
    cb_cuda_define(kernel, "CB_THREADS", TRANSFORM_THREADS);
    kernel->starts_early = !is_src;
    kernel->threads = TRANSFORM_THREADS;
    kernel->grid[0] = cb_div_up(cb_gemm_pixels(&s->product) * channels / run, TRANSFORM_THREADS);
}

cb_status cb_cuda_winograd_design(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    scheme s;
    const cb_status status = plan_scheme(request, gpu, &s);
    if (status != CB_OK)
        return status;
    add_transform(&request->problem, &s, true, design);
    cb_gather_add_kernel(&s.product, &s.layout, design);
    design->kernels[PRODUCT_KERNEL].starts_early = true;
    cb_cuda_define(&design->kernels[PRODUCT_KERNEL], "CB_IS_CHAINED", 1);
    add_transform(&request->problem, &s, false, design);

    const cb_tiling *t = &s.layout.tiling;
    design->format = CB_NHWC;
    design->workspace_bytes = watch_bytes(&request->problem) + src_points_bytes(&s) + dst_points_bytes(&s);
    design->bind = bind;
    memcpy(design->choice, &s, sizeof s);
    (void)snprintf(design->variant, sizeof design->variant,
                   "winograd F(%d,3) fma %dx%d warps %d split %d depth %d resident %d", s.tile, t->pixels, t->channels,
                   t->warps, t->split, t->depth, t->resident);
    return CB_OK;
}

static double winograd_cycles(const cb_request *request)
{
    cb_cuda_gpu gpu;
    scheme s;
    return cb_cuda_gpu_for(request, &gpu) == CB_OK && plan_scheme(request, &gpu, &s) == CB_OK ? s.cycles : INFINITY;
}

/* Tilings of the likelier tile's products. The other tile comes third, if the model gives it a chance. */
static int winograd_candidates(const cb_request *request, cb_settings *settings, int most)
{
    cb_cuda_gpu gpu;
    scheme best, other;
    if (cb_declines(&cb_cuda_winograd, request) || cb_cuda_gpu_for(request, &gpu) != CB_OK ||
        plan_scheme(request, &gpu, &best) != CB_OK)
        return 0;
    const bool tries_other = !cb_setting(&request->settings, "tile") &&
                             plan_tile(request, &gpu, 6 - best.tile, &other) == CB_OK &&
                             other.cycles < 1.3 * best.cycles;

    cb_tiling tilings[MOST_CANDIDATES];
    const cb_request product = product_request(request, &best);
    const int count = cb_tiling_search(&product, &gpu, tilings, (int)cb_min(most, MOST_CANDIDATES));
    for (int i = 0; i < count; i++) {
        const bool is_other = tries_other && i == 2;
        settings[i] = request->settings;
        cb_tiling_to_settings(is_other ? &other.layout.tiling : &tilings[i], false, &settings[i]);
        cb_settings_remove(&settings[i], "path");
        cb_settings_set_int(&settings[i], "tile", is_other ? other.tile : best.tile);
    }
    return count;
}

static cb_status winograd_prepare(cb_plan *plan, const cb_weights *weights)
{
    return cb_cuda_prepare(plan, weights, cb_cuda_winograd_design);
}

static void winograd_precompile(const cb_request *requests, int count)
{
    cb_cuda_precompile(requests, count, cb_cuda_winograd_design);
}

const cb_algo cb_cuda_winograd = {
    .name = "cuda.winograd",
    .summary = "F(4,3) or F(2,3) in true f32",
    .options = winograd_options,
    .takes = "dtype=f32 " CB_TAKES_CUDA_EPILOGUE,
    .declines = winograd_declines,
    .prepare = winograd_prepare,
    .release = cb_cuda_release,
    .device = &cb_cuda_device_ops,
    .candidates = winograd_candidates,
    .cycles = winograd_cycles,
    .precompile = winograd_precompile,
    .version = cb_cuda_version,
};
