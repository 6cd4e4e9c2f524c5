/* The error of a split product grows with its channel's weights, and a trained filter has a few channels that are far
 * louder than the rest. Those are multiplied in f32, and their results replace the split ones. */
#ifndef CB_ALGOS_CPU_DIRECT_AMX_LOUD_H
#define CB_ALGOS_CPU_DIRECT_AMX_LOUD_H

#include "algos/cpu/gemm/phases.h"
#include "algos/cpu/gemm/strip.h"

typedef struct {
    const cb_strip_kernel *kernel;
    int64_t count, *channels; /* ascending */
    int vectors;              /* in a panel */
    float *bias;
    int64_t *pixel_offsets;
    float *weights;           /* by phase, and then by panel */
    int64_t *segment_offsets; /* by phase */
    int64_t sums_bytes;       /* of one block, in all phases */
    cb_clamping clamp;
} cb_loud;

/* Those with more energy than `most_energy`, for a layer with one group. Release follows even when this fails. */
cb_status cb_loud_prepare(cb_loud *loud, const cb_request *request, const cb_window *window,
                          const cb_epilogue *epilogue, const float *filter, double most_energy);
void cb_loud_release(cb_loud *loud);

double cb_loud_cycles(const cb_request *request, int64_t count);

/* Each handles the loud ones among `channels`, for a block that is still f32. */
void cb_loud_multiply(const cb_loud *loud, const cb_window *window, const cb_block *block, cb_range channels,
                      float *sums);
void cb_loud_finish(const cb_loud *loud, const cb_window *window, const cb_call *call, const cb_epilogue *epilogue,
                    const cb_block *block, cb_range channels, const float *sums);

#endif
