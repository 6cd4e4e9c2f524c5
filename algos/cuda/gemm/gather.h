/* The host's side of gather.cu: the mma and fma paths. */
#ifndef CB_ALGOS_CUDA_GEMM_GATHER_H
#define CB_ALGOS_CUDA_GEMM_GATHER_H

#include "algos/cuda/gemm/tiling.h"

typedef struct {
    cb_tiling tiling;
    int warp_pixels, warp_channels, threads;
    int copy_bytes, store_channels; /* the widest accesses that the channel counts leave aligned */
    int sum_pitch;                  /* from a pixel to the next in shared memory, padded against bank conflicts */
    double register_share;          /* of what a thread may have, at a guess */
    int stages, shared_bytes;
    int64_t steps, group_tiles, blocks;
} cb_gather_layout;

/* False when the tiling does not fit the problem or the GPU. */
bool cb_gather_lay_out(const cb_folding *folding, const cb_cuda_gpu *gpu, const cb_tiling *tiling,
                       cb_gather_layout *layout);

/* From here on, the problem is the folding's product. This adds the kernel and names the variant. */
void cb_gather_design(const cb_problem *problem, const cb_gather_layout *layout, cb_cuda_design *design);
int64_t cb_gather_filter_bytes(const cb_problem *problem, const cb_gather_layout *layout);
/* `packed` starts as zeros. */
void cb_gather_pack(const cb_problem *problem, const cb_gather_layout *layout, const void *filter, char *packed);

/* For an algorithm that runs the product among other kernels. */
void cb_gather_add_kernel(const cb_problem *problem, const cb_gather_layout *layout, cb_cuda_design *design);
cb_status cb_gather_upload_filter(cb_cuda_job *job, const cb_problem *problem, const cb_gather_layout *layout,
                                  const void *filter);

#endif
