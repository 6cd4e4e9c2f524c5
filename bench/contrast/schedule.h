/* What a command measures, in order: each case at each point of the sweep, less what a filter or a shard leaves out. */
#ifndef CB_BENCH_CONTRAST_SCHEDULE_H
#define CB_BENCH_CONTRAST_SCHEDULE_H

#include "bench/cases/cases.h"
#include "bench/contrast/contestants.h"

typedef struct {
    const cb_case *item;
    int point;
    int64_t index; /* before any sharding */
} cb_task;

typedef struct {
    cb_task *tasks; /* release it with free() */
    int64_t count;
} cb_schedule;

typedef struct {
    const char *filter;     /* optional, as Google Benchmark's */
    int shard, shard_count; /* from 1, or both 0 */
} cb_selection;

/* A filter that leaves nothing is CB_INVALID. A shard may be empty. */
cb_status cb_schedule_make(const cb_case_list *cases, const cb_contestants_config *contestants,
                           const cb_selection *selection, cb_schedule *schedule);

#endif
