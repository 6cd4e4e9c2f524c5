/* The routes that oneDNN offers but that are no use. The race goes by time alone, so a wrong kernel could win it. */
#ifndef CB_ALGOS_PEERS_ONEDNN_FAULTS_H
#define CB_ALGOS_PEERS_ONEDNN_FAULTS_H

#include "algos/peers/onednn/route.h"

/* No route of this version can be trusted with the problem's z or full bias. */
bool cb_dnnl_misadds(const cb_problem *problem);

/* These take a described route. */
bool cb_dnnl_may_race(const cb_dnnl_route *route);
bool cb_dnnl_is_reference(const cb_dnnl_route *route);

#endif
