/* `direct`: every product is computed, in register tiles. It hands each problem to the path that suits it. */
#include "algos/direct/dense.h"
#include "algos/lanes/lanes.h"

static const cb_option direct_options[] = {
    {.name = "vectors", .values = "1|2|3|4", .help = "vectors of output channels in a register tile, at most"},
    {.name = "pixels", .values = "48|96|200|400|800", .accepts = cb_is_count, .help = "output pixels in a cache block"},
    {.name = "panels",
     .values = "1|2|4|16",
     .accepts = cb_is_count,
     .help = "tiles across the channels of a cache block"},
    {.name = "depth",
     .values = "128|256|512|2048",
     .accepts = cb_is_count,
     .help = "multiply-adds in one pass over a sum"},
    {.name = "split", .values = "1|2|4|8|16", .accepts = cb_is_count, .help = "threads across the output channels"},
    CB_LANES_OPTIONS,
    {0},
};

static const cb_algo *path_of(const cb_request *request)
{
    return cb_lanes_path.declines(request) ? &cb_dense_path : &cb_lanes_path;
}

static const char *direct_declines(const cb_request *request)
{
    return path_of(request) == &cb_dense_path && cb_dtype_is_integer(request->problem.dtype)
               ? "needs a floating-point type"
               : NULL;
}

static cb_status direct_prepare(cb_plan *plan, const cb_weights *weights)
{
    return path_of(&plan->request)->prepare(plan, weights);
}

static cb_status direct_run(const cb_plan *plan, const cb_buffers *buffers)
{
    return path_of(&plan->request)->run(plan, buffers);
}

static void direct_release(cb_plan *plan)
{
    path_of(&plan->request)->release(plan);
}

static double direct_cycles(const cb_request *request)
{
    const cb_algo *path = path_of(request);
    return path == &cb_lanes_path ? cb_lanes_cycles(request) / request->target.threads : path->cycles(request);
}

const cb_algo cb_direct = {
    .name = "direct",
    .summary = "register-blocked direct convolution",
    .options = direct_options,
    .declines = direct_declines,
    .prepare = direct_prepare,
    .run = direct_run,
    .release = direct_release,
    .cycles = direct_cycles,
};
