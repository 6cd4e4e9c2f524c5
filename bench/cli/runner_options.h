/* What the contrast, `verify` and `tune` have in common: contestants, cases, checks and reports. */
#ifndef CB_BENCH_CLI_RUNNER_OPTIONS_H
#define CB_BENCH_CLI_RUNNER_OPTIONS_H

#include "bench/cli/case_options.h"
#include "bench/contrast/runner.h"

/* Start from all zero. */
typedef struct {
    cb_contestants_config config;
    cb_case_options cases;
    cb_check_options check;
    cb_contestants contestants;
    cb_runner runner;
} cb_runner_options;

/* An argp child whose input is a cb_runner_options. Keys from 0x4200. */
extern const struct argp cb_runner_argp;

/* Opens the contestants and runs the runner, whose work the caller has set. Returns the exit status. */
int cb_runner_options_run(cb_runner_options *options);
void cb_runner_options_free(cb_runner_options *options);

#endif
