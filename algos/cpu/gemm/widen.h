/* Copying runs of src into f32 scratch. */
#ifndef CB_ALGOS_CPU_GEMM_WIDEN_H
#define CB_ALGOS_CPU_GEMM_WIDEN_H

#include "algos/cpu/simd/dispatch.h"
#include <convbias/problem.h>

/* `count` runs of `elems`. A copy reads no more than that, but may write a vector past each run. Without an
 * offset, it fills the rest of a run's last word with zeros. */
typedef struct {
    const char *from;
    char *to;
    int64_t count, elems, from_stride_bytes, to_stride_bytes;
    int offset; /* for the integer copies */
} cb_runs;

typedef void cb_copy_fn(cb_dtype dtype, const cb_runs *runs);
CB_FOR_EACH_ISA(cb_copy_fn, cb_widen_to_f32);

#endif
