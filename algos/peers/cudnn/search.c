#include "algos/peers/cudnn/search.h"
#include "algos/choose/race.h"
#include "algos/machine/parallel.h"
#include <math.h>

static const cb_race_round rounds[] = {
    {.ratio = 1.6, .slack_s = 6e-6, .sample_s = 200e-6}, /* the first run is timed to a few microseconds */
    {.ratio = 1.1, .sample_s = 1e-3},
    {.ratio = 1.03, .sample_s = 2e-3},
};

enum { MOST_RUNS = 64 };

static void build_some(void *context, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        cb_cudnn_route_build((cb_cudnn_route *)context + i);
}

/* Fails only if the device has: a route that refuses to run is just out. */
static cb_status time_route(void *context, int index, int runs, double *seconds)
{
    cb_cudnn_route *r = (cb_cudnn_route *)context + index;
    cb_cuda_timer *timer = &r->setup->job->timer;
    if (!r->pool.status && !cb_cudnn_route_install(r) && !cb_cuda_timer_measure(timer, runs, false, seconds))
        return CB_OK;
    const cb_status status = CB_CU(cuStreamSynchronize, timer->stream);
    return status ? status : CB_DECLINED;
}

/* NULL, if none of them runs. */
static cb_status find_fastest(cb_cudnn_route *routes, int count, cb_cudnn_route **fastest)
{
    const cb_race race = {.count = count,
                          .time = time_route,
                          .context = routes,
                          .rounds = rounds,
                          .round_count = CB_COUNT(rounds),
                          .most_runs = MOST_RUNS,
                          .sure_rounds = CB_COUNT(rounds)};
    double seconds[CB_CUDNN_MOST_ROUTES];
    int index = 0;
    const cb_status status = cb_race_run(&race, seconds, &index);
    *fastest = status ? NULL : routes + index;
    return status == CB_DECLINED ? CB_OK : status;
}

static cb_status time_finalist(void *context, int index, int runs, double *seconds)
{
    return time_route(((cb_cudnn_route **)context)[index], 0, runs, seconds);
}

static cb_status race_formats(cb_cudnn_route *finalists[2], cb_cudnn_route **winner)
{
    static const cb_race_round finals[] = {{.ratio = INFINITY, .sample_s = 1e-3},
                                           {.ratio = INFINITY, .sample_s = 2e-3}};
    const cb_race race = {.count = 2,
                          .time = time_finalist,
                          .context = finalists,
                          .rounds = finals,
                          .round_count = CB_COUNT(finals),
                          .most_runs = MOST_RUNS,
                          .sure_rounds = CB_COUNT(finals)};
    double seconds[2];
    int index = 0;
    const cb_status status = cb_race_run(&race, seconds, &index);
    *winner = finalists[index];
    (*winner)->recipe.other_format_s = seconds[!index] - seconds[index];
    return status;
}

cb_status cb_cudnn_search(cb_cudnn_routes *routes, cb_cudnn_route **winner)
{
    cb_parallel_for(routes->count, 1e9, build_some, routes->items);
    int firsts = 0;
    while (firsts < routes->count && routes->items[firsts].setup == routes->items[0].setup)
        firsts++;
    cb_cudnn_route *finalists[2] = {0};
    cb_status status = find_fastest(routes->items, firsts, &finalists[0]);
    if (!status)
        status = find_fastest(routes->items + firsts, routes->count - firsts, &finalists[1]);
    if (status)
        return status;
    if (finalists[0] && finalists[1])
        return race_formats(finalists, winner);
    *winner = finalists[0] ? finalists[0] : finalists[1];
    return *winner ? CB_OK
                   : cb_fail(CB_DECLINED, "cuDNN has no engine for this case, in this type and with these options");
}
