/* Finds the fastest of some candidates by timing them in rounds, each of which leaves out those too far behind. */
#ifndef CB_ALGOS_CHOOSE_RACE_H
#define CB_ALGOS_CHOOSE_RACE_H

#include "layouts/support/base.h"

/* Runs a candidate `runs` times, and gives the time of one run. CB_DECLINED takes the candidate out of the race, and
 * any other failure ends the race. */
typedef cb_status cb_race_timer(void *context, int candidate, int runs, double *seconds);

typedef struct {
    double ratio, slack_s; /* a candidate takes part if its time is within ratio x the leader's + slack */
    double sample_s;       /* it runs for about this long, and at least once */
} cb_race_round;

typedef struct {
    int count;
    cb_race_timer *time;
    void *context;
    const cb_race_round *rounds; /* these follow one run of every candidate */
    int round_count, most_runs;  /* runs in one sample */
    int sure_rounds;             /* a later round starts only if all samples so far took less than the budget */
    double budget_s;
} cb_race;

/* `seconds` gets each candidate's least time, since noise only ever adds, or infinity if it declined. CB_DECLINED if
 * they all did. */
cb_status cb_race_run(const cb_race *race, double *seconds, int *winner);

#endif
