/* What a block prefetches during its products, where the image is far from the core and the weights are near: the next
 * block's src, and its own dst. The transforms would otherwise wait for both. */
#ifndef CB_ALGOS_CPU_WINOGRAD_LOOKAHEAD_H
#define CB_ALGOS_CPU_WINOGRAD_LOOKAHEAD_H

#include "algos/cpu/winograd/state.h"

enum { CB_MOST_SPANS = 128 };

typedef struct {
    const char *next, *end;
} cb_span;

typedef struct {
    cb_span spans[CB_MOST_SPANS];
    int done, count;
    int64_t product_bytes; /* for each position of each block of panels */
} cb_lookahead;

bool cb_lookahead_pays(const cb_winograd_state *w, const cb_target *target);

/* Leaves it empty unless the plan looks ahead. */
void cb_lookahead_start(cb_lookahead *ahead, const cb_winograd_state *w, const cb_buffers *buffers, int64_t index);

/* Where the next product's bytes start, or NULL when there are none left. */
static inline const char *cb_lookahead_take(cb_lookahead *ahead)
{
    if (ahead->done == ahead->count)
        return NULL;
    cb_span *span = &ahead->spans[ahead->done];
    const char *taken = span->next;
    if (span->end - taken > ahead->product_bytes)
        span->next += ahead->product_bytes;
    else
        ahead->done++;
    return taken;
}

#endif
