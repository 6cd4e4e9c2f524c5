/* cuda.gemm: the convolution as an implicit matrix product in nhwc. */
#ifndef CB_ALGOS_CUDA_GEMM_GEMM_H
#define CB_ALGOS_CUDA_GEMM_GEMM_H

#include "algos/cuda/runtime/design.h"

extern const cb_algo cb_cuda_gemm;

cb_cuda_designer cb_cuda_gemm_design;

#endif
