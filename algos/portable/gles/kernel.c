/* Building, caching and running compute shaders. */
#include "algos/portable/gles/gles.h"

#include "algos/machine/disk_cache.h"
#include <omp.h>
#include <stdlib.h>

enum {
    MAX_GROUPS_A_SIDE = 65535, /* what every device allows */
    UNIFORM_BLOCK_ALIGNMENT = 16,
    TIMING_ATTEMPTS = 8
};

/* A cb_gpu_kernel's `native`. */
typedef struct {
    GLuint program, sizes;
} gles_kernel;

/* As the cache holds it. */
typedef struct {
    GLenum format;
    unsigned char bytes[];
} program_binary;

static bool is_linked(GLuint program)
{
    GLint linked = GL_FALSE;
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    return linked;
}

static bool load_program(GLuint program, const char *const *key)
{
    size_t bytes;
    program_binary *binary = cb_cache_load(key, &bytes);
    if (binary && bytes > sizeof *binary) {
        glProgramBinary(program, binary->format, binary->bytes, (GLsizei)(bytes - sizeof *binary));
        glGetError(); /* a binary that the driver no longer takes is only a miss */
    }
    free(binary);
    return is_linked(program);
}

static void store_program(GLuint program, const char *const *key)
{
    GLint bytes = 0;
    glGetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &bytes);
    program_binary *binary = bytes > 0 ? cb_alloc(sizeof *binary + bytes) : NULL;
    if (!binary)
        return;
    glGetProgramBinary(program, bytes, &bytes, &binary->format, binary->bytes);
    if (glGetError() == GL_NO_ERROR)
        cb_cache_store(key, binary, sizeof *binary + bytes);
    free(binary);
}

static cb_status compile_program(GLuint program, const char *source)
{
    const char *const texts[] = {"#version 310 es\n", source};
    const GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
    glShaderSource(shader, CB_COUNT(texts), texts, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
    glLinkProgram(program);

    char shader_log[CB_MESSAGE_BYTES] = "", program_log[CB_MESSAGE_BYTES] = "";
    glGetShaderInfoLog(shader, sizeof shader_log, NULL, shader_log);
    glGetProgramInfoLog(program, sizeof program_log, NULL, program_log);
    glDeleteShader(shader);
    return is_linked(program) ? CB_OK : cb_fail(CB_DECLINED, "the shader did not build: %s%s", shader_log, program_log);
}

static void bind(const cb_gpu_kernel *kernel)
{
    const gles_kernel *native = kernel->native;
    glUseProgram(native->program);
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, native->sizes);
    for (GLuint slot = 0; slot < CB_SLOT_COUNT; slot++) {
        const cb_gpu_memory *memory = kernel->operands[slot];
        if (!memory)
            continue;
        /* With the guard band after it, or a driver that checks bounds would hide an overrun. */
        const cb_gles_buffer *buffer = memory->native;
        glBindBufferRange(GL_SHADER_STORAGE_BUFFER, slot, buffer->name, CB_DEVICE_GUARD_BYTES,
                          (GLsizeiptr)(memory->bytes + CB_DEVICE_GUARD_BYTES));
    }
}

/* The kernels ignore work-groups past their last. */
static void dispatch(int64_t groups)
{
    const int64_t rows = cb_div_up(groups, MAX_GROUPS_A_SIDE);
    glDispatchCompute((GLuint)cb_div_up(groups, rows), (GLuint)rows, 1);
    glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
}

/* Drivers finish compiling at the first dispatch, which should not be a timed one. */
static cb_status try_one_group(const cb_gpu_kernel *kernel)
{
    bind(kernel);
    dispatch(1);
    glFinish();
    const GLenum error = glGetError();
    return error == GL_NO_ERROR ? CB_OK
                                : cb_fail(CB_DECLINED, "the device refused the work-group: GL error 0x%x", error);
}

cb_status cb_gpu_build(const cb_gpu *gpu, cb_gpu_kernel *kernel, const char *source)
{
    gles_kernel *native = kernel->native = cb_alloc(sizeof *native);
    cb_status status = native ? cb_gles_enter(gpu) : CB_NO_MEMORY;
    if (status != CB_OK)
        return status;
    glGenBuffers(1, &native->sizes);
    glBindBuffer(GL_UNIFORM_BUFFER, native->sizes);
    glBufferData(GL_UNIFORM_BUFFER, cb_round_up(sizeof kernel->sizes, UNIFORM_BLOCK_ALIGNMENT), NULL, GL_STATIC_DRAW);
    glBufferSubData(GL_UNIFORM_BUFFER, 0, sizeof kernel->sizes, &kernel->sizes);

    const char *const key[] = {gpu->info.name, gpu->driver, source, NULL};
    native->program = glCreateProgram();
    if (!load_program(native->program, key) && (status = compile_program(native->program, source)) == CB_OK)
        store_program(native->program, key);
    if (status == CB_OK)
        status = try_one_group(kernel);
    return cb_gles_leave(gpu, status, "building a shader");
}

void cb_gpu_release_kernel(const cb_gpu *gpu, cb_gpu_kernel *kernel)
{
    gles_kernel *native = kernel->native;
    if (native && cb_gles_enter(gpu) == CB_OK) {
        glDeleteProgram(native->program);
        glDeleteBuffers(1, &native->sizes);
        cb_gles_leave(gpu, CB_OK, "deleting a shader");
    }
    free(native);
}

/* Whether something, such as a change of clock, has spoilt the timer since the last call. */
static bool timer_was_disturbed(void)
{
    GLint disturbed = GL_FALSE;
    glGetIntegerv(GL_GPU_DISJOINT_EXT, &disturbed);
    return disturbed;
}

static void dispatch_all(const cb_gpu_kernel *kernels, int count, int repeats)
{
    for (int64_t i = 0; i < (int64_t)count * repeats; i++) {
        if (count > 1 && i > 0)
            bind(&kernels[i % count]);
        dispatch(kernels[i % count].groups);
    }
}

static cb_status time_on_device(const cb_gles_context *gl, const cb_gpu_kernel *kernels, int count, int repeats,
                                double *seconds)
{
    GLuint query;
    glGenQueries(1, &query);
    timer_was_disturbed();
    bool disturbed = true;
    for (int attempt = 0; disturbed && attempt < TIMING_ATTEMPTS; attempt++) {
        bind(&kernels[0]);
        glBeginQuery(GL_TIME_ELAPSED_EXT, query);
        dispatch_all(kernels, count, repeats);
        glEndQuery(GL_TIME_ELAPSED_EXT);
        GLuint64 elapsed_ns = 0;
        gl->get_query_result(query, GL_QUERY_RESULT, &elapsed_ns);
        *seconds = (double)elapsed_ns * 1e-9;
        disturbed = timer_was_disturbed();
    }
    glDeleteQueries(1, &query);
    return disturbed ? cb_fail(CB_FAILED, "the GPU's timer is disturbed on every run") : CB_OK;
}

static double time_on_host(const cb_gpu_kernel *kernels, int count, int repeats)
{
    bind(&kernels[0]);
    const double start_s = omp_get_wtime();
    dispatch_all(kernels, count, repeats);
    glFinish();
    return omp_get_wtime() - start_s;
}

cb_status cb_gpu_run(const cb_gpu *gpu, const cb_gpu_kernel *kernels, int count, int repeats, double *seconds)
{
    const cb_gles_context *gl = gpu->native;
    cb_status status = cb_gles_enter(gpu);
    if (status != CB_OK)
        return status;
    if (gl->get_query_result)
        status = time_on_device(gl, kernels, count, repeats, seconds);
    else
        *seconds = time_on_host(kernels, count, repeats);
    glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    return cb_gles_leave(gpu, status, "running a shader");
}
