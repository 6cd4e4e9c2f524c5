/* Which outputs are compared when there are too many to compare them all. */
#ifndef CB_BENCH_CHECK_SAMPLE_H
#define CB_BENCH_CHECK_SAMPLE_H

#include "bench/check/data.h"

typedef struct {
    int64_t count;
    int64_t *indices; /* into dst in N, C, D, H, W order, rising; NULL means all of dst. Release it with free(). */
} cb_sample;

/* All of a small dst. Of a large one: every channel's corners in the first and last image, every border pixel of
 * every slice (evenly thinned out when there are very many), and seeded places that visit every image and channel. It
 * does not depend on the type. */
cb_status cb_sample_choose(const cb_problem *problem, uint64_t seed, cb_sample *sample);

static inline int64_t cb_sample_index(const cb_sample *sample, int64_t i)
{
    return sample->indices ? sample->indices[i] : i;
}

/* What the reference takes for one output, roughly. */
static inline double cb_reference_ns(const cb_problem *problem)
{
    return 32 + cb_typical_products(problem);
}

#endif
