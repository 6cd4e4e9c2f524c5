/* An algorithm that hands each request to the member whose `cycles` are fewest. */
#ifndef CB_ALGOS_CHOOSE_WRAPPER_H
#define CB_ALGOS_CHOOSE_WRAPPER_H

#include "algos/algo.h"

enum { CB_MOST_MEMBERS = 8, CB_WRAPPER_OPTIONS = 48, CB_WRAPPER_VALUES_BYTES = 128 };

/* Set the first two fields, and call cb_wrapper_merge_options. */
typedef struct {
    const cb_algo *members[CB_MOST_MEMBERS + 1]; /* the earlier of two equals is chosen */
    bool results_are_optional; /* an option that changes the result only gives leave: a member without it may run */
    cb_option options[CB_WRAPPER_OPTIONS];
    char values[CB_WRAPPER_OPTIONS][CB_WRAPPER_VALUES_BYTES];
} cb_wrapper;

/* Its options are `algo`, which names a member without its back end's prefix, and then every member's. */
void cb_wrapper_merge_options(cb_wrapper *wrapper);

/* NULL if a member takes the request. Else the reason of the first that is asked for and has all its options. */
const char *cb_wrapper_declines(const cb_wrapper *wrapper, const cb_request *request);

/* The places in `members` of those that take the request, cheapest first. With no estimate, the cycles are DBL_MAX. */
typedef struct {
    int count, members[CB_MOST_MEMBERS];
    double cycles[CB_MOST_MEMBERS];
} cb_member_ranking;

cb_member_ranking cb_wrapper_rank(const cb_wrapper *wrapper, const cb_request *request);

/* The request as a member sees it. */
cb_request cb_member_request(const cb_wrapper *wrapper, int member, const cb_request *request);

/* Up to `most` of a member's candidates, as the wrapper's settings. Returns how many. */
int cb_member_candidates(const cb_wrapper *wrapper, int member, const cb_request *request, cb_settings *settings,
                         int most);

#endif
