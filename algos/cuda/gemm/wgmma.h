/* The host's side of wgmma.cu. */
#ifndef CB_ALGOS_CUDA_GEMM_WGMMA_H
#define CB_ALGOS_CUDA_GEMM_WGMMA_H

#include "algos/cuda/gemm/wgmma_layout.h"
#include "algos/cuda/runtime/job.h"

/* Given the folding's product, adds the kernels and names the variant. */
void cb_wgmma_design(const cb_problem *problem, const cb_wgmma_layout *layout, cb_cuda_design *design);

int64_t cb_wgmma_filter_bytes(const cb_wgmma_layout *layout);
/* `packed` starts as zeros. */
void cb_wgmma_pack(const cb_wgmma_layout *layout, const void *filter, char *packed);

/* Gives its argument to the product of one of the tiling's parts. */
cb_status cb_wgmma_aim(cb_cuda_job *job, int part, const cb_wgmma_layout *layout, const cb_cuda_operands *operands);

#endif
