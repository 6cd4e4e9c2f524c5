#include "algos/cuda/auto/auto.h"
#include "algos/cuda/direct/direct.h"
#include "algos/cuda/gemm/gemm.h"
#include "algos/cuda/pairs/pairs.h"
#include "algos/cuda/winograd/winograd.h"

const cb_algo *const cb_module_algos[] = {&cb_cuda_auto,     &cb_cuda_direct, &cb_cuda_gemm,
                                          &cb_cuda_winograd, &cb_cuda_pairs,  NULL};
