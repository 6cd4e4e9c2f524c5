#include "algos/peers/onednn/api.h"
#include "layouts/axis.h"

#include <oneapi/dnnl/dnnl_debug.h>
#include <stdlib.h>

static const dnnl_data_type_t data_types[] = {
    [CB_F32] = dnnl_f32, [CB_F16] = dnnl_f16, [CB_BF16] = dnnl_bf16,
    [CB_S8] = dnnl_s8,   [CB_U8] = dnnl_u8,   [CB_S32] = dnnl_s32,
};

cb_status cb_dnnl_check(dnnl_status_t status, const char *doing)
{
    if (status == dnnl_success)
        return CB_OK;
    const cb_status ours = status == dnnl_unimplemented   ? CB_DECLINED
                           : status == dnnl_out_of_memory ? CB_NO_MEMORY
                                                          : CB_FAILED;
    return cb_fail(ours, "oneDNN cannot %s: %s", doing, dnnl_status2str(status));
}

typedef struct {
    dnnl_dims_t strides, gaps, before, after;
} window;

static window window_of(const cb_problem *p, int axes)
{
    window w = {0};
    for (int i = 0; i < axes; i++) {
        const cb_axis axis = cb_axis_of(p, CB_SPATIAL_AXES - axes + i);
        w.strides[i] = axis.stride;
        w.gaps[i] = axis.dilation - 1;
        w.before[i] = axis.pad_before;
        w.after[i] = axis.pad_after - axis.output_pad;
    }
    return w;
}

static dnnl_alg_kind_t forward_kind(cb_dnnl_method method)
{
    return method.algorithm == CB_DNNL_WINOGRAD ? dnnl_convolution_winograd : dnnl_convolution_direct;
}

#if DNNL_VERSION_MAJOR >= 3

cb_dnnl_desc *cb_dnnl_desc_create(int rank, const dnnl_dim_t *dims, cb_dtype dtype, dnnl_format_tag_t tag)
{
    cb_dnnl_desc *desc = NULL;
    return dnnl_memory_desc_create_with_tag(&desc, rank, dims, data_types[dtype], tag) == dnnl_success ? desc : NULL;
}

void cb_dnnl_desc_destroy(cb_dnnl_desc *desc)
{
    dnnl_memory_desc_destroy(desc);
}

dnnl_status_t cb_dnnl_append_eltwise(dnnl_post_ops_t ops, dnnl_alg_kind_t kind, float alpha, float beta)
{
    return dnnl_post_ops_append_eltwise(ops, kind, alpha, beta);
}

dnnl_status_t cb_dnnl_append_sum(dnnl_post_ops_t ops)
{
    return dnnl_post_ops_append_sum(ops, 1, 0, dnnl_data_type_undef);
}

dnnl_status_t cb_dnnl_expect_scales(dnnl_primitive_attr_t attr, const cb_problem *problem, const float *scales)
{
    (void)scales;
    enum { OVER_OC = 1, OVER_GROUPS_AND_OC = 3 }; /* masks of the filter's dimensions */
    return dnnl_primitive_attr_set_scales_mask(attr, DNNL_ARG_WEIGHTS,
                                               problem->groups > 1 ? OVER_GROUPS_AND_OC : OVER_OC);
}

dnnl_status_t cb_dnnl_expect_src_zero_point(dnnl_primitive_attr_t attr)
{
    return dnnl_primitive_attr_set_zero_points_mask(attr, DNNL_ARG_SRC, 0);
}

dnnl_status_t cb_dnnl_describe_convolution(dnnl_primitive_desc_t *convolution, dnnl_engine_t engine,
                                           cb_dnnl_method method, int choice, const cb_problem *problem,
                                           const cb_dnnl_operands *operands, const_dnnl_primitive_attr_t attr)
{
    const window w = window_of(problem, method.axes);
    const cb_dnnl_desc *src = operands->src, *filter = operands->filter, *bias = operands->bias, *dst = operands->dst;
    dnnl_status_t status;
    if (method.algorithm == CB_DNNL_BACKWARD_DATA)
        status = dnnl_convolution_backward_data_primitive_desc_create(convolution, engine, dnnl_convolution_direct, dst,
                                                                      filter, src, w.strides, w.gaps, w.before, w.after,
                                                                      NULL, attr);
    else if (problem->transposed)
        status = dnnl_deconvolution_forward_primitive_desc_create(convolution, engine, dnnl_forward_inference,
                                                                  dnnl_deconvolution_direct, src, filter, bias, dst,
                                                                  w.strides, w.gaps, w.before, w.after, attr);
    else
        status = dnnl_convolution_forward_primitive_desc_create(convolution, engine, dnnl_forward_inference,
                                                                forward_kind(method), src, filter, bias, dst, w.strides,
                                                                w.gaps, w.before, w.after, attr);
    for (int i = 0; i < choice && !status; i++)
        status = dnnl_primitive_desc_next_impl(*convolution) ? dnnl_unimplemented : dnnl_success;
    return status;
}

dnnl_status_t cb_dnnl_describe_addition(dnnl_primitive_desc_t *addition, dnnl_engine_t engine, const cb_dnnl_desc *dst,
                                        const cb_dnnl_desc *bias, const_dnnl_primitive_attr_t attr)
{
    return dnnl_binary_primitive_desc_create(addition, engine, dnnl_binary_add, dst, bias, dst, attr);
}

#else

cb_dnnl_desc *cb_dnnl_desc_create(int rank, const dnnl_dim_t *dims, cb_dtype dtype, dnnl_format_tag_t tag)
{
    cb_dnnl_desc *desc = malloc(sizeof *desc);
    if (desc && dnnl_memory_desc_init_by_tag(desc, rank, dims, data_types[dtype], tag) == dnnl_success)
        return desc;
    free(desc);
    return NULL;
}

void cb_dnnl_desc_destroy(cb_dnnl_desc *desc)
{
    free(desc);
}

dnnl_status_t cb_dnnl_append_eltwise(dnnl_post_ops_t ops, dnnl_alg_kind_t kind, float alpha, float beta)
{
    return dnnl_post_ops_append_eltwise(ops, 1, kind, alpha, beta);
}

dnnl_status_t cb_dnnl_append_sum(dnnl_post_ops_t ops)
{
    return dnnl_post_ops_append_sum(ops, 1);
}

/* Version 2's fast kernels want the values now, and ignore the argument at run time. */
dnnl_status_t cb_dnnl_expect_scales(dnnl_primitive_attr_t attr, const cb_problem *problem, const float *scales)
{
    enum { OVER_CHANNELS = 2 }; /* a mask of dst's dimensions */
    return dnnl_primitive_attr_set_output_scales(attr, problem->oc, OVER_CHANNELS, scales);
}

dnnl_status_t cb_dnnl_expect_src_zero_point(dnnl_primitive_attr_t attr)
{
    const int32_t at_run_time = DNNL_RUNTIME_S32_VAL;
    return dnnl_primitive_attr_set_zero_points(attr, DNNL_ARG_SRC, 1, 0, &at_run_time);
}

dnnl_status_t cb_dnnl_describe_convolution(dnnl_primitive_desc_t *convolution, dnnl_engine_t engine,
                                           cb_dnnl_method method, int choice, const cb_problem *problem,
                                           const cb_dnnl_operands *operands, const_dnnl_primitive_attr_t attr)
{
    const window w = window_of(problem, method.axes);
    const cb_dnnl_desc *src = operands->src, *filter = operands->filter, *bias = operands->bias, *dst = operands->dst;
    dnnl_convolution_desc_t operation; /* a deconvolution's has the same type */
    dnnl_primitive_desc_iterator_t list = NULL;
    dnnl_status_t status;
    if (method.algorithm == CB_DNNL_BACKWARD_DATA)
        status = dnnl_dilated_convolution_backward_data_desc_init(&operation, dnnl_convolution_direct, dst, filter, src,
                                                                  w.strides, w.gaps, w.before, w.after);
    else if (problem->transposed)
        status =
            dnnl_dilated_deconvolution_forward_desc_init(&operation, dnnl_forward_inference, dnnl_deconvolution_direct,
                                                         src, filter, bias, dst, w.strides, w.gaps, w.before, w.after);
    else
        status =
            dnnl_dilated_convolution_forward_desc_init(&operation, dnnl_forward_inference, forward_kind(method), src,
                                                       filter, bias, dst, w.strides, w.gaps, w.before, w.after);
    if (!status)
        status = dnnl_primitive_desc_iterator_create(&list, &operation, attr, engine, NULL);
    for (int i = 0; i < choice && !status; i++)
        status = dnnl_primitive_desc_iterator_next(list) ? dnnl_unimplemented : dnnl_success;
    if (!status && !(*convolution = dnnl_primitive_desc_iterator_fetch(list)))
        status = dnnl_out_of_memory;
    dnnl_primitive_desc_iterator_destroy(list);
    return status;
}

dnnl_status_t cb_dnnl_describe_addition(dnnl_primitive_desc_t *addition, dnnl_engine_t engine, const cb_dnnl_desc *dst,
                                        const cb_dnnl_desc *bias, const_dnnl_primitive_attr_t attr)
{
    dnnl_binary_desc_t operation;
    const dnnl_status_t status = dnnl_binary_desc_init(&operation, dnnl_binary_add, dst, bias, dst);
    return status ? status : dnnl_primitive_desc_create(addition, &operation, attr, engine, NULL);
}

#endif
