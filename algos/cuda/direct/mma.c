/* The host's side of mma.cu. */
#include "algos/cuda/direct/tile.h"
#include <math.h>

enum { QUAD_BYTES = 8, MOST_FRAGMENTS = 44 /* of weights, 4 registers each */, MOST_PATCH_SIDE = 1024 };

typedef struct {
    int64_t warp_quads, block_quads, copy_quads;
    int64_t steps, fragments;
    int64_t channel_blocks, walkers, stages, shared_bytes;
    bool stages_z;
} layout;

static int64_t first_quad(const cb_problem *p, int64_t channel, int64_t alignment)
{
    return channel / cb_group_oc(p) * cb_group_ic(p) / 4 / alignment * alignment;
}

/* The pattern of groups under runs of `channels` repeats after this many channels. */
static int64_t period(const cb_problem *p, int64_t channels)
{
    return p->groups == 1 ? 1 : cb_min(p->oc, 8 * cb_group_oc(p) * channels);
}

static int64_t warp_quads(const cb_problem *p, int64_t channels)
{
    int64_t most = 0;
    for (int64_t first = 0; first < period(p, channels); first += channels) {
        const int64_t last_group = (cb_min(first + channels, p->oc) - 1) / cb_group_oc(p);
        most = cb_max(most, cb_div_up((last_group + 1) * cb_group_ic(p), 4) - first_quad(p, first, 1));
    }
    return most;
}

static layout lay_out(const cb_direct_task *task, const cb_direct_tile *t)
{
    const cb_problem *p = &task->problem;
    const int64_t block_channels = (int64_t)t->across * t->channels, tiles = cb_direct_tile_count(p, t);
    layout l = {.warp_quads = warp_quads(p, t->channels), .copy_quads = p->ic % 8 ? 1 : 2};
    for (int64_t c = 0; c < period(p, block_channels); c += t->channels) {
        const int64_t start = first_quad(p, c, 1) - first_quad(p, c - c % block_channels, l.copy_quads);
        l.block_quads = cb_max(l.block_quads, cb_round_up(start + l.warp_quads, l.copy_quads));
    }
    l.steps = cb_div_up(p->kw * l.warp_quads, 4);
    l.fragments = p->kd * p->kh * l.steps * t->channels / 16;
    l.channel_blocks = cb_div_up(p->oc, block_channels);
    l.walkers = cb_clamp((int64_t)task->gpu->multiprocessors * t->resident / l.channel_blocks, 1, tiles);
    l.stages = l.walkers < tiles ? 2 : 1;
    const int64_t patch_pixels = t->images * p->kd * cb_direct_patch_h(p, t) * cb_direct_patch_w(p, t);
    l.stages_z = p->z && p->bias != CB_BIAS_FULL && p->oc % 8 == 0 && task->format == CB_NHWC;
    const int64_t z_quads = l.stages_z ? (t->height * block_channels / 4 + 2) * t->images * t->width : 0;
    l.shared_bytes = l.stages * (cb_round_up(patch_pixels * l.block_quads, 2) + z_quads) * QUAD_BYTES;
    return l;
}

static const char *mma_declines(const cb_problem *p)
{
    if (p->dtype != CB_F16 && p->dtype != CB_BF16)
        return "kernel=mma needs f16 or bf16";
    if (p->transposed)
        return "kernel=mma needs a layer that is not transposed";
    if (cb_products(p) > 16 * MOST_FRAGMENTS || (p->groups > 1 && cb_group_oc(p) > 256) ||
        p->kd * p->kh * cb_div_up(p->kw * warp_quads(p, 16), 4) > MOST_FRAGMENTS)
        return "kernel=mma needs a filter that fits in registers: few channels in a group, and few taps";
    return NULL;
}

/* A pixel is then one quad, which is gathered from its planes as quickly as from three neighbours. */
static bool mma_takes_planes(const cb_problem *p)
{
    return p->ic <= 4;
}

static double mma_cycles(const cb_direct_task *task, const cb_direct_tile *t)
{
    const cb_problem *p = &task->problem;
    const int64_t patch_h = cb_direct_patch_h(p, t), patch_w = cb_direct_patch_w(p, t);
    const int64_t block_channels = (int64_t)t->across * t->channels, columns = (int64_t)t->images * t->width;
    if (t->channels % 16 || t->warps % t->across || cb_max(patch_h, patch_w) > MOST_PATCH_SIDE)
        return INFINITY;
    const layout l = lay_out(task, t);
    if (l.fragments > MOST_FRAGMENTS)
        return INFINITY;

    const double turns = (double)cb_div_up(cb_direct_tile_count(p, t), l.walkers);
    const double strips = (double)cb_div_up(cb_div_up(columns, 8), t->warps / t->across);
    const double patch_quads = (double)(t->images * p->kd * patch_h * patch_w * l.block_quads);
    const double copies = ceil(patch_quads / (double)(32 * l.copy_quads * t->warps));
    const double dst_bytes = (double)(columns * t->height * block_channels * 2);
    const double products = strips * (double)(t->height * l.fragments),
                 reads = strips * (double)(p->kd * patch_h * l.steps);
    const int64_t live_rows = cb_min(t->height, cb_div_up(cb_span_h(p), p->stride_h) + 1);
    const bool gathers = p->ic % 4 || task->format == CB_NCHW;
    const int64_t store_passes = task->format == CB_NCHW ? t->channels : 8;
    const int64_t neighbours = task->format == CB_NCHW ? t->width : block_channels; /* that a block writes */
    const cb_direct_demand demand = {
        .blocks = l.channel_blocks * l.walkers,
        .shared_bytes = l.shared_bytes,
        .turns = turns,
        .registers = 4 * l.fragments + (live_rows + 1) * t->channels / 4 + 36,
        .instructions = turns * (products + reads + strips * (30 + t->height * (4 + t->channels / 2.0)) +
                                 copies * (gathers ? 34 : 24) + 60) +
                        100,
        .l1_passes = turns * (2 * reads + 4 * copies + strips * t->height * store_passes) + 4.0 * (double)l.fragments,
        .products = turns * products,
        .waits = 1 + turns * (gathers ? ceil(copies / 8) : 0.5),
        .l2_bytes = turns * (patch_quads * QUAD_BYTES + dst_bytes) * (1 + 8.0 / (double)neighbours) +
                    (double)(t->across * l.fragments * 512),
    };
    return cb_direct_cycles(task, t, &demand, &task->gpu->rates->direct.mma);
}

static void mma_configure(const cb_direct_task *task, const cb_direct_tile *t, cb_cuda_kernel *kernel)
{
    const layout l = lay_out(task, t);
    cb_cuda_define(kernel, "CB_HAS_PLANES", task->format == CB_NCHW);
    cb_cuda_define(kernel, "CB_WARP_QUADS", l.warp_quads);
    cb_cuda_define(kernel, "CB_BLOCK_QUADS", l.block_quads);
    cb_cuda_define(kernel, "CB_COPY_QUADS", l.copy_quads);
    cb_cuda_define(kernel, "CB_WALKERS", l.walkers);
    cb_cuda_define(kernel, "CB_STAGES", l.stages);
    cb_cuda_define(kernel, "CB_STAGES_Z", l.stages_z);
    cb_cuda_define(kernel, "CB_ACROSS", t->across);
    kernel->grid[0] = l.channel_blocks * l.walkers;
    kernel->shared_bytes = (int)l.shared_bytes;
}

/* For each warp's channels: KD, KH, steps, products, 32 lanes, and a lane's 4 registers of 2 weights. */
static void *mma_pack(const cb_problem *p, const cb_direct_tile *t, const void *filter, size_t *bytes)
{
    const int64_t quads = warp_quads(p, t->channels), steps = cb_div_up(p->kw * quads, 4), products = t->channels / 16;
    const int64_t rows = p->kd * p->kh;
    uint16_t *packed = cb_alloc(*bytes = cb_div_up(p->oc, t->channels) * rows * steps * products * 512);
    const uint16_t *weight = filter;
    for (int64_t oc = 0; packed && oc < p->oc; oc++) {
        const int64_t warp = oc / t->channels, row = oc % t->channels / (2 * products), in_lane = oc % (2 * products);
        const int64_t first_ic = oc / cb_group_oc(p) * cb_group_ic(p) - 4 * first_quad(p, warp * t->channels, 1);
        for (int64_t i = 0; i < cb_products(p); i++) {
            const int64_t ic = first_ic + i / (rows * p->kw), filter_row = i / p->kw % rows,
                          quad = i % p->kw * quads + ic / 4;
            const int64_t fragment = ((warp * rows + filter_row) * steps + quad / 4) * products + in_lane / 2;
            packed[(fragment * 32 + row * 4 + quad % 4) * 8 + ic % 4 / 2 * 4 + in_lane % 2 * 2 + ic % 2] = *weight++;
        }
    }
    return packed;
}

const cb_direct_kernel cb_direct_mma = {
    .name = "mma",
    .file = "algos/cuda/direct/mma.cu",
    .entry = "direct_mma",
    .format = CB_NHWC,
    .takes_planes = mma_takes_planes,
    .declines = mma_declines,
    .view = cb_phased_problem,
    .values = {{16, 32, 64}, {1, 2, 4, 8}, {8, 16, 32, 64}, {1, 2, 4, 7, 14}, {1, 2, 4, 8}, {4, 8}, {1, 2, 3, 4}},
    .cycles = mma_cycles,
    .configure = mma_configure,
    .pack = mma_pack,
};
