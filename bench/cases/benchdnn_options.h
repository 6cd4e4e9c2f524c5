/* benchdnn's options, and the cases that a descriptor gives under them. */
#ifndef CB_BENCH_CASES_BENCHDNN_OPTIONS_H
#define CB_BENCH_CASES_BENCHDNN_OPTIONS_H

#include "bench/cases/import.h"

enum { CB_BENCHDNN_WORD_BYTES = 8192 };

typedef enum { CB_DRIVER_UNNAMED, CB_DRIVER_CONV, CB_DRIVER_DECONV, CB_DRIVER_OTHER } cb_benchdnn_driver;

typedef struct {
    json_t *values; /* of the options that hold until --reset, by name */
    cb_benchdnn_driver driver;
} cb_benchdnn_options;

/* The driver that the first `length` bytes name, such as "--conv". */
cb_benchdnn_driver cb_benchdnn_driver_named(const char *word, size_t length);

bool cb_benchdnn_is_deconv(const cb_import *import, const cb_benchdnn_options *options);

/* Any option but --batch. It overwrites `word`. */
cb_status cb_benchdnn_set_option(cb_import *import, cb_benchdnn_options *options, char *word);

/* A case or a skip for each combination of the options' values. With `skips_known`, a case that the file has already
 * given is not given again. */
cb_status cb_benchdnn_add_cases(cb_import *import, const cb_benchdnn_options *options, const char *descriptor,
                                bool skips_known);

#endif
