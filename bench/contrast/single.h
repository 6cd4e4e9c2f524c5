/* One supervised run of one contestant on the user's own tensors. */
#ifndef CB_BENCH_CONTRAST_SINGLE_H
#define CB_BENCH_CONTRAST_SINGLE_H

#include "bench/contrast/contestants.h"

typedef struct {
    cb_contestants *contestants;
    cb_problem problem;
    cb_weights weights;
    const void *src, *z; /* in N, C, H, W order */
    void *dst;           /* likewise, from cb_shared_alloc */

    /* What came of it. */
    cb_row_status status;
    char reason[CB_SENTENCE_BYTES];
} cb_single_run;

cb_status cb_run_single(cb_single_run *run);

#endif
