#include "algos/portable/direct.h"

#include "algos/plan.h"
#include "algos/portable/pipeline.h"
#include "algos/portable/ranking.h"
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_GROUP_TILES = 1024,
    MAX_PATCH_TEXELS = 40,     /* 160 registers */
    MAX_WINDOW_PRODUCTS = 4096 /* about 64 KiB of code, unrolled */
};

bool cb_parse_extents(const char *text, int count, int64_t most, int64_t *extents)
{
    for (int i = 0; i < count; i++) {
        char *end;
        extents[i] = strtoll(text, &end, 10);
        if (!isdigit((unsigned char)*text) || extents[i] < 1 || extents[i] > most || *end != (i + 1 < count ? 'x' : 0))
            return false;
        text = end + 1;
    }
    return true;
}

/* A single number is that many tiles of pixels. */
static bool parse_group(const char *text, int64_t group[2])
{
    group[1] = 1;
    return cb_parse_extents(text, 1, MAX_GROUP_TILES, group) || cb_parse_extents(text, 2, MAX_GROUP_TILES, group);
}

bool cb_direct_accepts_group(const char *value)
{
    int64_t group[2];
    return parse_group(value, group);
}

cb_direct_tiling cb_direct_tiling_from(const cb_settings *settings)
{
    int64_t group[2];
    parse_group(cb_setting(settings, "group"), group);
    return (cb_direct_tiling){.split = cb_setting_int(settings, "split", 1),
                              .unroll = cb_setting_int(settings, "unroll", 1),
                              .group_pixels = group[0],
                              .group_channels = group[1]};
}

const char *cb_direct_declines(const cb_request *request)
{
    if (request->problem.dtype != CB_F32 && request->problem.dtype != CB_F16)
        return "needs dtype f32 or f16";
    return cb_pipeline_declines(request);
}

/* The taps that the kernel takes at a time along one axis, and the texels that it loads for them. */
typedef struct {
    int64_t taps, patch_stride, patch;
} window_axis;

static window_axis single_tap(int64_t outputs)
{
    return (window_axis){.taps = 1, .patch_stride = 1, .patch = outputs};
}

/* All the taps, if they leave no gaps in the patch. */
static window_axis widest_window(int64_t outputs, int64_t taps, int64_t stride, int64_t dilation)
{
    if (taps == 1 || dilation > 1 || (stride > taps && outputs > 1))
        return single_tap(outputs);
    const int64_t patch_stride = outputs > 1 ? stride : 1;
    return (window_axis){.taps = taps, .patch_stride = patch_stride, .patch = (outputs - 1) * patch_stride + taps};
}

/* A tiling as it falls on one problem. */
typedef struct {
    cb_direct_tiling tiling;
    cb_texel_layout layout;
    bool pointwise;
    window_axis down, across;
    int64_t packs; /* that an output sums over */
    int64_t tap_products;
    int64_t pixel_tiles, group_tiles, channel_blocks, groups, group_items;
} geometry;

static void choose_window(const cb_problem *p, geometry *g)
{
    const cb_direct_tiling *t = &g->tiling;
    const int64_t most_taps = MAX_WINDOW_PRODUCTS / (g->tap_products * t->unroll);
    g->across = widest_window(t->columns, p->kw, p->stride_w, p->dilation_w);
    if (g->across.taps > most_taps || g->across.patch > MAX_PATCH_TEXELS)
        g->across = single_tap(t->columns);
    g->down = widest_window(t->rows, p->kh, p->stride_h, p->dilation_h);
    if (g->down.taps * g->across.taps > most_taps || g->down.patch * g->across.patch > MAX_PATCH_TEXELS)
        g->down = single_tap(t->rows);
}

static geometry geometry_of(const cb_problem *p, const cb_direct_tiling *wanted)
{
    geometry g = {.tiling = *wanted, .layout = cb_texel_layout_of(p, cb_is_depthwise(p))};
    cb_direct_tiling *t = &g.tiling;
    const bool depthwise = g.layout.channel_wise;
    g.pointwise = cb_is_pointwise(p) && !depthwise;
    g.packs = depthwise ? 1 : g.layout.group_src_packs;
    g.tap_products = t->columns * t->rows * t->channels * (depthwise ? 1 : CB_TEXEL_LANES);
    while (t->split > g.packs)
        t->split /= 2;
    while (g.packs % t->unroll != 0 || t->split * t->unroll > g.packs)
        t->unroll /= 2;
    choose_window(p, &g);

    const cb_tensor *dst = &g.layout.dst;
    g.pixel_tiles = g.pointwise ? cb_div_up(dst->n * dst->h * dst->w, t->rows * t->columns)
                                : dst->n * cb_div_up(dst->h, t->rows) * cb_div_up(dst->w, t->columns);
    g.group_tiles = cb_div_up(g.layout.group_dst_packs * CB_TEXEL_LANES, t->channels);
    g.channel_blocks = cb_div_up(g.layout.groups * g.group_tiles, t->group_channels);
    g.groups = cb_div_up(g.pixel_tiles, t->group_pixels) * g.channel_blocks;
    g.group_items = t->group_pixels * t->group_channels * t->split;
    return g;
}

/* Instruction counts are read off compiled kernels, roughly. */
static cb_kernel_load load_of(const cb_problem *p, const geometry *g)
{
    const cb_direct_tiling *t = &g->tiling;
    const bool depthwise = g->layout.channel_wise;
    const double pixels = t->columns * t->rows, sums = pixels * t->channels, taps = g->down.taps * g->across.taps;
    const double vectors = t->channels % CB_TEXEL_LANES ? t->channels : t->channels / CB_TEXEL_LANES;
    const double patch = g->down.patch * g->across.patch;
    const double windows = cb_div_up(g->packs, t->split) * p->kh * p->kw / taps;
    const double src_loads = windows * patch * (depthwise ? vectors : 1);
    const double weight_loads = windows * taps * (depthwise ? vectors : t->channels);
    /* A warp's load takes a cycle for each 128-byte line that it touches, and at least two. */
    const double lines = fmin(t->group_pixels, 32) / 8;
    const double spread = g->pointwise ? 1 : fmin(t->columns * p->stride_w, 8);
    const double channel_tiles = 32 / fmin(t->group_pixels, 32);
    const double texel_bytes = CB_TEXEL_LANES * cb_dtype_bytes(p->dtype);
    const double src_texels = t->group_pixels * pixels * fmin(p->stride_h * p->stride_w, p->kh * p->kw) * g->packs;
    return (cb_kernel_load){
        .groups = g->groups,
        .items = g->group_items,
        .registers = 24 + sums + 4 * fmin(patch * t->unroll, depthwise ? 16 : 32) + (g->pointwise ? 2 * pixels : 0),
        .instructions = windows * taps * g->tap_products + src_loads * (g->pointwise ? 2 : 5) + weight_loads +
                        windows * 12 / t->unroll + 80 + 5 * sums + (t->split > 1 ? t->split * sums : 0),
        .l1_cycles = src_loads * fmax(2, lines * spread * (depthwise ? channel_tiles : 1)) +
                     weight_loads * fmax(2, channel_tiles) + pixels * vectors * 4 * spread,
        .round_trips = 2 + windows / t->unroll,
        .l2_bytes = texel_bytes * (src_texels * (depthwise ? t->group_channels * vectors : 1) +
                                   t->group_channels * (weight_loads * t->split + t->group_pixels * pixels * vectors)),
        .local_bytes = (t->split - 1) * t->group_pixels * t->group_channels * sums * sizeof(float),
    };
}

double cb_direct_cost(const cb_problem *problem, const cb_gpu *gpu, const cb_direct_tiling *tiling)
{
    const geometry g = geometry_of(problem, tiling);
    const cb_kernel_load load = load_of(problem, &g);
    /* Where a smaller split or unroll is what would run, that one should be chosen, if the user left it open. */
    const bool reduced = g.tiling.split != tiling->split || g.tiling.unroll != tiling->unroll;
    return cb_estimate_cycles(gpu, &load) * (reduced ? 1e3 : 1);
}

static void set_launch(cb_gpu_kernel *kernel, const geometry *g)
{
    const cb_direct_tiling *t = &g->tiling;
    cb_sizes_set_tiles(&kernel->sizes, &g->layout.dst, g->pointwise ? 1 : t->rows, g->pointwise ? 1 : t->columns);
    kernel->sizes.channel_blocks = cb_divisor_of(g->channel_blocks);
    kernel->sizes.group_tiles = cb_divisor_of(g->group_tiles);
    kernel->sizes.channel_tiles = g->layout.groups * g->group_tiles;
    kernel->groups = g->groups;
    kernel->group_items = g->group_items;
}

static void set_variant(cb_plan *plan, const geometry *g)
{
    const cb_direct_tiling *t = &g->tiling;
    const char *path = g->layout.channel_wise ? "depthwise" : g->pointwise ? "1x1" : "dense";
    cb_plan_set_variant(plan,
                        "%s %s tile=%" PRId64 "x%" PRId64 "x%" PRId64 " group=%" PRId64 "x%" PRId64 " split=%" PRId64
                        " unroll=%" PRId64 "%s",
                        path, t->uses_images ? "image" : "buffer", t->columns, t->rows, t->channels, t->group_pixels,
                        t->group_channels, t->split, t->unroll, t->half_sums ? " acc=f16" : "");
}

cb_status cb_direct_prepare(cb_plan *plan, const cb_weights *weights, cb_direct_tiling tiling)
{
    const geometry g = geometry_of(&plan->request.problem, &tiling);
    const cb_direct_tiling *t = &g.tiling;
    cb_status status = cb_pipeline_create(plan, weights, &g.layout, t->uses_images);
    if (status == CB_OK)
        status = cb_pipeline_pack_filter(plan, weights->filter, t->channels);
    if (status != CB_OK)
        return status;
    set_launch(cb_pipeline_convolution(plan->state), &g);
    set_variant(plan, &g);
    const cb_define defines[] = {{"COLUMNS", t->columns},
                                 {"ROWS", t->rows},
                                 {"CHANNELS", t->channels},
                                 {"SPLIT", t->split},
                                 {"UNROLL", t->unroll},
                                 {"GROUP_PIXELS", t->group_pixels},
                                 {"GROUP_CHANNELS", t->group_channels},
                                 {"POINTWISE", g.pointwise},
                                 {"DEPTHWISE", g.layout.channel_wise},
                                 {"WINDOW_H", g.down.taps},
                                 {"WINDOW_W", g.across.taps},
                                 {"PATCH_STRIDE_H", g.down.patch_stride},
                                 {"PATCH_STRIDE_W", g.across.patch_stride},
                                 {"STEP_TEXELS", g.layout.channel_wise ? 1 : t->channels},
                                 {"WRITES_ELEMENTS", t->channels % CB_TEXEL_LANES != 0},
                                 {"HALF_SUMS", t->half_sums},
                                 {NULL, 0}};
    return cb_pipeline_finish(plan, "direct.kernel", defines);
}
