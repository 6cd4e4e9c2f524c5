#include "bench/contrast/shrink.h"

#include "bench/check/random.h"
#include "bench/measure/check.h"
#include "layouts/support/clock.h"

#define MOST_SHRINKING_S 15.0

/* In shared memory, so that a new worker goes on from the attempt that ended the last. */
typedef struct {
    cb_contestants *contestants;
    cb_failure failure;
    int attempt, move, moves_in_vain;
    double deadline_s;
} shrinking;

static bool fails_alike(shrinking *s, const cb_problem *problem, const cb_assignment *assignment)
{
    cb_failure *failure = &s->failure;
    cb_instance instance =
        cb_contestants_instance(s->contestants, failure->contestant, failure->point, problem, &(cb_assignment){0});
    instance.id = CB_MAX_CONTESTANTS + s->attempt;
    cb_contestants_apply_tuning(s->contestants, &instance);
    cb_instance_recall_fault(&instance, assignment);
    cb_check(&instance, 1, &failure->options);
    if (instance.status != failure->status)
        return false;
    failure->problem = *problem;
    CB_SET_TEXT(failure->reason, instance.reason);
    return true;
}

static cb_status begin(void *context)
{
    const shrinking *s = context;
    return cb_contestants_load(s->contestants);
}

static cb_status work(void *context, const cb_assignment *assignment, void *result)
{
    (void)result;
    shrinking *s = context;
    for (; s->moves_in_vain < CB_SHRINK_MOVES && cb_now_s() < s->deadline_s; s->attempt++) {
        cb_problem simpler;
        if (cb_shrink_problem(&s->failure.problem, s->move, &simpler) && fails_alike(s, &simpler, assignment)) {
            s->moves_in_vain = 0;
        } else {
            s->moves_in_vain++;
            s->move = (s->move + 1) % CB_SHRINK_MOVES;
        }
    }
    return CB_OK;
}

cb_status cb_shrink_failure(cb_contestants *contestants, cb_failure *failure)
{
    shrinking *s = cb_shared_alloc(sizeof *s);
    if (!s)
        return CB_NO_MEMORY;
    *s = (shrinking){.contestants = contestants, .failure = *failure, .deadline_s = cb_now_s() + MOST_SHRINKING_S};
    const cb_status status = cb_supervise(&(cb_job){
        .context = s, .unit_count = 1, .timeout_s = contestants->config.timeout_s, .begin = begin, .work = work});
    *failure = s->failure;
    cb_shared_free(s, sizeof *s);
    return status;
}
