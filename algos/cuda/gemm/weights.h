/* What both kernels' filter packing shares. */
#ifndef CB_ALGOS_CUDA_GEMM_WEIGHTS_H
#define CB_ALGOS_CUDA_GEMM_WEIGHTS_H

#include "layouts/problem.h"
#include <string.h>

/* Copies a weight for the tensor cores, which take f32 as tf32 by cutting off 13 bits: adding half of them rounds. */
static inline void cb_copy_tensor_core_weight(void *target, const void *source, size_t bytes)
{
    if (bytes == 1) {
        memcpy(target, source, 1);
    } else if (bytes == 2) {
        memcpy(target, source, 2);
    } else {
        uint32_t bits = 0;
        memcpy(&bits, source, sizeof bits);
        const bool is_finite = (bits >> 23 & 0xff) != 0xff;
        bits += is_finite ? 1U << 12 : 0;
        memcpy(target, &bits, sizeof bits);
    }
}

#endif
