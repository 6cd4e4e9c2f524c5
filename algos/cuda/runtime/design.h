/* What a CUDA algorithm will launch for a request. It is plain data, made without a device or weights, so that kernels
 * can be compiled ahead, in parallel, and on a machine with no GPU. */
#ifndef CB_ALGOS_CUDA_RUNTIME_DESIGN_H
#define CB_ALGOS_CUDA_RUNTIME_DESIGN_H

#include "algos/algo.h"
#include "algos/cuda/runtime/rates.h"

/* The claim of every kernel that ends in epilogue.cuh. */
#define CB_TAKES_CUDA_EPILOGUE CB_TAKES_FULL_EPILOGUE

enum { CB_CUDA_MAX_KERNELS = 8, CB_CUDA_MAX_DEFINES = 96, CB_CUDA_DEFINE_BYTES = 48, CB_CUDA_CHOICE_BYTES = 512 };

typedef struct {
    int sm; /* 90 for compute capability 9.0, which is compiled as sm_90a */
    int multiprocessors;
    int shared_bytes; /* the most that one block may have */
    int64_t l2_bytes;
    const cb_cuda_rates *rates;
} cb_cuda_gpu;

/* `extern "C" __global__ void ENTRY(const __grid_constant__ SomeStruct)`, where the struct is Operands unless bind or
 * aim gives the kernel another. */
typedef struct {
    const char *file, *entry; /* the file as it would be included: "algos/cuda/direct/general.cu" */
    int define_count;
    char defines[CB_CUDA_MAX_DEFINES][CB_CUDA_DEFINE_BYTES];
    int64_t grid[3];
    int threads, shared_bytes; /* dynamic shared memory */
    int cluster[3];
    /* It may start before the kernel ahead of it in the same run ends, and calls wait_for_previous_kernel(). Ignored
     * for a run's first kernel, so that runs never overlap, and before sm_90. */
    bool starts_early;
} cb_cuda_kernel;

typedef struct cb_cuda_job cb_cuda_job;

typedef struct {
    cb_format format;       /* of src, z and dst as the kernels see them; the runtime converts from and to any other */
    size_t workspace_bytes; /* zeroed once, in prepare */
    int kernel_count;
    cb_cuda_kernel kernels[CB_CUDA_MAX_KERNELS]; /* in launch order */
    char variant[CB_NAME_BYTES];

    /* Packs and uploads the filter. It may give kernels other arguments than Operands, if these never change. */
    cb_status (*bind)(cb_cuda_job *job, const cb_weights *weights);
    /* Optional: before each run, gives kernels the other arguments that hold src, z or dst. It must not allocate. */
    cb_status (*aim)(cb_cuda_job *job);
    _Alignas(16) unsigned char choice[CB_CUDA_CHOICE_BYTES]; /* the algorithm's own struct, for bind */
} cb_cuda_design;

/* Fills in a zeroed design, or declines with cb_fail. */
typedef cb_status cb_cuda_designer(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design);

/* One thread, and no constants. */
cb_cuda_kernel cb_cuda_bare_kernel(const char *file, const char *entry);
/* Appends such a kernel, with the constants of problem.cuh. */
cb_cuda_kernel *cb_cuda_add_kernel(cb_cuda_design *design, const cb_problem *problem, const char *file,
                                   const char *entry);
/* As -DNAME=value. */
void cb_cuda_define(cb_cuda_kernel *kernel, const char *name, int64_t value);
/* As -DNAME_D=value, with D, H or W for the axis. */
void cb_cuda_define_along(cb_cuda_kernel *kernel, const char *name, int axis, int64_t value);

/* The request's device, or the one that CONVBIAS_CUDA_COMPILE_FOR describes. CB_DECLINED when there is neither. */
cb_status cb_cuda_gpu_for(const cb_request *request, cb_cuda_gpu *gpu);

static inline int64_t cb_common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
