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

/* The coefficients are fitted to timings of about 400 tilings of 35 layers on an H100. */
static cb_kernel_load load_of(const cb_problem *p, const geometry *g)
{
    const cb_direct_tiling *t = &g->tiling;
    const bool depthwise = g->layout.channel_wise, whole_texels = t->channels % CB_TEXEL_LANES == 0;
    const double pixels = t->columns * t->rows, sums = pixels * t->channels, taps = g->down.taps * g->across.taps;
    const double vectors = whole_texels ? t->channels / CB_TEXEL_LANES : t->channels;
    const double patch = g->down.patch * g->across.patch;
    const double windows = cb_div_up(g->packs, t->split) * p->kh * p->kw / taps;
    const double src_loads = windows * patch * (depthwise ? vectors : 1);
    const double weight_loads = windows * taps * (depthwise ? vectors : t->channels);

    /* A warp's load takes a cycle for each line of eight texels that it touches. `spread` is how many eight
     * neighbouring items touch, and `slices` how many parts of a warp have weights of their own. */
    const double run = g->pointwise ? cb_oh(p) * cb_ow(p) : cb_div_up(cb_ow(p), t->columns);
    const double spread = fmin((g->pointwise ? 1 : t->columns * p->stride_w) + 4 / run, 8);
    const double slices = 32 / fmin(t->group_pixels, 32), least_cycles = t->uses_images ? 10 : 3;
    const double src_cycles = fmax(least_cycles, 4 * spread / (depthwise ? 1 : sqrt(slices)));
    const double store_cycles = 10 * spread * (whole_texels ? 1 : 2);

    const double texel_bytes = CB_TEXEL_LANES * cb_dtype_bytes(p->dtype);
    const double src_texels = t->group_pixels * pixels * fmin(p->stride_h * p->stride_w, p->kh * p->kw) * g->packs;
    return (cb_kernel_load){
        .groups = g->groups,
        .items = g->group_items,
        .registers = 32 + sums + 4 * fmin(patch * (depthwise ? vectors : t->unroll), 48) + 2 * t->channels +
                     (g->pointwise ? 8 * pixels : 0),
        .instructions = windows * (taps * g->tap_products + 6.0 / t->unroll) + 9 * src_loads + weight_loads + 25 +
                        (18 + t->split / 4.0) * sums,
        .l1_cycles =
            src_loads * src_cycles + weight_loads * fmax(least_cycles, slices) + pixels * vectors * store_cycles,
        .round_trips = 2 + windows / (taps > 1 ? 1 : t->unroll) + (src_loads + weight_loads) / 7,
        .l2_bytes = texel_bytes * (src_texels * (depthwise ? t->group_channels * vectors : 1) +
                                   t->group_channels * (weight_loads * t->split + t->group_pixels * pixels * vectors)),
        .local_bytes = (t->split - 1) * t->group_pixels * t->group_channels * sums * sizeof(float),
    };
}

double cb_direct_cost(const cb_problem *problem, const cb_gpu *gpu, const cb_direct_tiling *tiling)
{
    const geometry g = geometry_of(problem, tiling);
    if (tiling->uses_images && !cb_pipeline_images_fit(gpu, &g.layout, tiling->channels))
        return INFINITY;
    const cb_kernel_load load = load_of(problem, &g);
    /* Where other settings give the same kernel, those should be chosen, if the user left them open. */
    const int synonyms =
        (g.tiling.split != tiling->split) + (g.tiling.unroll != tiling->unroll) + (g.pointwise && tiling->columns > 1);
    /* Compilers schedule this kernel's loads worse as they run short of registers. */
    const double crowding = 1 + pow(load.registers / 350, 4);
    return ldexp(cb_estimate_cycles(gpu, &load) * crowding, 10 * synonyms);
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
