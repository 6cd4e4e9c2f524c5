#include "bench/contrast/single.h"

static size_t bytes_of(const cb_plan *plan, cb_region region)
{
    if (region == CB_REGION_WORKSPACE)
        return cb_plan_workspace_bytes(plan);
    return cb_plan_operand_bytes(plan, region == CB_REGION_SRC ? CB_SRC : CB_DST);
}

static void compute(const cb_single_run *run, cb_entrant *entrant, cb_arena *arena)
{
    cb_plan *plan = entrant->plan;
    void *buffers[CB_REGIONS];
    for (int region = 0; region < CB_REGIONS; region++) {
        if (!cb_entrant_survives(entrant, cb_arena_reserve(arena, region, bytes_of(plan, region))))
            return;
        buffers[region] = arena->regions[region].buffer;
        cb_arena_guard(arena, region, bytes_of(plan, region));
    }
    cb_plan_import(plan, CB_SRC, run->src, buffers[CB_REGION_SRC]);
    if (run->z)
        cb_plan_import(plan, CB_DST, run->z, buffers[CB_REGION_Z]);

    cb_watch_begin(entrant->id, "running", 1);
    const cb_status status = cb_plan_run(plan, buffers[CB_REGION_SRC], buffers[CB_REGION_Z], buffers[CB_REGION_DST],
                                         buffers[CB_REGION_WORKSPACE]);
    cb_watch_end();
    cb_entrant_survives(entrant, status);
    for (int region = 0; region < CB_REGIONS; region++)
        if (cb_arena_inspect(arena, region, bytes_of(plan, region)) != CB_OK)
            cb_entrant_fail(entrant, CB_ROW_WRONG, cb_last_error());
    cb_plan_export(plan, CB_DST, buffers[CB_REGION_DST], run->dst);
}

static cb_status begin(void *context)
{
    const cb_single_run *run = context;
    return cb_lineup_load(run->lineup);
}

static cb_status work(void *context, const cb_assignment *assignment, void *result)
{
    const cb_single_run *run = context;
    cb_entrant *entrant = result;
    *entrant = cb_lineup_entrant(run->lineup, 0, 0, &run->problem, assignment);
    cb_lineup_apply_tuning(run->lineup, entrant);
    if (cb_entrant_is_ok(entrant))
        cb_entrant_prepare(entrant, &run->weights);
    cb_arena arena = {0};
    if (cb_entrant_is_ok(entrant))
        compute(run, entrant, &arena);
    cb_arena_release(&arena);
    cb_entrant_release(entrant);
    return CB_OK;
}

static cb_status receive(void *context, int64_t unit, const void *result)
{
    (void)unit;
    cb_single_run *run = context;
    const cb_entrant *entrant = result;
    run->status = entrant->status;
    CB_SET_TEXT(run->reason, entrant->reason);
    return CB_OK;
}

cb_status cb_run_single(cb_single_run *run)
{
    const cb_status status = cb_supervise(&(cb_job){.context = run,
                                                    .unit_count = 1,
                                                    .timeout_s = run->lineup->config.timeout_s,
                                                    .result_bytes = sizeof(cb_entrant),
                                                    .begin = begin,
                                                    .work = work,
                                                    .receive = receive});
    return cb_interruption() ? cb_fail(CB_FAILED, "interrupted") : status;
}
