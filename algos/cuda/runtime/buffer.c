#include "algos/cuda/runtime/buffer.h"

#define STREAM CU_STREAM_PER_THREAD /* NOLINT(performance-no-int-to-ptr): the driver's own constant */

static cb_status waited(cb_status status)
{
    return status ? status : CB_CU(cuStreamSynchronize, STREAM);
}

cb_status cb_cuda_buffer_create(cb_device_buffer *buffer, size_t bytes, bool is_guarded)
{
    *buffer = (cb_device_buffer){0};
    if (!bytes)
        return CB_OK;
    const size_t guard_bytes = is_guarded ? CB_DEVICE_GUARD_BYTES : 0;
    CUdeviceptr start = 0;
    const cb_status status = CB_CU(cuMemAlloc, &start, bytes + 2 * guard_bytes);
    if (status == CB_NO_MEMORY)
        return cb_fail(CB_DECLINED, "too little device memory for a buffer of %zu bytes", bytes);
    if (status)
        return status;
    *buffer = (cb_device_buffer){.address = start + guard_bytes, .bytes = bytes, .is_guarded = is_guarded};
    return cb_cuda_buffer_fill(buffer, 0);
}

void cb_cuda_buffer_release(cb_device_buffer *buffer)
{
    if (buffer->bytes)
        CB_CU_RELEASE(cuMemFree, buffer->address - (buffer->is_guarded ? CB_DEVICE_GUARD_BYTES : 0));
    *buffer = (cb_device_buffer){0};
}

cb_status cb_cuda_buffer_fill(const cb_device_buffer *buffer, unsigned char byte)
{
    return buffer->bytes ? waited(CB_CU(cuMemsetD8Async, buffer->address, byte, buffer->bytes, STREAM)) : CB_OK;
}

cb_status cb_cuda_allocate(int device, cb_device_buffer *buffer)
{
    const cb_status status = cb_cuda_enter(device);
    return status ? status : cb_cuda_buffer_create(buffer, buffer->bytes, buffer->is_guarded);
}

void cb_cuda_free(int device, cb_device_buffer *buffer)
{
    if (cb_cuda_enter(device))
        cb_warn("%s", cb_last_error());
    cb_cuda_buffer_release(buffer);
}

cb_status cb_cuda_write(int device, const cb_device_buffer *to, int64_t offset_bytes, const void *from, size_t bytes)
{
    const cb_status status = cb_cuda_enter(device);
    return status || !bytes ? status
                            : waited(CB_CU(cuMemcpyHtoDAsync, to->address + offset_bytes, from, bytes, STREAM));
}

cb_status cb_cuda_read(int device, const cb_device_buffer *from, int64_t offset_bytes, void *to, size_t bytes)
{
    const cb_status status = cb_cuda_enter(device);
    return status || !bytes ? status
                            : waited(CB_CU(cuMemcpyDtoHAsync, to, from->address + offset_bytes, bytes, STREAM));
}
