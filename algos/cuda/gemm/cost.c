/* The constants are a least-squares fit of these formulas to timings of many shapes and tilings on Hopper. They are
 * in cycles unless their names say otherwise, and rates are for one multiprocessor. */
#include "algos/cuda/gemm/cost.h"

#include <math.h>

static const struct {
    double memory_bytes_per_cycle, l2_bytes_per_cycle;
    double l2_share; /* the part of the L2 that a kernel's tensors may fill and still be found there by the next run */
    double streaming_start;
} memory = {
    .memory_bytes_per_cycle = 17.3,
    .l2_bytes_per_cycle = 40,
    .l2_share = 0.851,
    .streaming_start = 3000,
};

static const struct {
    double start, multicast_start, split_start, split_byte, pad_start, pad_byte;
    double shared_byte, stage, lone_stage, latency;
    double port_byte, l2_byte, src_row;
    double direct_tile, direct_byte, direct_memory, gap_byte, staged_tile, staged_byte, last_byte;
    double team_conflict, overlap, memory_overlap;
} wgmma = {
    .start = 2640,
    .multicast_start = 921,
    .split_start = 893,
    .split_byte = 0.0485,
    .pad_start = 1500,
    .pad_byte = 0.07,
    .shared_byte = 0.00657,
    .stage = 41.9,
    .lone_stage = 42.7,
    .latency = 2190,
    .port_byte = 0.00871,
    .l2_byte = 0.0111,
    .src_row = 3.77,
    .direct_tile = 153,
    .direct_byte = 0.0307,
    .direct_memory = 0.3,
    .gap_byte = 0.0058,
    .staged_tile = 129,
    .staged_byte = 0.00686,
    .last_byte = 0.0932,
    .team_conflict = 0.896,
    .overlap = 9.27,
    .memory_overlap = 2.57,
};

typedef struct {
    double start, latency, step_latency;
    double sum, operand, copy, window, step, barrier, finish, slice;
    double lone_warp, crowding, load_byte, overlap;
} gather_model;

static const gather_model on_fma = {
    .start = 1580,
    .latency = 415,
    .step_latency = 500,
    .sum = 0.88,
    .operand = 1.04,
    .copy = 1.32,
    .window = 24.7,
    .step = 20.4,
    .barrier = 4.74,
    .finish = 4.87,
    .slice = 7.42,
    .lone_warp = 0.748,
    .crowding = 0.122,
    .load_byte = 0.0186,
    .overlap = 4.51,
};

static const gather_model on_mma = {
    .start = 2500,
    .latency = 904,
    .step_latency = 500,
    .sum = 0.41,
    .operand = 2,
    .copy = 2,
    .window = 4,
    .step = 30,
    .barrier = 3.99,
    .finish = 6.02,
    .slice = 2,
    .lone_warp = 0.301,
    .crowding = 0.0999,
    .load_byte = 0.022,
    .overlap = 3.99,
};

/* Two things at once take a little longer than the slower: the higher the degree, the less. */
static double overlapped(double a, double b, double degree)
{
    return pow(pow(a, degree) + pow(b, degree), 1 / degree);
}

static double memory_cycles(const cb_cuda_gpu *gpu, double bytes)
{
    const double hits = 1 / (1 + pow(bytes / (memory.l2_share * gpu->l2_bytes), 4));
    return bytes / gpu->multiprocessors *
           (hits / memory.l2_bytes_per_cycle + (1 - hits) / memory.memory_bytes_per_cycle);
}

double cb_streaming_cycles(const cb_cuda_gpu *gpu, int64_t bytes)
{
    return memory.streaming_start + memory_cycles(gpu, bytes);
}

/* A cluster lies within one group of multiprocessors, which leaves some of them idle. */
static double cluster_waves(const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    static const int blocks_among_132[] = {0, 132, 132, 117, 120, 110, 102, 105, 120};
    return ceil(l->blocks * 132.0 / (gpu->multiprocessors * blocks_among_132[l->tiling.split]));
}

static double wgmma_math_cycles(const cb_wgmma_layout *l, double stages, double loaded_bytes)
{
    const cb_tiling *t = &l->tiling;
    const double products = stages * l->row_bytes / 32 * cb_div_up(t->channels, 64);
    const double shared_bytes = products * 32 * (64 + t->pixels) + loaded_bytes;
    const double stalls = stages * (t->warps == 4 ? wgmma.lone_stage : wgmma.stage);
    return overlapped(products * t->pixels / 2, shared_bytes * wgmma.shared_byte, 8) + stalls;
}

/* For one tile. */
static double wgmma_output_cycles(const cb_problem *p, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double sums = t->pixels * cb_max(t->channels, 64), streams = 1 + p->z + (p->bias == CB_BIAS_FULL);
    const double bytes = sums * cb_max(2, cb_dtype_bytes(cb_dst_dtype(p))) * streams / t->split;
    const double gaps = l->gap ? bytes * wgmma.gap_byte : 0;
    if (t->store)
        return wgmma.staged_tile * streams * t->channels / (16 * t->warps) + bytes * wgmma.staged_byte + gaps;
    const double sent = t->pixels * t->channels * 4.0 * (t->split - 1) / t->split;
    return wgmma.direct_tile + bytes * streams * wgmma.direct_byte + gaps + sent * wgmma.split_byte;
}

double cb_wgmma_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double rounds = l->rounds, steps = rounds * cb_div_up(l->steps, t->split), stages = steps * l->shared_taps;
    const double src = steps * l->src_stage_bytes,
                 filter = stages * l->filter_stage_bytes / (l->keeps_filter ? rounds : 1);
    const double from_l2 =
        src / (1 + (t->multicast == CB_MULTICAST_SRC)) + filter / (1 + (t->multicast == CB_MULTICAST_FILTER));
    const double l2 = from_l2 * wgmma.l2_byte * fmin(1, (double)l->tiles * t->split / (rounds * gpu->multiprocessors));
    const double port = fmax((src + filter) * wgmma.port_byte, steps * l->box_pixels * wgmma.src_row);
    const double refills = fmax(steps / l->src_stages, l->keeps_filter ? 0 : stages / l->filter_stages);
    const double loads = overlapped(overlapped(port, l2, 8), (refills - 1) * wgmma.latency, 4);

    const double math = wgmma_math_cycles(l, stages, src + filter), output = wgmma_output_cycles(p, l);
    const double earlier_outputs = (rounds - 1) * output;
    const double teams =
        t->teams == 1 ? math + earlier_outputs
                      : overlapped(math + wgmma.team_conflict * earlier_outputs, (math + earlier_outputs) / 2, 8);
    const double block =
        overlapped(teams, loads, wgmma.overlap) + output + t->pixels * t->channels * wgmma.last_byte / t->split;
    const double start =
        wgmma.start + (t->multicast ? wgmma.multicast_start : 0) + (t->split > 1 ? wgmma.split_start : 0);
    const double padding = l->padded_bytes
                               ? wgmma.pad_start + wgmma.pad_byte *
                                                       (l->padded_bytes + cb_src_elems(p) * cb_dtype_bytes(p->dtype)) /
                                                       gpu->multiprocessors
                               : 0;
    /* Direct stores fill lines a sector at a time. */
    const double dst_share = (double)cb_dst_elems(p) * cb_dtype_bytes(cb_dst_dtype(p)) / cb_least_bytes(p);
    const double traffic = memory_cycles(gpu, cb_least_bytes(p)) * (1 + (t->store ? 0 : wgmma.direct_memory * dst_share));
    return start + padding + overlapped(cluster_waves(gpu, l) * block, traffic, wgmma.memory_overlap);
}

/* What one warp issues. */
static double gather_warp_cycles(const cb_problem *p, const gather_model *m, const cb_gather_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double sums = l->warp_pixels * l->warp_channels / 32.0, words = t->depth / 4.0;
    const double product = words * (sums * m->sum + (l->warp_pixels + l->warp_channels / 2.0) / 16 * m->operand);
    const double src_copies = t->pixels * t->depth / (32.0 * t->warps * l->copy_bytes);
    const double copies = (src_copies + t->channels * t->depth / (32.0 * t->warps * 16)) * m->copy;
    const double windows = cb_is_pointwise(p) ? 0 : src_copies * m->window * (src_copies > 8 ? 3 : 1);
    const double step = product + copies + windows + m->step + m->barrier * l->threads / 32;
    return l->steps * step + sums * (m->slice + m->finish / t->split * (l->store_channels < 4 ? 2 : 1));
}

double cb_gather_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_gather_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const gather_model *m = t->path == CB_PATH_FMA ? &on_fma : &on_mma;
    const double blocks = cb_div_up(l->blocks, gpu->multiprocessors), together = fmin(blocks, t->resident);
    const double waves = ceil(blocks / together), warps_a_scheduler = blocks * l->threads / 128;
    const double math = gather_warp_cycles(p, m, l) * (fmax(waves, warps_a_scheduler) + waves * m->lone_warp) *
                        (1 + m->crowding * pow(l->register_share, 4));
    const double loads = blocks * l->steps * t->split * t->depth * (t->pixels + t->channels) * m->load_byte;
    const double refills = l->steps > l->stages ? waves * l->steps / (l->stages - 1) * m->step_latency : 0;
    const double busy = overlapped(overlapped(math, fmax(loads, refills), m->overlap),
                                   memory_cycles(gpu, cb_least_bytes(p)), m->overlap);
    return m->start + busy + waves * m->latency / together;
}
