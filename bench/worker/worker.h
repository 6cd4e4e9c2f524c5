/* The worker's side of a job, and the messages that it sends. */
#ifndef CB_BENCH_WORKER_WORKER_H
#define CB_BENCH_WORKER_WORKER_H

#include "bench/worker/supervisor.h"

/* Each message is one of these, then `bytes` of a unit's result or of text with its terminator. */
typedef struct {
    enum { CB_MESSAGE_BEGUN, CB_MESSAGE_RESULT, CB_MESSAGE_ENOUGH, CB_MESSAGE_WARNING, CB_MESSAGE_FAILURE } kind;
    cb_status status; /* of a failure */
    size_t bytes;
} cb_message;

/* In a process just forked: does `first` and every unit after it, and exits. */
_Noreturn void cb_worker_main(const cb_job *job, const cb_assignment *first, cb_watch *watch, int pipe_fd);

#endif
