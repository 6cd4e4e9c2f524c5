#include "algos/cuda/auto/auto.h"

#include "algos/cuda/auto/options.h"
#include "algos/cuda/direct/direct.h"
#include "algos/cuda/gemm/gemm.h"
#include "algos/cuda/runtime/job.h"
#include "algos/cuda/winograd/winograd.h"
#include "algos/plan.h"
#include <float.h>
#include <math.h>

/* A runner-up within this factor is worth timing: the model is seldom further off between families. */
static const double CLOSE_FACTOR = 1.5;

typedef struct {
    const char *name; /* as the option `algo` takes it */
    const cb_algo *algo;
    cb_cuda_designer *design;
    double (*cycles)(const cb_request *request, const cb_cuda_gpu *gpu);
} family;

/* cuda.direct has no model: it comes first where it has a path of its own, and is the last resort elsewhere. */
static double direct_cycles(const cb_request *request, const cb_cuda_gpu *gpu)
{
    (void)gpu;
    return cb_cuda_direct_is_preferred(request) ? 0 : DBL_MAX;
}

static const family families[] = {
    {.name = "direct", .algo = &cb_cuda_direct, .design = cb_cuda_direct_design, .cycles = direct_cycles},
    {.name = "gemm", .algo = &cb_cuda_gemm, .design = cb_cuda_gemm_design, .cycles = cb_cuda_gemm_cycles},
    {.name = "winograd",
     .algo = &cb_cuda_winograd,
     .design = cb_cuda_winograd_design,
     .cycles = cb_cuda_winograd_cycles},
};

/* A tuning file stores the winner's own options, so cuda.auto takes those of every family. */
static cb_merged_options merged;

__attribute__((constructor)) static void merge_options(void)
{
    static const cb_option own[] = {
        {.name = "algo", .values = "direct|gemm|winograd", .help = "the family; the other options are theirs"},
        {0},
    };
    cb_merge_options(&merged, own);
    for (size_t i = 0; i < CB_COUNT(families); i++)
        cb_merge_options(&merged, families[i].algo->options);
}

/* The request as one family sees it; false if it is not for that family. An option that changes the result, such as
 * math=tf32, only gives leave: a family without it may still run. */
static bool request_for(const family *f, const cb_request *request, cb_request *own)
{
    *own = *request;
    cb_settings_remove(&own->settings, "algo");
    for (const cb_option *option = merged.options; option->name; option++) {
        if (option->changes_result && !cb_find_option(f->algo->options, option->name))
            cb_settings_remove(&own->settings, option->name);
    }
    if (cb_setting(&request->settings, "algo") && !cb_setting_is(&request->settings, "algo", f->name))
        return false;
    return cb_settings_check(&own->settings, f->algo->name, f->algo->options) == CB_OK && !cb_declines(f->algo, own);
}

static const char *auto_declines(const cb_request *request)
{
    const char *reason = "needs options that one of cuda.direct, cuda.gemm and cuda.winograd has all of";
    for (size_t i = 0; i < CB_COUNT(families); i++) {
        cb_request own;
        if (request_for(&families[i], request, &own))
            return NULL;
        if (cb_setting_is(&request->settings, "algo", families[i].name) && cb_declines(families[i].algo, &own))
            reason = cb_declines(families[i].algo, &own);
    }
    return reason;
}

typedef struct {
    const family *family; /* NULL when there is none */
    cb_request request;
    double cycles;
} entrant;

static void find_best_two(const cb_request *request, const cb_cuda_gpu *gpu, entrant *best, entrant *second)
{
    *best = *second = (entrant){.cycles = INFINITY};
    for (size_t i = 0; i < CB_COUNT(families); i++) {
        entrant next = {.family = &families[i]};
        if (!request_for(next.family, request, &next.request))
            continue;
        next.cycles = next.family->cycles(&next.request, gpu);
        if (!best->family || next.cycles < best->cycles) {
            *second = *best;
            *best = next;
        } else if (next.cycles < second->cycles) {
            *second = next;
        }
    }
}

static cb_status auto_design(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    entrant best, second;
    find_best_two(request, gpu, &best, &second);
    if (!best.family)
        return cb_fail(CB_DECLINED, "%s", auto_declines(request));
    return best.family->design(&best.request, gpu, design);
}

static int candidates_of(const entrant *e, const cb_request *request, cb_settings *settings, int most)
{
    const int count = most > 0 ? e->family->algo->candidates(&e->request, settings, most) : 0;
    for (int i = 0; i < count; i++) {
        cb_settings_set(&settings[i], "algo", e->family->name);
        cb_settings_fill(&settings[i], &request->settings);
    }
    return count;
}

static int auto_candidates(const cb_request *request, cb_settings *settings, int most)
{
    cb_cuda_gpu gpu;
    if (auto_declines(request) || cb_cuda_gpu_for(request, &gpu) != CB_OK)
        return 0;
    entrant best, second;
    find_best_two(request, &gpu, &best, &second);

    /* A matrix product of one channel a group wastes nearly all of its tile, so it is no rival to cuda.direct. */
    const bool rivals_direct = best.cycles == 0 && cb_group_oc(&request->problem) >= 8;
    const bool has_rival = second.family && (rivals_direct || second.cycles < CLOSE_FACTOR * best.cycles);
    const int count = candidates_of(&best, request, settings, has_rival ? most - most / 4 : most);
    return count + (has_rival ? candidates_of(&second, request, settings + count, most / 4) : 0);
}

static cb_status auto_prepare(cb_plan *plan, const cb_weights *weights)
{
    return cb_cuda_prepare(plan, weights, auto_design);
}

static void auto_precompile(const cb_request *requests, int count)
{
    cb_cuda_precompile(requests, count, auto_design);
}

const cb_algo cb_cuda_auto = {
    .name = "cuda.auto",
    .summary = "cuda.direct, cuda.gemm or cuda.winograd, by a model of the shape",
    .options = merged.options,
    .members = (const cb_algo *const[]){&cb_cuda_direct, &cb_cuda_gemm, &cb_cuda_winograd, NULL},
    .declines = auto_declines,
    .prepare = auto_prepare,
    .release = cb_cuda_release,
    .device = &cb_cuda_device_ops,
    .candidates = auto_candidates,
    .precompile = auto_precompile,
    .version = cb_cuda_version,
};
