/* The descriptor of an algorithm, and the plan that it prepares. Private, so that both can grow. */
#ifndef CB_ALGOS_ALGO_H
#define CB_ALGOS_ALGO_H

#include "algos/machine/target.h"
#include "algos/options.h"
#include "layouts/tensor.h"
#include <convbias/convbias.h>

enum { CB_NAME_BYTES = 192 };

/* An algorithm sees only valid problems and legal settings. It never sees CB_MODE_CONV: the filter comes flipped. */
typedef struct {
    cb_problem problem;
    cb_target target;
    cb_format format; /* the caller's, or CB_FORMAT_ANY */
    cb_settings settings;
} cb_request;

/* Host memory, aligned to CB_ALIGNMENT, in the plan's layouts. */
typedef struct {
    const void *src, *z;
    void *dst, *workspace;
} cb_buffers;

/* A run's arguments, as the context of work on the team. */
typedef struct {
    const cb_plan *plan;
    const cb_buffers *buffers;
} cb_call;

typedef struct cb_algo cb_algo;

/* Prepare fills in everything below `request`. On the host it may choose any layouts: if the caller asked for others,
 * plan.c converts around each run. A device back end takes the caller's format or declines it. */
struct cb_plan {
    const cb_algo *algo;
    cb_request request;
    void *state;
    cb_tensor src, dst;
    size_t workspace_bytes; /* on the device, for a device back end, which allocates it in prepare */
    char variant[CB_NAME_BYTES];
    cb_plan *native; /* plan.c's own: the plan that it converts around */
};

typedef struct {
    char name[CB_NAME_BYTES];
    int index;        /* as cb_target.device takes it */
    bool is_software; /* a CPU behind a GPU's interface */
    int64_t memory_bytes;
} cb_device_info;

typedef struct {
    double flops_per_second, bytes_per_second;
} cb_ceilings;

typedef struct {
    double mhz;
    const char *throttled_by; /* NULL, or such as "its power limit" */
} cb_device_clock;

/* A device plan owns its copies of src, z and dst. After CB_FAILED the process should not use the device again. */
typedef struct {
    /* `device` may be CB_DEFAULT_DEVICE. CB_DECLINED past the last device, or with no driver. */
    cb_status (*describe)(int device, cb_device_info *info);
    /* Copies src and z, and dst too when it is not NULL, so that a checker's poison reaches the device. */
    cb_status (*upload)(cb_plan *plan, const cb_buffers *host);
    /* Runs `repeats` times back to back, waits, and gives the device's own time for one run. When `cold`, its cache is
     * evicted before each run, outside that time. */
    cb_status (*time)(cb_plan *plan, int repeats, bool cold, double *seconds);
    /* `overran` tells whether a guard band around the device's dst or workspace has changed. */
    cb_status (*download)(cb_plan *plan, void *dst, bool *overran);
    /* Optional: measures the arithmetic peak for the request's type and `math`, and the memory bandwidth. */
    cb_status (*ceilings)(const cb_request *request, cb_ceilings *ceilings);
    /* Optional: the clock of the multiprocessors right now. False when the driver does not tell. */
    bool (*clock)(int device, cb_device_clock *clock);
} cb_device_ops;

struct cb_algo {
    const char *name, *summary;
    const cb_option *options;

    /* Optional. NULL, or what the algorithm would need. */
    const char *(*declines)(const cb_request *request);
    /* May still decline, with cb_fail. It keeps no pointer into `weights`. Release follows even when it fails. */
    cb_status (*prepare)(cb_plan *plan, const cb_weights *weights);
    /* Called through cb_plan_run. On the host: never allocates, packs weights or prints. A device back end has `device`
     * instead. */
    cb_status (*run)(const cb_plan *plan, const cb_buffers *buffers);
    void (*release)(cb_plan *plan);
    const cb_device_ops *device;

    /* Optional: writes up to `most` settings worth tuning over, likeliest first, and returns how many. They agree with
     * the request's own settings. Without it the tuner walks the options' values. */
    int (*candidates)(const cb_request *request, cb_settings *settings, int most);
    /* For those that `auto` picks from: an estimate for the slowest thread, of a request that is not declined. */
    double (*cycles)(const cb_request *request);
    /* Optional: a hint that all these will be prepared soon, so that programs can be compiled in parallel. */
    void (*precompile)(const cb_request *requests, int count);
    /* Optional: the library underneath, as "oneDNN 3.13.4". */
    const char *(*version)(void);
    /* Optional: whether it is right only on integer weights of 7 bits. The harness then gives every contestant of the
     * case even weights within [-64, 64). */
    bool (*needs_narrow_weights)(const cb_request *request);
    /* The library underneath fixes its instruction set for the whole process. */
    bool one_isa_a_process;
    /* For a descriptor made at run time, whose `check` stands in for `declines` because it needs the context. */
    const void *context;
    cb_status (*check)(const cb_algo *algo, const cb_request *request);
};

/* Each module defines this NULL-terminated list. */
extern const cb_algo *const cb_module_algos[];

#endif
