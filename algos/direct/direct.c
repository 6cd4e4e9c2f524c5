/* `direct`: every product is computed, in register tiles. It hands each problem to the path that suits it. */
#include "algos/direct/dense.h"
#include "algos/dot/amx.h"
#include "algos/dot/unit.h"
#include "algos/lanes/lanes.h"
#include "algos/simd/panels.h"

static const cb_option direct_options[] = {
    CB_PIXELS_OPTION,
    CB_STRIP_OPTIONS,
    {.name = "depth", .values = "256|1024", .accepts = cb_is_count, .help = "multiply-adds in one pass over a sum"},
    CB_UNIT_OPTIONS,
    {.name = "path", .values = "lanes|dense", .help = "narrow groups: several in a vector, or one at a time"},
    CB_LANES_OPTIONS,
    {0},
};

static const cb_algo *path_of(const cb_request *request)
{
    const cb_algo *dense = &cb_dense_path, *lanes = &cb_lanes_path;
#if defined(__x86_64__)
    if (!cb_amx_path.declines(request))
        dense = &cb_amx_path;
#endif
    if (lanes->declines(request) || cb_setting_is(&request->settings, "path", "dense"))
        return dense;
    const bool is_certain = cb_is_depthwise(&request->problem) || cb_setting_is(&request->settings, "path", "lanes");
    return is_certain || lanes->cycles(request) < dense->cycles(request) ? lanes : dense;
}

/* The plan becomes the path's, which then runs and releases it. */
static cb_status direct_prepare(cb_plan *plan, const cb_weights *weights)
{
    plan->algo = path_of(&plan->request);
    return plan->algo->prepare(plan, weights);
}

static double direct_cycles(const cb_request *request)
{
    return path_of(request)->cycles(request);
}

const cb_algo cb_direct = {
    .name = "direct",
    .summary = "register-blocked direct convolution",
    .options = direct_options,
    .declines = cb_unit_declines,
    .prepare = direct_prepare,
    .cycles = direct_cycles,
};
