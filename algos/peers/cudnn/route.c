#include "algos/peers/cudnn/route.h"
#include "algos/machine/disk_cache.h"
#include "algos/peers/cudnn/call.h"
#include <stdlib.h>
#include <string.h>

void cb_cudnn_route_build(cb_cudnn_route *r)
{
    r->pool.status = cb_cuda_enter(r->setup->job->request.target.device);
    if (r->recipe.kind == CB_CUDNN_CALL) {
        if (!r->pool.status)
            r->pool.status = cb_cudnn_call_workspace(r->setup, r->recipe.algorithm, &r->recipe.scratch_bytes);
        return;
    }
    r->plan = CB_CUDNN_MAKE(&r->pool, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                            {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &r->setup->handle},
                            {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &r->config});
    cb_cudnn_get(&r->pool, r->plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                 &r->recipe.scratch_bytes);
}

static cb_status execute_plan(const cb_cudnn_route *r)
{
    const cb_cudnn_recipe *recipe = &r->recipe;
    void *addresses[CB_CUDNN_TENSORS], *scratch = cb_cuda_pointer(r->setup->scratch.address);
    for (int i = 0; i < recipe->tensor_count; i++)
        addresses[i] = cb_cuda_pointer(r->setup->addresses[recipe->tensors[i]]);
    cb_cudnn_pool pool = {0};
    cb_cudnn_descriptor pack =
        CB_CUDNN_MAKE(&pool, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
                      {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, recipe->tensor_count, recipe->tensors},
                      {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, recipe->tensor_count, addresses},
                      {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &scratch});
    const cb_status status = pool.status ? pool.status : CB_CUDNN(cudnnBackendExecute, r->setup->handle, r->plan, pack);
    cb_cudnn_pool_release(&pool);
    return status;
}

static cb_status enqueue(cb_cuda_job *job, CUstream stream)
{
    const cb_cudnn_route *r = job->library.state;
    cb_cudnn_setup_aim(r->setup);
    cb_status status = CB_CUDNN(cudnnSetStream, r->setup->handle, stream);
    if (!status)
        status =
            r->recipe.kind == CB_CUDNN_CALL ? cb_cudnn_call_enqueue(r->setup, r->recipe.algorithm) : execute_plan(r);
    if (!status && r->recipe.kind == CB_CUDNN_PASS && cb_cudnn_needs_pass(&r->setup->problem))
        status = cb_cuda_launch_enqueue(&job->launches[0], stream);
    return status;
}

cb_status cb_cudnn_route_install(cb_cudnn_route *r)
{
    cb_cudnn_setup *s = r->setup;
    cb_cuda_timer_forget(&s->job->timer);
    s->job->library.enqueue = enqueue;
    s->job->library.state = r;
    if ((int64_t)s->scratch.bytes >= r->recipe.scratch_bytes)
        return CB_OK;
    cb_cuda_buffer_release(&s->scratch);
    return cb_cuda_buffer_create(&s->scratch, r->recipe.scratch_bytes, false);
}

/* Some plans cannot be written out. They are only searched for again. */
void cb_cudnn_route_store(cb_cudnn_route *r, const char *const *key)
{
    const cudnnBackendAttributeName_t json = CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION;
    cb_cudnn_pool errors = {0};
    const int64_t length = r->plan ? cb_cudnn_get(&errors, r->plan, json, CUDNN_TYPE_CHAR, 0, NULL) : 0;
    cb_cudnn_recipe *entry = cb_alloc(sizeof *entry + length);
    if (!entry)
        return;
    *entry = r->recipe;
    if (length)
        cb_cudnn_get(&errors, r->plan, json, CUDNN_TYPE_CHAR, length, entry + 1);
    if (!errors.status)
        cb_cache_store(key, entry, sizeof *entry + length);
    free(entry);
}

cb_cudnn_recipe *cb_cudnn_recipe_load(const char *const *key)
{
    size_t bytes = 0;
    cb_cudnn_recipe *recipe = cb_cache_load(key, &bytes);
    if (recipe && bytes >= sizeof *recipe)
        return recipe;
    free(recipe);
    return NULL;
}

cb_status cb_cudnn_route_restore(cb_cudnn_route *r, cb_cudnn_setup *setup, const cb_cudnn_recipe *loaded)
{
    const char *json = (const char *)(loaded + 1);
    *r = (cb_cudnn_route){.recipe = *loaded, .setup = setup};
    if (loaded->kind != CB_CUDNN_CALL)
        r->plan = CB_CUDNN_MAKE(
            &r->pool, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
            {CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, (int64_t)strlen(json) + 1, json},
            {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &setup->handle});
    return r->pool.status;
}
