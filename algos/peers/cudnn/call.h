/* cudnnConvolutionBiasActivationForward, the fused call that is older than graphs. */
#ifndef CB_ALGOS_PEERS_CUDNN_CALL_H
#define CB_ALGOS_PEERS_CUDNN_CALL_H

#include "algos/peers/cudnn/setup.h"

bool cb_cudnn_call_takes(const cb_problem *problem);

cb_status cb_cudnn_call_workspace(const cb_cudnn_setup *setup, cudnnConvolutionFwdAlgo_t algorithm, int64_t *bytes);
cb_status cb_cudnn_call_enqueue(const cb_cudnn_setup *setup, cudnnConvolutionFwdAlgo_t algorithm);

#endif
