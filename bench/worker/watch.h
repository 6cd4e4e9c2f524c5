/* What the worker is doing right now, in memory that the supervisor shares, so that a crash or a hang finds its
 * culprit. Telling costs no system call. Outside a worker nobody is watching, and these calls do no harm. */
#ifndef CB_BENCH_WORKER_WATCH_H
#define CB_BENCH_WORKER_WATCH_H

#include "reports/record/result.h"
#include <stdatomic.h>

enum {
    CB_NO_CULPRIT = -1,
    CB_PRECOMPILER = -2, /* its work is only a head start, so its fault costs no row */
    CB_WATCHED_BUFFERS = 4
};

typedef struct {
    const char *name;
    uintptr_t begin, end;
} cb_watched_buffer;

/* Its pointers are to string literals, which a fork leaves at the same addresses. */
typedef struct {
    atomic_uint step;
    atomic_int calls; /* how many timeouts this step may take; 0 in the harness's own code, which has no limit */
    int culprit;
    const char *doing;
    cb_watched_buffer buffers[CB_WATCHED_BUFFERS];
    uintptr_t fault_address;
    cb_row_status last_status;
    char last_words[CB_SENTENCE_BYTES];
} cb_watch;

/* In a new worker. */
void cb_watch_attach(cb_watch *shared);

/* Brackets `calls` calls into a contestant. `doing` is a literal that follows "while", such as "running". */
void cb_watch_begin(int culprit, const char *doing, int calls);
void cb_watch_end(void);

void cb_watch_buffer(int slot, const char *name, const void *begin, size_t bytes);

/* Ends the worker, whose device or memory cannot be trusted, and blames the culprit. Outside a worker it returns. */
void cb_watch_give_up(int culprit, cb_row_status status, const char *reason);

/* In the supervisor: why a worker that ended with `wait_status` did so. */
void cb_watch_explain(const cb_watch *watch, int wait_status, char reason[CB_SENTENCE_BYTES]);

#endif
