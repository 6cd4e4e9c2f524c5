/* What the files of the opencl module share. */
#ifndef CB_ALGOS_PORTABLE_OPENCL_OPENCL_H
#define CB_ALGOS_PORTABLE_OPENCL_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120

#include "algos/portable/gpu.h"
#include <CL/cl.h>

/* A cb_gpu's `native`. */
typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} cb_opencl_context;

/* A cb_gpu_memory's `native`. Kernels see `inner`: an image, or the part of `whole` between its guard bands. */
typedef struct {
    cl_mem whole, inner;
} cb_opencl_memory;

/* CB_OK for CL_SUCCESS. Otherwise the message says what `action` met with. */
cb_status cb_opencl_status(cl_int error, const char *action);

#define CB_OPENCL_ACC_OPTION                                                                                           \
    {                                                                                                                  \
        .name = "acc", .values = "f32|f16", .help = "the type of the sums; f16 needs dtype f16 and cl_khr_fp16",       \
        .changes_result = true                                                                                         \
    }

extern const cb_algo cb_opencl_direct, cb_opencl_gemm;

#endif
