/* A problem on the device, in nchw or nhwc, as cuDNN is given it. */
#ifndef CB_ALGOS_PEERS_CUDNN_SETUP_H
#define CB_ALGOS_PEERS_CUDNN_SETUP_H

#include "algos/cuda/runtime/job_state.h"
#include "algos/peers/cudnn/backend.h"
#include "layouts/axis.h"

/* The tensors that a graph may name; its virtual ones follow. */
typedef enum {
    CB_CUDNN_SRC = 1,
    CB_CUDNN_FILTER,
    CB_CUDNN_DST,
    CB_CUDNN_SUMS, /* a bare convolution's result: dst itself, unless that is requantised */
    CB_CUDNN_Z,
    CB_CUDNN_BIAS,
    CB_CUDNN_SCALES,
    CB_CUDNN_THREE,
    CB_CUDNN_SIXTH,
    CB_CUDNN_DST_SCALE,
    CB_CUDNN_INVERSE_DST_SCALE,
    CB_CUDNN_TENSORS
} cb_cudnn_tensor;

typedef struct {
    cb_cuda_job *job; /* its one kernel is the pass */
    cudnnHandle_t handle;
    cb_format format;
    cb_problem problem; /* with equal padding on both sides, where that changes nothing */
    bool allows_tf32;
    cb_cuda_address addresses[CB_CUDNN_TENSORS];
    cb_device_buffer scratch; /* cuDNN's workspace */
} cb_cudnn_setup;

static inline bool cb_cudnn_is_requantised(const cb_problem *p)
{
    return cb_dst_dtype(p) == CB_S8;
}

/* Whether dst's scale can be folded into the filter's, which leaves the graph that cuDNN has kernels for. */
static inline bool cb_cudnn_folds_dst_scale(const cb_problem *p)
{
    return p->act == CB_ACT_RELU || p->act == CB_ACT_IDENTITY || p->act == CB_ACT_LEAKY_RELU;
}

static inline bool cb_cudnn_needs_pass(const cb_problem *p)
{
    return p->bias != CB_BIAS_NONE || p->z || p->act != CB_ACT_IDENTITY || cb_cudnn_is_requantised(p);
}

/* A tensor's dimensions, outermost first. Only a 3-D layer's have a depth: some engines take nothing but 2-D. */
typedef struct {
    int rank;
    int64_t dims[2 + CB_SPATIAL_AXES];
} cb_cudnn_shape;

cb_cudnn_shape cb_cudnn_shape_of(const cb_problem *problem, int64_t n, int64_t c, int64_t d, int64_t h, int64_t w);
cb_cudnn_shape cb_cudnn_src_shape(const cb_problem *problem);
cb_cudnn_shape cb_cudnn_filter_shape(const cb_problem *problem);
cb_cudnn_shape cb_cudnn_dst_shape(const cb_problem *problem);

static inline int cb_cudnn_axes(const cb_problem *p)
{
    return cb_is_3d(p) ? 3 : 2;
}

/* The pass, on dst in `format`. */
void cb_cudnn_design(const cb_problem *problem, cb_format format, cb_cuda_design *design);

/* Fills in a zeroed setup. Release follows even when it fails. */
cb_status cb_cudnn_setup_create(cb_cudnn_setup *setup, const cb_request *request, const cb_cuda_gpu *gpu,
                                cb_format format, const cb_weights *weights);
/* Takes src, z and dst from the job, as it is about to run. */
void cb_cudnn_setup_aim(cb_cudnn_setup *setup);
void cb_cudnn_setup_release(cb_cudnn_setup *setup);

#endif
