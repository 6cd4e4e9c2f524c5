/* Running work on the OpenMP team. */
#ifndef CB_ALGOS_TEAM_H
#define CB_ALGOS_TEAM_H

#include "layouts/base.h"

/* `threads` is how many OpenMP granted, which may be fewer than were asked for. */
typedef void cb_team_fn(const void *context, int thread, int threads);

/* One thread runs in place, with no parallel region. */
void cb_team_run(int threads, cb_team_fn *work, const void *context);
void cb_team_barrier(int threads);

#endif
