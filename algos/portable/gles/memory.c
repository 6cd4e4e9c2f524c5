/* Shader storage buffers. The host reaches them only through a staging buffer, because a driver may move a buffer that
 * the host touches out of the GPU's memory. */
#include "algos/portable/gles/gles.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static GLuint create_buffer(GLenum target, size_t bytes, const void *contents, GLenum usage)
{
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(target, name);
    glBufferData(target, (GLsizeiptr)bytes, contents, usage);
    return name;
}

cb_status cb_gpu_allocate(const cb_gpu *gpu, cb_gpu_memory *memory, const void *texels)
{
    assert(!texels); /* the device is described as having no images */
    (void)texels;
    cb_gles_buffer *buffer = memory->native = cb_alloc(sizeof *buffer);
    const cb_status status = buffer ? cb_gles_enter(gpu) : CB_NO_MEMORY;
    if (status != CB_OK)
        return status;
    const size_t bytes = memory->bytes + 2 * (size_t)CB_DEVICE_GUARD_BYTES;
    buffer->name = create_buffer(GL_SHADER_STORAGE_BUFFER, bytes, NULL, GL_STATIC_COPY);
    return cb_gles_leave(gpu, CB_OK, "creating a buffer");
}

void cb_gpu_release_memory(const cb_gpu *gpu, cb_gpu_memory *memory)
{
    cb_gles_buffer *buffer = memory->native;
    if (buffer && cb_gles_enter(gpu) == CB_OK) {
        glDeleteBuffers(1, &buffer->name);
        cb_gles_leave(gpu, CB_OK, "deleting a buffer");
    }
    free(buffer);
}

cb_status cb_gpu_write(const cb_gpu *gpu, const cb_gpu_memory *to, int64_t offset_bytes, const void *from, size_t bytes)
{
    const cb_gles_buffer *buffer = to->native;
    const cb_status status = cb_gles_enter(gpu);
    if (status != CB_OK)
        return status;
    const GLuint staging = create_buffer(GL_COPY_READ_BUFFER, bytes, from, GL_STREAM_DRAW);
    glBindBuffer(GL_COPY_WRITE_BUFFER, buffer->name);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, CB_DEVICE_GUARD_BYTES + offset_bytes,
                        (GLsizeiptr)bytes);
    glDeleteBuffers(1, &staging);
    glFinish();
    return cb_gles_leave(gpu, CB_OK, "writing a buffer");
}

cb_status cb_gpu_read(const cb_gpu *gpu, const cb_gpu_memory *from, int64_t offset_bytes, void *to, size_t bytes)
{
    const cb_gles_buffer *buffer = from->native;
    const cb_status status = cb_gles_enter(gpu);
    if (status != CB_OK)
        return status;
    const GLuint staging = create_buffer(GL_COPY_WRITE_BUFFER, bytes, NULL, GL_STREAM_READ);
    glBindBuffer(GL_COPY_READ_BUFFER, buffer->name);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, CB_DEVICE_GUARD_BYTES + offset_bytes, 0,
                        (GLsizeiptr)bytes);
    const void *mapped = glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, (GLsizeiptr)bytes, GL_MAP_READ_BIT);
    if (mapped) /* otherwise GL has recorded why */
        memcpy(to, mapped, bytes);
    glDeleteBuffers(1, &staging);
    return cb_gles_leave(gpu, CB_OK, "reading a buffer");
}
