/* Building, caching and running OpenCL kernels. A cb_gpu_kernel's `native` is a cl_kernel. */
#include "algos/portable/opencl/opencl.h"

#include "algos/machine/disk_cache.h"
#include <stdlib.h>

/* NULL when the cache has nothing that the driver takes. */
static cl_program load_program(const cb_opencl_context *cl, const char *const *key)
{
    size_t bytes;
    unsigned char *binary = cb_cache_load(key, &bytes);
    if (!binary)
        return NULL;
    const unsigned char *binaries[] = {binary};
    cl_program program = clCreateProgramWithBinary(cl->context, 1, &cl->device, &bytes, binaries, NULL, NULL);
    free(binary);
    if (program && clBuildProgram(program, 1, &cl->device, "", NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void store_program(cl_program program, const char *const *key)
{
    size_t bytes = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    unsigned char *binary = bytes ? cb_alloc(bytes) : NULL;
    if (binary && clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        cb_cache_store(key, binary, bytes);
    free(binary);
}

static cb_status decline_with_log(const cb_opencl_context *cl, cl_program program)
{
    size_t bytes = 0;
    clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = cb_alloc(bytes + 1);
    if (!log)
        return CB_NO_MEMORY;
    clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    cb_set_error("%s: %s", cb_last_error(), log);
    free(log);
    return CB_DECLINED;
}

static cb_status compile_program(const cb_opencl_context *cl, const char *source, cl_program *program)
{
    cl_int error;
    *program = clCreateProgramWithSource(cl->context, 1, &source, NULL, &error);
    if (error != CL_SUCCESS)
        return cb_opencl_status(error, "creating a program");
    /* Some drivers print their warnings on our standard error. */
    error = clBuildProgram(*program, 1, &cl->device, "-w", NULL, NULL);
    return cb_opencl_status(error, "the kernel did not build") == CB_OK ? CB_OK : decline_with_log(cl, *program);
}

static cb_status create_kernel(const cb_gpu *gpu, const char *source, cb_gpu_kernel *kernel)
{
    const char *const key[] = {gpu->info.name, gpu->driver, source, NULL};
    cl_program program = load_program(gpu->native, key);
    cb_status status = CB_OK;
    if (!program && (status = compile_program(gpu->native, source, &program)) == CB_OK)
        store_program(program, key);
    if (status == CB_OK) {
        cl_int error;
        kernel->native = clCreateKernel(program, "entry", &error);
        status = cb_opencl_status(error, "creating a kernel");
    }
    if (program)
        clReleaseProgram(program);
    return status;
}

static cb_status set_arguments(const cb_gpu_kernel *kernel)
{
    cl_int error = clSetKernelArg(kernel->native, CB_SLOT_COUNT, sizeof kernel->sizes, &kernel->sizes);
    for (cl_uint slot = 0; slot < CB_SLOT_COUNT && error == CL_SUCCESS; slot++) {
        const cb_opencl_memory *memory = kernel->operands[slot] ? kernel->operands[slot]->native : NULL;
        error = clSetKernelArg(kernel->native, slot, sizeof(cl_mem), memory ? &memory->inner : NULL);
    }
    return cb_opencl_status(error, "setting a kernel's arguments");
}

static cl_int enqueue(const cb_opencl_context *cl, const cb_gpu_kernel *kernel, int64_t groups, cl_event *event)
{
    const size_t group_items = kernel->group_items, items = groups * group_items;
    return clEnqueueNDRangeKernel(cl->queue, kernel->native, 1, NULL, &items, &group_items, 0, NULL, event);
}

/* Only a launch tells whether the device takes a work-group: CL_KERNEL_WORK_GROUP_SIZE can be less than what runs. */
static cb_status try_one_group(const cb_opencl_context *cl, const cb_gpu_kernel *kernel)
{
    const cb_status status = cb_opencl_status(enqueue(cl, kernel, 1, NULL), "the device refused the work-group");
    if (status != CB_OK)
        return status == CB_FAILED ? CB_DECLINED : status;
    return cb_opencl_status(clFinish(cl->queue), "running a kernel");
}

cb_status cb_gpu_build(const cb_gpu *gpu, cb_gpu_kernel *kernel, const char *source)
{
    cb_status status = create_kernel(gpu, source, kernel);
    if (status == CB_OK)
        status = set_arguments(kernel);
    return status == CB_OK ? try_one_group(gpu->native, kernel) : status;
}

void cb_gpu_release_kernel(const cb_gpu *gpu, cb_gpu_kernel *kernel)
{
    (void)gpu;
    if (kernel->native)
        clReleaseKernel(kernel->native);
}

static cl_int seconds_between(cl_event first, cl_event last, double *seconds)
{
    cl_ulong start_ns = 0, end_ns = 0;
    cl_int error = clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof start_ns, &start_ns, NULL);
    if (error == CL_SUCCESS)
        error = clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end_ns, &end_ns, NULL);
    *seconds = (double)(end_ns - start_ns) * 1e-9;
    return error;
}

cb_status cb_gpu_run(const cb_gpu *gpu, const cb_gpu_kernel *kernels, int count, int repeats, double *seconds)
{
    const cb_opencl_context *cl = gpu->native;
    for (int i = 0; i < count; i++)
        if (set_arguments(&kernels[i]) != CB_OK)
            return CB_FAILED;
    const int64_t launches = (int64_t)count * repeats;
    cl_event first = NULL, last = NULL;
    cl_int error = CL_SUCCESS;
    for (int64_t i = 0; i < launches && error == CL_SUCCESS; i++) {
        const cb_gpu_kernel *kernel = &kernels[i % count];
        error = enqueue(cl, kernel, kernel->groups, i == 0 ? &first : i == launches - 1 ? &last : NULL);
    }
    if (error == CL_SUCCESS)
        error = clFinish(cl->queue);
    if (error == CL_SUCCESS)
        error = seconds_between(first, last ? last : first, seconds);
    if (first)
        clReleaseEvent(first);
    if (last)
        clReleaseEvent(last);
    return cb_opencl_status(error, "running a kernel");
}
