#include "algos/portable/opencl/opencl.h"

const cb_algo *const cb_module_algos[] = {&cb_opencl_direct, &cb_opencl_gemm, NULL};
