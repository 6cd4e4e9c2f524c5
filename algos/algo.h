/* The descriptor of an algorithm, and the plan that it prepares. Private, so that both can grow. */
#ifndef CB_ALGOS_ALGO_H
#define CB_ALGOS_ALGO_H

#include "algos/claims.h"
#include "algos/machine/target.h"
#include "algos/options.h"
#include "layouts/tensor.h"
#include <convbias/convbias.h>

enum { CB_NAME_BYTES = 192 };

typedef struct cb_algo cb_algo;
typedef struct cb_device_ops cb_device_ops;

/* An algorithm sees only valid problems that it has claimed, and legal settings. It never sees CB_MODE_CONV: the filter
 * comes flipped. */
typedef struct {
    cb_problem problem;
    cb_target target;
    cb_format format; /* the caller's, or CB_FORMAT_ANY */
    cb_settings settings;
    const cb_algo *algo; /* who is asked: plan.c sets it, for descriptors that share their functions */
    /* What the weights mean for the CPU's kernels, once prepare has seen them. */
    bool is_weighed;
    bool has_7_bit_weights; /* only with AVX2 */
    bool is_too_uneven_to_cross;
    double split_filter_cycles; /* what they add to direct's split path */
} cb_request;

/* In the plan's layouts: host memory, aligned to CB_ALIGNMENT, or a device's addresses with a stream. */
typedef struct {
    const void *src, *z;
    void *dst, *workspace;
    void *stream;
} cb_buffers;

/* A run's arguments, as the context of work on the team. */
typedef struct {
    const cb_plan *plan;
    const cb_buffers *buffers;
} cb_call;

typedef cb_status cb_run_fn(const cb_plan *plan, const cb_buffers *buffers);

/* Prepare fills in what lies from `state` to `variant`. On the host it may choose any layouts: if the caller asked for
 * others, plan.c converts around each run. A device back end takes the caller's format or declines it. */
struct cb_plan {
    const cb_algo *algo;
    cb_request request;
    cb_run_fn *run; /* the descriptor's, unless prepare puts others here */
    void (*release)(cb_plan *plan);
    void *state;
    cb_tensor src, dst;
    size_t workspace_bytes; /* on the device, for a device back end, which allocates it in prepare */
    char variant[CB_NAME_BYTES];
    const char *caveat;         /* what a reader of its time should know, or NULL */
    cb_plan *native;            /* plan.c's own: the plan that it converts around */
    struct cb_staging *staging; /* plan.c's own: a device's copies of host tensors */
};

struct cb_algo {
    const char *name, *summary;
    const cb_option *options;

    const char *takes; /* its claims, as claims.h spells them */
    /* In place of claims, for a wrapper: it takes what any of these does. Ends with NULL. */
    const cb_algo *const *members;

    /* Optional: the limits within its claims. NULL, or what the algorithm would need. */
    const char *(*declines)(const cb_request *request);
    /* May still decline, with cb_fail. It keeps no pointer into `weights`. Release follows even when it fails. */
    cb_status (*prepare)(cb_plan *plan, const cb_weights *weights);
    /* Called through cb_plan_run. On the host: never allocates, packs weights or prints. A device back end has `device`
     * instead. */
    cb_run_fn *run;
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
    /* Spares it the refusal of weights with which an integer sum could pass int32. */
    bool has_wide_sums;
};

/* Each module defines this NULL-terminated list. */
extern const cb_algo *const cb_module_algos[];

#endif
