/* The host's side of wgmma.cu. */
#ifndef CB_ALGOS_CUDA_GEMM_WGMMA_H
#define CB_ALGOS_CUDA_GEMM_WGMMA_H

#include "algos/cuda/gemm/wgmma_layout.h"

/* Given the folding's product, fills in the design but its format and bind. */
void cb_wgmma_design(const cb_problem *problem, const cb_wgmma_layout *layout, cb_cuda_design *design);
cb_status cb_wgmma_upload_filter(cb_cuda_job *job, const cb_wgmma_layout *layout, const void *filter);

#endif
