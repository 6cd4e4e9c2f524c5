/* cuDNN as a contestant: the fastest of its routes in either format, found by timing and kept in the disk cache. */
#include "algos/device.h"
#include "algos/machine/disk_cache.h"
#include "algos/peers/cudnn/search.h"
#include "algos/plan.h"
#include "layouts/fields.h"
#include <stdio.h>
#include <stdlib.h>

static const cb_format formats[] = {CB_NHWC, CB_NCHW};

enum { FORMATS = CB_COUNT(formats), ORDINARY_BYTE = 0x3b /* repeated, it is a small normal number in every type */ };

static const char *const route_names[] = {
    [CB_CUDNN_GRAPH] = "graph", [CB_CUDNN_CALL] = "call", [CB_CUDNN_PASS] = "pass", [CB_CUDNN_GENERIC] = "generic"};

static const cb_option cudnn_options[] = {
    {.name = "route",
     .values = "graph|call|pass|generic",
     .help = "a fused graph, the fused call, a convolution and a pass, or a graph that cuDNN must compile"},
    {.name = "search", .values = "quick|full", .help = "the engines that its heuristics rank first, or all they offer"},
    {.name = "math", .values = "f32|tf32", .help = "tf32 lets f32 run on the tensor cores", .changes_result = true},
    {0},
};

typedef struct {
    cb_cudnn_setup setups[FORMATS];
    cb_cudnn_pool graphs;
    cb_cudnn_routes routes;
} routing;

static const char *cudnn_version(void)
{
    static _Thread_local char text[CB_SETTING_BYTES];
    if (cb_cudnn_open())
        return "no cuDNN";
    const size_t version = cb_cudnn_api.cudnnGetVersion();
    snprintf(text, sizeof text, "cuDNN %d.%d.%d", (int)(version / 10000), (int)(version / 100 % 100),
             (int)(version % 100));
    return text;
}

/* In nchw, cuDNN's dense engines for the tensor cores transpose to nhwc and back. With odd channels, a 3-D or
 * transposed layer may have none of those. */
static bool is_worth_trying(const cb_request *request, cb_format format)
{
    const cb_problem *p = &request->problem;
    const bool may_lack_engines = (cb_is_3d(p) || p->transposed) && (p->ic % 8 || p->oc % 8);
    return format == CB_NHWC || may_lack_engines || request->format == CB_NCHW || p->dtype == CB_F32 || p->groups > 1 ||
           cb_setting_is(&request->settings, "search", "full");
}

static cb_status search(routing *c, const cb_request *request, const cb_cuda_gpu *gpu, const cb_weights *weights,
                        const cb_device_tensors *tensors, cb_cudnn_route **winner)
{
    const cb_settings *settings = &request->settings;
    for (int f = 0; f < FORMATS; f++) {
        if (!is_worth_trying(request, formats[f]))
            continue;
        cb_cudnn_setup *s = &c->setups[f];
        const cb_status status = cb_cudnn_setup_create(s, request, gpu, formats[f], weights);
        if (status)
            return status;
        cb_cuda_job_attach(s->job, tensors);
        for (int kind = 0; kind < CB_CUDNN_ROUTE_KINDS; kind++)
            if (!cb_setting(settings, "route") || cb_setting_is(settings, "route", route_names[kind]))
                cb_cudnn_list_routes(&c->routes, &c->graphs, s, kind, cb_setting_is(settings, "search", "full"));
    }
    return cb_cudnn_search(&c->routes, winner);
}

/* The caller's tensors are not known yet. Both formats have the same sizes. */
static cb_status create_trial_tensors(const cb_request *request, cb_device_tensors *tensors)
{
    cb_plan plan = {.algo = request->algo, .request = *request};
    cb_plan_set_format(&plan, request->format == CB_FORMAT_ANY ? CB_NHWC : request->format);
    const cb_status status = cb_device_tensors_create(&plan, tensors);
    /* On zeros a GPU draws less power, and runs faster than it will later. */
    return status ? status : cb_cuda_buffer_fill(&tensors->src, ORDINARY_BYTE);
}

/* Releases everything that `winner`, which may be NULL, does not need. */
static void dismiss(routing *c, const cb_cudnn_route *winner)
{
    for (cb_cudnn_setup *s = c->setups; s < c->setups + FORMATS; s++) {
        if (winner && s == winner->setup)
            cb_cuda_buffer_release(&s->scratch);
        else
            cb_cudnn_setup_release(s);
    }
    for (cb_cudnn_route *r = c->routes.items; r < c->routes.items + c->routes.count; r++)
        if (r != winner)
            cb_cudnn_pool_release(&r->pool);
    if (!winner) {
        cb_cudnn_pool_release(&c->graphs);
        c->routes.count = 0;
    }
}

static cb_status find_winner(routing *c, const cb_request *request, const cb_cuda_gpu *gpu, const cb_weights *weights,
                             cb_cudnn_route **winner)
{
    cb_device_info device;
    cb_status status = cb_cuda_describe(request->target.device, &device);
    if (status)
        return status;
    char problem[CB_MESSAGE_BYTES];
    int length =
        snprintf(problem, sizeof problem, "%zu %d %d", sizeof(cb_cudnn_recipe), CB_CUDNN_ROUTE_KINDS, request->format);
    for (int i = 0; i < CB_FIELD_COUNT; i++)
        length += snprintf(problem + length, sizeof problem - length, " %s", cb_field_get(&request->problem, i).text);
    const cb_settings_text settings = cb_settings_to_text(&request->settings);
    const char *const key[] = {CB_VERSION, cudnn_version(), device.name, problem, settings.text, NULL};

    cb_cudnn_recipe *recipe = cb_cudnn_recipe_load(key);
    *winner = &c->routes.items[c->routes.count++];
    const bool is_known = recipe && !cb_cudnn_setup_create(c->setups, request, gpu, recipe->format, weights) &&
                          !cb_cudnn_route_restore(*winner, c->setups, recipe);
    free(recipe);
    if (is_known)
        return CB_OK;
    dismiss(c, NULL);
    cb_device_tensors tensors;
    status = create_trial_tensors(request, &tensors);
    if (!status)
        status = search(c, request, gpu, weights, &tensors, winner);
    cb_device_tensors_release(&tensors);
    if (!status)
        cb_cudnn_route_store(*winner, key);
    return status;
}

static cb_status design_in(cb_format format, const cb_request *request, cb_cuda_design *design)
{
    cb_cudnn_design(&request->problem, format, design);
    snprintf(design->variant, sizeof design->variant, "the pass");
    return CB_OK;
}

static cb_status design_nhwc(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    (void)gpu;
    return design_in(CB_NHWC, request, design);
}

static cb_status design_nchw(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    (void)gpu;
    return design_in(CB_NCHW, request, design);
}

static void cudnn_precompile(const cb_request *requests, int count)
{
    cb_cuda_precompile(requests, count, design_nhwc);
    cb_cuda_precompile(requests, count, design_nchw);
}

/* Prepare does its own search, which leaves the tuner nothing to try. */
static int cudnn_candidates(const cb_request *request, cb_settings *settings, int most)
{
    (void)request, (void)settings, (void)most;
    return 0;
}

static void name_variant(const cb_cudnn_route *r)
{
    static const char *const kinds[] = {[CB_CUDNN_GRAPH] = "fused graph",
                                        [CB_CUDNN_CALL] = "fused call",
                                        [CB_CUDNN_PASS] = "convolution + pass",
                                        [CB_CUDNN_GENERIC] = "generic graph"};
    const bool is_bare = r->recipe.kind == CB_CUDNN_PASS && !cb_cudnn_needs_pass(&r->setup->problem);
    cb_cuda_design *design = &r->setup->job->design;
    snprintf(design->variant, sizeof design->variant, "%s, %s", is_bare ? "convolution" : kinds[r->recipe.kind],
             r->recipe.engine);
}

static cb_status cudnn_prepare(cb_plan *plan, const cb_weights *weights)
{
    if (cb_cudnn_open())
        return CB_DECLINED;
    if (cb_cuda_compile_only())
        return cb_cuda_prepare(plan, weights, design_nhwc);
    cb_cuda_gpu gpu;
    cb_status status = cb_cuda_gpu_for(&plan->request, &gpu);
    if (status)
        return status;
    routing *c = cb_alloc(sizeof *c);
    if (!c)
        return CB_NO_MEMORY;

    cb_cudnn_route *winner = NULL;
    status = find_winner(c, &plan->request, &gpu, weights, &winner);
    if (!status) {
        dismiss(c, winner);
        status = cb_cudnn_route_install(winner);
    }
    if (status) {
        dismiss(c, NULL);
        free(c);
        return status;
    }
    name_variant(winner);
    plan->state = winner->setup->job;
    winner->setup->job->library.owner = c;
    winner->setup->job->library.other_format_s = winner->recipe.other_format_s;
    cb_cuda_publish(plan);
    plan->workspace_bytes += winner->recipe.scratch_bytes;
    return CB_OK;
}

static void cudnn_release(cb_plan *plan)
{
    const cb_cuda_job *job = plan->state;
    routing *c = job ? job->library.owner : NULL;
    if (c)
        dismiss(c, NULL);
    free(c);
}

static const cb_algo cudnn = {
    .name = "cudnn",
    .summary = "cuDNN's fastest of graph engines, its fused call, and a convolution with a pass for the rest",
    .options = cudnn_options,
    .takes = CB_TAKES_FLOATS "dtype=s8 dst_dtype=s32 depth transposed " CB_TAKES_FULL_EPILOGUE,
    .prepare = cudnn_prepare,
    .release = cudnn_release,
    .device = &cb_cuda_device_ops,
    .candidates = cudnn_candidates,
    .precompile = cudnn_precompile,
    .version = cudnn_version,
};

const cb_algo *const cb_module_algos[] = {&cudnn, NULL};
