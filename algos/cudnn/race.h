/* Finds the fastest route by timing them. */
#ifndef CB_ALGOS_CUDNN_RACE_H
#define CB_ALGOS_CUDNN_RACE_H

#include "algos/cudnn/engines.h"

/* Builds the routes in parallel, and times them in heats that each drop the slow ones. CB_DECLINED if none runs. */
cb_status cb_cudnn_race(cb_cudnn_routes *routes, cb_cudnn_route **winner);

#endif
