/* Between the caller's layout of src, z or dst and the kernels', where the two differ. */
#ifndef CB_ALGOS_CUDA_RUNTIME_CONVERSION_H
#define CB_ALGOS_CUDA_RUNTIME_CONVERSION_H

#include "algos/cuda/runtime/buffer.h"
#include "algos/cuda/runtime/launch.h"

typedef enum { CB_CUDA_SRC, CB_CUDA_Z, CB_CUDA_DST, CB_CUDA_TENSORS } cb_cuda_tensor;

/* All zero converts nothing. */
typedef struct {
    cb_device_buffer copy; /* in the kernels' layout */
    cb_cuda_launch launch;
} cb_cuda_conversion;

/* False when the tensor needs none. */
bool cb_cuda_conversion_kernel(const cb_request *request, cb_format kernel_format, cb_cuda_tensor tensor,
                               cb_cuda_kernel *kernel);

/* Fills in a zeroed conversion. Release follows even when it fails. */
cb_status cb_cuda_conversion_create(cb_cuda_conversion *conversion, const cb_request *request, cb_format kernel_format,
                                    cb_cuda_tensor tensor, const cb_cuda_gpu *gpu);
void cb_cuda_conversion_release(cb_cuda_conversion *conversion);

/* Points it at the caller's tensor, and returns what the kernels are given. */
CUdeviceptr cb_cuda_conversion_aim(cb_cuda_conversion *conversion, cb_cuda_tensor tensor, const void *callers);

#endif
