/* The routes that are worth timing: what cuDNN's heuristics offer, less what would change the arithmetic. */
#ifndef CB_ALGOS_PEERS_CUDNN_ENGINES_H
#define CB_ALGOS_PEERS_CUDNN_ENGINES_H

#include "algos/peers/cudnn/route.h"

enum { CB_CUDNN_MOST_ROUTES = 1024 };

typedef struct {
    cb_cudnn_route items[CB_CUDNN_MOST_ROUTES];
    int count;
} cb_cudnn_routes;

/* Appends the unbuilt routes of one kind. `pool` owns their graph and configurations. With `is_full`, it leaves out
 * none that the heuristics rank low. */
void cb_cudnn_list_routes(cb_cudnn_routes *routes, cb_cudnn_pool *pool, cb_cudnn_setup *setup, cb_cudnn_route_kind kind,
                          bool is_full);

#endif
