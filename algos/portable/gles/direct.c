/* gles.direct: the shared direct kernel as a compute shader. */
#include "algos/portable/direct.h"

#include "algos/portable/device_ops.h"
#include "algos/portable/devices.h"
#include "algos/portable/pipeline.h"
#include "algos/portable/ranking.h"

enum { MAX_TILE_SIDE = 16, MAX_TILE_OUTPUTS = 256 };

static bool accepts_tile(const char *value)
{
    int64_t tile[3];
    return cb_parse_extents(value, 3, MAX_TILE_SIDE, tile) && tile[0] * tile[1] * tile[2] <= MAX_TILE_OUTPUTS;
}

static const cb_option options[] = {
    {.name = "tile",
     .values = "1x1x1|4x1x1|8x1x1|4x3x1|8x3x1|4x4x1|4x3x2|1x1x4|1x2x4|1x4x4|1x7x4|2x2x4|1x1x8|1x2x8|1x4x8|"
               "2x2x8|1x2x16|1x4x16",
     .help = "outputs of one invocation, as WIDTHxHEIGHTxCHANNELS; any up to 16 a side and 256 in all",
     .accepts = accepts_tile},
    CB_DIRECT_OPTIONS,
    {0},
};

static cb_direct_tiling tiling_from(const cb_settings *settings)
{
    int64_t tile[3] = {1, 1, 1};
    cb_parse_extents(cb_setting(settings, "tile"), 3, MAX_TILE_SIDE, tile);
    cb_direct_tiling tiling = cb_direct_tiling_from(settings);
    tiling.columns = tile[0];
    tiling.rows = tile[1];
    tiling.channels = tile[2];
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

static const cb_algo gles_direct = {
    .name = "gles.direct",
    .summary = "direct convolution as a GLES 3.1 compute shader",
    .options = options,
    .takes = "dtype=f32|f16 " CB_TAKES_PORTABLE_EPILOGUE,
    .declines = cb_pipeline_declines,
    .prepare = prepare,
    .release = cb_pipeline_release,
    .device = &cb_pipeline_ops,
    .candidates = candidates,
    .version = cb_gpu_version,
};

const cb_algo *const cb_module_algos[] = {&gles_direct, NULL};
