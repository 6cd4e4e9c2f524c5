#include "bench/measure/cache.h"

#include "algos/machine/team.h"
#include <stdlib.h>

typedef struct {
    char *bytes;
    int64_t size;
} ballast;

/* Twice over, because caches do not always drop their oldest line. */
int64_t cb_eviction_bytes(const cb_target *target)
{
    return 2 * (target->l2_bytes + target->l3_bytes);
}

static void read_every_line(const void *context, int thread, int threads)
{
    (void)thread, (void)threads;
    const ballast *weight = context;
    const volatile char *bytes = weight->bytes;
    for (int64_t at = 0; at < weight->size; at += CB_ALIGNMENT)
        (void)bytes[at];
}

cb_status cb_evict_caches(const cb_target *target)
{
    static ballast weight;
    const int64_t size = cb_eviction_bytes(target);
    if (weight.size < size) {
        free(weight.bytes);
        weight.bytes = cb_alloc(size);
        weight.size = weight.bytes ? size : 0;
    }
    if (!weight.bytes)
        return CB_NO_MEMORY;
    cb_team_run(target->threads, read_every_line, &weight);
    return CB_OK;
}
