/* One of the ways in which `direct` computes a layer. The fields mean what cb_algo's do. */
#ifndef CB_ALGOS_CPU_PATH_H
#define CB_ALGOS_CPU_PATH_H

#include "algos/algo.h"

/* Every member of `auto` has it, so that it leaves them all in the choice. */
// clang-format off
#define CB_MATH_OPTION \
    {.name = "math", .values = "split|f32", .help = "f32 forbids split products on AMX", .changes_result = true}
// clang-format on

typedef struct {
    const char *name, *takes;
    const char *(*declines)(const cb_request *request);
    cb_status (*prepare)(cb_plan *plan, const cb_weights *weights);
    cb_run_fn *run;
    void (*release)(cb_plan *plan);
    double (*cycles)(const cb_request *request);
    cb_format (*format)(const cb_request *request); /* that it runs in; NULL for nhwc */
} cb_path;

static inline cb_format cb_always_nchw(const cb_request *request)
{
    (void)request;
    return CB_NCHW;
}

static inline bool cb_path_takes(const cb_path *path, const cb_request *request)
{
    return !cb_unclaimed(path->takes, &request->problem) && !(path->declines && path->declines(request));
}

#endif
