/* The whole check in one call, in this process: what `verify` does to a case. */
#ifndef CB_BENCH_CHECK_CHECK_H
#define CB_BENCH_CHECK_CHECK_H

#include "bench/measure/trial.h"

/* Prepares each entrant, runs it on poisoned and guarded memory on both passes, and releases it. The reference is
 * computed once a type. Each entrant's status, reason, variant and max_error tell the outcome. NULL options compare
 * every output, on ordinary values of the default seed.
 *
 *     cb_entrant entrant = {.algo = algo, .request = {.problem = problem, .format = CB_NHWC, .target = target}};
 *     cb_check(&entrant, 1, NULL);
 */
void cb_check(cb_entrant *entrants, int count, const cb_check_options *options);

#endif
