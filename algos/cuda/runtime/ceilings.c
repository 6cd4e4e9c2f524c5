/* The device's roofline, measured with the kernels of ceilings.cu. */
#include "algos/cuda/runtime/job_state.h"
#include <math.h>

enum {
    THREADS = 256,
    STEPS = 2048,
    COPY_PER_L2 = 8, /* so that the cache holds little of it */
    SAMPLES = 4
};

static cb_status least_seconds(const cb_request *request, const cb_cuda_gpu *gpu, const cb_cuda_design *design,
                               double *least)
{
    const cb_weights weights = CB_WEIGHTS_INIT;
    cb_cuda_job *job = NULL;
    cb_status status = cb_cuda_job_create(request, gpu, design, &weights, &job);
    *least = INFINITY;
    for (int i = 0; !status && i < SAMPLES; i++) {
        double seconds = INFINITY;
        status = cb_cuda_timer_measure(&job->timer, 2, false, &seconds);
        *least = fmin(*least, seconds);
    }
    cb_cuda_job_destroy(job);
    return status;
}

/* Returns the FLOPs of one run. */
static double design_arithmetic(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    const cb_problem *p = &request->problem;
    const bool on_tensor_cores = p->dtype != CB_F32 || cb_setting_is(&request->settings, "math", "tf32");
    const bool on_warpgroups = on_tensor_cores && gpu->sm == 90;
    const int columns = on_warpgroups ? 256 : 64, blocks = gpu->multiprocessors * (on_warpgroups ? 1 : 4);
    cb_cuda_kernel *kernel = cb_cuda_add_kernel(design, p, "algos/cuda/runtime/ceilings.cu", "arithmetic");
    cb_cuda_define(kernel, "CB_ON_TENSOR_CORES", on_tensor_cores);
    cb_cuda_define(kernel, "CB_ON_WARPGROUPS", on_warpgroups);
    cb_cuda_define(kernel, "CB_COLUMNS", columns);
    cb_cuda_define(kernel, "CB_THREADS", THREADS);
    cb_cuda_define(kernel, "CB_STEPS", STEPS);
    kernel->threads = THREADS;
    kernel->grid[0] = blocks;
    /* In a step, a thread adds `depth` products to each of columns / 2 sums. */
    const double depth = on_tensor_cores ? 32.0 / (double)cb_dtype_bytes(p->dtype) : 1;
    return depth * columns * STEPS * THREADS * blocks;
}

cb_status cb_cuda_ceilings(const cb_request *given, cb_ceilings *ceilings)
{
    cb_request request = *given;
    cb_cuda_gpu gpu;
    cb_status status = cb_problem_from_gemm(1, 1, 1, 1, &request.problem);
    if (status || (status = cb_cuda_query(request.target.device, &gpu)))
        return status;
    request.problem.dtype = given->problem.dtype;
    request.format = CB_FORMAT_ANY;

    cb_cuda_design design = {0};
    const double flops = design_arithmetic(&request, &gpu, &design);
    double arithmetic_s = 0, copy_s = 0;
    if ((status = least_seconds(&request, &gpu, &design, &arithmetic_s)))
        return status;

    const int64_t block_bytes = 2L * 16 * THREADS, blocks = COPY_PER_L2 * gpu.l2_bytes * 2 / block_bytes;
    design.kernels[0].entry = "copy";
    design.kernels[0].grid[0] = blocks;
    design.workspace_bytes = blocks * block_bytes;
    status = least_seconds(&request, &gpu, &design, &copy_s);
    *ceilings = (cb_ceilings){.flops_per_second = flops / arithmetic_s,
                              .bytes_per_second = (double)design.workspace_bytes / copy_s};
    return status;
}
