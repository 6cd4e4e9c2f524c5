/* The host's side of fma.cu. */
#include "algos/cuda/direct/tile.h"
#include <math.h>
#include <string.h>

enum {
    MOST_STEP_KW = 32,
    MOST_STEP_WEIGHTS = 104, /* in registers: 7 x 7 taps of two channels */
    MOST_STEP_PRODUCTS = 2800
};

typedef struct {
    int64_t kh, kw, ic;
    int64_t rows, columns; /* of src that it loads */
    int64_t products, count;
} step;

static bool is_depthwise(const cb_problem *p)
{
    return cb_group_ic(p) == 1 && cb_group_oc(p) == 1;
}

static step step_for(const cb_problem *p, const cb_direct_tile *t)
{
    step s = {.kw = p->kw <= MOST_STEP_KW ? p->kw : 1, .ic = cb_min(cb_group_ic(p) & -cb_group_ic(p), 4)};
    if (s.kw * s.ic * t->channels > MOST_STEP_WEIGHTS)
        s.ic = 1;
    s.kh = cb_group_ic(p) == 1 && p->kh * p->kw * t->channels <= MOST_STEP_WEIGHTS && s.kw == p->kw ? p->kh : 1;
    s.rows = cb_min((t->height - 1) * p->stride_h + (s.kh - 1) * p->dilation_h + 1, t->height * s.kh);
    s.columns = cb_min((t->width - 1) * p->stride_w + (s.kw - 1) * p->dilation_w + 1, t->width * s.kw);
    s.products = s.kh * s.kw * s.ic * t->channels * t->width * t->height;
    s.count = cb_products(p) / (s.kh * s.kw * s.ic);
    return s;
}

/* A short step is mostly the wait for its loads, so several are issued together. */
static int64_t unrolled_steps(const cb_problem *p, const step *s)
{
    return cb_clamp(512 / s->products, 1, cb_min(cb_group_ic(p) / s->ic, 4));
}

/* Up to a warp takes the channels of the same pixels, and the next warps take the next pixels, which share rows. */
static int64_t channel_lanes(const cb_problem *p, const cb_direct_tile *t)
{
    const int64_t channel_threads = p->oc / t->channels;
    return channel_threads % 32 ? channel_threads : 32;
}

static int64_t block_count(const cb_problem *p, const cb_direct_tile *t)
{
    return cb_div_up(cb_direct_tile_count(p, t) * (p->oc / t->channels), 32L * t->warps);
}

/* Of a warp's access of `bytes` a thread. Above 16, each of its instructions uses half of what it touches. */
static int64_t l1_passes(int64_t bytes)
{
    return bytes > 16 ? bytes / 2 : cb_div_up(bytes, 4);
}

static double fma_cycles(const cb_direct_task *task, const cb_direct_tile *t)
{
    const cb_problem *p = &task->problem;
    const step s = step_for(p, t);
    const int64_t pixels = (int64_t)t->width * t->height, bytes = (int64_t)cb_dtype_bytes(p->dtype);
    if ((is_depthwise(p) ? p->oc : cb_group_oc(p)) % t->channels || t->channels > 8 || t->images > 1 || t->across > 1 ||
        s.products > MOST_STEP_PRODUCTS)
        return INFINITY;

    const int64_t src_channels = is_depthwise(p) ? t->channels : s.ic, taps = s.kh * s.kw * s.ic;
    const int64_t lanes = task->sums_in_f16 && t->channels > 1 ? 2 : 1; /* of a register */
    const int64_t live_rows = s.count > 1 ? t->height : cb_min(t->height, cb_div_up(cb_span_h(p), p->stride_h));
    const int64_t live_taps = t->height > 1 ? taps : cb_min(taps, 4);
    const int64_t loads = s.rows * s.columns, conversions = bytes == 4 || task->sums_in_f16 ? 0 : 1;
    const int64_t step_instructions =
        s.products / lanes + loads * (3 + conversions * src_channels) + taps * (1 + conversions * t->channels) + 12;
    const double step_l1 = (double)(loads * l1_passes(src_channels * bytes) + taps * l1_passes(t->channels * bytes));
    const double halo = (double)(cb_direct_patch_h(p, t)) / (double)(t->height * p->stride_h);
    const double dst_bytes = (double)(32L * t->warps * pixels * t->channels * bytes);
    const cb_direct_demand demand = {
        .blocks = block_count(p, t),
        .turns = 1,
        .registers = ((live_rows * t->width + live_taps) * t->channels + s.columns * src_channels) / lanes + 24,
        .instructions = (double)s.count * (double)step_instructions + (double)(pixels * (2 * t->channels + 2) + 50),
        .l1_passes = (double)s.count * step_l1 + (double)(2 * pixels * l1_passes(t->channels * bytes)),
        .waits = (double)s.count / (double)unrolled_steps(p, &s) * (s.count > 1 ? 0.5 : 1) + (double)s.rows / 8,
        .l2_bytes = dst_bytes * ((t->channels * bytes > 16 ? 2 : 1) +
                                 (double)cb_src_elems(p) / (double)cb_dst_elems(p) * sqrt(halo)),
    };
    return cb_direct_cycles(task, t, &demand, &task->gpu->rates->direct.fma);
}

static void fma_configure(const cb_direct_task *task, const cb_direct_tile *t, cb_cuda_kernel *kernel)
{
    const step s = step_for(&task->problem, t);
    cb_cuda_define(kernel, "CB_CHANNEL_LANES", channel_lanes(&task->problem, t));
    cb_cuda_define(kernel, "CB_STEP_KH", s.kh);
    cb_cuda_define(kernel, "CB_STEP_KW", s.kw);
    cb_cuda_define(kernel, "CB_STEP_IC", s.ic);
    cb_cuda_define(kernel, "CB_UNROLLED_STEPS", unrolled_steps(&task->problem, &s));
    kernel->grid[0] = block_count(&task->problem, t);
}

static void *fma_pack(const cb_problem *p, const cb_direct_tile *tile, const void *filter, size_t *bytes)
{
    (void)tile;
    const size_t size = cb_dtype_bytes(p->dtype);
    const cb_problem plain = cb_phased_problem(p);
    const int64_t phases = cb_phase_count(p), taps = cb_kernel_taps(p), pairs = cb_group_ic(p) * p->oc;
    char *packed = cb_alloc(*bytes = phases * cb_filter_elems(&plain) * size);
    for (int64_t i = 0; packed && i < phases * taps; i++) {
        const int64_t phase = i / taps, tap = cb_phased_tap(p, phase, i % taps);
        for (int64_t pair = 0; tap >= 0 && pair < pairs; pair++)
            memcpy(packed + ((phase * cb_kernel_taps(&plain) + tap) * pairs + pair) * size,
                   (const char *)filter + (cb_filter_offset(p, pair % p->oc, pair / p->oc) + i % taps) * size, size);
    }
    return packed;
}

const cb_direct_kernel cb_direct_fma = {
    .name = "fma",
    .file = "algos/cuda/direct/fma.cu",
    .entry = "direct_fma",
    .format = CB_NHWC,
    .view = cb_phased_problem,
    .values = {{1, 2, 4, 8}, {1}, {1, 2, 4, 7, 8, 14, 28}, {1, 2, 4, 7, 14}, {1}, {4}, {2, 3, 4, 6, 8}},
    .cycles = fma_cycles,
    .configure = fma_configure,
    .pack = fma_pack,
};
