/* A design on a device. An algorithm's descriptor is:
 *
 *     .prepare = its own, which returns cb_cuda_prepare(plan, weights, its_designer),
 *     .precompile = its own, which calls cb_cuda_precompile(requests, count, its_designer),
 *     .release = cb_cuda_release, .device = &cb_cuda_device_ops, .version = cb_cuda_version
 */
#ifndef CB_ALGOS_CUDA_RUNTIME_JOB_H
#define CB_ALGOS_CUDA_RUNTIME_JOB_H

#include "algos/cuda/runtime/design.h"
#include "algos/cuda/runtime/operands.h"
#include "algos/device.h"
#include <cuda.h>

/* A channel bias and the scales are followed by this many zeros, so that a tile may read past the last channel. */
enum { CB_CUDA_CHANNEL_SLACK = 512 };

extern const cb_device_ops cb_cuda_device_ops;

cb_status cb_cuda_prepare(cb_plan *plan, const cb_weights *weights, cb_cuda_designer *designer);
void cb_cuda_precompile(const cb_request *requests, int count, cb_cuda_designer *designer);
void cb_cuda_release(cb_plan *plan);
const char *cb_cuda_version(void);

/* The rest is for a design's bind and aim. */
const cb_problem *cb_cuda_problem(const cb_cuda_job *job);
const cb_cuda_design *cb_cuda_design_of(const cb_cuda_job *job);
/* Bind sets `filter`, and sees no src, z or dst. Aim sees everything. Every address is aligned to 256 bytes. */
cb_cuda_operands *cb_cuda_operands_of(cb_cuda_job *job);

/* Copies constant data to device memory that lives as long as the job. */
cb_status cb_cuda_upload(cb_cuda_job *job, const void *host, size_t bytes, cb_cuda_address *address);
/* Copies the one argument of design->kernels[kernel]. */
void cb_cuda_set_argument(cb_cuda_job *job, int kernel, const void *argument, size_t bytes);

/* Dimensions go innermost first. Elements outside the tensor read as zero. */
typedef struct {
    cb_cuda_address address;
    cb_dtype dtype;
    bool as_tf32; /* f32 is rounded on the way in */
    int rank;
    uint64_t dims[5];
    uint64_t strides_bytes[4]; /* of dims[1] onward */
    uint32_t steps[5];         /* every n-th element; 0 means 1 */
    int swizzle_bytes;         /* 0, 32, 64 or 128 */
} cb_cuda_tensor_view;

cb_status cb_cuda_map_tiled(const cb_cuda_tensor_view *view, const uint32_t *box, CUtensorMap *map);
/* The corners are as cuTensorMapEncodeIm2col takes them, width first. */
cb_status cb_cuda_map_im2col(const cb_cuda_tensor_view *view, const int *lower_corner, const int *upper_corner,
                             uint32_t channels, uint32_t pixels, CUtensorMap *map);

#endif
