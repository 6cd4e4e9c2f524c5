/* Untimed work, such as checking results and compiling kernels, spread over every allowed CPU. It uses threads of its
 * own, which end with the call, so that the contestants' OpenMP team keeps its size and its binding. */
#ifndef CB_ALGOS_MACHINE_PARALLEL_H
#define CB_ALGOS_MACHINE_PARALLEL_H

#include <stddef.h>
#include <stdint.h>

/* Call it before this thread is bound. Without it, the work stays on the caller's CPUs. */
void cb_parallel_remember_cpus(void);

typedef void cb_parallel_fn(void *context, int64_t begin, int64_t end);

/* Covers [0, count) in pieces. `item_ns` is a rough cost of one item, so that small jobs start no thread. */
void cb_parallel_for(int64_t count, double item_ns, cb_parallel_fn *work, void *context);

/* Held by a piece while it adds its findings to the whole. */
void cb_parallel_lock(void);
void cb_parallel_unlock(void);

void cb_parallel_fill(void *target, int byte, size_t bytes);

#endif
