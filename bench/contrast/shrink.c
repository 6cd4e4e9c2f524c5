#include "bench/contrast/shrink.h"

#include "bench/check/check.h"
#include "bench/check/random.h"
#include "bench/measure/clock.h"

#define MOST_SHRINKING_S 15.0

/* In shared memory, so that a new worker goes on from the attempt that ended the last. */
typedef struct {
    cb_lineup *lineup;
    cb_failure failure;
    int attempt, move, moves_in_vain;
    double deadline_s;
} shrinking;

static bool fails_alike(shrinking *s, const cb_problem *problem, const cb_assignment *assignment)
{
    cb_failure *failure = &s->failure;
    cb_entrant entrant =
        cb_lineup_entrant(s->lineup, failure->contestant, failure->point, problem, &(cb_assignment){0});
    entrant.id = CB_MAX_CONTESTANTS + s->attempt;
    cb_lineup_apply_tuning(s->lineup, &entrant);
    cb_entrant_recall_fault(&entrant, assignment);
    cb_check(&entrant, 1, &failure->options);
    if (entrant.status != failure->status)
        return false;
    failure->problem = *problem;
    CB_SET_TEXT(failure->reason, entrant.reason);
    return true;
}

static cb_status begin(void *context)
{
    const shrinking *s = context;
    return cb_lineup_load(s->lineup);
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

cb_status cb_shrink_failure(cb_lineup *lineup, cb_failure *failure)
{
    shrinking *s = cb_shared_alloc(sizeof *s);
    if (!s)
        return CB_NO_MEMORY;
    *s = (shrinking){.lineup = lineup, .failure = *failure, .deadline_s = cb_now_s() + MOST_SHRINKING_S};
    const cb_status status = cb_supervise(
        &(cb_job){.context = s, .unit_count = 1, .timeout_s = lineup->config.timeout_s, .begin = begin, .work = work});
    *failure = s->failure;
    cb_shared_free(s, sizeof *s);
    return status;
}
