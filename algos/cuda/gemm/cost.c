/* The constants are a least-squares fit of these formulas to timings of many shapes and tilings on Hopper. They are
 * in cycles unless their names say otherwise, and rates are for one multiprocessor. */
#include "algos/cuda/gemm/cost.h"

#include <math.h>

static const struct {
    double memory_bytes_per_cycle, l2_bytes_per_cycle;
    double l2_share; /* the part of the L2 that a kernel's tensors may fill and still be found there by the next run */
    double streaming_start;
} memory = {
    .memory_bytes_per_cycle = 11.8,
    .l2_bytes_per_cycle = 27.7,
    .l2_share = 0.747,
    .streaming_start = 3000,
};

static const struct {
    double start, multicast_start, split_start, pad_start;
    double pad_byte, split_byte;
    /* Products: bytes through shared memory, and a stage's stall with two warpgroups or one. */
    double shared_byte, stage, lone_stage;
    /* Loads: as one multiprocessor takes them in, and as all contend for the L2, where rows far apart cost more. */
    double port_byte, src_row, latency, l2_byte, far_src_byte;
    /* Epilogues, the drain after the last one, and the share of one that slows the other team's products. */
    double direct_tile, direct_byte, odd_byte, direct_memory, staged_tile, staged_byte, last_byte, team_conflict;
} wgmma = {
    .start = 2840,
    .multicast_start = 1120,
    .split_start = 404,
    .pad_start = 930,
    .pad_byte = 0.0547,
    .split_byte = 0.0799,
    .shared_byte = 0.0055,
    .stage = 19.9,
    .lone_stage = 24.2,
    .port_byte = 0.0134,
    .src_row = 3.05,
    .latency = 2060,
    .l2_byte = 0.00271,
    .far_src_byte = 0.0212,
    .direct_tile = 28.1,
    .direct_byte = 0.0625,
    .odd_byte = 0.112,
    .direct_memory = 0.0565,
    .staged_tile = 141,
    .staged_byte = 0.0404,
    .last_byte = 0.0259,
    .team_conflict = 0.65,
};

/* Finding each phase's place in dst slows an epilogue. This is from counting instructions, and not fitted. */
static const double PLACING_FACTOR = 1.7;

/* Split products, likewise not fitted. A kernel that only reads their notes takes about as long as any start. At the
 * end of a stretch a warpgroup adds up to 96 sums, and a lone one also lets the tensor cores run dry. */
static const double WATCH_CYCLES = 2500, STRETCH_CYCLES = 100, LONE_STRETCH_CYCLES = 300;

typedef struct {
    double start, latency, step_latency; /* of the kernel, a block's first load, and each later one */
    double sum, operand, copy, window;   /* what a warp issues for each of these */
    double step, barrier, finish, slice; /* and for a step, each warp at its barrier, and each sum at the end */
    double lone_warp, crowding;  /* stalls that no other warp fills, and the cost of having no registers to spare */
    double load_byte, load_line; /* a line is what one pixel has within 128 bytes of src */
} gather_model;

static const gather_model on_fma = {
    .start = 1970,
    .latency = 1260,
    .step_latency = 500,
    .sum = 0.697,
    .operand = 2.59,
    .copy = 4.97,
    .window = 12.1,
    .step = 6.15,
    .barrier = 6.3,
    .finish = 7.59,
    .slice = 7.69,
    .lone_warp = 0.626,
    .crowding = 0.264,
    .load_byte = 0.0207,
    .load_line = 1.62,
};

static const gather_model on_mma = {
    .start = 2610,
    .latency = 413,
    .step_latency = 770,
    .sum = 0.0918,
    .operand = 1.06,
    .copy = 14,
    .window = 5.84,
    .step = 3.04,
    .barrier = 11.8,
    .finish = 4.07,
    .slice = 9.82,
    .lone_warp = 0.385,
    .crowding = 0.0409,
    .load_byte = 0.00586,
    .load_line = 0.904,
};

/* Two things at once take a little longer than the slower. */
static double overlapped(double a, double b)
{
    return pow(pow(a, 6) + pow(b, 6), 1.0 / 6);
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

double cb_via_nhwc_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, cb_format format)
{
    if (format == CB_FORMAT_ANY || format == CB_NHWC)
        return 0;
    return cb_streaming_cycles(gpu, 2 * cb_src_elems(p) * (int64_t)cb_dtype_bytes(p->dtype)) +
           (1 + p->z) * cb_streaming_cycles(gpu, 2 * cb_dst_elems(p) * (int64_t)cb_dtype_bytes(cb_dst_dtype(p)));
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
    const double steps = l->rounds * cb_div_up(l->steps, l->tiling.split), stages = steps * l->step_stages;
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
    const double src = in.src_bytes * (wgmma.l2_byte + distance * wgmma.far_src_byte);
    const double filter = in.filter_bytes * wgmma.l2_byte;
    const double l2 =
        src / (t->multicast == CB_MULTICAST_SRC ? 2 : 1) + filter / (t->multicast == CB_MULTICAST_FILTER ? 2 : 1);
    const double port =
        fmax((in.src_bytes + in.filter_bytes) * wgmma.port_byte, in.steps * l->box_pixels * wgmma.src_row);
    const double laps = fmax(in.steps / l->src_stages, l->keeps_filter ? 0 : in.stages / l->filter_stages);
    return overlapped(overlapped(port, busy_share * l2), (laps - 1) * wgmma.latency);
}

static double wgmma_math_cycles(const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const intake in = intake_of(l);
    const double products = in.stages * l->row_bytes / 32 * cb_div_up(t->channels, 64);
    const double src_bytes = in.src_bytes * (t->corrects || t->pairs_rows ? 3 : 1); /* helpers read and write it */
    const double shared_bytes = products * 32 * (64 + t->pixels) + src_bytes + in.filter_bytes;
    const double stretches = l->rounds * (cb_div_up(cb_div_up(l->steps, t->split), l->stretch_steps) - 1);
    const double stalls = in.stages * (t->warps == 4 ? wgmma.lone_stage : wgmma.stage) +
                          stretches * (t->warps == 4 ? LONE_STRETCH_CYCLES : STRETCH_CYCLES);
    return overlapped(products * t->pixels / 2, shared_bytes * wgmma.shared_byte) + stalls;
}

/* For one tile. */
static double wgmma_output_cycles(const cb_problem *p, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double streams = 1 + p->z + (p->bias == CB_BIAS_FULL), sums = t->pixels * cb_max(t->channels, 64);
    const double bytes = sums * cb_max(2, cb_dtype_bytes(cb_dst_dtype(p))) * streams / t->split;
    const double placing = l->scatters ? PLACING_FACTOR : 1;
    if (t->store)
        return wgmma.staged_tile * streams * t->channels / (16 * t->warps) + bytes * wgmma.staged_byte * placing;
    const double sent_bytes = t->pixels * t->channels * 4.0 * (t->split - 1) / t->split;
    const double each_byte = (wgmma.direct_byte * streams + l->dst_group_oc % 2 * wgmma.odd_byte) * placing;
    return wgmma.direct_tile + bytes * each_byte + sent_bytes * wgmma.split_byte;
}

static double wgmma_block_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double math = wgmma_math_cycles(l), output = wgmma_output_cycles(p, l) * (1 + t->pairs_rows);
    const double earlier = (l->rounds - 1) * output;
    const double teams =
        t->teams == 1 ? math + earlier : overlapped(math + wgmma.team_conflict * earlier, (math + earlier) / 2);
    const double drain = wgmma.last_byte * t->pixels * t->channels / t->split;
    return overlapped(teams, wgmma_load_cycles(p, gpu, l)) + output + drain;
}

double cb_wgmma_cycles(const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_problem *p = &l->product;
    const cb_tiling *t = &l->tiling;
    double start = wgmma.start + (t->multicast ? wgmma.multicast_start : 0) + (t->split > 1 ? wgmma.split_start : 0);
    start += (l->is_watched + 2 * t->pairs_rows) * WATCH_CYCLES;
    if (l->padded_bytes) {
        const double bytes = l->padded_bytes + cb_src_elems(p) * cb_dtype_bytes(p->dtype);
        start += wgmma.pad_start + wgmma.pad_byte * bytes / gpu->multiprocessors;
    }
    /* Direct stores fill lines a sector at a time. */
    const double dst_share = (double)cb_dst_elems(p) * cb_dtype_bytes(cb_dst_dtype(p)) / cb_least_bytes(p);
    const double traffic =
        memory_cycles(gpu, cb_least_bytes(p)) * (1 + (t->store ? 0 : wgmma.direct_memory * dst_share));
    return start + overlapped(cluster_waves(gpu, l) * wgmma_block_cycles(p, gpu, l), traffic);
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
    const double step_bytes = t->split * t->depth,
                 lines = t->pixels * ceil(step_bytes / 128) * (l->copy_bytes < 16 ? 2 : 1);
    const double loads =
        blocks * l->steps * (step_bytes * (t->pixels + t->channels) * m->load_byte + lines * m->load_line);
    const double refills = l->steps > l->stages ? waves * l->steps / (l->stages - 1) * m->step_latency : 0;
    const double busy = overlapped(overlapped(math, fmax(loads, refills)), memory_cycles(gpu, cb_least_bytes(p)));
    return m->start + busy + waves * m->latency / together;
}
