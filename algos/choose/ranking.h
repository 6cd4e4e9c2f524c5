/* The cheapest of the items offered, in order. */
#ifndef CB_ALGOS_CHOOSE_RANKING_H
#define CB_ALGOS_CHOOSE_RANKING_H

#include "layouts/support/base.h"

/* The caller owns both arrays, each with `room` places. */
typedef struct {
    void *items;
    double *costs;
    size_t item_bytes;
    int room, count;
} cb_ranking;

#define CB_RANKING(items_, costs_, room_)                                                                              \
    ((cb_ranking){.items = (items_), .costs = (costs_), .item_bytes = sizeof *(items_), .room = (room_)})

/* Copies the item in, after any of equal cost. One whose cost is not finite is left out. */
void cb_rank(cb_ranking *ranking, const void *item, double cost);

/* How many cost at most `ratio` times the cheapest. */
int cb_ranking_within(const cb_ranking *ranking, double ratio);

/* The factor, from 1 to INFINITY, by which `item` becomes dearer once `taken` is on the list. */
typedef double cb_likeness_fn(const void *item, const void *taken, const void *context);

/* A model errs most between items that differ most, so timing a near copy tells little. Copies out up to `most`: the
 * cheapest, then cheap ones unlike those before them. Returns how many, and uses up the costs. */
int cb_ranking_take_varied(cb_ranking *ranking, cb_likeness_fn *likeness, const void *context, void *taken, int most);

#endif
