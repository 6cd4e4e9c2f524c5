/* A command that gives rows: a worker does each task of the schedule, and its rows go to the reports as they come. */
#ifndef CB_BENCH_CONTRAST_CAMPAIGN_H
#define CB_BENCH_CONTRAST_CAMPAIGN_H

#include "bench/contrast/schedule.h"
#include "reports/output.h"

/* One attempt at a task. */
typedef struct {
    cb_lineup *lineup;
    const cb_task *task;
    const cb_assignment *assignment;
    cb_result *rows; /* one for each of the output's contestants, with the case and the contestant's name filled in */
    cb_settings *settings; /* likewise, for the task's later processes */

    int process; /* which of the task's processes this is, from 0; after the first, what the others came to */
    const cb_result *earlier_rows;
    const cb_settings *earlier_settings;
} cb_heat;

typedef struct {
    cb_lineup *lineup;
    const cb_case_list *cases;
    bool is_timed, cold, sweeps_batch;
    int processes; /* that time each task, one after another, and whose rows are pooled. With 0, rows stay as they come
                    */
    double timing_s;    /* the most that a process means to spend timing a task */
    const double *gate; /* optional: the slowdown against the baseline that fails the command, as a fraction */
    cb_selection selection;
    cb_output_config output; /* its paths, argv and resume; and its contestants, if they are not the lineup's */

    void *context;
    cb_status (*work)(void *context, const cb_heat *heat);                      /* in the worker */
    void (*observe)(void *context, const cb_task *task, const cb_result *rows); /* optional, in the supervisor */
} cb_campaign;

/* CB_DECLINED when nothing could run. `has_faults` tells of any row that is wrong, crashed or timed out, and
 * of a failed gate. */
cb_status cb_campaign_run(const cb_campaign *campaign, bool *has_faults);

/* Contestant `index` on the heat's case. */
cb_entrant cb_heat_entrant(const cb_heat *heat, int index);

#endif
