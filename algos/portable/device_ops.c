#include "algos/portable/device_ops.h"

#include "algos/device.h"
#include "algos/portable/devices.h"
#include "algos/portable/probes.h"

static cb_gpu_memory memory_of(const cb_device_buffer *buffer)
{
    return (cb_gpu_memory){.bytes = buffer->bytes, .native = buffer->native};
}

static cb_status allocate(int device, cb_device_buffer *buffer)
{
    const cb_gpu *gpu;
    cb_gpu_memory memory = memory_of(buffer);
    cb_status status = cb_gpu_find(device, &gpu);
    if (status == CB_OK)
        status = cb_gpu_allocate(gpu, &memory, NULL);
    buffer->native = memory.native;
    return status;
}

static void release(int device, cb_device_buffer *buffer)
{
    const cb_gpu *gpu;
    cb_gpu_memory memory = memory_of(buffer);
    if (cb_gpu_find(device, &gpu) == CB_OK)
        cb_gpu_release_memory(gpu, &memory);
}

static cb_status write_buffer(int device, const cb_device_buffer *to, int64_t offset_bytes, const void *from,
                              size_t bytes)
{
    const cb_gpu *gpu;
    const cb_gpu_memory memory = memory_of(to);
    const cb_status status = cb_gpu_find(device, &gpu);
    return status == CB_OK ? cb_gpu_write(gpu, &memory, offset_bytes, from, bytes) : status;
}

static cb_status read_buffer(int device, const cb_device_buffer *from, int64_t offset_bytes, void *to, size_t bytes)
{
    const cb_gpu *gpu;
    const cb_gpu_memory memory = memory_of(from);
    const cb_status status = cb_gpu_find(device, &gpu);
    return status == CB_OK ? cb_gpu_read(gpu, &memory, offset_bytes, to, bytes) : status;
}

static cb_status run_untimed(const cb_pipeline *pipeline, const cb_gpu_kernel *kernels, int count)
{
    double seconds;
    return count > 0 ? cb_gpu_run(pipeline->gpu, kernels, count, 1, &seconds) : CB_OK;
}

/* An image cannot have guard bands. */
static void scratch(const cb_plan *plan, cb_device_buffer buffers[CB_DEVICE_SCRATCH_BUFFERS])
{
    const cb_pipeline *pipeline = plan->state;
    for (int i = 0; i + 1 < pipeline->kernel_count; i++) { /* the last writes dst */
        const cb_gpu_memory *written = pipeline->kernels[i].operands[CB_SLOT_DST];
        if (!written->width)
            buffers[i] = (cb_device_buffer){.native = written->native, .bytes = written->bytes, .is_guarded = true};
    }
}

static cb_status attach(cb_plan *plan, const cb_device_tensors *tensors, bool is_poisoned)
{
    cb_pipeline *pipeline = plan->state;
    cb_pipeline_borrow(pipeline, tensors);
    const cb_status status = run_untimed(pipeline, &pipeline->poison_dst, is_poisoned && pipeline->poison_dst.native);
    if (status != CB_OK || pipeline->times_conversions)
        return status;
    return run_untimed(pipeline, pipeline->kernels, pipeline->convolution);
}

static cb_status finish(cb_plan *plan)
{
    const cb_pipeline *pipeline = plan->state;
    const int after = pipeline->convolution + 1;
    return pipeline->times_conversions
               ? CB_OK
               : run_untimed(pipeline, pipeline->kernels + after, pipeline->kernel_count - after);
}

static cb_status run_timed(const cb_pipeline *pipeline, int repeats, double *seconds)
{
    if (pipeline->times_conversions)
        return cb_gpu_run(pipeline->gpu, pipeline->kernels, pipeline->kernel_count, repeats, seconds);
    return cb_gpu_run(pipeline->gpu, &pipeline->kernels[pipeline->convolution], 1, repeats, seconds);
}

static cb_status run_cold(cb_pipeline *pipeline, int repeats, double *seconds)
{
    cb_status status = pipeline->evict.operands[CB_SLOT_SRC] ? CB_OK : cb_build_eviction(pipeline);
    for (int i = 0; i < repeats && status == CB_OK; i++) {
        double one = 0;
        status = run_untimed(pipeline, &pipeline->evict, 1);
        if (status == CB_OK)
            status = run_timed(pipeline, 1, &one);
        *seconds += one;
    }
    return status;
}

static cb_status time_runs(cb_plan *plan, int repeats, bool cold, double *seconds)
{
    double total = 0;
    const cb_status status = cold ? run_cold(plan->state, repeats, &total) : run_timed(plan->state, repeats, &total);
    *seconds = total / repeats;
    return status;
}

const cb_device_ops cb_pipeline_ops = {
    .interface = cb_gpu_interface,
    .describe = cb_gpu_describe,
    .allocate = allocate,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .attach = attach,
    .time = time_runs,
    .finish = finish,
    .scratch = scratch,
    .ceilings = cb_gpu_ceilings,
};
