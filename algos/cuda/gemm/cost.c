#include "algos/cuda/gemm/cost.h"

#include <math.h>

/* Two things at once take a little longer than the slower. */
static double overlapped(double a, double b)
{
    return pow(pow(a, 6) + pow(b, 6), 1.0 / 6);
}

static double memory_cycles(const cb_cuda_gpu *gpu, double bytes)
{
    const cb_memory_rates *m = &gpu->rates->memory;
    const double hits = 1 / (1 + pow(bytes / (m->l2_share * gpu->l2_bytes), 4));
    return bytes / gpu->multiprocessors * (hits / m->l2_bytes_per_cycle + (1 - hits) / m->memory_bytes_per_cycle);
}

double cb_streaming_cycles(const cb_cuda_gpu *gpu, int64_t bytes)
{
    return gpu->rates->memory.streaming_start + memory_cycles(gpu, bytes);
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
    const cb_wgmma_rates *m = &gpu->rates->wgmma;
    const cb_tiling *t = &l->tiling;
    const intake in = intake_of(l);
    const double busy_share = fmin(1, (double)l->tiles * t->split / (l->rounds * gpu->multiprocessors));
    const double distance = fmin(1, p->ic * p->stride_w * cb_dtype_bytes(p->dtype) / 4096.0);
    const double src = in.src_bytes * (m->l2_byte + distance * m->far_src_byte);
    const double filter = in.filter_bytes * m->l2_byte;
    const double l2 =
        src / (t->multicast == CB_MULTICAST_SRC ? 2 : 1) + filter / (t->multicast == CB_MULTICAST_FILTER ? 2 : 1);
    const double port = fmax((in.src_bytes + in.filter_bytes) * m->port_byte, in.steps * l->box_pixels * m->src_row);
    const double laps = fmax(in.steps / l->src_stages, l->keeps_filter ? 0 : in.stages / l->filter_stages);
    return overlapped(overlapped(port, busy_share * l2), (laps - 1) * m->latency);
}

static double wgmma_math_cycles(const cb_wgmma_rates *m, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const intake in = intake_of(l);
    const double products = in.stages * l->row_bytes / 32 * cb_div_up(t->channels, 64);
    const double src_bytes = in.src_bytes * (t->corrects || t->pairs_rows ? 3 : 1); /* helpers read and write it */
    const double shared_bytes = products * 32 * (64 + t->pixels) + src_bytes + in.filter_bytes;
    const double stretches = l->rounds * (cb_div_up(cb_div_up(l->steps, t->split), l->stretch_steps) - 1);
    const double stalls = in.stages * (t->warps == 4 ? m->lone_stage : m->stage) +
                          stretches * (t->warps == 4 ? m->lone_stretch : m->stretch);
    return overlapped(products * t->pixels / 2, shared_bytes * m->shared_byte) + stalls;
}

static double crowding(const cb_wgmma_rates *m, const cb_problem *p, const cb_tiling *t)
{
    const double most_sums = 192, sums = t->pixels * cb_max(t->channels, 64) / (32.0 * t->warps);
    return cb_dtype_bytes(cb_dst_dtype(p)) == 4 ? 1 + m->crowding * pow(sums / most_sums, 4) : 1;
}

/* For one tile. */
static double wgmma_output_cycles(const cb_wgmma_rates *m, const cb_problem *p, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const double streams = 1 + p->z + (p->bias == CB_BIAS_FULL), sums = t->pixels * cb_max(t->channels, 64);
    const double bytes = sums * cb_max(2, cb_dtype_bytes(cb_dst_dtype(p))) * streams / t->split;
    const double placing = l->scatters ? m->placing_factor : 1;
    if (t->store)
        return m->staged_tile * streams * t->channels / (16 * t->warps) + bytes * m->staged_byte * placing;
    const double sent_bytes = t->pixels * t->channels * 4.0 * (t->split - 1) / t->split;
    const double each_byte = (m->direct_byte * streams + l->dst_group_oc % 2 * m->odd_byte) * placing;
    return m->direct_tile + bytes * each_byte * crowding(m, p, t) + sent_bytes * m->split_byte;
}

static double wgmma_block_cycles(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_wgmma_rates *m = &gpu->rates->wgmma;
    const cb_tiling *t = &l->tiling;
    const double math = wgmma_math_cycles(m, l), output = wgmma_output_cycles(m, p, l) * (1 + t->pairs_rows);
    const double earlier = (l->rounds - 1) * output;
    const double teams =
        t->teams == 1 ? math + earlier : overlapped(math + m->team_conflict * earlier, (math + earlier) / 2);
    const double drain = m->last_byte * t->pixels * t->channels / t->split;
    return overlapped(teams, wgmma_load_cycles(p, gpu, l)) + output + drain;
}

double cb_wgmma_cycles(const cb_cuda_gpu *gpu, const cb_wgmma_layout *l)
{
    const cb_wgmma_rates *m = &gpu->rates->wgmma;
    const cb_problem *p = &l->product;
    const cb_tiling *t = &l->tiling;
    double start = m->start + (t->multicast ? m->multicast_start : 0) + (t->split > 1 ? m->split_start : 0);
    start += (l->is_watched + 2 * t->pairs_rows) * m->watch;
    if (l->padded_bytes) {
        const double bytes = l->padded_bytes + cb_src_elems(p) * cb_dtype_bytes(p->dtype);
        start += m->pad_start + m->pad_byte * bytes / gpu->multiprocessors;
    }
    /* Direct stores fill lines a sector at a time. */
    const double dst_share = (double)cb_dst_elems(p) * cb_dtype_bytes(cb_dst_dtype(p)) / cb_least_bytes(p);
    const double traffic = memory_cycles(gpu, cb_least_bytes(p)) * (1 + (t->store ? 0 : m->direct_memory * dst_share));
    return start + overlapped(cluster_waves(gpu, l) * wgmma_block_cycles(p, gpu, l), traffic);
}

/* What one warp issues. */
static double gather_warp_cycles(const cb_problem *p, const cb_gather_rates *m, const cb_gather_layout *l)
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
    const cb_gather_rates *m = t->path == CB_PATH_FMA ? &gpu->rates->fma : &gpu->rates->mma;
    const double blocks = cb_div_up(l->blocks, gpu->multiprocessors), together = fmin(blocks, t->resident);
    const double waves = ceil(blocks / together), warps_a_scheduler = blocks * l->threads / 128;
    const double math = gather_warp_cycles(p, m, l) * (fmax(waves, warps_a_scheduler) + waves * m->lone_warp) *
                        (1 + m->crowding * pow(l->register_share, 4));
    const double step_bytes = t->split * t->depth,
                 lines = t->pixels * ceil(step_bytes / 128) * (l->copy_bytes < 16 ? 2 : 1);
    const double loads =
        blocks * l->steps * (step_bytes * (t->pixels + t->channels) * m->load_byte + lines * m->load_line);
    const double refills = l->steps > l->stages ? waves * l->steps / (l->stages - 1) * m->step_latency : 0;
    const double memory = memory_cycles(gpu, cb_least_bytes(p)) * m->memory_factor;
    const double busy = overlapped(overlapped(math, fmax(loads, refills)), memory);
    return m->start + busy + waves * m->latency / together;
}
