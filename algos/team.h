/* Running work on the OpenMP team. */
#ifndef CB_ALGOS_TEAM_H
#define CB_ALGOS_TEAM_H

#include "layouts/base.h"

/* `threads` is how many OpenMP granted, which may be fewer than were asked for. */
typedef void cb_team_fn(const void *context, int thread, int threads);

/* One thread runs in place, with no parallel region. */
void cb_team_run(int threads, cb_team_fn *work, const void *context);
void cb_team_barrier(int threads);

typedef struct {
    int64_t begin, end;
} cb_range;

/* Share `part` of [0, count), in `parts` that differ by at most one. */
static inline cb_range cb_share(int64_t count, int64_t part, int64_t parts)
{
    const int64_t size = count / parts, extra = count % parts, begin = part * size + cb_min(part, extra);
    return (cb_range){begin, begin + size + (part < extra)};
}

#endif
