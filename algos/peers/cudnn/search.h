/* Finds the fastest route by timing them. */
#ifndef CB_ALGOS_PEERS_CUDNN_SEARCH_H
#define CB_ALGOS_PEERS_CUDNN_SEARCH_H

#include "algos/peers/cudnn/engines.h"

/* Builds the routes in parallel, and races them. Those of one format are together. CB_DECLINED if none runs. */
cb_status cb_cudnn_search(cb_cudnn_routes *routes, cb_cudnn_route **winner);

#endif
