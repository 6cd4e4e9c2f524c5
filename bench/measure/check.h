/* The whole check in one call, in this process: what `verify` does to a case. */
#ifndef CB_BENCH_MEASURE_CHECK_H
#define CB_BENCH_MEASURE_CHECK_H

#include "bench/measure/fixture.h"

/* Prepares each instance, runs it on poisoned and guarded memory on both passes, and releases it. The reference is
 * computed once a type. Each instance's status, reason, variant and max_error tell the outcome. NULL options compare
 * every output, on ordinary values of the default seed.
 *
 *     cb_instance instance = {.algo = algo, .request = {.problem = problem, .format = CB_NHWC, .target = target}};
 *     cb_check(&instance, 1, NULL);
 */
void cb_check(cb_instance *instances, int count, const cb_check_options *options);

#endif
