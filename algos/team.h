/* Running work on the OpenMP team. */
#ifndef CB_ALGOS_TEAM_H
#define CB_ALGOS_TEAM_H

#include "layouts/base.h"

/* `threads` is how many OpenMP granted, which may be fewer than were asked for. */
typedef void cb_team_fn(const void *context, int thread, int threads);

/* One thread runs in place, with no parallel region. */
void cb_team_run(int threads, cb_team_fn *work, const void *context);
void cb_team_barrier(int threads);

/* Calls `work` once for each item. A thread takes the same items on every run, so that their data stays in its cache,
 * and then helps its neighbours, which may be slower. `thread` is below `threads`. */
typedef void cb_item_fn(const void *context, int thread, int64_t item);
void cb_team_each(int threads, int64_t items, cb_item_fn *work, const void *context);

#endif
