#include "algos/cuda/gemm/wgmma.h"

#include "algos/cuda/gemm/correction.h"
#include "algos/cuda/gemm/weights.h"
#include <stdio.h>

enum { PAD_THREADS = 256, FILTER_ALIGNMENT = 256 };

enum { REPAIR_THREADS = 512, MOST_REPAIR_BLOCKS = 128, NOTING_WARPS = 4 };

/* A thread holds rows r and r + 8 of each 16; see HOLDS_NEIGHBOURS in wgmma_output.cuh. */
static int64_t row_of_channel(const cb_problem *p, const cb_wgmma_layout *l, int64_t channel)
{
    const bool holds_neighbours = !l->tiling.store || cb_dtype_bytes(cb_dst_dtype(p)) == 1;
    return holds_neighbours ? channel / 16 * 16 + channel % 2 * 8 + channel % 16 / 2 : channel;
}

/* One output channel's weights go to the same row of each of its tile's stages, swizzled as the copy engine would. */
static void pack_row(const cb_wgmma_layout *l, cb_correction_scales scales, const char *weights, int64_t row,
                     char *stages)
{
    const cb_problem *p = &l->product;
    const int64_t bytes = (int64_t)cb_dtype_bytes(p->dtype), taps = cb_kernel_taps(p), chunk_ic = l->row_bytes / bytes;
    const int64_t swizzle = cb_wgmma_swizzle(l, row), ic = cb_group_ic(p);
    const int64_t to_correction = (int64_t)l->shared_taps * l->filter_stage_bytes;
    for (int64_t tap = 0; tap < taps; tap++) {
        for (int64_t chunk = 0; chunk < l->chunks; chunk++) {
            const int64_t step = tap / l->shared_taps * l->chunks + chunk,
                          count = cb_min(chunk_ic, ic - chunk * chunk_ic);
            const char *sources = weights + (chunk * chunk_ic * taps + tap) * bytes;
            char *targets =
                stages + (step * l->step_stages + tap % l->shared_taps) * l->filter_stage_bytes + row * l->row_bytes;
            for (int64_t c = 0; c < count; c++) {
                const void *source = sources + c * taps * bytes;
                char *target = targets + (c * bytes ^ swizzle);
                if (l->tiling.corrects)
                    cb_split_weight(*(const float *)source, scales, target, target + to_correction);
                else
                    cb_copy_tensor_core_weight(target, source, (size_t)bytes);
            }
        }
    }
}

static int64_t tile_bytes_of(const cb_wgmma_layout *l)
{
    return l->steps * l->step_stages * l->filter_stage_bytes;
}

/* The tiles are followed by the scales of a correction, and then by the filter of repair.cu. */
static int64_t repair_filter_offset(const cb_wgmma_layout *l)
{
    return l->channel_tiles * tile_bytes_of(l) + (l->tiling.corrects ? FILTER_ALIGNMENT : 0);
}

int64_t cb_wgmma_filter_bytes(const cb_wgmma_layout *l)
{
    const int64_t repair_bytes = l->is_watched ? cb_filter_elems(&l->product) * (int64_t)sizeof(float) : 0;
    return repair_filter_offset(l) + cb_round_up(repair_bytes, FILTER_ALIGNMENT);
}

static void pack_for_repair(const cb_problem *p, const float *filter, float *packed)
{
    const int64_t taps = cb_kernel_taps(p), ic = cb_group_ic(p);
    for (int64_t oc = 0; oc < p->oc; oc++)
        for (int64_t tap = 0; tap < taps; tap++)
            for (int64_t c = 0; c < ic; c++)
                *packed++ = filter[(oc * ic + c) * taps + tap];
}

void cb_wgmma_pack(const cb_wgmma_layout *l, const void *filter, char *packed)
{
    const cb_problem *p = &l->product;
    const int64_t tile_bytes = tile_bytes_of(l), channels = l->tiling.channels;
    const int64_t channel_bytes = cb_products(p) * (int64_t)cb_dtype_bytes(p->dtype);
    cb_correction_scales scales = {0};
    if (l->tiling.corrects) {
        scales = cb_correction_scales_for(filter, cb_filter_elems(p));
        memcpy(packed + l->channel_tiles * tile_bytes, &scales, sizeof scales);
    }
    if (l->is_watched)
        pack_for_repair(p, filter, (void *)(packed + repair_filter_offset(l)));
    for (int64_t oc = 0; oc < p->oc; oc++) {
        const int64_t in_group = oc % cb_group_oc(p);
        const int64_t tile = oc / cb_group_oc(p) * (l->channel_tiles / p->groups) + in_group / channels;
        pack_row(l, scales, (const char *)filter + oc * channel_bytes, row_of_channel(p, l, in_group % channels),
                 packed + tile * tile_bytes);
    }
}

/* A tensor as one row of channels for each pixel. */
static cb_status map_matrix(cb_cuda_tensor_view view, int64_t channels, int64_t pixels, int box_pixels,
                            CUtensorMap *map)
{
    const size_t bytes = cb_dtype_bytes(view.dtype);
    view.rank = 2;
    view.dims[0] = (uint64_t)channels;
    view.dims[1] = (uint64_t)pixels;
    view.strides_bytes[0] = (uint64_t)channels * bytes;
    return cb_cuda_map_tiled(&view, (uint32_t[]){(uint32_t)((size_t)view.swizzle_bytes / bytes), (uint32_t)box_pixels},
                             map);
}

cb_status cb_wgmma_map_src(const cb_wgmma_layout *l, cb_cuda_address src, CUtensorMap *map)
{
    const cb_problem *p = &l->product;
    const int64_t ic = p->groups * l->group_pitch;
    const uint64_t bytes = cb_dtype_bytes(p->dtype), pixel_bytes = (uint64_t)ic * bytes;
    cb_cuda_tensor_view view = {
        .address = src,
        .dtype = p->dtype,
        .as_tf32 = p->dtype == CB_F32 && !l->tiling.corrects,
        .rank = 2 + cb_wgmma_axes(p),
        .dims = {(uint64_t)ic, (uint64_t)p->iw, (uint64_t)p->ih, (uint64_t)p->id},
        .strides_bytes = {pixel_bytes, pixel_bytes * (uint64_t)p->iw, pixel_bytes * (uint64_t)(p->iw * p->ih),
                          pixel_bytes * (uint64_t)cb_src_pixels(p)},
        .steps = {1, (uint32_t)p->stride_w, (uint32_t)p->stride_h, (uint32_t)p->stride_d},
        .swizzle_bytes = l->row_bytes,
    };
    if (cb_is_pointwise(p))
        return map_matrix(view, ic, cb_gemm_pixels(p), l->box_pixels, map);
    view.dims[view.rank - 1] = (uint64_t)p->n;
    view.steps[view.rank - 1] = 1;
    const cb_window_box box = cb_wgmma_window_box(p, l->gap);
    return cb_cuda_map_im2col(&view, (int[]){(int)box.left, (int)box.top, (int)box.front},
                              (int[]){(int)box.right, (int)box.bottom, (int)box.back},
                              (uint32_t)((uint64_t)l->row_bytes / bytes), (uint32_t)l->box_pixels, map);
}

static cb_status map_staged(const cb_problem *p, const cb_wgmma_layout *l, cb_cuda_address address, CUtensorMap *map)
{
    const cb_cuda_tensor_view view = {
        .address = address, .dtype = p->dtype, .swizzle_bytes = 64 * (int)cb_dtype_bytes(p->dtype)};
    return map_matrix(view, p->oc, cb_gemm_pixels(p), l->tile_pixels, map);
}

cb_status cb_wgmma_aim(cb_cuda_job *job, int part, const cb_wgmma_layout *l, const cb_cuda_operands *operands)
{
    const cb_problem *p = &l->product;
    const bool maps_dst = l->tiling.store && !l->scatters && !l->writes_planes;
    cb_wgmma_arguments args = {.op = *operands};
    cb_status status =
        l->reads_planes ? CB_OK : cb_wgmma_map_src(l, l->padded_bytes ? args.op.workspace : args.op.src, &args.src);
    if (status == CB_OK && maps_dst)
        status = map_staged(p, l, args.op.dst, &args.dst);
    if (status == CB_OK && maps_dst && p->z)
        status = map_staged(p, l, args.op.z, &args.z);
    const int kernel = l->padded_bytes ? 1 : part;
    cb_cuda_set_argument(job, kernel, &args, sizeof args);
    args.op.filter += (cb_cuda_address)repair_filter_offset(l);
    if (l->is_watched)
        cb_cuda_set_argument(job, kernel + 1, &args.op, sizeof args.op);
    return status;
}

void cb_wgmma_configure(const cb_wgmma_layout *l, cb_cuda_kernel *kernel)
{
    const cb_tiling *t = &l->tiling;
    const struct {
        const char *name;
        int64_t value;
    } constants[] = {
        {"CB_COLUMNS", t->pixels},
        {"CB_TILE_CHANNELS", t->channels},
        {"CB_TEAM_WARPS", t->warps},
        {"CB_TEAMS", t->teams},
        {"CB_SPLIT", t->split},
        {"CB_MULTICAST", t->multicast},
        {"CB_IS_STAGED", t->store},
        {"CB_IS_POINTWISE", cb_is_pointwise(&l->product)},
        {"CB_AXES", cb_wgmma_axes(&l->product)},
        {"CB_PADDED_BYTES", l->padded_bytes},
        {"CB_IS_WATCHED", l->is_watched},
        {"CB_IS_LISTED", t->is_listed},
        {"CB_GROUP_PITCH", l->group_pitch},
        {"CB_ROW_BYTES", l->row_bytes},
        {"CB_SHARED_TAPS", l->shared_taps},
        {"CB_GAP", l->gap},
        {"CB_TILE_PIXELS", l->tile_pixels},
        {"CB_CHUNKS", l->chunks},
        {"CB_BOX_PIXELS", l->box_pixels},
        {"CB_TILES", l->tiles},
        {"CB_BLOCKS", l->blocks},
        {"CB_THREADS", l->threads},
        {"CB_SRC_STAGES", l->src_stages},
        {"CB_SRC_STAGE_BYTES", l->src_stage_bytes},
        {"CB_FILTER_STAGES", l->filter_stages},
        {"CB_KEEPS_FILTER", l->keeps_filter},
        {"CB_CORRECTION_STAGES", l->correction_stages},
        {"CB_STRETCH_STEPS", l->stretch_steps},
        {"CB_READS_PLANES", l->reads_planes},
        {"CB_WRITES_PLANES", l->writes_planes},
        {"CB_PLANE_RUN", l->plane_run},
        {"CB_STAGED_ROWS", l->staged_rows},
        {"CB_FILTER_OFFSET", l->filter_offset},
        {"CB_OUTPUT_OFFSET", l->output_offset},
        {"CB_BARRIER_OFFSET", l->barrier_offset},
    };
    for (size_t i = 0; i < CB_COUNT(constants); i++)
        cb_cuda_define(kernel, constants[i].name, constants[i].value);
    kernel->grid[0] = l->blocks;
    kernel->cluster[0] = t->multicast ? 2 : t->split;
    kernel->threads = l->threads;
    kernel->starts_early = l->padded_bytes > 0 || t->is_listed;
    kernel->shared_bytes = l->shared_bytes;
}

static void add_padding(const cb_problem *problem, const cb_wgmma_layout *layout, cb_cuda_design *design)
{
    cb_cuda_kernel *kernel = cb_cuda_add_kernel(design, problem, "algos/cuda/gemm/pad.cu", "gemm_pad");
    cb_cuda_define(kernel, "CB_GROUP_PITCH", layout->group_pitch);
    cb_cuda_define(kernel, "CB_UNFOLDS", layout->unfolds);
    cb_cuda_define(kernel, "CB_THREADS", PAD_THREADS);
    kernel->threads = PAD_THREADS;
    kernel->grid[0] = cb_div_up(layout->padded_bytes / 16, PAD_THREADS);
}

static void add_transposition(const cb_problem *p, const cb_wgmma_layout *l, cb_cuda_design *design)
{
    const int64_t bytes = (int64_t)cb_dtype_bytes(p->dtype), pixels = cb_src_pixels(&l->product);
    const int64_t run = l->unfolds ? 1 : cb_common_divisor(pixels, 16 / bytes);
    const int64_t units = l->group_pitch * p->groups * bytes / 16;
    /* Lanes that take other channels of the same pixels. Both sides of a warp's copy should be whole sectors. */
    const int64_t across = cb_common_divisor(units, cb_max(run * bytes / 2, 2));
    cb_cuda_kernel *kernel = cb_cuda_add_kernel(design, p, "algos/cuda/gemm/transpose.cu", "gemm_transpose");
    cb_cuda_define(kernel, "CB_GROUP_PITCH", l->group_pitch);
    cb_cuda_define(kernel, "CB_UNFOLDS", l->unfolds);
    cb_cuda_define(kernel, "CB_RUN", run);
    cb_cuda_define(kernel, "CB_LANES_ACROSS", across);
    cb_cuda_define(kernel, "CB_THREADS", PAD_THREADS);
    kernel->threads = PAD_THREADS;
    kernel->grid[0] = cb_div_up(p->n * pixels / run, PAD_THREADS / across) * (units / across);
}

/* As loudness.cuh has them: two floats from each warp for its block, and one for each tile. */
static int64_t notes_bytes(const cb_wgmma_layout *l)
{
    const int64_t tiles = cb_div_up(cb_gemm_pixels(&l->product), l->tile_pixels) * l->product.groups;
    return (2 * (int64_t)l->blocks + tiles * l->tiling.split) * NOTING_WARPS * (int64_t)sizeof(float);
}

static void add_repair(const cb_wgmma_layout *l, cb_cuda_design *design)
{
    const cb_problem *p = &l->product;
    const int64_t loaded_pixels = (int64_t)l->box_pixels * (l->tiling.multicast == CB_MULTICAST_SRC ? 2 : 1);
    cb_cuda_kernel *kernel = cb_cuda_add_kernel(design, p, "algos/cuda/gemm/repair.cu", "gemm_repair");
    cb_cuda_define(kernel, "CB_THREADS", REPAIR_THREADS);
    cb_cuda_define(kernel, "CB_MOST_LOUDNESS", CB_MOST_LOUDNESS);
    cb_cuda_define(kernel, "CB_BLOCKS", l->blocks);
    cb_cuda_define(kernel, "CB_SPLIT", l->tiling.split);
    cb_cuda_define(kernel, "CB_TILE_PIXELS", l->tile_pixels);
    cb_cuda_define(kernel, "CB_COLUMNS_SEEN", p->groups * cb_gemm_pixels(p) * loaded_pixels / l->tile_pixels);
    cb_cuda_define(kernel, "CB_SHARED_TAPS", l->shared_taps);
    cb_cuda_define(kernel, "CB_PADDED_BYTES", l->padded_bytes);
    cb_cuda_define(kernel, "CB_GROUP_PITCH", l->group_pitch);
    cb_cuda_define(kernel, "CB_WRITES_PLANES", l->writes_planes);
    kernel->threads = REPAIR_THREADS;
    kernel->grid[0] = cb_min(l->blocks, MOST_REPAIR_BLOCKS);
    kernel->starts_early = true;
}

static const char *copy_name(const cb_wgmma_layout *l)
{
    if (!l->padded_bytes)
        return "";
    return l->writes_planes ? " transposed" : l->unfolds ? " unfolded" : " padded";
}

void cb_wgmma_design(const cb_problem *problem, const cb_wgmma_layout *layout, cb_cuda_design *design)
{
    static const char *const multicasts[] = {"", " multicast src", " multicast filter"};
    const cb_tiling *t = &layout->tiling;
    if (layout->padded_bytes)
        (layout->writes_planes ? add_transposition : add_padding)(problem, layout, design);
    design->format = layout->writes_planes ? CB_NCHW : CB_NHWC;
    cb_wgmma_configure(layout, cb_cuda_add_kernel(design, &layout->product, "algos/cuda/gemm/wgmma.cu", "gemm_wgmma"));
    if (layout->is_watched)
        add_repair(layout, design);
    design->workspace_bytes = (size_t)(layout->padded_bytes + (layout->is_watched ? notes_bytes(layout) : 0));

    (void)snprintf(design->variant, sizeof design->variant, "gemm wgmma%s %dx%d warps %dx%d split %d%s%s%s%s",
                   t->corrects                ? " tf32+bf16"
                   : problem->dtype == CB_F32 ? " tf32"
                                              : "",
                   t->pixels, t->channels, t->teams, t->warps, t->split, t->reuse ? " row reuse" : "",
                   multicasts[t->multicast], t->store ? " staged" : "", copy_name(layout));
}
