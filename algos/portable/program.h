/* From a kernel's file and its compile-time constants to a kernel on the device. */
#ifndef CB_ALGOS_PORTABLE_PROGRAM_H
#define CB_ALGOS_PORTABLE_PROGRAM_H

#include "algos/portable/gpu.h"

/* A list of these ends with a NULL name. A switch that a list leaves out is 0. */
typedef struct {
    const char *name;
    int64_t value;
} cb_define;

/* Adds the defines that follow from the kernel's operands and work-group. `epilogue` is NULL for a kernel with none. */
cb_status cb_program_build(const cb_gpu *gpu, cb_gpu_kernel *kernel, const char *file, const cb_problem *epilogue,
                           const cb_define *defines);

#endif
