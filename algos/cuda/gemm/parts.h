/* A tiling's launches: one product for each part of its folding, on either kernel. */
#ifndef CB_ALGOS_CUDA_GEMM_PARTS_H
#define CB_ALGOS_CUDA_GEMM_PARTS_H

#include "algos/cuda/gemm/gather.h"
#include "algos/cuda/gemm/wgmma_layout.h"

/* The tiling's path says which. */
typedef union {
    cb_wgmma_layout wgmma;
    cb_gather_layout gather;
} cb_part_layout;

/* False when the tiling does not fit the part or the GPU. */
bool cb_part_lay_out(const cb_folding *folding, const cb_cuda_gpu *gpu, const cb_tiling *tiling,
                     cb_part_layout *layout);

/* Fills in the whole design, for a tiling that fits. */
void cb_parts_design(const cb_problem *problem, const cb_cuda_gpu *gpu, const cb_tiling *tiling,
                     cb_cuda_design *design);

#endif
