#include "bench/contrast/single.h"

static size_t bytes_of(const cb_plan *plan, cb_arena_region region)
{
    if (region == CB_REGION_WORKSPACE)
        return cb_plan_workspace_bytes(plan);
    return cb_plan_operand_bytes(plan, region == CB_REGION_SRC ? CB_SRC : CB_DST);
}

static void compute(const cb_single_run *run, cb_instance *instance, cb_arena *arena)
{
    cb_plan *plan = instance->plan;
    void *buffers[CB_REGIONS];
    for (int region = 0; region < CB_REGIONS; region++) {
        if (!cb_instance_survives(instance, cb_arena_reserve(arena, region, bytes_of(plan, region))))
            return;
        buffers[region] = arena->regions[region].buffer;
        cb_arena_guard(arena, region, bytes_of(plan, region));
    }
    cb_plan_import(plan, CB_SRC, run->src, buffers[CB_REGION_SRC]);
    if (run->z)
        cb_plan_import(plan, CB_DST, run->z, buffers[CB_REGION_Z]);

    cb_watch_begin(instance->id, "running", 1);
    const cb_status status = cb_plan_run(plan, buffers[CB_REGION_SRC], buffers[CB_REGION_Z], buffers[CB_REGION_DST],
                                         buffers[CB_REGION_WORKSPACE]);
    cb_watch_end();
    cb_instance_survives(instance, status);
    for (int region = 0; region < CB_REGIONS; region++)
        if (cb_arena_inspect(arena, region, bytes_of(plan, region)) != CB_OK)
            cb_instance_fail(instance, CB_ROW_WRONG, cb_last_error());
    cb_plan_export(plan, CB_DST, buffers[CB_REGION_DST], run->dst);
}

static cb_status begin(void *context)
{
    const cb_single_run *run = context;
    return cb_contestants_load(run->contestants);
}

static cb_status work(void *context, const cb_assignment *assignment, void *result)
{
    const cb_single_run *run = context;
    cb_instance *instance = result;
    *instance = cb_contestants_instance(run->contestants, 0, 0, &run->problem, assignment);
    cb_contestants_apply_tuning(run->contestants, instance);
    if (cb_instance_is_ok(instance))
        cb_instance_prepare(instance, &run->weights);
    cb_arena arena = {0};
    if (cb_instance_is_ok(instance))
        compute(run, instance, &arena);
    cb_arena_release(&arena);
    cb_instance_release(instance);
    return CB_OK;
}

static cb_status receive(void *context, int64_t unit, const void *result)
{
    (void)unit;
    cb_single_run *run = context;
    const cb_instance *instance = result;
    run->status = instance->status;
    CB_SET_TEXT(run->reason, instance->reason);
    return CB_OK;
}

cb_status cb_run_single(cb_single_run *run)
{
    const cb_status status = cb_supervise(&(cb_job){.context = run,
                                                    .unit_count = 1,
                                                    .timeout_s = run->contestants->config.timeout_s,
                                                    .result_bytes = sizeof(cb_instance),
                                                    .begin = begin,
                                                    .work = work,
                                                    .receive = receive});
    return cb_interruption() ? cb_fail(CB_FAILED, "interrupted") : status;
}
