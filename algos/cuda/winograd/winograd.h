/* cuda.winograd: 3x3 in true f32, as a transform of src, a batch of matrix products, and a transform into dst. */
#ifndef CB_ALGOS_CUDA_WINOGRAD_WINOGRAD_H
#define CB_ALGOS_CUDA_WINOGRAD_WINOGRAD_H

#include "algos/cuda/runtime/design.h"

extern const cb_algo cb_cuda_winograd;

cb_cuda_designer cb_cuda_winograd_design;

#endif
