/* Turning a src into a new one where it lies, fast enough to do so before every timed run. */
#ifndef CB_BENCH_CHECK_SCRAMBLE_H
#define CB_BENCH_CHECK_SCRAMBLE_H

#include "layouts/tensor.h"

/* Floats keep their exponents, and get new signs and mantissas. Integers get any value. Padding stays zero. This is
 * share `part` of `parts`, for a thread. */
void cb_scramble(const cb_tensor *layout, void *values, uint64_t key, int part, int parts);

/* Changes the one element at `offset`, by as much as its magnitude or more. */
void cb_flip_element(cb_dtype dtype, void *values, int64_t offset);

#endif
