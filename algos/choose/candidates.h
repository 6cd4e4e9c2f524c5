/* The settings that the tuner tries for one request. */
#ifndef CB_ALGOS_CHOOSE_CANDIDATES_H
#define CB_ALGOS_CHOOSE_CANDIDATES_H

#include "algos/algo.h"

/* Writes up to `most`, and returns how many. Each includes the request's own settings, adds to them, and is not
 * declined. They are the algorithm's own list; or else each option's values alone, then combinations of all. */
int cb_list_candidates(const cb_algo *algo, const cb_request *request, cb_settings *candidates, int most);

#endif
