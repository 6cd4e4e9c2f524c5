/* opencl.direct: the shared direct kernel, on buffers or images. */
#include "algos/portable/opencl/opencl.h"

#include "algos/portable/device_ops.h"
#include "algos/portable/devices.h"
#include "algos/portable/direct.h"
#include "algos/portable/pipeline.h"
#include "algos/portable/ranking.h"

static const cb_option options[] = {
    {.name = "memory", .values = "buffer|image", .help = "where src, weights, z and dst are kept"},
    {.name = "channels", .values = "4|8|16", .help = "output channels of one item"},
    {.name = "rows", .values = "1|2|3|4|7|8", .help = "output rows of one item"},
    {.name = "columns", .values = "1|2|4", .help = "output columns of one item"},
    CB_DIRECT_OPTIONS,
    CB_OPENCL_ACC_OPTION,
    {0},
};

static cb_direct_tiling tiling_from(const cb_settings *settings)
{
    cb_direct_tiling tiling = cb_direct_tiling_from(settings);
    tiling.channels = cb_setting_int(settings, "channels", 0);
    tiling.rows = cb_setting_int(settings, "rows", 0);
    tiling.columns = cb_setting_int(settings, "columns", 0);
    tiling.uses_images = cb_setting_is(settings, "memory", "image");
    tiling.half_sums = cb_setting_is(settings, "acc", "f16");
    return tiling;
}

static double cost(const cb_request *request, const cb_gpu *gpu)
{
    const cb_direct_tiling tiling = tiling_from(&request->settings);
    return cb_direct_cost(&request->problem, gpu, &tiling);
}

static int candidates(const cb_request *request, cb_settings *settings, int most)
{
    return cb_rank_settings(request, options, cost, settings, most);
}

static cb_status prepare_with(cb_plan *plan, const cb_weights *weights, const cb_settings *settings)
{
    return cb_direct_prepare(plan, weights, tiling_from(settings));
}

static cb_status prepare(cb_plan *plan, const cb_weights *weights)
{
    return cb_prepare_cheapest(plan, weights, cost, prepare_with);
}

const cb_algo cb_opencl_direct = {
    .name = "opencl.direct",
    .summary = "direct convolution in OpenCL, on buffers or images",
    .options = options,
    .takes = "dtype=f32|f16 " CB_TAKES_PORTABLE_EPILOGUE,
    .declines = cb_pipeline_declines,
    .prepare = prepare,
    .release = cb_pipeline_release,
    .device = &cb_pipeline_ops,
    .candidates = candidates,
    .version = cb_gpu_version,
};
