/* The options of several algorithms as one list. */
#ifndef CB_ALGOS_CUDA_AUTO_OPTIONS_H
#define CB_ALGOS_CUDA_AUTO_OPTIONS_H

#include "algos/options.h"

enum { CB_MERGED_OPTIONS = 48, CB_MERGED_VALUES_BYTES = 128 };

typedef struct {
    cb_option options[CB_MERGED_OPTIONS];
    char values[CB_MERGED_OPTIONS][CB_MERGED_VALUES_BYTES];
} cb_merged_options;

/* An option whose name is already there only adds its values. */
void cb_merge_options(cb_merged_options *merged, const cb_option *options);

/* NULL when there is none. */
const cb_option *cb_find_option(const cb_option *options, const char *name);

#endif
