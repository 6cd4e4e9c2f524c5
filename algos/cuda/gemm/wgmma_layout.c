#include "algos/cuda/gemm/wgmma_layout.h"

#include "algos/cuda/gemm/correction.h"

enum {
    MOST_STAGES = 32,               /* their barriers take time to set up */
    MOST_SUMS = 208,                /* of a thread's 240 registers */
    MOST_SUMS_BESIDE_Z = 96,        /* when z or a full bias comes into registers too */
    MOST_SUMS_UNAIDED = 128,        /* of the 168 that each of two warpgroups has beside two loader warps */
    MOST_SUMS_BESIDE_HELPERS = 192, /* of 224 */
    MOST_HELPED_PIXELS = 192, /* one instruction must fit the 128 registers that each of 512 threads starts with */
    MOST_PLANE_RUN = 8,       /* 16 bytes of a half type */
    CORRECTION_STAGES = 2,
    /* Products in a stretch of corrected f32. Rounding towards zero then adds about as much error as the split. */
    STRETCH_PRODUCTS = 256,
    BARRIER_BYTES = 8 * (4 * MOST_STAGES + 2 * CORRECTION_STAGES + 2),
    SWIZZLE_PERIOD_BYTES = 1024,
    /* The copy engine's limits. */
    MOST_WINDOWS = 1024,
    CORNER_BITS = 16, /* shared by the axes, as are those of a tap's offset */
    MOST_STRIDE = 8
};

cb_window_box cb_wgmma_window_box(const cb_problem *p, int64_t gap)
{
    return (cb_window_box){
        .left = -p->pad_left,
        .top = -p->pad_top,
        .front = -p->pad_front,
        .right = (cb_ow(p) + gap - 1) * p->stride_w - p->pad_left - (p->iw - 1),
        .bottom = (cb_oh(p) - 1) * p->stride_h - p->pad_top - (p->ih - 1),
        .back = (cb_od(p) - 1) * p->stride_d - p->pad_front - (p->id - 1),
    };
}

static bool copy_engine_reaches(const cb_problem *p, int64_t gap)
{
    const cb_window_box box = cb_wgmma_window_box(p, gap);
    const int64_t corners[] = {box.left, box.top, box.front, box.right, box.bottom, box.back};
    const int64_t most = (1 << (CORNER_BITS / cb_wgmma_axes(p) - 1)) - 1;
    for (size_t i = 0; i < CB_COUNT(corners); i++) {
        if (corners[i] < -most || corners[i] > most)
            return false;
    }
    return cb_max(cb_span_d(p), cb_max(cb_span_h(p), cb_span_w(p))) <= 2 * most + 1 &&
           cb_max(p->stride_d, cb_max(p->stride_h, p->stride_w)) <= MOST_STRIDE;
}

static int sums_of_a_thread(const cb_tiling *t)
{
    return (1 + t->pairs_rows) * t->pixels * (int)cb_max(t->channels, 64) / (32 * t->warps);
}

/* Whether the kernel has this form. A warpgroup holds one or two slabs of 64 channels, or part of one. */
static bool is_coherent(const cb_tiling *t)
{
    const int slabs = t->channels / (16 * t->warps);
    if (t->channels < 64 ? t->warps > 4 || t->store || t->multicast : slabs < 1)
        return false;
    if (t->split > 1 && (slabs > 1 || t->teams > 1 || t->multicast || t->store))
        return false;
    if (t->corrects && t->folds.parts > 1)
        return false;
    return slabs <= 2 && sums_of_a_thread(t) <= MOST_SUMS && t->teams * t->warps <= 8;
}

/* The copy engine stores whole slabs, and clips them only at the end of a pixel. Phases go 16 bytes at a time. */
static bool can_stage(const cb_problem *p, const cb_wgmma_layout *l)
{
    const int64_t dst_bytes = (int64_t)cb_dtype_bytes(cb_dst_dtype(p));
    if (l->writes_planes)
        return dst_bytes == 2 && p->bias != CB_BIAS_FULL;
    return dst_bytes <= 2 && p->bias != CB_BIAS_FULL && l->dst_group_oc * dst_bytes % 16 == 0 &&
           (p->groups == 1 || l->scatters || cb_group_oc(p) % 64 == 0);
}

static bool suits(const cb_problem *p, const cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    if (cb_dtype_is_integer(p->dtype) && t->pixels > 32 && t->pixels % 16) /* the instruction has no such width */
        return false;
    if (t->reuse && (p->kw == 1 || p->stride_w > 1))
        return false;
    if (l->reads_planes && t->multicast == CB_MULTICAST_SRC)
        return false;
    if (t->store)
        return can_stage(p, l);
    return !(p->z || p->bias == CB_BIAS_FULL) || sums_of_a_thread(t) <= MOST_SUMS_BESIDE_Z * t->split;
}

/* Wide rows load faster, unless much of the last one is beyond the channels. */
static int row_bytes_for(int64_t group_bytes)
{
    int row_bytes = 128;
    while (row_bytes > 32 && 3 * cb_round_up(group_bytes, row_bytes) > 4 * cb_round_up(group_bytes, 32))
        row_bytes /= 2;
    return row_bytes;
}

/* A lone group's last chunk may overhang, as the copy engine then reads zeros. Another's would read the next group. */
static bool needs_padding(const cb_problem *p)
{
    return cb_group_ic(p) * cb_dtype_bytes(p->dtype) % (p->groups == 1 ? 16 : 32);
}

/* If src must be copied anyway, copying whole windows may take little more, and leaves a plain matrix product. That is
 * worth some growth when a pixel is mostly padding. */
static bool gains_by_unfolding(const cb_problem *p)
{
    const int64_t bytes = (int64_t)cb_dtype_bytes(p->dtype), group_bytes = cb_group_ic(p) * bytes;
    const double padded = (double)cb_src_pixels(p) * cb_round_up(group_bytes, 32);
    const double unfolded = (double)cb_dst_pixels(p) * cb_round_up(cb_products(p) * bytes, 32);
    const bool is_copied = needs_padding(p) || !copy_engine_reaches(p, 0);
    return is_copied && !cb_is_pointwise(p) && unfolded <= padded * (group_bytes < 16 ? 4 : 1) &&
           p->groups * cb_products(p) <= INT32_MAX;
}

static cb_problem unfold(const cb_problem *p)
{
    cb_problem product = *p;
    product.ic = p->groups * cb_products(p);
    for (int i = 0; i < CB_SPATIAL_AXES; i++)
        cb_axis_set(&product, i, &(cb_axis){.inputs = cb_axis_of(p, i).outputs, .taps = 1, .stride = 1, .dilation = 1});
    return product;
}

static void plan_chunks(const cb_problem *p, cb_wgmma_layout *l)
{
    const int64_t bytes = (int64_t)cb_dtype_bytes(p->dtype), group_bytes = cb_group_ic(p) * bytes;
    const bool pads = l->writes_planes ? !l->reads_planes : l->unfolds || needs_padding(p);
    l->row_bytes = p->groups > 1 && !pads && !l->reads_planes ? (int)cb_min(group_bytes & -group_bytes, 128)
                                                              : row_bytes_for(group_bytes);
    l->chunks = cb_div_up(group_bytes, l->row_bytes);
    l->group_pitch = pads ? l->chunks * l->row_bytes / bytes : cb_group_ic(p);
    l->padded_bytes = pads ? p->n * cb_src_pixels(p) * p->groups * l->group_pitch * bytes : 0;
}

static bool plan_steps(const cb_problem *p, cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const int64_t ow = cb_ow(p), overhang = t->reuse ? cb_span_w(p) - 1 : 0;
    /* A tap that runs off the right of a row must land in the padding on the left of the next. */
    const int64_t gap = t->reuse ? cb_max(0, cb_max(p->iw + p->pad_left - ow, overhang - p->pad_left)) : 0;
    plan_chunks(p, l);
    if (!copy_engine_reaches(p, gap) || l->group_pitch * p->groups > INT32_MAX ||
        (l->padded_bytes && t->folds.parts > 1))
        return false;

    l->gap = (int)gap;
    l->shared_taps = t->reuse ? (int)p->kw : 1;
    l->steps = cb_kernel_taps(p) / l->shared_taps * l->chunks;
    l->step_stages = l->shared_taps * (t->corrects ? 2 : 1);
    const int64_t step_products = (int64_t)l->shared_taps * l->row_bytes / (int64_t)cb_dtype_bytes(p->dtype);
    l->stretch_steps = t->corrects ? cb_div_up(STRETCH_PRODUCTS, step_products) : l->steps;
    if (t->corrects && step_products > STRETCH_PRODUCTS)
        return false;

    /* A tile that starts at the end of a row crosses the most gaps; one of whole rows starts at the start. */
    l->tile_pixels = t->pixels;
    while (l->tile_pixels + gap * (cb_div_up(l->tile_pixels - 1, ow) - (l->tile_pixels % ow == 0 && ow > 1)) >
               t->pixels ||
           l->tile_pixels % l->plane_run)
        l->tile_pixels--;
    if (l->tile_pixels < 1)
        return false;

    const int loaders = t->multicast == CB_MULTICAST_SRC ? 2 : 1;
    l->box_pixels = (int)cb_round_up(cb_div_up(t->pixels + overhang, loaders), l->reads_planes ? 64 : 8);
    l->src_stage_bytes = (int)cb_round_up((int64_t)l->box_pixels * loaders * l->row_bytes, SWIZZLE_PERIOD_BYTES);
    l->filter_stage_bytes = t->channels * l->row_bytes;
    return l->box_pixels <= MOST_WINDOWS && t->split <= l->steps && l->steps <= INT32_MAX / 8;
}

static bool plan_grid(const cb_problem *p, const cb_cuda_gpu *gpu, cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const int64_t group_tiles = cb_div_up(cb_group_oc(p), t->channels);
    const int64_t pixel_tiles = t->is_listed ? p->n * cb_div_up(cb_dst_pixels(p), l->tile_pixels)
                                             : cb_div_up(cb_gemm_pixels(p), l->tile_pixels);
    l->channel_tiles = p->groups * group_tiles;
    l->tiles = l->channel_tiles * cb_round_up(pixel_tiles, t->multicast == CB_MULTICAST_FILTER ? 2 : 1);
    if ((t->multicast == CB_MULTICAST_SRC && group_tiles % 2) || l->tiles > INT32_MAX / 16 ||
        l->tiles * l->steps * l->step_stages / gpu->multiprocessors > INT32_MAX / 2)
        return false;

    /* A block keeps its channels, and so perhaps its filter, if the grid is a multiple of the channel tiles. */
    const int64_t cluster = t->multicast ? 2 : 1, most = gpu->multiprocessors / cluster * cluster;
    const int64_t period = l->channel_tiles * (t->multicast == CB_MULTICAST_FILTER ? 2 : 1);
    l->rounds = t->split > 1 ? 1 : cb_div_up(l->tiles, most);
    const bool is_periodic = most / period * period * l->rounds >= l->tiles;
    l->blocks = (int)(l->rounds == 1 ? l->tiles * t->split : is_periodic ? most / period * period : most);
    l->keeps_filter = l->rounds == 1 || is_periodic;

    const int team_threads = 32 * t->teams * t->warps;
    const int sums = sums_of_a_thread(t) * (cb_div_up(l->steps, t->split) > l->stretch_steps ? 2 : 1);
    const bool has_helpers = t->corrects || t->pairs_rows || l->reads_planes;
    l->threads = team_threads + (has_helpers ? 256 : team_threads > 128 && sums > MOST_SUMS_UNAIDED ? 128 : 64);
    if (has_helpers && (sums > MOST_SUMS_BESIDE_HELPERS || t->pixels > MOST_HELPED_PIXELS))
        return false;
    return t->teams <= l->rounds;
}

/* Stages of src come in twos: one pair is in use, another is loading, and neither may wait for the other. */
static bool plan_paired_rings(int64_t room, cb_wgmma_layout *l)
{
    const int wide_rows = 128 / l->row_bytes;
    l->keeps_filter = false;
    l->src_stages = (int)cb_min((room - 3 * wide_rows * l->filter_stage_bytes) / l->src_stage_bytes, 6 * wide_rows);
    l->filter_stages = (int)cb_min((room - l->src_stages * l->src_stage_bytes) / l->filter_stage_bytes, 16);
    return l->src_stages >= 5;
}

/* The two rings should look equally far ahead. */
static bool plan_rings(int64_t room, cb_wgmma_layout *l)
{
    const int64_t steps = cb_div_up(l->steps, l->tiling.split), src_loads = steps * l->rounds;
    const int64_t taps = steps * l->step_stages, src_bytes = l->src_stage_bytes, filter_bytes = l->filter_stage_bytes;
    l->correction_stages = l->tiling.corrects ? CORRECTION_STAGES : 0;
    room -= l->correction_stages * src_bytes;
    l->keeps_filter &= taps <= MOST_STAGES && taps * filter_bytes + cb_min(src_loads, 3) * src_bytes <= room;

    const int64_t spare = l->tiling.corrects ? filter_bytes : 0; /* a step need not have all its stages at once */
    const int64_t src_stages = l->keeps_filter
                                   ? (room - taps * filter_bytes) / src_bytes
                                   : cb_max(2, (room + spare) / (src_bytes + l->step_stages * filter_bytes));
    l->src_stages = (int)cb_min(cb_min(src_stages, src_loads), MOST_STAGES);
    l->filter_stages =
        (int)(l->keeps_filter ? taps : cb_min((room - l->src_stages * src_bytes) / filter_bytes, MOST_STAGES));
    return l->keeps_filter || l->filter_stages >= 3;
}

static bool plan_shared_memory(const cb_problem *p, const cb_cuda_gpu *gpu, cb_wgmma_layout *l)
{
    const cb_tiling *t = &l->tiling;
    const int dst_bytes = (int)cb_dtype_bytes(cb_dst_dtype(p));
    int output_bytes = 0;
    if (t->store) {
        l->staged_rows = (int)cb_round_up(t->pixels, 32 / dst_bytes); /* whole stmatrix instructions */
        l->staged_rows += l->writes_planes ? 8 : 0;                   /* against bank conflicts */
        output_bytes = t->teams * t->warps / 4 * l->staged_rows * 64 * dst_bytes;
    } else if (t->split > 1) {
        output_bytes = (int)cb_round_up(t->pixels, INT64_C(8) * t->split) * t->channels * (int)sizeof(float);
    }

    const bool overlays_rings = t->store && l->rounds == 1 && !t->pairs_rows;
    const int overhang_bytes = (int)cb_max(0, 64 - t->channels) * l->row_bytes; /* a product always reads 64 rows */
    const int room = gpu->shared_bytes - BARRIER_BYTES - overhang_bytes - (overlays_rings ? 0 : output_bytes);
    if (!(t->pairs_rows ? plan_paired_rings : plan_rings)(room, l))
        return false;
    l->filter_offset = (l->src_stages + l->correction_stages) * l->src_stage_bytes;
    const int rings_bytes = l->filter_offset + l->filter_stages * l->filter_stage_bytes + overhang_bytes;
    l->output_offset = overlays_rings ? 0 : rings_bytes;
    l->barrier_offset = (int)cb_max(rings_bytes, l->output_offset + output_bytes);
    l->shared_bytes = l->barrier_offset + BARRIER_BYTES;
    return true;
}

typedef enum { NO_PLANES, WRITES_PLANES, READS_AND_WRITES_PLANES } planes;

static int plane_run_of(const cb_problem *p)
{
    return (int)cb_common_divisor(cb_dst_pixels(p), MOST_PLANE_RUN);
}

/* How much of the caller's nchw the kernel may take on. */
static planes most_planes(const cb_folding *folding, const cb_tiling *tiling)
{
    const cb_problem *p = &folding->product;
    if (tiling->format != CB_NCHW || folding->scatters || folding->phases > 1 || cb_dst_pixels(p) == 1 ||
        gains_by_unfolding(p))
        return NO_PLANES;
    const bool reads = cb_is_pointwise(p) && cb_dtype_bytes(p->dtype) == 2 && plane_run_of(p) > 1;
    return reads ? READS_AND_WRITES_PLANES : WRITES_PLANES;
}

static bool lay_out(const cb_folding *folding, const cb_cuda_gpu *gpu, const cb_tiling *tiling, planes kind,
                    cb_wgmma_layout *layout)
{
    const cb_problem *problem = &folding->product;
    const bool unfolds =
        kind == NO_PLANES ? gains_by_unfolding(problem) : cb_kernel_taps(problem) == 1 && !cb_is_pointwise(problem);
    *layout = (cb_wgmma_layout){
        .tiling = *tiling,
        .unfolds = unfolds,
        .scatters = folding->scatters,
        .dst_group_oc = cb_fold_dst_channels(folding),
        .product = unfolds ? unfold(problem) : *problem,
        .writes_planes = kind != NO_PLANES,
        .reads_planes = kind == READS_AND_WRITES_PLANES,
        .plane_run = kind == NO_PLANES ? 1 : plane_run_of(problem),
        .is_watched = tiling->corrects && cb_gemm_pixels(problem) * problem->groups > CB_MOST_LOUDNESS,
    };
    const cb_problem *p = &layout->product;
    return suits(p, layout) && plan_steps(p, layout) && plan_grid(p, gpu, layout) && plan_shared_memory(p, gpu, layout);
}

bool cb_wgmma_lay_out(const cb_folding *folding, const cb_cuda_gpu *gpu, const cb_tiling *tiling,
                      cb_wgmma_layout *layout)
{
    if (gpu->sm != 90 || !is_coherent(tiling))
        return false;
    for (int kind = most_planes(folding, tiling); kind >= NO_PLANES; kind--) {
        if (lay_out(folding, gpu, tiling, (planes)kind, layout))
            return true;
    }
    return false;
}
