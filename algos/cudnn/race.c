#include "algos/cudnn/race.h"
#include "algos/parallel.h"
#include <math.h>

/* A route enters a heat if it was within `factor` of the best in the heat before. */
static const struct {
    double factor, slack_s, sample_s;
} heats[] = {
    {.factor = INFINITY},                                 /* one run, which also loads its kernels */
    {.factor = 1.6, .slack_s = 6e-6, .sample_s = 200e-6}, /* a single run is timed to a few microseconds */
    {.factor = 1.1, .sample_s = 1e-3},
    {.factor = 1.03, .sample_s = 2e-3},
};

enum { MOST_REPEATS = 64 };

static void build_some(void *context, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        cb_cudnn_route_build((cb_cudnn_route *)context + i);
}

/* Fails only if the device has: a route that refuses to run is just out. */
static cb_status run(cb_cudnn_route *r, double sample_s)
{
    cb_cuda_timer *timer = &r->setup->job->timer;
    const int repeats = sample_s > 0 ? (int)cb_clamp((int64_t)(sample_s / r->seconds), 1, MOST_REPEATS) : 1;
    r->pool.status = cb_cudnn_route_install(r);
    if (!r->pool.status)
        r->pool.status = cb_cuda_timer_measure(timer, repeats, false, &r->seconds);
    return r->pool.status ? CB_CU(cuStreamSynchronize, timer->stream) : CB_OK;
}

cb_status cb_cudnn_race(cb_cudnn_routes *routes, cb_cudnn_route **winner)
{
    cb_parallel_for(routes->count, 1e9, build_some, routes->items);
    *winner = NULL;
    for (size_t h = 0; h < CB_COUNT(heats); h++) {
        const double limit_s = *winner ? (*winner)->seconds * heats[h].factor + heats[h].slack_s : INFINITY;
        *winner = NULL;
        for (cb_cudnn_route *r = routes->items; r < routes->items + routes->count; r++) {
            if (r->seconds > limit_s)
                r->pool.status = CB_DECLINED;
            const cb_status status = r->pool.status ? CB_OK : run(r, heats[h].sample_s);
            if (status)
                return status;
            if (!r->pool.status && (!*winner || r->seconds < (*winner)->seconds))
                *winner = r;
        }
    }
    return *winner ? CB_OK
                   : cb_fail(CB_DECLINED, "cuDNN has no engine for this case, in this type and with these options");
}
