#include "algos/cuda/pairs/pairs.h"

#include "algos/cuda/gemm/wgmma.h"
#include "algos/cuda/pairs/filter.h"
#include "algos/cuda/pairs/scheme.h"
#include "algos/plan.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PRODUCTS_KERNEL, SELECTION_KERNEL, REPAIR_KERNEL };
enum { SELECTION_THREADS = 512, TALLY_BYTES = 12 * 16 /* of a block, in notes.cuh */, ALIGNMENT = 256 };

typedef struct {
    cb_cuda_gpu gpu;
    int pixels;
} choice;

/* PairArguments, in products.cu. */
typedef struct {
    cb_wgmma_arguments common;
    CUtensorMap z[2], dst[2];
} products_arguments;

static const cb_option pairs_options[] = {
    {.name = "pixels", .values = "64|96|128|160|184", .help = "pairs in a tile", .accepts = cb_is_tile_width},
    {0},
};

static const char *pairs_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (p->kh != 3 || p->kw < 2 || p->kw > CB_PAIRS_MOST_TAPS || p->stride_h > 1 || p->stride_w > 1 ||
        p->dilation_h > 1)
        return "needs a kernel 3 high and 2 to 7 wide, with stride 1, and dilation 1 down the image";
    if (p->pad_top != 1 || p->pad_bottom != 1)
        return "needs a padding of 1 above and below";
    if (p->groups > 1 || p->ic % 8 || p->oc % 8)
        return "needs one group, and multiples of 8 channels";
    if (cb_oh(p) % 2 || cb_dst_pixels(p) < 8 || p->bias == CB_BIAS_FULL)
        return "needs an even number of rows and 8 pixels or more in dst, and no full bias";
    return cb_tiling_declines(p);
}

static cb_pairs_scheme scheme_of(const cb_problem *p, const cb_cuda_design *design)
{
    choice c;
    memcpy(&c, design->choice, sizeof c);
    cb_pairs_scheme s;
    cb_pairs_lay_out(p, &c.gpu, c.pixels, &s);
    return s;
}

/* The repair's filter comes first. */
static cb_status bind(cb_cuda_job *job, const cb_weights *weights)
{
    const cb_problem *p = cb_cuda_problem(job);
    const cb_pairs_scheme s = scheme_of(p, cb_cuda_design_of(job));
    const size_t start = (size_t)cb_wgmma_filter_bytes(&s.repair),
                 bytes = start + (size_t)cb_pairs_filter_bytes(&s.products);
    char *packed = cb_alloc(bytes);
    if (!packed)
        return CB_NO_MEMORY;
    struct {
        cb_cuda_operands op;
        cb_pairs_limit limit;
    } selection = {.op = *cb_cuda_operands_of(job)};
    cb_wgmma_pack(&s.repair, weights->filter, packed);
    cb_status status = cb_pairs_pack(p, &s.products, weights->filter, packed + start, &selection.limit);
    if (status == CB_OK)
        status = cb_cuda_upload(job, packed, bytes, &cb_cuda_operands_of(job)->filter);
    free(packed);
    cb_cuda_set_argument(job, SELECTION_KERNEL, &selection, sizeof selection);
    return status;
}

/* Every other row of z or dst, from `row` on, as one run of pixels. */
static cb_status map_rows(const cb_wgmma_layout *l, cb_cuda_address tensor, int row, CUtensorMap *map)
{
    const cb_problem *p = &l->product;
    const uint64_t pixel_bytes = (uint64_t)p->oc * cb_dtype_bytes(p->dtype), width = (uint64_t)cb_ow(p);
    const cb_cuda_tensor_view view = {
        .address = tensor + row * width * pixel_bytes,
        .dtype = p->dtype,
        .rank = 3,
        .dims = {(uint64_t)p->oc, width, (uint64_t)cb_gemm_pixels(p) / width},
        .strides_bytes = {pixel_bytes, 2 * width * pixel_bytes},
        .swizzle_bytes = 128,
    };
    return cb_cuda_map_im2col(&view, (int[]){0}, (int[]){0}, 64, (uint32_t)l->tile_pixels, map);
}

static cb_status aim(cb_cuda_job *job)
{
    const cb_problem *p = cb_cuda_problem(job);
    const cb_cuda_operands *op = cb_cuda_operands_of(job);
    const cb_pairs_scheme s = scheme_of(p, cb_cuda_design_of(job));
    products_arguments args = {.common.op = *op};
    args.common.op.filter += (cb_cuda_address)cb_wgmma_filter_bytes(&s.repair);
    cb_status status = cb_wgmma_map_src(&s.products, op->src, &args.common.src);
    for (int row = 0; status == CB_OK && row < 2; row++) {
        status = map_rows(&s.products, op->dst, row, &args.dst[row]);
        if (status == CB_OK && p->z)
            status = map_rows(&s.products, op->z, row, &args.z[row]);
    }
    cb_cuda_set_argument(job, PRODUCTS_KERNEL, &args, sizeof args);
    return status == CB_OK ? cb_wgmma_aim(job, REPAIR_KERNEL, &s.repair, op) : status;
}

static void add_selection(const cb_problem *p, const cb_wgmma_layout *products, const cb_wgmma_layout *repair,
                          cb_cuda_design *design)
{
    cb_cuda_kernel *kernel = cb_cuda_add_kernel(design, p, "algos/cuda/pairs/selection.cu", "pairs_selection");
    cb_cuda_define(kernel, "CB_THREADS", SELECTION_THREADS);
    cb_cuda_define(kernel, "CB_BLOCKS", products->blocks);
    cb_cuda_define(kernel, "CB_BOX_PIXELS", products->box_pixels);
    cb_cuda_define(kernel, "CB_TILE_PIXELS", products->tile_pixels);
    cb_cuda_define(kernel, "CB_GAP", products->gap);
    cb_cuda_define(kernel, "CB_LISTED_PIXELS", repair->tile_pixels);
    kernel->threads = SELECTION_THREADS;
    kernel->grid[0] =
        cb_min(cb_div_up(repair->tiles / repair->channel_tiles, SELECTION_THREADS / 32), products->blocks);
    kernel->starts_early = true;
}

cb_status cb_cuda_pairs_design(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    const cb_problem *p = &request->problem;
    choice c = {.gpu = *gpu};
    double cycles = 0;
    if (gpu->sm != 90)
        return cb_fail(CB_DECLINED, "needs compute capability 9.0");
    if (!cb_pairs_rank(request, gpu, &c.pixels, &cycles, 1))
        return cb_fail(CB_DECLINED, "no tiling of this case has these options: set fewer of them");
    memcpy(design->choice, &c, sizeof c);
    const cb_pairs_scheme s = scheme_of(p, design);

    cb_wgmma_configure(
        &s.products, cb_cuda_add_kernel(design, &s.products.product, "algos/cuda/pairs/products.cu", "pairs_products"));
    add_selection(p, &s.products, &s.repair, design);
    cb_wgmma_design(p, &s.repair, design);

    const int64_t list_bytes = cb_round_up((1 + s.repair.tiles / s.repair.channel_tiles) * 4, ALIGNMENT);
    const int64_t notes_bytes =
        s.products.tiles / s.products.channel_tiles * s.products.box_pixels * (int64_t)sizeof(float);
    for (int i = PRODUCTS_KERNEL; i <= SELECTION_KERNEL; i++)
        cb_cuda_define(&design->kernels[i], "CB_TALLIES_AT_BYTES", list_bytes);
    design->workspace_bytes = (size_t)(list_bytes + (int64_t)s.products.blocks * TALLY_BYTES + notes_bytes);
    design->bind = bind;
    design->aim = aim;
    (void)snprintf(design->variant, sizeof design->variant, "pairs F(2,3) wgmma %dx%d", c.pixels,
                   s.products.tiling.channels);
    return CB_OK;
}

static double pairs_cycles(const cb_request *request)
{
    cb_cuda_gpu gpu;
    int pixels = 0;
    double cycles = INFINITY;
    return cb_cuda_gpu_for(request, &gpu) == CB_OK && cb_pairs_rank(request, &gpu, &pixels, &cycles, 1) ? cycles
                                                                                                        : INFINITY;
}

static int pairs_candidates(const cb_request *request, cb_settings *settings, int most)
{
    cb_cuda_gpu gpu;
    int pixels[CB_PAIRS_MOST_PIXELS / 8];
    double cycles[CB_COUNT(pixels)];
    if (cb_declines(&cb_cuda_pairs, request) || cb_cuda_gpu_for(request, &gpu) != CB_OK)
        return 0;
    const int count = cb_pairs_rank(request, &gpu, pixels, cycles, (int)cb_min(most, CB_COUNT(pixels)));
    for (int i = 0; i < count; i++) {
        settings[i] = request->settings;
        cb_settings_set_int(&settings[i], "pixels", pixels[i]);
    }
    return count;
}

static cb_status pairs_prepare(cb_plan *plan, const cb_weights *weights)
{
    return cb_cuda_prepare(plan, weights, cb_cuda_pairs_design);
}

static void pairs_precompile(const cb_request *requests, int count)
{
    cb_cuda_precompile(requests, count, cb_cuda_pairs_design);
}

const cb_algo cb_cuda_pairs = {
    .name = "cuda.pairs",
    .summary = "Winograd's F(2,3) on pairs of rows, in f16 and bf16 on Hopper",
    .options = pairs_options,
    .takes = "dtype=f16|bf16 depth " CB_TAKES_CUDA_EPILOGUE,
    .declines = pairs_declines,
    .prepare = pairs_prepare,
    .release = cb_cuda_release,
    .device = &cb_cuda_device_ops,
    .candidates = pairs_candidates,
    .cycles = pairs_cycles,
    .precompile = pairs_precompile,
    .version = cb_cuda_version,
};
