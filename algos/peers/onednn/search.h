/* A short timing that picks among oneDNN's routes, whose own first choice is not always its fastest. */
#ifndef CB_ALGOS_PEERS_ONEDNN_SEARCH_H
#define CB_ALGOS_PEERS_ONEDNN_SEARCH_H

#include "algos/peers/onednn/route.h"

enum {
    CB_DNNL_CHOICES = 3,
    CB_DNNL_MAX_ROUTES = 2 * 2 * 6 * 2 * CB_DNNL_CHOICES /* algorithms x ranks x layouts x ways to add z x choices */
};

/* The routes come described, and routes[*winner] ends prepared. CB_DECLINED if oneDNN can prepare none. A `shortlist`
 * of 0 gets a bit for each route that came close, and with any other only those routes are tried. */
cb_status cb_dnnl_search(cb_dnnl_route *routes, int count, const void *filter, int threads, uint64_t *shortlist,
                         int *winner);

#endif
