/* A short timing that picks among oneDNN's routes, whose own first choice is not always its fastest. */
#ifndef CB_ALGOS_ONEDNN_RACE_H
#define CB_ALGOS_ONEDNN_RACE_H

#include "algos/onednn/route.h"

enum { CB_DNNL_CHOICES = 3, CB_DNNL_MAX_ROUTES = 2 * 6 * CB_DNNL_CHOICES }; /* algorithms x layouts x choices */

/* The routes are prepared, and `winner` is an index among them. */
cb_status cb_dnnl_race(const cb_dnnl_route *routes, int count, int *winner);

#endif
