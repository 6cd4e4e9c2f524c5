/* The host's side of toeplitz.cu. */
#include "algos/cuda/direct/tile.h"
#include <math.h>

enum { MOST_SPAN = 256, MOST_WIDTH = 64, WRAPPED_WIDTH = 56 /* an odd number of blocks */ };

typedef struct {
    int64_t first_block, patch_blocks, dst_blocks, strips, shared_bytes;
    int64_t patch_h, patch_rows, row_blocks; /* what is loaded */
} layout;

static bool wraps(const cb_problem *layer)
{
    return cb_is_1d(layer) && cb_ow(layer) > MOST_WIDTH;
}

/* The rows of a product are of one channel, and there must be many. A long line wraps into rows, as text does. Each
 * volume is a channel of its own, so that a tile's slices share their src. */
static cb_problem toeplitz_view(const cb_problem *layer)
{
    cb_problem p = *layer;
    if (wraps(layer)) {
        p.ih = cb_div_up(cb_ow(layer), WRAPPED_WIDTH);
        p.iw = WRAPPED_WIDTH;
        p.stride_h = 1;
        p.pad_right = cb_span_w(layer) - 1 - layer->pad_left;
    } else if (cb_is_3d(layer)) {
        p.ic = p.oc = p.groups = layer->n * layer->groups;
        p.n = 1;
    }
    return p;
}

/* Columns between the start of the band and the filter's first tap. */
static int64_t lead(const cb_problem *p)
{
    return cb_round_up(p->pad_left, 8) - p->pad_left;
}

static int64_t band(const cb_problem *p)
{
    return cb_div_up(lead(p) + 7 + cb_span_w(p), 8);
}

static int64_t table_pitch(const cb_problem *p)
{
    return 8 * band(p) + 8;
}

static layout lay_out(const cb_direct_task *task, const cb_direct_tile *t)
{
    const cb_problem *p = &task->problem;
    const bool is_wrapped = wraps(task->layer);
    layout l = {.dst_blocks = cb_div_up(t->width, 8), .strips = t->images * t->height > 16 * t->warps ? 2 : 1};
    l.patch_blocks = l.dst_blocks + band(p) - 1;
    if (t->width >= cb_ow(p) && !is_wrapped) {
        l.first_block = cb_div_up(p->pad_left, 8);
        l.patch_blocks = cb_clamp(l.patch_blocks - l.first_block, 1, cb_div_up(p->iw, 8));
    }
    l.row_blocks = is_wrapped ? l.dst_blocks : l.patch_blocks;
    l.patch_h = cb_direct_patch_h(p, t) + cb_div_up(l.patch_blocks, l.row_blocks) - 1;
    l.patch_rows = ((t->images - 1) * p->stride_d + cb_span_d(p)) * l.patch_h;
    l.shared_bytes = l.patch_rows * (l.row_blocks | 1) * 16 + p->kd * p->kh * table_pitch(p) * 4 +
                     t->warps * 16L * (l.dst_blocks | 1) * 32;
    return l;
}

static const char *toeplitz_declines(const cb_problem *p)
{
    if (p->dtype != CB_F16 && p->dtype != CB_BF16)
        return "kernel=toeplitz needs f16 or bf16";
    if (p->transposed)
        return "kernel=toeplitz needs a layer that is not transposed";
    if (p->n * p->groups > INT32_MAX)
        return "kernel=toeplitz needs under 2^31 channels, over all images";
    if (cb_group_ic(p) > 1 || cb_group_oc(p) > 1 || p->stride_w > 1)
        return "kernel=toeplitz needs a depthwise case, of stride 1 along the width";
    if (cb_max(cb_span_d(p), cb_max(cb_span_h(p), cb_span_w(p))) > MOST_SPAN)
        return "kernel=toeplitz needs a filter that spans 256 at most";
    return NULL;
}

static double toeplitz_cycles(const cb_direct_task *task, const cb_direct_tile *t)
{
    const cb_problem *p = &task->problem;
    if (t->channels > 1 || t->across > 1 || t->width > MOST_WIDTH ||
        (t->width < cb_ow(p) && (t->width % 8 || wraps(task->layer))))
        return INFINITY;
    const layout l = lay_out(task, t);
    const int64_t rows = (int64_t)t->images * t->height, iw = task->layer->iw, ow = cb_ow(task->layer);
    const double strips = (double)(cb_div_up(rows, 16 * l.strips * t->warps) * l.strips);
    const double filter_rows = (double)(p->kd * p->kh);
    const double products = (double)(l.dst_blocks * cb_min(band(p), l.patch_blocks)) / 2;
    const double reads = (double)cb_div_up(l.patch_blocks, 2), weights = (double)band(p) / (double)l.strips;
    const double copies = (double)cb_div_up(l.patch_rows * l.row_blocks * 8 / cb_min(iw & -iw, 8), 32L * t->warps);
    const double stores = t->width / 2.0 / (double)cb_min(ow & -ow, 4);
    const cb_direct_demand demand = {
        .blocks = p->oc * cb_direct_tile_count(p, t),
        .shared_bytes = l.shared_bytes,
        .turns = 1,
        .registers = 4 * l.strips * l.dst_blocks + 2 * band(p) + 40,
        .instructions =
            strips * (filter_rows * (1.4 * products + reads + weights + 2) + 30 * stores + 30) + 22 * copies + 100,
        .l1_passes = strips * (filter_rows * (4 * reads + weights) + 10.0 * (double)l.dst_blocks) + 4 * copies,
        .products = strips * filter_rows * products,
        .waits = 2 + (iw % 2 ? copies / 4 : 0),
        .l2_bytes = (double)(2 * (l.patch_rows + rows) * t->width + 4 * p->kd * p->kh * table_pitch(p)),
    };
    return cb_direct_cycles(task, t, &demand, &task->gpu->rates->direct.toeplitz);
}

static void toeplitz_configure(const cb_direct_task *task, const cb_direct_tile *t, cb_cuda_kernel *kernel)
{
    const cb_problem *p = &task->problem;
    const layout l = lay_out(task, t);
    cb_cuda_define(kernel, "CB_WRAPS", wraps(task->layer));
    cb_cuda_define(kernel, "CB_OWN_IW", task->layer->iw);
    cb_cuda_define(kernel, "CB_OWN_OW", cb_ow(task->layer));
    cb_cuda_define(kernel, "CB_OWN_OC", task->layer->oc);
    cb_cuda_define(kernel, "CB_PATCH_H", l.patch_h);
    cb_cuda_define(kernel, "CB_BAND", band(p));
    cb_cuda_define(kernel, "CB_FIRST_BLOCK", l.first_block);
    cb_cuda_define(kernel, "CB_PATCH_BLOCKS", l.patch_blocks);
    cb_cuda_define(kernel, "CB_STRIPS", l.strips);
    kernel->grid[0] = p->oc * cb_direct_tile_count(p, t);
    kernel->shared_bytes = (int)l.shared_bytes;
}

/* Each weight stands twice: first in its own word, and second in the word before. */
static void *toeplitz_pack(const cb_problem *p, const cb_direct_tile *tile, const void *filter, size_t *bytes)
{
    (void)tile;
    uint16_t *table = cb_alloc(*bytes = p->oc * p->kd * p->kh * table_pitch(p) * 4);
    for (int64_t i = 0; table && i < cb_filter_elems(p); i++) {
        const int64_t word = i / p->kw * table_pitch(p) + 7 + lead(p) + i % p->kw * p->dilation_w;
        table[2 * word] = table[2 * word - 1] = ((const uint16_t *)filter)[i];
    }
    return table;
}

const cb_direct_kernel cb_direct_toeplitz = {
    .name = "toeplitz",
    .file = "algos/cuda/direct/toeplitz.cu",
    .entry = "direct_toeplitz",
    .format = CB_NCHW,
    .declines = toeplitz_declines,
    .view = toeplitz_view,
    .values = {{1}, {1}, {16, 32, 64}, {16, 32, 64}, {1, 2, 4, 8, 16, 32}, {1, 2, 4, 7, 8}, {1, 2, 3, 4, 6, 8}},
    .cycles = toeplitz_cycles,
    .configure = toeplitz_configure,
    .pack = toeplitz_pack,
};
