/* The operator as a graph of cuDNN's operations. */
#ifndef CB_ALGOS_PEERS_CUDNN_GRAPH_H
#define CB_ALGOS_PEERS_CUDNN_GRAPH_H

#include "algos/peers/cudnn/setup.h"

typedef struct {
    cb_cudnn_descriptor operations;
    int tensor_count;
    int64_t tensors[CB_CUDNN_TENSORS]; /* those in memory, as cb_cudnn_tensor */
} cb_cudnn_graph;

/* The whole operator if `fused`, and otherwise the convolution alone. A failure is left in the pool. */
cb_cudnn_graph cb_cudnn_graph_make(cb_cudnn_pool *pool, const cb_cudnn_setup *setup, bool fused);

#endif
