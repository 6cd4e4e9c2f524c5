#include "algos/choose/ranking.h"

#include <math.h>
#include <string.h>

static void *item_at(const cb_ranking *ranking, int place)
{
    return (char *)ranking->items + place * ranking->item_bytes;
}

void cb_rank(cb_ranking *ranking, const void *item, double cost)
{
    int place = ranking->count;
    while (isfinite(cost) && place > 0 && ranking->costs[place - 1] > cost)
        place--;
    if (!isfinite(cost) || place == ranking->room)
        return;
    ranking->count += ranking->count < ranking->room;
    const size_t dearer = ranking->count - 1 - place;
    memmove(item_at(ranking, place + 1), item_at(ranking, place), dearer * ranking->item_bytes);
    memmove(ranking->costs + place + 1, ranking->costs + place, dearer * sizeof cost);
    memcpy(item_at(ranking, place), item, ranking->item_bytes);
    ranking->costs[place] = cost;
}

int cb_ranking_within(const cb_ranking *ranking, double ratio)
{
    int count = 0;
    while (count < ranking->count && ranking->costs[count] <= ratio * ranking->costs[0])
        count++;
    return count;
}

int cb_ranking_take_varied(cb_ranking *ranking, cb_likeness_fn *likeness, const void *context, void *taken, int most)
{
    double *costs = ranking->costs;
    int count = 0;
    for (; count < most && count < ranking->count; count++) {
        int best = 0;
        for (int i = 1; i < ranking->count; i++)
            best = costs[i] < costs[best] ? i : best;
        if (isinf(costs[best]))
            break;
        memcpy((char *)taken + count * ranking->item_bytes, item_at(ranking, best), ranking->item_bytes);
        costs[best] = INFINITY;
        for (int i = 0; i < ranking->count; i++)
            costs[i] *= likeness(item_at(ranking, i), item_at(ranking, best), context);
    }
    return count;
}
