/* Running work on the OpenMP team. */
#ifndef CB_ALGOS_MACHINE_TEAM_H
#define CB_ALGOS_MACHINE_TEAM_H

#include "layouts/support/base.h"

/* `threads` is how many OpenMP granted, which may be fewer than were asked for. */
typedef void cb_team_fn(const void *context, int thread, int threads);

/* One thread runs in place, with no parallel region. */
void cb_team_run(int threads, cb_team_fn *work, const void *context);
void cb_team_barrier(int threads);

/* Calls `work` once for each item. A thread takes the same items on every run, so that their data stays in its cache,
 * and then helps its neighbours, which may be slower. `thread` is below `threads`. */
typedef void cb_item_fn(const void *context, int thread, int64_t item);
void cb_team_each(int threads, int64_t items, cb_item_fn *work, const void *context);

/* A thread's scratch with the gap behind it, which is never touched. Hardware prefetchers run dozens of strides past
 * the end of a walk, and would take the next thread's lines from its cache. `elem_bytes` is the unit of both sizes. */
static inline int64_t cb_spaced_scratch(int64_t elems, int64_t elem_bytes, int threads)
{
    enum { LEAST_GAP_BYTES = 16 << 10, MOST_GAP_BYTES = 256 << 10 };
    const int64_t gap_bytes = cb_clamp(cb_round_up(elems * elem_bytes, CB_ALIGNMENT), LEAST_GAP_BYTES, MOST_GAP_BYTES);
    return threads > 1 && elems ? elems + gap_bytes / elem_bytes : elems;
}

#endif
