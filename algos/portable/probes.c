#include "algos/portable/probes.h"

#include "algos/device.h"
#include "algos/portable/devices.h"
#include <math.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 120 << 20, /* over twice an H100's L2, and within the 128 MiB that every GLES device can bind */
    BUFFER_TEXELS = BUFFER_BYTES / (CB_TEXEL_LANES * sizeof(float)),
    GROUP_ITEMS = 128,
    READS = 4,
    CHAINS = 16,
    STEPS = 256,
    TRIALS = 3,
    MOST_GROUPS = 1 << 20
};

static const double least_trial_s = 2e-3;

static cb_status build_probe(const cb_gpu *gpu, cb_gpu_kernel *probe, const cb_gpu_memory *zeros, int chains)
{
    probe->operands[CB_SLOT_SRC] = probe->operands[CB_SLOT_DST] = zeros;
    probe->sizes.steps = STEPS;
    probe->group_items = cb_min(GROUP_ITEMS, gpu->max_group_items);
    probe->groups = chains ? 1 : BUFFER_TEXELS / READS / probe->group_items;
    const cb_define defines[] = {{"TEXELS", BUFFER_TEXELS}, {"READS", READS}, {"CHAINS", chains}, {NULL, 0}};
    return cb_program_build(gpu, probe, "probe.kernel", NULL, defines);
}

cb_status cb_build_eviction(cb_pipeline *pipeline)
{
    const cb_gpu_memory wanted = {.dtype = CB_F32, .bytes = BUFFER_BYTES}, *zeros;
    const cb_status status = cb_pipeline_hand_over(pipeline, wanted, cb_alloc(BUFFER_BYTES), &zeros);
    return status == CB_OK ? build_probe(pipeline->gpu, &pipeline->evict, zeros, 0) : status;
}

/* The best of a few launches, each grown until it is long enough to time. */
static cb_status find_items_per_second(const cb_gpu *gpu, cb_gpu_kernel *probe, double *best)
{
    *best = 0;
    for (int trials = 0; trials < TRIALS;) {
        double seconds;
        const cb_status status = cb_gpu_run(gpu, probe, 1, 1, &seconds);
        if (status != CB_OK)
            return status;
        if (seconds < least_trial_s && probe->groups < MOST_GROUPS) {
            probe->groups *= 2;
        } else {
            *best = fmax(*best, (double)(probe->groups * probe->group_items) / seconds);
            trials++;
        }
    }
    return CB_OK;
}

cb_status cb_gpu_ceilings(const cb_request *request, cb_ceilings *ceilings)
{
    if (cb_dtype_is_integer(request->problem.dtype) || cb_setting_is(&request->settings, "acc", "f16"))
        return cb_fail(CB_DECLINED, "only the peak of f32 arithmetic is measured");
    cb_pipeline pipeline = {.kernel_count = 1};
    cb_gpu_kernel *multiply = &pipeline.kernels[0];
    double reads = 0, multiplies = 0;
    cb_status status = cb_gpu_find(request->target.device, &pipeline.gpu);
    if (status == CB_OK)
        status = cb_build_eviction(&pipeline);
    if (status == CB_OK)
        status = build_probe(pipeline.gpu, multiply, pipeline.evict.operands[CB_SLOT_SRC], CHAINS);
    if (status == CB_OK)
        status = find_items_per_second(pipeline.gpu, &pipeline.evict, &reads);
    if (status == CB_OK)
        status = find_items_per_second(pipeline.gpu, multiply, &multiplies);
    cb_pipeline_empty(&pipeline);
    *ceilings = (cb_ceilings){.flops_per_second = multiplies * STEPS * CHAINS * CB_TEXEL_LANES * 2,
                              .bytes_per_second = reads * READS * CB_TEXEL_LANES * sizeof(float)};
    return status;
}
