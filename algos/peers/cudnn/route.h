/* One way for cuDNN to compute the operator. */
#ifndef CB_ALGOS_PEERS_CUDNN_ROUTE_H
#define CB_ALGOS_PEERS_CUDNN_ROUTE_H

#include "algos/peers/cudnn/graph.h"

/* Plain data, which with the plan's JSON is what the cache holds. */
typedef struct {
    cb_format format;
    cb_cudnn_route_kind kind;
    int algorithm; /* of the call */
    int tensor_count;
    int64_t tensors[CB_CUDNN_TENSORS];
    int64_t scratch_bytes;
    double other_format_s; /* how much slower the other format's best route is, or 0 if none ran */
    char engine[CB_NAME_BYTES / 2];
} cb_cudnn_recipe;

typedef struct {
    cb_cudnn_recipe recipe;
    cb_cudnn_setup *setup;
    cb_cudnn_descriptor config, plan; /* NULL for the call */
    cb_cudnn_pool pool;               /* owns the plan; its status tells whether the route can run */
} cb_cudnn_route;

/* Builds the plan from the configuration, and finds its workspace. Several threads may each build a route. */
void cb_cudnn_route_build(cb_cudnn_route *route);

/* Makes it what its setup's job runs, with at least the workspace that it needs. */
cb_status cb_cudnn_route_install(cb_cudnn_route *route);

/* `key` is as cb_cache_load takes it. */
void cb_cudnn_route_store(cb_cudnn_route *route, const char *const *key);
/* The recipe, followed by its plan's JSON, in memory to free(); or NULL. */
cb_cudnn_recipe *cb_cudnn_recipe_load(const char *const *key);
cb_status cb_cudnn_route_restore(cb_cudnn_route *route, cb_cudnn_setup *setup, const cb_cudnn_recipe *loaded);

#endif
