/* The filter as products.cu and transform.cuh read it. A layout is that of the products. */
#ifndef CB_ALGOS_CUDA_PAIRS_FILTER_H
#define CB_ALGOS_CUDA_PAIRS_FILTER_H

#include "algos/cuda/gemm/wgmma_layout.h"
#include "algos/cuda/pairs/limit.h"

int64_t cb_pairs_filter_bytes(const cb_wgmma_layout *layout);

/* `packed` starts as zeros. */
cb_status cb_pairs_pack(const cb_problem *problem, const cb_wgmma_layout *layout, const void *filter, char *packed,
                        cb_pairs_limit *limit);

/* False if some output channel is so much louder than the others that even noise in src would be too loud. */
bool cb_pairs_suit(const cb_problem *problem, const void *filter);

#endif
