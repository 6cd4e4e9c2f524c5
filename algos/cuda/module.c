#include "algos/cuda/direct/direct.h"

const cb_algo *const cb_module_algos[] = {&cb_cuda_direct, NULL};
