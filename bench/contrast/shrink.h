/* Making a case that a contestant fails on as small as it will go. */
#ifndef CB_BENCH_CONTRAST_SHRINK_H
#define CB_BENCH_CONTRAST_SHRINK_H

#include "bench/contrast/contestants.h"

typedef struct {
    int contestant, point;
    cb_check_options options;
    cb_problem problem;
    cb_row_status status;
    char reason[CB_SENTENCE_BYTES];
} cb_failure;

/* In the supervisor. Replaces the problem and the reason with those of the simplest case found that ends alike. */
cb_status cb_shrink_failure(cb_contestants *contestants, cb_failure *failure);

#endif
