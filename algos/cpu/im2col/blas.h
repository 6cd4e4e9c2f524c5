/* OpenBLAS, single-threaded and capped at an instruction set. */
#ifndef CB_ALGOS_CPU_IM2COL_BLAS_H
#define CB_ALGOS_CPU_IM2COL_BLAS_H

#include "algos/machine/target.h"

/* The first call fixes the core type for the process. CB_DECLINED when that is above `isa`; a warning when below. */
cb_status cb_blas_start(cb_isa isa);

/* After a start: OpenBLAS's name for its kernels, such as Haswell. */
const char *cb_blas_core(void);
const char *cb_blas_version(void);

/* Row-major. Sizes and strides fit an int. */
typedef struct {
    int64_t m, n, k;
    const float *a, *b;
    float *c;
    int64_t a_stride_elems, b_stride_elems, c_stride_elems;
    bool accumulates;
} cb_blas_product;

/* c = a * b, or c += a * b. Several threads may call it at once. */
void cb_blas_multiply(const cb_blas_product *product);

#endif
