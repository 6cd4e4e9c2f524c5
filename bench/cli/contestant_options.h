/* The contestants on a command line, and the flags that say where and how they run. */
#ifndef CB_BENCH_CLI_CONTESTANT_OPTIONS_H
#define CB_BENCH_CLI_CONTESTANT_OPTIONS_H

#include "bench/contrast/contestants.h"
#include <argp.h>

/* An argp child whose input is a cb_contestants_config. It takes every argument that is not a flag. Keys from 0x4100.
 */
extern const struct argp cb_contestants_argp;

#endif
