/* A small kernel's time depends, by a percent or more, on where its plan and the arena happen to lie: on the cache sets
 * and page offsets that they share. Left alone, that luck favours one side in every round. So the arena moves and
 * copies of each plan take turns, which makes it noise that the interval accounts for. */
#ifndef CB_BENCH_MEASURE_SHUFFLE_H
#define CB_BENCH_MEASURE_SHUFFLE_H

#include "bench/measure/entrant.h"

enum { CB_PLAN_COPIES = 8 };

/* All zero does nothing. */
typedef struct {
    cb_entrant *const *entrants;
    int count;
    cb_plan *plans[CB_MAX_CONTESTANTS][CB_PLAN_COPIES]; /* the first is the entrant's own */
    int plan_counts[CB_MAX_CONTESTANTS];                /* 0 for an entrant that takes no part */
} cb_shuffle;

/* It leaves large cases and devices alone. */
void cb_shuffle_begin(cb_shuffle *shuffle, cb_entrant *const *entrants, int count);
void cb_shuffle_for_round(const cb_shuffle *shuffle, int64_t round);
/* Puts everything back. */
void cb_shuffle_end(const cb_shuffle *shuffle);

#endif
