/* `direct`, as the other CPU algorithms rank it and fall back on it. */
#ifndef CB_ALGOS_CPU_DIRECT_DIRECT_H
#define CB_ALGOS_CPU_DIRECT_DIRECT_H

#include "algos/algo.h"

/* Notes in the request, once, what the estimates need to know of the weights. */
void cb_direct_weigh(cb_request *request, const void *filter);

/* Prepares the plan as `direct`, for weights that its own algorithm cannot keep accurate. The variant says so. */
cb_status cb_leave_to_direct(cb_plan *plan, const cb_weights *weights);

#endif
