/* `direct`: every product is computed, in register tiles. It hands each problem to the path that suits it. */
#include "algos/cpu/direct/direct.h"

#include "algos/choose/ranking.h"
#include "algos/cpu/direct/amx/amx.h"
#include "algos/cpu/direct/amx/split.h"
#include "algos/cpu/direct/columns.h"
#include "algos/cpu/direct/dense.h"
#include "algos/cpu/direct/lanes/lanes.h"
#include "algos/cpu/direct/packs.h"
#include "algos/cpu/direct/planar.h"
#include "algos/cpu/direct/rows.h"
#include "algos/cpu/direct/slide.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/multiplier.h"
#include "algos/cpu/gemm/panels.h"
#include "algos/plan.h"

static const cb_option direct_options[] = {
    CB_PIXELS_OPTION,
    CB_STRIP_OPTIONS,
    CB_PRODUCTS_OPTION,
    {.name = "depth", .values = "256|1024", .accepts = cb_is_count, .help = "multiply-adds in one pass over a sum"},
    {.name = "padding",
     .values = "multiply|skip|slices",
     .help = "what a dense layer does with taps in the padding; slices skips those in front and behind"},
    {.name = "phases", .values = "apart|merged", .help = "those of a dense transposed layer: in turn, or as channels"},
    CB_MULTIPLIER_OPTIONS,
    {.name = "path",
     .values = "lanes|pixel|slide|packs|planar|columns|rows|dense|split",
     .help = "narrow groups along rows or across channels; few channels along rows; 1x1 in a blocked format; in nchw "
             "few outputs, no padding or depthwise; any layer; f32 on AMX"},
    CB_LANES_OPTIONS,
    {0},
};

static double cycles_of(const cb_path *path, const cb_request *request)
{
    return path->cycles(request) + cb_conversion_cycles(request, path->format ? path->format(request) : CB_NHWC);
}

/* `path` narrows the choice wherever that path can run. The rest goes by their estimates. */
static const cb_path *path_of(const cb_request *request)
{
    static const cb_path *const special[] = {
        &cb_lanes_path,
        &cb_pixel_path,
        &cb_slide_path,
        &cb_packs_path,
        &cb_planar_path,
        &cb_columns_path,
#if defined(__x86_64__)
        &cb_rows_path,
        &cb_split_path,
#endif
    };
    const cb_problem *p = &request->problem;
    const cb_path *best = &cb_dense_path;
#if defined(__x86_64__)
    if (cb_path_takes(&cb_amx_path, request))
        best = &cb_amx_path;
#endif
    if (cb_setting_is(&request->settings, "path", "dense"))
        return best;
    /* The dense path stages a narrow group in short runs, which costs more than its estimate knows. */
    const bool is_narrow = p->groups > 1 && cb_group_ic(p) <= cb_lanes(request->target.isa);
    const bool may_win = !is_narrow || (!cb_is_depthwise(p) && (best != &cb_dense_path || cb_is_pointwise(p)));
    double least;
    cb_ranking ranking = {.items = &best, .costs = &least, .item_bytes = sizeof(const cb_path *), .room = 1};
    if (may_win)
        cb_rank(&ranking, &(const cb_path *){best}, cycles_of(best, request));
    for (const cb_path *const *path = special; path < special + CB_COUNT(special); path++)
        if (cb_path_takes(*path, request))
            cb_rank(&ranking, path,
                    cb_setting_is(&request->settings, "path", (*path)->name) ? 0 : cycles_of(*path, request));
    return best;
}

static double direct_cycles(const cb_request *request)
{
    return cycles_of(path_of(request), request);
}

void cb_direct_weigh(cb_request *request, const void *filter)
{
    if (request->is_weighed)
        return;
#if defined(__x86_64__)
    cb_split_weigh(request, filter);
#endif
    cb_multiplier_weigh(request, filter);
    cb_crossed_weigh(request, filter);
    request->is_weighed = true;
}

static cb_status direct_prepare(cb_plan *plan, const cb_weights *weights)
{
    cb_direct_weigh(&plan->request, weights->filter);
    const cb_path *path = path_of(&plan->request);
    plan->run = path->run;
    plan->release = path->release;
    return path->prepare(plan, weights);
}

const cb_algo cb_direct = {
    .name = "direct",
    .summary = "register-blocked direct convolution",
    .options = direct_options,
    .takes = CB_DENSE_TAKES,
    .declines = cb_multiplier_declines,
    .prepare = direct_prepare,
    .cycles = direct_cycles,
};

cb_status cb_leave_to_direct(cb_plan *plan, const cb_weights *weights)
{
    const cb_status status = cb_plan_hand_over(plan, &cb_direct, weights);
    cb_plan_set_variant(plan, "left to direct: %s", plan->variant);
    return status;
}
