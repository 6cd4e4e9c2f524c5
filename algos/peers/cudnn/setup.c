#include "algos/peers/cudnn/setup.h"
#include <stdlib.h>

enum { PASS_THREADS = 256, VECTOR_BYTES = 16 };

/* Many engines need equal padding on both sides, and padding after the end that no output reaches is free to change. */
static int64_t evened_padding(const cb_axis *a)
{
    /* A transposed layer is the gradient of the plain one from dst to src, whose stride must hide the output padding.
     */
    const int64_t before = a->pad_before, after = a->pad_after - cb_max(0, a->output_pad - a->stride + 1);
    const int64_t room = (a->transposed ? a->outputs : a->inputs) + before - cb_axis_span(a);
    return room + before >= 0 && (room + before) / a->stride == (room + after) / a->stride ? before : after;
}

static cb_problem evened(const cb_problem *p)
{
    cb_problem result = *p;
    for (int i = 0; i < CB_SPATIAL_AXES; i++) {
        cb_axis a = cb_axis_of(p, i);
        const int64_t after = evened_padding(&a);
        a.output_pad += p->transposed ? after - a.pad_after : 0;
        a.pad_after = after;
        cb_axis_set(&result, i, &a);
    }
    return result;
}

cb_cudnn_shape cb_cudnn_shape_of(const cb_problem *p, int64_t n, int64_t c, int64_t d, int64_t h, int64_t w)
{
    return cb_is_3d(p) ? (cb_cudnn_shape){5, {n, c, d, h, w}} : (cb_cudnn_shape){4, {n, c, h, w}};
}

cb_cudnn_shape cb_cudnn_src_shape(const cb_problem *p)
{
    return cb_cudnn_shape_of(p, p->n, p->ic, p->id, p->ih, p->iw);
}

cb_cudnn_shape cb_cudnn_filter_shape(const cb_problem *p)
{
    return p->transposed ? cb_cudnn_shape_of(p, p->ic, cb_group_oc(p), p->kd, p->kh, p->kw)
                         : cb_cudnn_shape_of(p, p->oc, cb_group_ic(p), p->kd, p->kh, p->kw);
}

cb_cudnn_shape cb_cudnn_dst_shape(const cb_problem *p)
{
    return cb_cudnn_shape_of(p, p->n, p->oc, cb_od(p), cb_oh(p), cb_ow(p));
}

void cb_cudnn_design(const cb_problem *p, cb_format format, cb_cuda_design *design)
{
    const int64_t elems = cb_dst_elems(p);
    const int64_t run = cb_min(elems & -elems, VECTOR_BYTES / (int64_t)cb_dtype_bytes(cb_dst_dtype(p)));
    *design = (cb_cuda_design){.format = format};
    design->workspace_bytes = cb_cudnn_is_requantised(p) ? elems * sizeof(float) : 0;
    cb_cuda_kernel *pass = cb_cuda_add_kernel(design, p, "algos/peers/cudnn/pass.cu", "finish_pass");
    cb_cuda_define(pass, "CB_IS_NHWC", format == CB_NHWC);
    cb_cuda_define(pass, "CB_RUN", run);
    cb_cuda_define(pass, "CB_THREADS", PASS_THREADS);
    pass->threads = PASS_THREADS;
    pass->grid[0] = cb_div_up(elems / run, PASS_THREADS);
    pass->starts_early = true;
}

static cb_status upload_filter(cb_cudnn_setup *s, const void *filter)
{
    const cb_problem *p = &s->problem;
    const cb_cudnn_shape shape = cb_cudnn_filter_shape(p);
    const int64_t n = shape.dims[0], c = shape.dims[1];
    const cb_tensor plain = {CB_NCHW, p->dtype, .n = n, .c = c, .h = p->kd * p->kh, .w = p->kw, .group_channels = c};
    const cb_tensor laid_out = cb_tensor_as(&plain, s->format);
    void *packed = cb_alloc(cb_tensor_bytes(&laid_out));
    if (!packed)
        return CB_NO_MEMORY;
    cb_reorder(&plain, filter, &laid_out, packed);
    const cb_status status = cb_cuda_upload(s->job, packed, cb_tensor_bytes(&laid_out), &s->addresses[CB_CUDNN_FILTER]);
    free(packed);
    return status;
}

/* A fused graph scales the sums first, and then adds a channel bias that is already scaled. */
static cb_status upload_quantisation(cb_cudnn_setup *s, const cb_weights *weights)
{
    const cb_problem *p = &s->problem;
    float *scales = cb_alloc(p->oc * sizeof *scales);
    if (!scales)
        return CB_NO_MEMORY;
    const float unit = weights->src_scale / (cb_cudnn_folds_dst_scale(p) ? weights->dst_scale : 1);
    for (int64_t c = 0; c < p->oc; c++)
        scales[c] = unit * (weights->filter_scales ? weights->filter_scales[c] : 1);
    cb_status status = cb_cuda_upload(s->job, scales, p->oc * sizeof *scales, &s->addresses[CB_CUDNN_SCALES]);
    if (!status && p->bias == CB_BIAS_CHANNEL) {
        for (int64_t c = 0; c < p->oc; c++)
            scales[c] *= (float)((const int32_t *)weights->bias)[c];
        status = cb_cuda_upload(s->job, scales, p->oc * sizeof *scales, &s->addresses[CB_CUDNN_BIAS]);
    }
    free(scales);
    return status;
}

static cb_status upload_weights(cb_cudnn_setup *s, const cb_weights *weights)
{
    const cb_problem *p = &s->problem;
    const float constants[] = {3, 1.0F / 6, weights->dst_scale, 1 / weights->dst_scale};
    cb_status status = upload_filter(s, weights->filter);
    for (size_t i = 0; !status && !cb_cudnn_folds_dst_scale(p) && i < CB_COUNT(constants); i++)
        status = cb_cuda_upload(s->job, &constants[i], sizeof(float), &s->addresses[CB_CUDNN_THREE + i]);
    if (status || cb_cudnn_is_requantised(p))
        return status ? status : upload_quantisation(s, weights);
    if (p->bias != CB_BIAS_CHANNEL)
        return CB_OK;
    return cb_cuda_upload(s->job, weights->bias, p->oc * cb_dtype_bytes(cb_bias_dtype(p)),
                          &s->addresses[CB_CUDNN_BIAS]);
}

cb_status cb_cudnn_setup_create(cb_cudnn_setup *s, const cb_request *request, const cb_cuda_gpu *gpu, cb_format format,
                                const cb_weights *weights)
{
    const cb_problem *p = &request->problem;
    s->format = format;
    s->problem = evened(p);
    s->allows_tf32 = cb_setting_is(&request->settings, "math", "tf32");
    cb_cuda_design design;
    cb_cudnn_design(p, format, &design);
    cb_status status = cb_cuda_job_create(request, gpu, &design, weights, &s->job);
    if (!status)
        status = cb_cudnn_handle(request->target.device, &s->handle);
    if (status)
        return status;

    s->addresses[CB_CUDNN_BIAS] = s->job->operands.bias;
    return upload_weights(s, weights);
}

void cb_cudnn_setup_aim(cb_cudnn_setup *s)
{
    const cb_cuda_operands *operands = &s->job->operands;
    s->addresses[CB_CUDNN_SRC] = operands->src;
    s->addresses[CB_CUDNN_DST] = operands->dst;
    s->addresses[CB_CUDNN_SUMS] = operands->workspace ? operands->workspace : operands->dst;
    s->addresses[CB_CUDNN_Z] = operands->z;
}

void cb_cudnn_setup_release(cb_cudnn_setup *setup)
{
    cb_cuda_job_destroy(setup->job);
    cb_cuda_buffer_release(&setup->scratch);
    setup->job = NULL;
}
