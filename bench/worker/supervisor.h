/* Runs a job's units in a worker process, and starts a new worker after a crash, a hang or a device's fault. */
#ifndef CB_BENCH_WORKER_SUPERVISOR_H
#define CB_BENCH_WORKER_SUPERVISOR_H

#include "bench/worker/watch.h"

typedef struct {
    int culprit; /* as the worker told cb_watch_begin */
    cb_row_status status;
    char reason[CB_SENTENCE_BYTES];
} cb_fault;

/* A unit, and what ended the earlier attempts at it. */
typedef struct {
    int64_t unit;
    const cb_fault *faults;
    int fault_count;
} cb_assignment;

/* NULL when that culprit may run. A fault in the harness's own code counts against everyone. */
const cb_fault *cb_assignment_fault(const cb_assignment *assignment, int culprit);

/* The worker is a fork, so it has a copy of all that `context` leads to. Any callback's failure ends the job. */
typedef struct {
    void *context;
    int64_t unit_count;
    double timeout_s; /* for each call into a contestant */
    double enough_s;  /* optional: the job ends early, with the unit that takes a worker past this time */
    size_t result_bytes;

    /* In each worker: once, then for each unit. `result` starts as zeros, and must be plain data. */
    cb_status (*begin)(void *context);
    cb_status (*work)(void *context, const cb_assignment *assignment, void *result);

    /* In the supervisor, and optional. The worker's warnings are told here, each once. */
    cb_status (*receive)(void *context, int64_t unit, const void *result);
    void (*before_warning)(void *context);
} cb_job;

/* After SIGINT, SIGTERM or SIGHUP it stops the worker and returns CB_OK, so that reports can still be written. */
cb_status cb_supervise(const cb_job *job);

/* The signal that stopped a job, or 0. */
int cb_interruption(void);

/* Zeroed memory that outlives a worker's crash. NULL comes with a message. */
void *cb_shared_alloc(size_t bytes);
void cb_shared_free(void *memory, size_t bytes);

#endif
