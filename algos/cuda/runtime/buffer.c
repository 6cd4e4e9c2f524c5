#include "algos/cuda/runtime/buffer.h"

enum { GUARD_BYTES = 16384, GUARD_PATTERN = 0xa5 };

static cb_cuda_buffer guard_band(const cb_cuda_buffer *buffer, int side)
{
    return (cb_cuda_buffer){
        .address = side ? buffer->address + buffer->bytes : buffer->address - buffer->guard_bytes,
        .bytes = buffer->guard_bytes,
    };
}

cb_status cb_cuda_buffer_create(cb_cuda_buffer *buffer, size_t bytes, bool guarded, CUstream stream)
{
    *buffer = (cb_cuda_buffer){0};
    if (!bytes)
        return CB_OK;
    const size_t guard_bytes = guarded ? GUARD_BYTES : 0;
    CUdeviceptr start = 0;
    cb_status status = CB_CU(cuMemAlloc, &start, bytes + 2 * guard_bytes);
    if (status == CB_NO_MEMORY)
        return cb_fail(CB_DECLINED, "too little device memory for a buffer of %zu bytes", bytes);
    if (status)
        return status;

    *buffer = (cb_cuda_buffer){.address = start + guard_bytes, .bytes = bytes, .guard_bytes = guard_bytes};
    status = cb_cuda_buffer_fill(buffer, 0, stream);
    for (int side = 0; !status && side < 2; side++) {
        const cb_cuda_buffer band = guard_band(buffer, side);
        status = cb_cuda_buffer_fill(&band, GUARD_PATTERN, stream);
    }
    return status;
}

void cb_cuda_buffer_release(cb_cuda_buffer *buffer)
{
    if (buffer->bytes)
        CB_CU_RELEASE(cuMemFree, buffer->address - buffer->guard_bytes);
    *buffer = (cb_cuda_buffer){0};
}

cb_status cb_cuda_buffer_write(const cb_cuda_buffer *buffer, const void *host, CUstream stream)
{
    if (!buffer->bytes)
        return CB_OK;
    const cb_status status = CB_CU(cuMemcpyHtoDAsync, buffer->address, host, buffer->bytes, stream);
    return status ? status : CB_CU(cuStreamSynchronize, stream);
}

cb_status cb_cuda_buffer_read(const cb_cuda_buffer *buffer, void *host, CUstream stream)
{
    if (!buffer->bytes)
        return CB_OK;
    const cb_status status = CB_CU(cuMemcpyDtoHAsync, host, buffer->address, buffer->bytes, stream);
    return status ? status : CB_CU(cuStreamSynchronize, stream);
}

cb_status cb_cuda_buffer_fill(const cb_cuda_buffer *buffer, unsigned char byte, CUstream stream)
{
    return buffer->bytes ? CB_CU(cuMemsetD8Async, buffer->address, byte, buffer->bytes, stream) : CB_OK;
}

cb_status cb_cuda_buffer_check_guards(const cb_cuda_buffer *buffer, CUstream stream, bool *overran)
{
    cb_status status = CB_OK;
    for (int side = 0; !status && side < 2; side++) {
        const cb_cuda_buffer band = guard_band(buffer, side);
        unsigned char content[GUARD_BYTES] = {0};
        status = cb_cuda_buffer_read(&band, content, stream);
        for (size_t i = 0; !status && i < band.bytes; i++)
            *overran |= content[i] != GUARD_PATTERN;
    }
    return status;
}
