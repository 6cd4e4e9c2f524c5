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
    return cb_div_up(p->n * cb_od(p), tile->images) * cb_div_up(cb_oh(p), tile->height) *
           cb_div_up(cb_ow(p), tile->width);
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

/* Tensors that half fill the L2 stay in it from run to run, and those that fill it do not. */
static double memory_cycles(const cb_direct_task *task)
{
    const double bytes = (double)cb_least_bytes(&task->problem);
    const double missing_share = fmin(fmax(2 * bytes / (double)task->gpu->l2_bytes - 1, 0), 1);
    return bytes * missing_share / task->gpu->multiprocessors / task->gpu->rates->direct.memory_bytes_per_cycle;
}

double cb_direct_cycles(const cb_direct_task *task, const cb_direct_tile *tile, const cb_direct_demand *d,
                        const cb_direct_prices *prices)
{
    if (!fits(task->gpu, tile, d))
        return INFINITY;
    const double blocks = (double)cb_div_up(d->blocks, task->gpu->multiprocessors); /* on the busiest multiprocessor */
    const double warps = blocks * tile->warps, scheduler_warps = ceil(warps / 4), waves = ceil(blocks / tile->resident);
    const double limits[] = {
        scheduler_warps * d->instructions * prices->instruction,
        scheduler_warps * d->products * prices->product,
        warps * d->l1_passes * prices->l1_pass,
        blocks * d->l2_bytes * prices->l2_byte,
        waves * (d->waits * prices->wait + d->instructions * prices->lone_instruction),
        memory_cycles(task),
    };
    const cb_direct_rates *rates = &task->gpu->rates->direct;
    double sum = 0;
    for (size_t i = 0; i < CB_COUNT(limits); i++)
        sum += pow(limits[i], rates->overlap);
    return prices->start + pow(sum, 1 / rates->overlap) * (1 + rates->idle_share_of_a_tile / (waves * d->turns));
}
