/* The device's roofline, measured with the kernels of ceilings.cu. */
#include "algos/cuda/runtime/job_state.h"
#include "algos/device.h"
#include <math.h>

enum {
    THREADS = 256,
    STEPS = 2048,
    MOST_COLUMNS = 256,
    BLOCK_COPY_BYTES = 2 * 16 * THREADS,
    COPY_PER_L2 = 8, /* so that the cache holds little of it */
    SAMPLES = 4
};

static bool is_on_tensor_cores(const cb_request *request)
{
    return request->problem.dtype != CB_F32 || cb_setting_is(&request->settings, "math", "tf32");
}

static cb_status design_arithmetic(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    const bool on_tensor_cores = is_on_tensor_cores(request), on_warpgroups = on_tensor_cores && gpu->sm == 90;
    const int columns = on_warpgroups ? MOST_COLUMNS : MOST_COLUMNS / 4;
    cb_cuda_kernel *kernel =
        cb_cuda_add_kernel(design, &request->problem, "algos/cuda/runtime/ceilings.cu", "arithmetic");
    cb_cuda_define(kernel, "CB_ON_TENSOR_CORES", on_tensor_cores);
    cb_cuda_define(kernel, "CB_ON_WARPGROUPS", on_warpgroups);
    cb_cuda_define(kernel, "CB_COLUMNS", columns);
    cb_cuda_define(kernel, "CB_THREADS", THREADS);
    cb_cuda_define(kernel, "CB_STEPS", STEPS);
    kernel->threads = THREADS;
    kernel->grid[0] = gpu->multiprocessors * MOST_COLUMNS / columns;
    return CB_OK;
}

static double arithmetic_flops(const cb_request *request, const cb_cuda_gpu *gpu)
{
    /* In a step, a thread adds `depth` products to each of columns / 2 sums. */
    const double depth = is_on_tensor_cores(request) ? 32.0 / (double)cb_dtype_bytes(request->problem.dtype) : 1;
    return depth * MOST_COLUMNS * STEPS * THREADS * gpu->multiprocessors;
}

/* Read and written. */
static int64_t copied_bytes(const cb_cuda_gpu *gpu)
{
    return cb_round_up(gpu->l2_bytes * 2 * COPY_PER_L2, BLOCK_COPY_BYTES);
}

static cb_status design_copy(const cb_request *request, const cb_cuda_gpu *gpu, cb_cuda_design *design)
{
    const cb_status status = design_arithmetic(request, gpu, design);
    design->kernels[0].entry = "copy";
    design->kernels[0].grid[0] = copied_bytes(gpu) / BLOCK_COPY_BYTES;
    design->workspace_bytes = copied_bytes(gpu);
    return status;
}

static cb_status least_seconds(const cb_request *request, cb_cuda_designer *designer, double *least)
{
    const cb_weights weights = CB_WEIGHTS_INIT;
    cb_plan plan = {.request = *request};
    cb_status status = cb_cuda_prepare(&plan, &weights, designer);
    *least = INFINITY;
    for (int i = 0; !status && i < SAMPLES; i++) {
        double seconds = INFINITY;
        status = cb_cuda_device_ops.time(&plan, 2, false, &seconds);
        *least = fmin(*least, seconds);
    }
    cb_cuda_release(&plan);
    return status;
}

cb_status cb_cuda_ceilings(const cb_request *given, cb_ceilings *ceilings)
{
    cb_request request = *given;
    cb_cuda_gpu gpu;
    cb_status status = cb_problem_from_gemm(1, 1, 1, 1, &request.problem);
    if (status || (status = cb_cuda_gpu_for(&request, &gpu)))
        return status;
    request.problem.dtype = given->problem.dtype;
    request.format = CB_FORMAT_ANY;

    double arithmetic_s = 0, copy_s = 0;
    if ((status = least_seconds(&request, design_arithmetic, &arithmetic_s)) ||
        (status = least_seconds(&request, design_copy, &copy_s)))
        return status;
    *ceilings = (cb_ceilings){.flops_per_second = arithmetic_flops(&request, &gpu) / arithmetic_s,
                              .bytes_per_second = (double)copied_bytes(&gpu) / copy_s};
    return CB_OK;
}
