#include "algos/cuda/auto/auto.h"

#include "algos/choose/wrapper.h"
#include "algos/cuda/direct/direct.h"
#include "algos/cuda/gemm/gemm.h"
#include "algos/cuda/pairs/filter.h"
#include "algos/cuda/pairs/pairs.h"
#include "algos/cuda/runtime/job.h"
#include "algos/cuda/winograd/winograd.h"
#include <float.h>

/* A runner-up within this factor is worth timing: the model is seldom further off between families. */
static const double CLOSE_FACTOR = 1.5;

static cb_wrapper wrapper = {.members = {&cb_cuda_direct, &cb_cuda_gemm, &cb_cuda_winograd, &cb_cuda_pairs},
                             .results_are_optional = true};
static cb_cuda_designer *const designers[] = {cb_cuda_direct_design, cb_cuda_gemm_design, cb_cuda_winograd_design,
                                              cb_cuda_pairs_design}; /* of the members */

__attribute__((constructor)) static void merge_options(void)
{
    cb_wrapper_merge_options(&wrapper);
}

static const char *auto_declines(const cb_request *request)
{
    return cb_wrapper_declines(&wrapper, request);
}

static cb_status auto_design(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    const cb_member_ranking ranked = cb_wrapper_rank(&wrapper, request);
    if (!ranked.count)
        return cb_fail(CB_DECLINED, "%s", auto_declines(request));
    const cb_request own = cb_member_request(&wrapper, ranked.members[0], request);
    return designers[ranked.members[0]](&own, gpu, design);
}

static int auto_candidates(const cb_request *request, cb_settings *settings, int most)
{
    const cb_member_ranking ranked = cb_wrapper_rank(&wrapper, request);
    if (!ranked.count)
        return 0;
    /* A matrix product of one channel a group wastes nearly all of its tile, so it is no rival to cuda.direct. */
    const bool rivals_direct = ranked.cycles[0] == 0 && cb_group_oc(&request->problem) >= 8;
    const bool has_rival = ranked.count > 1 && ranked.cycles[1] < DBL_MAX &&
                           (rivals_direct || ranked.cycles[1] < CLOSE_FACTOR * ranked.cycles[0]);
    const int rival_room = has_rival ? most / 4 : 0;
    const int count = cb_member_candidates(&wrapper, ranked.members[0], request, settings, most - rival_room);
    return count +
           (rival_room ? cb_member_candidates(&wrapper, ranked.members[1], request, settings + count, rival_room) : 0);
}

static cb_status auto_prepare(cb_plan *plan, const cb_weights *weights)
{
    cb_request *request = &plan->request;
    const cb_member_ranking ranked = cb_wrapper_rank(&wrapper, request);
    if (ranked.count > 1 && wrapper.members[ranked.members[0]] == &cb_cuda_pairs &&
        !cb_pairs_suit(&request->problem, weights->filter))
        cb_settings_set(&request->settings, "algo", "gemm");
    return cb_cuda_prepare(plan, weights, auto_design);
}

static void auto_precompile(const cb_request *requests, int count)
{
    cb_cuda_precompile(requests, count, auto_design);
}

const cb_algo cb_cuda_auto = {
    .name = "cuda.auto",
    .summary = "cuda.direct, cuda.gemm, cuda.winograd or cuda.pairs, by a model of the shape",
    .options = wrapper.options,
    .members = wrapper.members,
    .declines = auto_declines,
    .prepare = auto_prepare,
    .release = cb_cuda_release,
    .device = &cb_cuda_device_ops,
    .candidates = auto_candidates,
    .precompile = auto_precompile,
    .version = cb_cuda_version,
};
