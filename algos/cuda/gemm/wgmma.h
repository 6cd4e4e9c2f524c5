/* The host's side of wgmma.cu. */
#ifndef CB_ALGOS_CUDA_GEMM_WGMMA_H
#define CB_ALGOS_CUDA_GEMM_WGMMA_H

#include "algos/cuda/gemm/wgmma_layout.h"
#include "algos/cuda/runtime/job.h"

/* Arguments, in wgmma_tile.cuh. */
typedef struct {
    CUtensorMap src, z, dst;
    cb_cuda_operands op;
} cb_wgmma_arguments;

/* The bits that the copy engine flips in the offsets within this row of a stage. */
static inline int64_t cb_wgmma_swizzle(const cb_wgmma_layout *layout, int64_t row)
{
    return row * layout->row_bytes / 128 % (layout->row_bytes / 16) * 16;
}

/* Given the folding's product, adds the kernels and names the variant. */
void cb_wgmma_design(const cb_problem *problem, const cb_wgmma_layout *layout, cb_cuda_design *design);

/* Gives a kernel the constants of wgmma_tile.cuh, and its grid. */
void cb_wgmma_configure(const cb_wgmma_layout *layout, cb_cuda_kernel *kernel);

int64_t cb_wgmma_filter_bytes(const cb_wgmma_layout *layout);
/* `packed` starts as zeros. */
void cb_wgmma_pack(const cb_wgmma_layout *layout, const void *filter, char *packed);

cb_status cb_wgmma_map_src(const cb_wgmma_layout *layout, cb_cuda_address src, CUtensorMap *map);
/* Gives its argument to the product of one of the tiling's parts. */
cb_status cb_wgmma_aim(cb_cuda_job *job, int part, const cb_wgmma_layout *layout, const cb_cuda_operands *operands);

#endif
