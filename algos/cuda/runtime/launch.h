/* A kernel that is loaded on the current device, with its argument. */
#ifndef CB_ALGOS_CUDA_RUNTIME_LAUNCH_H
#define CB_ALGOS_CUDA_RUNTIME_LAUNCH_H

#include "algos/cuda/runtime/driver.h"

enum { CB_CUDA_ARGUMENT_BYTES = 4096 }; /* the most that every device takes */

/* All zero is not loaded. */
typedef struct {
    CUmodule module;
    CUfunction function;
    CUlaunchConfig config;
    CUlaunchAttribute attributes[2];
    unsigned char argument[CB_CUDA_ARGUMENT_BYTES];
} cb_cuda_launch;

/* CB_DECLINED when the grid or the shared memory is more than the device has. */
cb_status cb_cuda_check_fit(const cb_cuda_kernel *kernel, const cb_cuda_gpu *gpu);

cb_status cb_cuda_launch_load(cb_cuda_launch *launch, const cb_cuda_kernel *kernel, const cb_cuda_gpu *gpu);
void cb_cuda_launch_set_argument(cb_cuda_launch *launch, const void *argument, size_t bytes);
/* Does nothing if it is not loaded. */
cb_status cb_cuda_launch_enqueue(cb_cuda_launch *launch, CUstream stream);
void cb_cuda_launch_release(cb_cuda_launch *launch);

#endif
