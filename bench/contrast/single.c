#include "bench/contrast/single.h"

#include <stdlib.h>

static cb_status compute(const cb_single_run *run, const cb_entrant *entrant)
{
    cb_plan *plan = entrant->plan;
    const size_t dst_bytes = cb_plan_operand_bytes(plan, CB_DST);
    void *src = cb_alloc(cb_plan_operand_bytes(plan, CB_SRC)), *z = cb_alloc(run->z ? dst_bytes : 0);
    void *dst = cb_alloc(dst_bytes), *workspace = cb_alloc(cb_plan_workspace_bytes(plan));
    cb_status status = CB_NO_MEMORY;
    if (src && z && dst && workspace) {
        cb_plan_import(plan, CB_SRC, run->src, src);
        if (run->z)
            cb_plan_import(plan, CB_DST, run->z, z);
        cb_watch_begin(entrant->id, "running", 1);
        status = cb_plan_run(plan, src, z, dst, workspace);
        cb_watch_end();
    }
    if (status == CB_OK)
        cb_plan_export(plan, CB_DST, dst, run->dst);
    free(src);
    free(z);
    free(dst);
    free(workspace);
    return status;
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
    if (cb_entrant_is_ok(entrant))
        cb_entrant_survives(entrant, compute(run, entrant));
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
