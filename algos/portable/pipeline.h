/* A plan's state: its memory on the device, and its convolution kernel with the conversions around it. */
#ifndef CB_ALGOS_PORTABLE_PIPELINE_H
#define CB_ALGOS_PORTABLE_PIPELINE_H

#include "algos/portable/program.h"
#include "algos/portable/texels.h"

/* The claim of every kernel that ends in the epilogue of common.kernel. */
#define CB_TAKES_PORTABLE_EPILOGUE CB_TAKES_FULL_EPILOGUE

enum {
    CB_PIPELINE_KERNELS = 4,  /* src in, z in, the convolution, dst out */
    CB_PIPELINE_MEMORIES = 14 /* src, z and dst twice each, 4 tables of offsets, 3 of weights, and one to evict */
};

/* src, z or dst. */
typedef struct {
    /* The caller's buffer, in the plan's layout. Until the kernels are built and tried, a stand-in. */
    cb_gpu_memory *plain;
    const cb_gpu_memory *texels; /* what the convolution works on: the same, unless it is converted */
} cb_pipeline_operand;

typedef struct {
    const cb_gpu *gpu;
    cb_texel_layout layout;
    bool uses_images;
    cb_pipeline_operand src, z, dst;

    cb_gpu_memory memories[CB_PIPELINE_MEMORIES];
    int memory_count;

    /* With no format asked for, conversions only stand in for the transfer to and from images, and are not timed. */
    cb_gpu_kernel kernels[CB_PIPELINE_KERNELS];
    int kernel_count, convolution;
    bool times_conversions;
    bool borrows_tensors;
    bool was_refused; /* the driver would not build or launch the convolution */

    cb_gpu_kernel poison_dst; /* carries an uploaded dst through to its texels, where they are converted */
    cb_gpu_kernel evict;      /* built when first needed */
} cb_pipeline;

/* What every algorithm here needs of a request: NULL, or the reason to decline. */
const char *cb_pipeline_declines(const cb_request *request);

bool cb_pipeline_images_fit(const cb_gpu *gpu, const cb_texel_layout *layout, int64_t tile_channels);

/* Sets the plan's state, layouts and workspace, and builds all but the convolution, which lacks its weights, tiling and
 * program. */
cb_status cb_pipeline_create(cb_plan *plan, const cb_weights *weights, const cb_texel_layout *layout, bool uses_images);
void cb_pipeline_release(cb_plan *plan);

/* Gives the convolution its weights: packed, or as they are. */
cb_status cb_pipeline_pack_filter(cb_plan *plan, const void *filter, int64_t tile_channels);
cb_status cb_pipeline_copy_filter(cb_plan *plan, const void *filter);

/* Makes the memory that `wanted` describes, which the pipeline owns. It frees `contents`, which may be NULL from a
 * failed cb_alloc. */
cb_status cb_pipeline_hand_over(cb_pipeline *pipeline, cb_gpu_memory wanted, void *contents,
                                const cb_gpu_memory **memory);
/* Makes the kernels run on these, which the pipeline does not own. */
void cb_pipeline_borrow(cb_pipeline *pipeline, const cb_device_tensors *tensors);
/* Releases its kernels and memory. */
void cb_pipeline_empty(cb_pipeline *pipeline);

static inline cb_gpu_kernel *cb_pipeline_convolution(cb_pipeline *pipeline)
{
    return &pipeline->kernels[pipeline->convolution];
}

/* Builds the convolution from `file`, and notes timed conversions in the plan's variant. */
cb_status cb_pipeline_finish(cb_plan *plan, const char *file, const cb_define *defines);

#endif
