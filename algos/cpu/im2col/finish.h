/* Adds bias and z to a block of sums and applies the activation, in one pass while the block is in cache. */
#ifndef CB_ALGOS_CPU_IM2COL_FINISH_H
#define CB_ALGOS_CPU_IM2COL_FINISH_H

#include "algos/cpu/simd/dispatch.h"
#include <convbias/problem.h>

typedef struct {
    float *dst;
    int64_t rows, columns, stride_elems;
    const float *row_bias, *column_bias; /* each may be NULL */
    const float *full_bias, *z;          /* laid out as dst is; each may be NULL */
    bool z_after;
    cb_act act;
    float act_alpha;
} cb_finish_block;

typedef void cb_finish_in_place_fn(const cb_finish_block *block);
CB_FOR_EACH_ISA(cb_finish_in_place_fn, cb_finish_in_place);

#endif
