/* The constants are a least-squares fit of these formulas to timings of many shapes and tilings on Hopper. They are
 * in cycles unless their names say otherwise, and rates are for one multiprocessor. */
#include "algos/cuda/gemm/cost.h"

#include <math.h>

static const struct {
    double memory_bytes_per_cycle, l2_bytes_per_cycle;
    double l2_share; /* the part of the L2 that a kernel's tensors may fill and still be found there by the next run */
    double streaming_start;
} memory = {
    .memory_bytes_per_cycle = 11.7,
    .l2_bytes_per_cycle = 26.7,
    .l2_share = 0.749,
    .streaming_start = 3000,
};

static const struct {
    double start, multicast_start, split_start, pad_start; /* paid once */
    double pad_byte, split_byte;                           /* padded, or sent to another block */
    double shared_byte, stage,
        lone_stage; /* products: bytes through shared memory, and stalls with two warpgroups or one */
    double port_byte, src_row, latency; /* loads, as one multiprocessor takes them in */
    double l2_byte, far_src_byte;       /* loads, as all contend for the L2; rows of src that lie far apart cost more */
    double direct_tile, direct_byte, odd_byte, direct_memory; /* the epilogue from registers */
    double staged_tile, staged_byte, last_byte;               /* the staged one, and the drain after the last tile */
    double team_conflict;           /* the share of a team's epilogue that slows the other's products */
    double overlap, memory_overlap; /* degrees; see overlapped() */
} wgmma = {
    .start = 2790,
    .multicast_start = 1080,
    .split_start = 427,
    .pad_start = 974,
    .pad_byte = 0.0436,
    .split_byte = 0.0814,
    .shared_byte = 0.00596,
    .stage = 21.7,
    .lone_stage = 24.7,
    .port_byte = 0.0156,
    .src_row = 3.12,
    .latency = 2180,
    .l2_byte = 0.00249,
    .far_src_byte = 0.0256,
    .direct_tile = 22.7,
    .direct_byte = 0.066,
    .odd_byte = 0.115,
    .direct_memory = 0.0526,
    .staged_tile = 131,
    .staged_byte = 0.0428,
    .last_byte = 0.0312,
    .team_conflict = 0.685,
    .overlap = 52.4,
    .memory_overlap = 8.11,
};

typedef struct {
    double start, latency, step_latency; /* of the kernel, a block's first load, and each later one */
    double sum, operand, copy, window;   /* what a warp issues for each of these */
    double step, barrier, finish, slice; /* and for a step, each warp at its barrier, and each sum at the end */
    double lone_warp, crowding; /* stalls that no other warp fills, and the cost of having no registers to spare */
    double load_byte, overlap;
} gather_model;

static const gather_model on_fma = {
    .start = 2000,
    .latency = 1230,
    .step_latency = 500,
    .sum = 0.704,
    .operand = 2.56,
    .copy = 5.04,
    .window = 12.7,
    .step = 6.62,
    .barrier = 6.31,
    .finish = 8.13,
    .slice = 7.77,
    .lone_warp = 0.614,
    .crowding = 0.256,
    .load_byte = 0.0245,
    .overlap = 8,
};

static const gather_model on_mma = {
    .start = 2600,
    .latency = 386,
    .step_latency = 704,
    .sum = 0.0789,
    .operand = 1.38,
    .copy = 13.8,
    .window = 6.96,
    .step = 3.24,
    .barrier = 11.4,
    .finish = 4.1,
    .slice = 9.68,
    .lone_warp = 0.358,
    .crowding = 0.0445,
    .load_byte = 0.00704,
    .overlap = 5.06,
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

/* What one block loads in all. */
typedef struct {
    double steps, stages, src_bytes, filter_bytes;
} intake;

static intake intake_of(const cb_wgmma_layout *l)
{
    const double steps = l->rounds * cb_div_up(l->steps, l->tiling.split), stages = steps * l->shared_taps;
    return (intake){
        .steps = steps,
        .stages = stages,
        .src_bytes = steps * l->src_stage_bytes,
        .filter_bytes = stages * l->filter_stage_bytes / (l->keeps_filter ? l->rounds : 1),
    };
}

static double wgmma_load_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const intake in = intake_of(l);
    const double busy_share = fmin(1, (double)l->tiles * t->split / (l->rounds * gpu->multiprocessors));
    const double distance = fmin(1, p->ic * p->stride_w * cb_dtype_bytes(p->dtype) / 4096.0);
    const double src = in.src_bytes * (wgmma.l2_byte + distance * wgmma.far_src_byte),
                 filter = in.filter_bytes * wgmma.l2_byte;
    const double l2 =
        src / (t->multicast == CB_MULTICAST_SRC ? 2 : 1) + filter / (t->multicast == CB_MULTICAST_FILTER ? 2 : 1);
    const double port =
        fmax((in.src_bytes + in.filter_bytes) * wgmma.port_byte, in.steps * l->box_pixels * wgmma.src_row);
    const double refills = fmax(in.steps / l->src_stages, l->keeps_filter ? 0 : in.stages / l->filter_stages) - 1;
    return overlapped(overlapped(port, busy_share * l2, 8), refills * wgmma.latency, 4);
}

static double wgmma_math_cycles(const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const intake in = intake_of(l);
    const double products = in.stages * l->row_bytes / 32 * cb_div_up(t->channels, 64);
    const double shared_bytes = products * 32 * (64 + t->pixels) + in.src_bytes + in.filter_bytes;
    const double stalls = in.stages * (t->warps == 4 ? wgmma.lone_stage : wgmma.stage);
    return overlapped(products * t->pixels / 2, shared_bytes * wgmma.shared_byte, 8) + stalls;
}

/* For one tile. */
static double wgmma_output_cycles(const cb_problem *p, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double streams = 1 + p->z + (p->bias == CB_BIAS_FULL), sums = t->pixels * cb_max(t->channels, 64);
    const double bytes = sums * cb_max(2, cb_dtype_bytes(cb_dst_dtype(p))) * streams / t->split;
    if (t->store)
        return wgmma.staged_tile * streams * t->channels / (16 * t->warps) + bytes * wgmma.staged_byte;
    const double sent_bytes = t->pixels * t->channels * 4.0 * (t->split - 1) / t->split;
    const double each_byte = wgmma.direct_byte * streams + cb_group_oc(p) % 2 * wgmma.odd_byte;
    return wgmma.direct_tile + bytes * each_byte + sent_bytes * wgmma.split_byte;
}

static double wgmma_block_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double math = wgmma_math_cycles(l), output = wgmma_output_cycles(p, l), earlier = (l->rounds - 1) * output;
    const double teams =
        t->teams == 1 ? math + earlier : overlapped(math + wgmma.team_conflict * earlier, (math + earlier) / 2, 8);
    const double drain = wgmma.last_byte * t->pixels * t->channels / t->split;
    return overlapped(teams, wgmma_load_cycles(p, gpu, l), wgmma.overlap) + output + drain;
}

double cb_wgmma_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    double start = wgmma.start + (t->multicast ? wgmma.multicast_start : 0) + (t->split > 1 ? wgmma.split_start : 0);
    if (l->padded_bytes) {
        const double bytes = l->padded_bytes + cb_src_elems(p) * cb_dtype_bytes(p->dtype);
        start += wgmma.pad_start + wgmma.pad_byte * bytes / gpu->multiprocessors;
    }
    /* Direct stores fill lines a sector at a time. */
    const double dst_share = (double)cb_dst_elems(p) * cb_dtype_bytes(cb_dst_dtype(p)) / cb_least_bytes(p);
    const double traffic =
        memory_cycles(gpu, cb_least_bytes(p)) * (1 + (t->store ? 0 : wgmma.direct_memory * dst_share));
    return start + overlapped(cluster_waves(gpu, l) * wgmma_block_cycles(p, gpu, l), traffic, wgmma.memory_overlap);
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
