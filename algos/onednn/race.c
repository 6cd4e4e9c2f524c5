#include "algos/onednn/race.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_ROUNDS = 2, MOST_ROUNDS = 6, MOST_RUNS_A_TURN = 8 };

static const double TURN_SECONDS = 2e-3, RACE_SECONDS = 0.3;
/* A run this long is no slower for starting cold, and outlasts a neighbour's short spells. */
static const double LONG_SECONDS = 50e-3;
/* More than a cold cache or a busy neighbour costs: one run, and the best of several. */
static const double HOPELESS_RUN_RATIO = 4, HOPELESS_RATIO = 1.5;

/* Laid out as the harness does it: every route gets the same addresses. Returns the block to free. */
static void *allocate_buffers(const cb_dnnl_route *routes, int count, cb_buffers *buffers)
{
    int64_t src_bytes = 0, dst_bytes = 0, workspace_bytes = 0;
    for (int i = 0; i < count; i++) {
        src_bytes = cb_max(src_bytes, cb_round_up(cb_tensor_bytes(&routes[i].outer.src), CB_ALIGNMENT));
        dst_bytes = cb_max(dst_bytes, cb_round_up(cb_tensor_bytes(&routes[i].outer.dst), CB_ALIGNMENT));
        workspace_bytes = cb_max(workspace_bytes, routes[i].workspace_bytes);
    }
    const int64_t input_bytes = src_bytes + (routes->context->problem->z ? dst_bytes : 0);
    char *block = cb_alloc(input_bytes + dst_bytes + workspace_bytes);
    if (!block)
        return NULL;
    memset(block, 0, input_bytes); /* pages that are only read would all be one cached page of zeros */
    *buffers = (cb_buffers){
        .src = block,
        .z = block + src_bytes,
        .dst = block + input_bytes,
        .workspace = block + input_bytes + dst_bytes,
    };
    return block;
}

/* Two runs or more, as the first finds the caches full of another route's weights; but one if hopeless or long. */
static cb_status take_turn(const cb_dnnl_route *route, const cb_buffers *buffers, double leader_seconds,
                           double *best_seconds)
{
    double spent_seconds = 0;
    for (int run = 0; run < MOST_RUNS_A_TURN && (run < 2 || spent_seconds < TURN_SECONDS); run++) {
        const double start = omp_get_wtime();
        const cb_status status = cb_dnnl_route_run(route, buffers);
        if (status)
            return status;
        const double seconds = omp_get_wtime() - start;
        *best_seconds = fmin(*best_seconds, seconds);
        spent_seconds += seconds;
        if (*best_seconds > LONG_SECONDS || *best_seconds > HOPELESS_RUN_RATIO * leader_seconds + TURN_SECONDS)
            break;
    }
    return CB_OK;
}

cb_status cb_dnnl_race(const cb_dnnl_route *routes, int count, int *winner)
{
    *winner = 0;
    if (count == 1)
        return CB_OK;
    cb_buffers buffers;
    void *block = allocate_buffers(routes, count, &buffers);
    if (!block)
        return CB_NO_MEMORY;

    double best_seconds[CB_DNNL_MAX_ROUTES];
    for (int i = 0; i < count; i++)
        best_seconds[i] = INFINITY;
    const double deadline = omp_get_wtime() + RACE_SECONDS;
    cb_status status = CB_OK;
    for (int round = 0; round < MOST_ROUNDS && (round < LEAST_ROUNDS || omp_get_wtime() < deadline); round++) {
        for (int i = 0; i < count && !status; i++) {
            const bool all_run = round < (best_seconds[*winner] > LONG_SECONDS ? 1 : LEAST_ROUNDS);
            if (all_run || best_seconds[i] < HOPELESS_RATIO * best_seconds[*winner])
                status = take_turn(&routes[i], &buffers, best_seconds[*winner], &best_seconds[i]);
            if (best_seconds[i] < best_seconds[*winner])
                *winner = i;
        }
    }
    free(block);
    return status;
}
