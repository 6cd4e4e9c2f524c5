/* The cases of `verify --random`: for each contestant, as many as were asked for that it takes. */
#ifndef CB_BENCH_CLI_RANDOM_CASES_H
#define CB_BENCH_CLI_RANDOM_CASES_H

#include "bench/cli/runner_options.h"

typedef struct {
    int64_t number;       /* from 1, among each of its contestants' cases */
    uint64_t contestants; /* a bit for each that it was drawn for */
} cb_draw;

/* Adds `count` cases for each contestant, which share those that they drew alike. `draws`, which the caller frees, gets
 * an entry for each case added. A contestant that takes nothing gets a warning, or CB_DECLINED if no case is left. */
cb_status cb_add_random_cases(cb_runner_options *options, int64_t count, cb_draw **draws);

#endif
