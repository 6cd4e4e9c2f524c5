/* Loops that run at the CPU's limits, for the caller to time. */
#ifndef CB_ALGOS_CPU_PEAK_PEAK_H
#define CB_ALGOS_CPU_PEAK_PEAK_H

#include "algos/cpu/simd/dispatch.h"
#include <convbias/problem.h>

/* Runs the widest multiply-add that `isa` has for `dtype`, and returns the operations done, two for each product. */
double cb_peak_fma(cb_isa isa, cb_dtype dtype, int64_t iterations);
/* Reads every whole 256 bytes. */
void cb_stream_read(cb_isa isa, const void *memory, size_t bytes);

typedef double cb_fma_loop_fn(int64_t iterations);
typedef void cb_read_loop_fn(const void *memory, size_t bytes);
CB_FOR_EACH_ISA(cb_fma_loop_fn, cb_fma_loop);
CB_FOR_EACH_ISA(cb_read_loop_fn, cb_read_loop);

#endif
