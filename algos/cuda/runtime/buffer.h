/* Memory on the current device. Copies wait for the stream. */
#ifndef CB_ALGOS_CUDA_RUNTIME_BUFFER_H
#define CB_ALGOS_CUDA_RUNTIME_BUFFER_H

#include "algos/cuda/runtime/driver.h"

/* All zero is absent, which every function but create takes as nothing to do. */
typedef struct {
    CUdeviceptr address;
    size_t bytes, guard_bytes;
} cb_cuda_buffer;

/* Zeroed, and absent when `bytes` is 0. What kernels write is `guarded` by a band on either side; what they only read
 * is not, so that compute-sanitizer sees a stray read. CB_DECLINED when the device has too little memory. */
cb_status cb_cuda_buffer_create(cb_cuda_buffer *buffer, size_t bytes, bool guarded, CUstream stream);
void cb_cuda_buffer_release(cb_cuda_buffer *buffer);

cb_status cb_cuda_buffer_write(const cb_cuda_buffer *buffer, const void *host, CUstream stream);
cb_status cb_cuda_buffer_read(const cb_cuda_buffer *buffer, void *host, CUstream stream);
cb_status cb_cuda_buffer_fill(const cb_cuda_buffer *buffer, unsigned char byte, CUstream stream);

/* Sets `overran` if a band has changed, and otherwise leaves it. */
cb_status cb_cuda_buffer_check_guards(const cb_cuda_buffer *buffer, CUstream stream, bool *overran);

#endif
