/* Random problems that a contestant takes, however few it takes, found only by asking it. */
#ifndef CB_BENCH_CHECK_EXPLORE_H
#define CB_BENCH_CHECK_EXPLORE_H

#include "layouts/problem.h"

/* Set the fields down to the examples, and leave the rest zero. */
typedef struct {
    uint64_t seed;
    /* NULL to take the problem, which is valid, or else why not. */
    const char *(*declines)(void *context, const cb_problem *problem);
    void *context;
    const cb_problem *examples; /* at least one: where to look when no fresh draw is taken */
    int example_count;

    int64_t found;
    cb_problem last;
    double least_oversize; /* of all that were taken */
} cb_explorer;

/* The next problem. False, and only at the first call, when it finds none. Explorers with one seed give the same
 * problem wherever they both take its first draw. */
bool cb_explore(cb_explorer *explorer, cb_problem *problem);

#endif
