/* The host's side of toeplitz.cu. */
#include "algos/cuda/direct/tile.h"
#include <math.h>

enum { MOST_SPAN = 128, MOST_WIDTH = 64 };

static const cb_direct_prices prices = {
    .instruction = 0.52, .l1_pass = 0.16, .product = 3.1, .l2_byte = 0.061, .wait = 84, .lone_instruction = 1.7};

typedef struct {
    int64_t first_block, patch_blocks, dst_blocks, strips, shared_bytes;
} layout;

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

static layout lay_out(const cb_problem *p, const cb_direct_tile *t)
{
    layout l = {.dst_blocks = cb_div_up(t->width, 8), .strips = t->images * t->height > 16 * t->warps ? 2 : 1};
    l.patch_blocks = l.dst_blocks + band(p) - 1;
    if (t->width >= cb_ow(p)) {
        l.first_block = cb_div_up(p->pad_left, 8);
        l.patch_blocks = cb_clamp(l.patch_blocks - l.first_block, 1, cb_div_up(p->iw, 8));
    }
    l.shared_bytes = t->images * cb_direct_patch_h(p, t) * (l.patch_blocks | 1) * 16 + p->kh * table_pitch(p) * 4 +
                     t->warps * 16L * (l.dst_blocks | 1) * 32;
    return l;
}

static const char *toeplitz_declines(const cb_problem *p)
{
    if (p->dtype != CB_F16 && p->dtype != CB_BF16)
        return "kernel=toeplitz needs f16 or bf16";
    if (cb_is_3d(p) || p->transposed)
        return "kernel=toeplitz needs a 1-D or 2-D layer that is not transposed";
    if (cb_products(p) != p->kh * p->kw || cb_group_oc(p) > 1 || p->stride_w > 1)
        return "kernel=toeplitz needs a depthwise case, of stride 1 along the width";
    return cb_max(cb_span_h(p), cb_span_w(p)) > MOST_SPAN ? "kernel=toeplitz needs a filter that spans 128 at most"
                                                          : NULL;
}

static double toeplitz_cycles(const cb_direct_task *task, const cb_direct_tile *t)
{
    const cb_problem *p = &task->problem;
    if (t->channels > 1 || t->across > 1 || t->width > MOST_WIDTH || (t->width < cb_ow(p) && t->width % 8))
        return INFINITY;
    const layout l = lay_out(p, t);
    const int64_t rows = (int64_t)t->images * t->height, patch_rows = t->images * cb_direct_patch_h(p, t);
    const double strips = (double)(cb_div_up(rows, 16 * l.strips * t->warps) * l.strips), kh = (double)p->kh;
    const double products = (double)(l.dst_blocks * cb_min(band(p), l.patch_blocks)) / 2;
    const double reads = (double)cb_div_up(l.patch_blocks, 2), weights = (double)band(p) / (double)l.strips;
    const double copies =
        (double)cb_div_up(patch_rows * l.patch_blocks * 8 / cb_min(p->iw & -p->iw, 8), 32L * t->warps);
    const double stores = t->width / 2.0 / (double)cb_min(cb_ow(p) & -cb_ow(p), 4);
    const cb_direct_demand demand = {
        .blocks = p->oc * cb_direct_tile_count(p, t),
        .shared_bytes = l.shared_bytes,
        .turns = 1,
        .registers = 4 * l.strips * l.dst_blocks + 2 * band(p) + 40,
        .instructions = strips * (kh * (1.4 * products + reads + weights + 2) + 30 * stores + 30) + 22 * copies + 100,
        .l1_passes = strips * (kh * (4 * reads + weights) + 10.0 * (double)l.dst_blocks) + 4 * copies,
        .products = strips * kh * products,
        .waits = 2 + (p->iw % 2 ? copies / 4 : 0),
        .l2_bytes = (double)(2 * (patch_rows + rows) * t->width + 4 * p->kh * table_pitch(p)),
    };
    return cb_direct_cycles(task, t, &demand, &prices);
}

static void toeplitz_configure(const cb_direct_task *task, const cb_direct_tile *t, cb_cuda_kernel *kernel)
{
    const cb_problem *p = &task->problem;
    const layout l = lay_out(p, t);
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
    uint16_t *table = cb_alloc(*bytes = p->oc * p->kh * table_pitch(p) * 4);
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
    .values = {{1}, {1}, {16, 32, 64}, {16, 32, 64}, {1, 2, 4, 8, 16, 32}, {1, 2, 4, 7, 8}, {1, 2, 3, 4, 6, 8}},
    .cycles = toeplitz_cycles,
    .configure = toeplitz_configure,
    .pack = toeplitz_pack,
};
