#include "algos/cuda/direct/tile.h"
#include <math.h>

enum {
    REGISTER_FILE = 65536,
    MOST_REGISTERS = 255,
    MOST_WARPS = 48,             /* on a multiprocessor, of any architecture */
    RESERVED_SHARED_BYTES = 1024 /* that the driver keeps for each block */
};

int64_t cb_direct_tile_count(const cb_problem *p, const cb_direct_tile *tile)
{
    return cb_div_up(p->n, tile->images) * cb_div_up(cb_oh(p), tile->height) * cb_div_up(cb_ow(p), tile->width);
}

int64_t cb_direct_patch_h(const cb_problem *p, const cb_direct_tile *tile)
{
    return (tile->height - 1) * p->stride_h + cb_span_h(p);
}

int64_t cb_direct_patch_w(const cb_problem *p, const cb_direct_tile *tile)
{
    return (tile->width - 1) * p->stride_w + cb_span_w(p);
}

static bool fits(const cb_cuda_gpu *gpu, const cb_direct_tile *tile, const cb_direct_demand *d)
{
    const int64_t warps = (int64_t)tile->warps * tile->resident;
    return warps <= MOST_WARPS && d->registers <= cb_min(MOST_REGISTERS, REGISTER_FILE / 32 / cb_round_up(warps, 4)) &&
           (d->shared_bytes + RESERVED_SHARED_BYTES) * tile->resident <= gpu->shared_bytes + RESERVED_SHARED_BYTES;
}

double cb_direct_cycles(const cb_direct_task *task, const cb_direct_tile *tile, const cb_direct_demand *d)
{
    if (!fits(task->gpu, tile, d))
        return INFINITY;
    const double blocks = (double)cb_div_up(d->blocks, task->gpu->multiprocessors); /* on the busiest multiprocessor */
    const double warps = blocks * tile->warps;
    const double issue = ceil(warps / 4) * d->instructions, tensor = ceil(warps / 4) * 4 * d->tensor_cycles;
    const double l1 = warps * d->l1_cycles, l2 = blocks * d->l2_bytes / 24;
    const double latency = ceil(blocks / tile->resident) * (600 * d->waits + 2 * d->instructions);
    return cbrt(pow(issue, 3) + pow(tensor, 3) + pow(l1, 3) + pow(l2, 3) + pow(latency, 3));
}
