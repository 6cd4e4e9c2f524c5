/* Memory on the current device. Every function waits for its own work, and takes an absent buffer as nothing to do. */
#ifndef CB_ALGOS_CUDA_RUNTIME_BUFFER_H
#define CB_ALGOS_CUDA_RUNTIME_BUFFER_H

#include "algos/cuda/runtime/driver.h"

/* Zeroed. CB_DECLINED when the device has too little memory. */
cb_status cb_cuda_buffer_create(cb_device_buffer *buffer, size_t bytes, bool is_guarded);
void cb_cuda_buffer_release(cb_device_buffer *buffer);
cb_status cb_cuda_buffer_fill(const cb_device_buffer *buffer, unsigned char byte);

/* As in cb_device_ops. They make the device current. */
cb_status cb_cuda_allocate(int device, cb_device_buffer *buffer);
void cb_cuda_free(int device, cb_device_buffer *buffer);
cb_status cb_cuda_write(int device, const cb_device_buffer *to, int64_t offset_bytes, const void *from, size_t bytes);
cb_status cb_cuda_read(int device, const cb_device_buffer *from, int64_t offset_bytes, void *to, size_t bytes);

#endif
