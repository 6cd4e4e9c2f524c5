#include "algos/cuda/runtime/launch.h"
#include "algos/cuda/runtime/compiler.h"
#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { PORTABLE_CLUSTER_BLOCKS = 8 };

cb_status cb_cuda_check_fit(const cb_cuda_kernel *kernel, const cb_cuda_gpu *gpu)
{
    if (kernel->grid[0] > INT32_MAX || kernel->grid[1] > UINT16_MAX || kernel->grid[2] > UINT16_MAX)
        return cb_fail(CB_DECLINED, "needs more blocks than a CUDA grid holds");
    if (kernel->shared_bytes > gpu->shared_bytes)
        return cb_fail(CB_DECLINED, "needs %d bytes of shared memory, and the device has %d", kernel->shared_bytes,
                       gpu->shared_bytes);
    return CB_OK;
}

static int cluster_blocks(const cb_cuda_kernel *kernel)
{
    return kernel->cluster[0] * kernel->cluster[1] * kernel->cluster[2];
}

static void configure(cb_cuda_launch *launch, const cb_cuda_kernel *kernel, const cb_cuda_gpu *gpu)
{
    launch->config = (CUlaunchConfig){
        .gridDimX = kernel->grid[0],
        .gridDimY = kernel->grid[1],
        .gridDimZ = kernel->grid[2],
        .blockDimX = kernel->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = kernel->shared_bytes,
    };
    if (cluster_blocks(kernel) > 1)
        launch->attributes[launch->config.numAttrs++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {kernel->cluster[0], kernel->cluster[1], kernel->cluster[2]},
        };
    if (kernel->starts_early && gpu->sm >= 90)
        launch->attributes[launch->config.numAttrs++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            .value.programmaticStreamSerializationAllowed = 1,
        };
}

cb_status cb_cuda_launch_load(cb_cuda_launch *launch, const cb_cuda_kernel *kernel, const cb_cuda_gpu *gpu)
{
    configure(launch, kernel, gpu);
    void *image = NULL;
    cb_status status = cb_cuda_compile(kernel, gpu->sm, &image);
    if (!status)
        status = CB_CU(cuModuleLoadData, &launch->module, image);
    free(image);
    if (!status)
        status = CB_CU(cuModuleGetFunction, &launch->function, launch->module, kernel->entry);
    if (!status && kernel->shared_bytes)
        status = CB_CU(cuFuncSetAttribute, launch->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       kernel->shared_bytes);
    if (!status && cluster_blocks(kernel) > PORTABLE_CLUSTER_BLOCKS)
        status = CB_CU(cuFuncSetAttribute, launch->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return status;
}

void cb_cuda_launch_set_argument(cb_cuda_launch *launch, const void *argument, size_t bytes)
{
    assert(bytes <= sizeof launch->argument);
    memcpy(launch->argument, argument, bytes);
}

cb_status cb_cuda_launch_enqueue(cb_cuda_launch *launch, CUstream stream)
{
    if (!launch->function)
        return CB_OK;
    launch->config.hStream = stream;
    launch->config.attrs = launch->attributes;
    return CB_CU(cuLaunchKernelEx, &launch->config, launch->function, (void *[]){launch->argument}, NULL);
}

void cb_cuda_launch_release(cb_cuda_launch *launch)
{
    if (launch->module)
        CB_CU_RELEASE(cuModuleUnload, launch->module);
    *launch = (cb_cuda_launch){0};
}
