/* cuda.direct, as cuda.auto sees it. */
#ifndef CB_ALGOS_CUDA_DIRECT_DIRECT_H
#define CB_ALGOS_CUDA_DIRECT_DIRECT_H

#include "algos/cuda/runtime/design.h"

extern const cb_algo cb_cuda_direct;

cb_cuda_designer cb_cuda_direct_design;

#endif
