/* The host's side of wgmma.cu. */
#ifndef CB_ALGOS_CUDA_GEMM_WGMMA_H
#define CB_ALGOS_CUDA_GEMM_WGMMA_H

#include "algos/cuda/gemm/wgmma_layout.h"

/* Fills in the whole design but its format. */
void cb_wgmma_design(const cb_problem *problem, const cb_wgmma_layout *layout, cb_cuda_design *design);

#endif
