#include "algos/cuda/runtime/job_state.h"
#include <assert.h>
#include <stdlib.h>

const cb_problem *cb_cuda_problem(const cb_cuda_job *job)
{
    return &job->request.problem;
}

const cb_cuda_design *cb_cuda_design_of(const cb_cuda_job *job)
{
    return &job->design;
}

cb_cuda_operands *cb_cuda_operands_of(cb_cuda_job *job)
{
    return &job->operands;
}

cb_status cb_cuda_upload(cb_cuda_job *job, const void *host, size_t bytes, cb_cuda_address *address)
{
    assert(job->constant_count < CB_CUDA_MAX_CONSTANTS);
    cb_device_buffer *buffer = &job->constants[job->constant_count++];
    const cb_status status = cb_cuda_buffer_create(buffer, bytes, false);
    *address = buffer->address;
    return status ? status : cb_cuda_write(job->request.target.device, buffer, 0, host, bytes);
}

void cb_cuda_set_argument(cb_cuda_job *job, int kernel, const void *argument, size_t bytes)
{
    job->has_own_argument[kernel] = true;
    cb_cuda_launch_set_argument(&job->launches[kernel], argument, bytes);
}

static size_t channel_array_bytes(const cb_problem *p)
{
    return (p->oc + CB_CUDA_CHANNEL_SLACK) * sizeof(float);
}

static cb_status upload_bias(cb_cuda_job *job, const void *bias)
{
    const cb_problem *p = &job->request.problem;
    cb_tensor laid_out = cb_dst_tensor(p, job->design.format);
    laid_out.dtype = cb_bias_dtype(p);
    const size_t bytes = p->bias == CB_BIAS_FULL ? cb_tensor_bytes(&laid_out) : channel_array_bytes(p);
    void *values = cb_alloc(bytes);
    if (!values)
        return CB_NO_MEMORY;

    if (p->bias == CB_BIAS_FULL) {
        const cb_tensor plain = cb_tensor_as(&laid_out, CB_NCHW);
        cb_reorder(&plain, bias, &laid_out, values);
    } else {
        for (int64_t c = 0; c < p->oc; c++)
            cb_store(laid_out.dtype == CB_S32 ? CB_S32 : CB_F32, values, c, cb_load(laid_out.dtype, bias, c));
    }
    const cb_status status = cb_cuda_upload(job, values, bytes, &job->operands.bias);
    free(values);
    return status;
}

static cb_status upload_quantisation(cb_cuda_job *job, const cb_weights *weights)
{
    const cb_problem *p = &job->request.problem;
    job->operands.dst_scale = weights->dst_scale;
    job->operands.inverse_dst_scale = 1 / weights->dst_scale;
    job->operands.src_zero_point = weights->src_zero_point;
    job->operands.dst_zero_point = weights->dst_zero_point;

    float *scales = cb_alloc(channel_array_bytes(p));
    if (!scales)
        return CB_NO_MEMORY;
    for (int64_t c = 0; c < p->oc; c++)
        scales[c] = weights->src_scale * (weights->filter_scales ? weights->filter_scales[c] : 1);
    const cb_status status = cb_cuda_upload(job, scales, channel_array_bytes(p), &job->operands.scales);
    free(scales);
    return status;
}

static cb_status create_operands(cb_cuda_job *job, const cb_weights *weights)
{
    const cb_problem *p = &job->request.problem;
    cb_status status = cb_cuda_buffer_create(&job->workspace, job->design.workspace_bytes, true);
    for (int tensor = 0; !status && tensor < CB_CUDA_TENSORS; tensor++)
        status = cb_cuda_conversion_create(&job->conversions[tensor], &job->request, job->design.format, tensor,
                                           &job->timer.gpu);
    job->operands.workspace = job->workspace.address;
    if (!status && p->bias != CB_BIAS_NONE)
        status = upload_bias(job, weights->bias);
    if (!status && cb_dtype_is_integer(p->dtype))
        status = upload_quantisation(job, weights);
    return status;
}

static cb_status aim(cb_cuda_job *job, const cb_buffers *on_device)
{
    job->operands.src = cb_cuda_conversion_aim(&job->conversions[CB_CUDA_SRC], CB_CUDA_SRC, on_device->src);
    job->operands.z = cb_cuda_conversion_aim(&job->conversions[CB_CUDA_Z], CB_CUDA_Z, on_device->z);
    job->operands.dst = cb_cuda_conversion_aim(&job->conversions[CB_CUDA_DST], CB_CUDA_DST, on_device->dst);
    for (int i = 0; i < job->design.kernel_count; i++)
        if (!job->has_own_argument[i])
            cb_cuda_launch_set_argument(&job->launches[i], &job->operands, sizeof job->operands);
    return job->design.aim ? job->design.aim(job) : CB_OK;
}

static cb_status enqueue_kernels(cb_cuda_job *job, CUstream stream)
{
    cb_status status = CB_OK;
    for (int i = 0; !status && i < job->design.kernel_count; i++)
        status = cb_cuda_launch_enqueue(&job->launches[i], stream);
    return status;
}

cb_status cb_cuda_job_enqueue(cb_cuda_job *job, const cb_buffers *on_device)
{
    CUstream stream = on_device->stream;
    cb_status status = aim(job, on_device);
    for (int tensor = CB_CUDA_SRC; !status && tensor <= CB_CUDA_Z; tensor++)
        status = cb_cuda_launch_enqueue(&job->conversions[tensor].launch, stream);
    if (!status)
        status = job->library.enqueue ? job->library.enqueue(job, stream) : enqueue_kernels(job, stream);
    return status ? status : cb_cuda_launch_enqueue(&job->conversions[CB_CUDA_DST].launch, stream);
}

static cb_status enqueue_timed(void *context)
{
    cb_cuda_job *job = context;
    job->timed.stream = job->timer.stream;
    return cb_cuda_job_enqueue(job, &job->timed);
}

void cb_cuda_job_attach(cb_cuda_job *job, const cb_device_tensors *tensors)
{
    const cb_buffers next = {.src = cb_cuda_pointer(tensors->src.address),
                             .z = cb_cuda_pointer(tensors->z.address),
                             .dst = cb_cuda_pointer(tensors->dst.address)};
    if (next.src != job->timed.src || next.z != job->timed.z || next.dst != job->timed.dst)
        cb_cuda_timer_forget(&job->timer);
    job->timed = next;
}

cb_status cb_cuda_job_create(const cb_request *request, const cb_cuda_gpu *gpu, const cb_cuda_design *design,
                             const cb_weights *weights, cb_cuda_job **job)
{
    *job = NULL;
    cb_status status = cb_cuda_enter(request->target.device);
    if (status)
        return status;
    if (!(*job = cb_alloc(sizeof **job)))
        return CB_NO_MEMORY;

    (*job)->request = *request;
    (*job)->design = *design;
    status = cb_cuda_timer_create(&(*job)->timer, gpu, enqueue_timed, *job);
    if (!status)
        status = create_operands(*job, weights);
    if (!status && design->bind)
        status = design->bind(*job, weights);
    for (int i = 0; !status && i < design->kernel_count; i++)
        status = cb_cuda_launch_load(&(*job)->launches[i], &design->kernels[i], gpu);
    return status;
}

void cb_cuda_job_destroy(cb_cuda_job *job)
{
    if (!job)
        return;
    if (cb_cuda_enter(job->request.target.device))
        cb_warn("%s", cb_last_error());
    cb_cuda_timer_forget(&job->timer);
    for (int i = 0; i < CB_CUDA_MAX_KERNELS; i++)
        cb_cuda_launch_release(&job->launches[i]);
    for (int i = 0; i < job->constant_count; i++)
        cb_cuda_buffer_release(&job->constants[i]);
    for (int tensor = 0; tensor < CB_CUDA_TENSORS; tensor++)
        cb_cuda_conversion_release(&job->conversions[tensor]);
    cb_cuda_buffer_release(&job->workspace);
    cb_cuda_timer_release(&job->timer);
    free(job);
}
