/* opencl.gemm: the host's side of gemm.cl. */
#include "algos/portable/opencl/opencl.h"

#include "algos/plan.h"
#include "algos/portable/device_ops.h"
#include "algos/portable/devices.h"
#include "algos/portable/pipeline.h"
#include "algos/portable/ranking.h"
#include <inttypes.h>
#include <math.h>

static const cb_option options[] = {
    {.name = "block_m", .values = "16|32|64|128|256", .help = "output pixels of one work-group"},
    {.name = "block_n", .values = "16|32|64|128", .help = "output channels of one work-group"},
    {.name = "block_k", .values = "8|16|32", .help = "products that pass through local memory at a time"},
    {.name = "tile_m", .values = "4|8", .help = "output pixels of one item"},
    {.name = "tile_n", .values = "4|8|16", .help = "output channels of one item"},
    {.name = "rhs", .values = "reshaped|native", .help = "weights repacked for the kernel, or read as given"},
    CB_OPENCL_ACC_OPTION,
    {0},
};

/* Every block size above is a multiple of every tile size, so any of them combine. */
typedef struct {
    int64_t block_m, block_n, block_k, tile_m, tile_n;
    bool reshaped, half_sums;
    cb_texel_layout layout;
    int64_t group_blocks, groups, group_items;
} blocking;

static blocking blocking_from(const cb_problem *p, const cb_settings *settings)
{
    blocking b = {.block_m = cb_setting_int(settings, "block_m", 0),
                  .block_n = cb_setting_int(settings, "block_n", 0),
                  .block_k = cb_setting_int(settings, "block_k", 0),
                  .tile_m = cb_setting_int(settings, "tile_m", 0),
                  .tile_n = cb_setting_int(settings, "tile_n", 0),
                  .reshaped = cb_setting_is(settings, "rhs", "reshaped"),
                  .half_sums = cb_setting_is(settings, "acc", "f16"),
                  .layout = cb_texel_layout_of(p, false)};
    b.group_blocks = cb_div_up(b.layout.group_dst_packs * CB_TEXEL_LANES, b.block_n);
    b.groups = cb_div_up(p->n * cb_oh(p) * cb_ow(p), b.block_m) * p->groups * b.group_blocks;
    b.group_items = b.block_m / b.tile_m * (b.block_n / b.tile_n);
    return b;
}

/* The coefficients are fitted to timings on an H100. */
static double cost(const cb_request *request, const cb_gpu *gpu)
{
    const cb_problem *p = &request->problem;
    const blocking b = blocking_from(p, &request->settings);
    const double slices = cb_div_up(b.layout.steps * CB_TEXEL_LANES, b.block_k), sums = b.tile_m * b.tile_n;
    const double steps = b.block_k / (double)CB_TEXEL_LANES, slice_elements = (b.block_m + b.block_n) * b.block_k;
    const double lhs_rounds = ceil(steps * b.block_m / b.group_items);
    const double rhs_rounds = ceil(steps * b.block_n / b.group_items);
    const double fetches = lhs_rounds * (cb_is_pointwise(p) ? 19 : 39) + rhs_rounds * (b.reshaped ? 19 : 60);
    const double element_bytes = cb_dtype_bytes(p->dtype);
    const cb_kernel_load load = {
        .groups = b.groups,
        .items = b.group_items,
        .registers = 32 + sums + 4 * (b.tile_m + 4) + 6 * lhs_rounds + 5 * rhs_rounds,
        .instructions = slices * (b.block_k * sums + steps * (b.tile_m + b.tile_n) + fetches + 9) + 25 + 18 * sums,
        .l1_cycles = slices * (steps * 1.4 * (b.tile_m + b.tile_n) + 5 * (lhs_rounds + rhs_rounds)) + sums,
        .round_trips = 2 + 1.7 * slices,
        .l2_bytes = element_bytes * (slices * slice_elements + b.block_m * b.block_n),
        .local_bytes = 2 * slice_elements * sizeof(float),
    };
    return cb_estimate_cycles(gpu, &load);
}

static int candidates(const cb_request *request, cb_settings *settings, int most)
{
    return cb_rank_settings(request, options, cost, settings, most);
}

static void set_launch(cb_gpu_kernel *kernel, const blocking *b)
{
    cb_sizes_set_tiles(&kernel->sizes, &b->layout.dst, 1, 1);
    kernel->sizes.channel_blocks = cb_divisor_of(b->layout.groups * b->group_blocks);
    kernel->sizes.group_tiles = cb_divisor_of(b->group_blocks);
    kernel->groups = b->groups;
    kernel->group_items = b->group_items;
}

static cb_status prepare_with(cb_plan *plan, const cb_weights *weights, const cb_settings *settings)
{
    const cb_problem *p = &plan->request.problem;
    const blocking b = blocking_from(p, settings);
    cb_status status = cb_pipeline_create(plan, weights, &b.layout, false);
    if (status == CB_OK)
        status = b.reshaped ? cb_pipeline_pack_filter(plan, weights->filter, b.block_n)
                            : cb_pipeline_copy_filter(plan, weights->filter);
    if (status != CB_OK)
        return status;
    set_launch(cb_pipeline_convolution(plan->state), &b);
    cb_plan_set_variant(plan, "block=%" PRId64 "x%" PRId64 "x%" PRId64 " tile=%" PRId64 "x%" PRId64 " rhs=%s%s",
                        b.block_m, b.block_n, b.block_k, b.tile_m, b.tile_n, cb_setting(settings, "rhs"),
                        b.half_sums ? " acc=f16" : "");
    const cb_define defines[] = {{"BLOCK_M", b.block_m},
                                 {"BLOCK_N", b.block_n},
                                 {"BLOCK_K", b.block_k},
                                 {"TILE_M", b.tile_m},
                                 {"TILE_N", b.tile_n},
                                 {"RESHAPED", b.reshaped},
                                 {"POINTWISE", cb_is_pointwise(p)},
                                 {"STEP_TEXELS", b.block_n},
                                 {"PREFETCHES", 1},
                                 {"REQUANTISES", !p->dst_s32},
                                 {"HALF_SUMS", b.half_sums},
                                 {NULL, 0}};
    return cb_pipeline_finish(plan, "gemm.cl", defines);
}

static cb_status prepare(cb_plan *plan, const cb_weights *weights)
{
    return cb_prepare_cheapest(plan, weights, cost, prepare_with);
}

const cb_algo cb_opencl_gemm = {
    .name = "opencl.gemm",
    .summary = "implicit GEMM in OpenCL, through local memory",
    .options = options,
    .takes = "dtype=f32|f16 " CB_TAKES_INTEGERS CB_TAKES_PORTABLE_EPILOGUE,
    .declines = cb_pipeline_declines,
    .prepare = prepare,
    .release = cb_pipeline_release,
    .device = &cb_pipeline_ops,
    .candidates = candidates,
    .version = cb_gpu_version,
};
