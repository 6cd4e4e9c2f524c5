/* cuda.auto: direct, gemm or winograd, whichever is expected to be fastest. */
#ifndef CB_ALGOS_CUDA_AUTO_AUTO_H
#define CB_ALGOS_CUDA_AUTO_AUTO_H

#include "algos/algo.h"

extern const cb_algo cb_cuda_auto;

#endif
