#include "algos/portable/device_ops.h"

#include "algos/device.h"
#include "algos/portable/devices.h"
#include "algos/portable/probes.h"
#include <string.h>

enum { GUARD_BYTE = 0xa5 };

static cb_status run_untimed(const cb_pipeline *pipeline, const cb_gpu_kernel *kernels, int count)
{
    double seconds;
    return count > 0 ? cb_gpu_run(pipeline->gpu, kernels, count, 1, &seconds) : CB_OK;
}

typedef struct {
    const cb_gpu_memory *buffer;
    int64_t offset_bytes;
} guard_band;

/* The bands around each buffer that a kernel writes. An image cannot have any. */
static int find_guards(const cb_pipeline *pipeline, guard_band guards[2 * CB_PIPELINE_KERNELS])
{
    int count = 0;
    for (int i = 0; i < pipeline->kernel_count; i++) {
        const cb_gpu_memory *written = pipeline->kernels[i].operands[CB_SLOT_DST];
        if (!written->width) {
            guards[count++] = (guard_band){written, -CB_GPU_GUARD_BYTES};
            guards[count++] = (guard_band){written, (int64_t)written->bytes};
        }
    }
    return count;
}

static cb_status write_guards(const cb_pipeline *pipeline)
{
    unsigned char pattern[CB_GPU_GUARD_BYTES];
    memset(pattern, GUARD_BYTE, sizeof pattern);
    guard_band guards[2 * CB_PIPELINE_KERNELS];
    cb_status status = CB_OK;
    for (int i = 0, count = find_guards(pipeline, guards); i < count && status == CB_OK; i++)
        status = cb_gpu_write(pipeline->gpu, guards[i].buffer, guards[i].offset_bytes, pattern, sizeof pattern);
    return status;
}

static cb_status check_guards(const cb_pipeline *pipeline, bool *overran)
{
    guard_band guards[2 * CB_PIPELINE_KERNELS];
    *overran = false;
    for (int i = 0, count = find_guards(pipeline, guards); i < count; i++) {
        unsigned char band[CB_GPU_GUARD_BYTES];
        const cb_status status =
            cb_gpu_read(pipeline->gpu, guards[i].buffer, guards[i].offset_bytes, band, sizeof band);
        if (status != CB_OK)
            return status;
        for (size_t at = 0; at < sizeof band; at++)
            *overran |= band[at] != GUARD_BYTE;
    }
    return CB_OK;
}

static cb_status write_operand(const cb_pipeline *pipeline, const cb_pipeline_operand *operand, const void *host)
{
    return host && operand->plain ? cb_gpu_write(pipeline->gpu, operand->plain, 0, host, operand->plain->bytes) : CB_OK;
}

static cb_status upload(cb_plan *plan, const cb_buffers *host)
{
    const cb_pipeline *pipeline = plan->state;
    cb_status status = write_guards(pipeline);
    if (status == CB_OK)
        status = write_operand(pipeline, &pipeline->src, host->src);
    if (status == CB_OK)
        status = write_operand(pipeline, &pipeline->z, host->z);
    if (status == CB_OK)
        status = write_operand(pipeline, &pipeline->dst, host->dst);
    if (status == CB_OK && host->dst && pipeline->poison_dst.native)
        status = run_untimed(pipeline, &pipeline->poison_dst, 1);
    if (status == CB_OK && !pipeline->times_conversions)
        status = run_untimed(pipeline, pipeline->kernels, pipeline->convolution);
    return status;
}

static cb_status download(cb_plan *plan, void *dst, bool *overran)
{
    const cb_pipeline *pipeline = plan->state;
    const int after = pipeline->convolution + 1;
    cb_status status = CB_OK;
    if (!pipeline->times_conversions)
        status = run_untimed(pipeline, pipeline->kernels + after, pipeline->kernel_count - after);
    if (status == CB_OK)
        status = cb_gpu_read(pipeline->gpu, pipeline->dst.plain, 0, dst, pipeline->dst.plain->bytes);
    return status == CB_OK ? check_guards(pipeline, overran) : status;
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
    .describe = cb_gpu_describe,
    .upload = upload,
    .time = time_runs,
    .download = download,
    .ceilings = cb_gpu_ceilings,
};
