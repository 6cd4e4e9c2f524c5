/* cuda.direct, as cuda.auto sees it. */
#ifndef CB_ALGOS_CUDA_DIRECT_DIRECT_H
#define CB_ALGOS_CUDA_DIRECT_DIRECT_H

#include "algos/cuda/runtime/design.h"

extern const cb_algo cb_cuda_direct;

cb_cuda_designer cb_cuda_direct_design;

/* Whether it has a path of its own for this request (depthwise, narrow groups, a first layer), which is then expected
 * to beat a matrix product. */
bool cb_cuda_direct_is_preferred(const cb_request *request);

#endif
