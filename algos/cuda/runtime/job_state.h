/* The inside of a job: for the runtime, and for a module that calls a library as well as kernels. */
#ifndef CB_ALGOS_CUDA_RUNTIME_JOB_STATE_H
#define CB_ALGOS_CUDA_RUNTIME_JOB_STATE_H

#include "algos/cuda/runtime/conversion.h"
#include "algos/cuda/runtime/job.h"
#include "algos/cuda/runtime/timer.h"
#include "algos/device.h"

enum { CB_CUDA_MAX_CONSTANTS = 16 };

struct cb_cuda_job {
    cb_request request;
    cb_cuda_design design;
    cb_cuda_operands operands;
    cb_cuda_timer timer;
    cb_buffers timed; /* what the timer runs it on */
    cb_cuda_conversion conversions[CB_CUDA_TENSORS];
    cb_device_buffer workspace, constants[CB_CUDA_MAX_CONSTANTS];
    int constant_count;
    cb_cuda_launch launches[CB_CUDA_MAX_KERNELS];
    bool has_own_argument[CB_CUDA_MAX_KERNELS];

    /* Optional: takes the place of the design's kernels between the conversions, and may launch them itself. */
    struct {
        cb_status (*enqueue)(cb_cuda_job *job, CUstream stream);
        void *state, *owner;   /* what enqueue runs, and what releases the job */
        double other_format_s; /* if known, how much longer it would take in nchw for nhwc, or the reverse */
    } library;
};

/* Destroy follows even when it fails. */
cb_status cb_cuda_job_create(const cb_request *request, const cb_cuda_gpu *gpu, const cb_cuda_design *design,
                             const cb_weights *weights, cb_cuda_job **job);
void cb_cuda_job_destroy(cb_cuda_job *job);

/* As cb_device_ops.enqueue, on the current device. */
cb_status cb_cuda_job_enqueue(cb_cuda_job *job, const cb_buffers *on_device);
/* Gives the timer its tensors. */
void cb_cuda_job_attach(cb_cuda_job *job, const cb_device_tensors *tensors);

/* Sets the plan's layouts, workspace and variant from the job that is its state. */
void cb_cuda_publish(cb_plan *plan);

cb_status cb_cuda_ceilings(const cb_request *given, cb_ceilings *ceilings);
bool cb_cuda_clock(int device, cb_device_clock *clock);

#endif
