/* OpenCL buffers and images. */
#include "algos/portable/opencl/opencl.h"

#include <stdlib.h>

static cl_int create_image(cl_context context, const cb_gpu_memory *memory, const void *texels, cb_opencl_memory *made)
{
    const cl_image_format format = {CL_RGBA, memory->dtype == CB_F16 ? CL_HALF_FLOAT : CL_FLOAT};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = memory->width, .image_height = memory->height};
    const cl_mem_flags flags = texels ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    cl_int error;
    made->inner = clCreateImage(context, flags, &format, &shape, (void *)texels, &error);
    return error;
}

static cl_int create_buffer(cl_context context, size_t bytes, cb_opencl_memory *made)
{
    const cl_buffer_region inner = {.origin = CB_DEVICE_GUARD_BYTES, .size = bytes};
    cl_int error;
    made->whole = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes + 2 * inner.origin, NULL, &error);
    if (made->whole)
        made->inner = clCreateSubBuffer(made->whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &inner, &error);
    return error;
}

cb_status cb_gpu_allocate(const cb_gpu *gpu, cb_gpu_memory *memory, const void *texels)
{
    const cb_opencl_context *cl = gpu->native;
    cb_opencl_memory *made = memory->native = cb_alloc(sizeof *made);
    if (!made)
        return CB_NO_MEMORY;
    if (memory->width)
        return cb_opencl_status(create_image(cl->context, memory, texels, made), "creating an image");
    return cb_opencl_status(create_buffer(cl->context, memory->bytes, made), "creating a buffer");
}

void cb_gpu_release_memory(const cb_gpu *gpu, cb_gpu_memory *memory)
{
    (void)gpu;
    cb_opencl_memory *native = memory->native;
    if (native && native->inner)
        clReleaseMemObject(native->inner);
    if (native && native->whole)
        clReleaseMemObject(native->whole);
    free(native);
}

cb_status cb_gpu_write(const cb_gpu *gpu, const cb_gpu_memory *to, int64_t offset_bytes, const void *from, size_t bytes)
{
    const cb_opencl_context *cl = gpu->native;
    const cb_opencl_memory *buffer = to->native;
    const size_t start = CB_DEVICE_GUARD_BYTES + offset_bytes;
    return cb_opencl_status(clEnqueueWriteBuffer(cl->queue, buffer->whole, CL_TRUE, start, bytes, from, 0, NULL, NULL),
                            "writing a buffer");
}

cb_status cb_gpu_read(const cb_gpu *gpu, const cb_gpu_memory *from, int64_t offset_bytes, void *to, size_t bytes)
{
    const cb_opencl_context *cl = gpu->native;
    const cb_opencl_memory *buffer = from->native;
    const size_t start = CB_DEVICE_GUARD_BYTES + offset_bytes;
    return cb_opencl_status(clEnqueueReadBuffer(cl->queue, buffer->whole, CL_TRUE, start, bytes, to, 0, NULL, NULL),
                            "reading a buffer");
}
