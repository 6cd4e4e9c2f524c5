/* A small kernel's time depends, by a percent or more, on where its plan and the arena happen to lie: on the cache sets
 * and page offsets that they share. Left alone, that luck favours one side in every round. So the arena moves and
 * copies of each plan take turns, which makes it noise that the interval accounts for. */
#ifndef CB_BENCH_MEASURE_SHUFFLE_H
#define CB_BENCH_MEASURE_SHUFFLE_H

#include "bench/measure/instance.h"

enum { CB_PLAN_COPIES = 8 };

/* All zero does nothing. */
typedef struct {
    cb_instance *const *instances;
    int count;
    cb_plan *plans[CB_MAX_CONTESTANTS][CB_PLAN_COPIES]; /* the first is the instance's own */
    int plan_counts[CB_MAX_CONTESTANTS];                /* 0 for an instance that takes no part */
} cb_shuffle;

/* It leaves large cases and devices alone. */
void cb_shuffle_begin(cb_shuffle *shuffle, cb_instance *const *instances, int count);
void cb_shuffle_for_round(const cb_shuffle *shuffle, int64_t round);
/* Puts everything back. */
void cb_shuffle_end(const cb_shuffle *shuffle);

#endif
