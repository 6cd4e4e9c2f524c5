/* Choosing the options that a user left unset: the default, and the tuner's candidates. */
#ifndef CB_ALGOS_PORTABLE_RANKING_H
#define CB_ALGOS_PORTABLE_RANKING_H

#include "algos/portable/gpu.h"

/* A guess at the time, in any unit, with every option that the tuner may set given. INFINITY rules the settings out. */
typedef double cb_cost_fn(const cb_request *request, const cb_gpu *gpu);

/* Completes the request's settings in up to `most` ways, and returns how many. The first is the cheapest, and the rest
 * are cheap but unlike those before them, since the cost is only a guess. */
int cb_rank_settings(const cb_request *request, const cb_option *options, cb_cost_fn *cost, cb_settings *ranked,
                     int most);

typedef cb_status cb_prepare_fn(cb_plan *plan, const cb_weights *weights, const cb_settings *complete);

/* Prepares the cheapest completion or, with a warning, one of the next if the driver refuses it. */
cb_status cb_prepare_cheapest(cb_plan *plan, const cb_weights *weights, cb_cost_fn *cost, cb_prepare_fn *prepare);

/* What one work-group asks of a compute unit. */
typedef struct {
    double groups, items;
    double registers, instructions; /* of an item */
    double l1_cycles;               /* of a warp's loads and stores */
    double round_trips;             /* loads that an item waits for, one after another */
    double l2_bytes, local_bytes;   /* of a group */
} cb_kernel_load;

/* Cycles on a generic GPU with this one's number of compute units. */
double cb_estimate_cycles(const cb_gpu *gpu, const cb_kernel_load *load);

#endif
