#include "algos/peers/onednn/fusion.h"

#include <stdlib.h>

/* The others give the same in any unit, but for relu6's bound. */
static bool needs_real_values(cb_act act)
{
    return act != CB_ACT_IDENTITY && act != CB_ACT_RELU && act != CB_ACT_RELU6 && act != CB_ACT_LEAKY_RELU;
}

static bool adds_z_before(const cb_problem *problem)
{
    return problem->z && !problem->z_after;
}

static cb_status derive_scales(cb_dnnl_fusion *fusion, const cb_problem *problem, const cb_weights *weights)
{
    const double unit = needs_real_values(problem->act) && !adds_z_before(problem) ? 1 : weights->dst_scale;
    fusion->dst_step = weights->dst_scale;
    fusion->dst_zero_point = weights->dst_zero_point;
    fusion->scales = cb_alloc(problem->oc * sizeof(float));
    if (!fusion->scales)
        return CB_NO_MEMORY;
    for (int64_t oc = 0; oc < problem->oc; oc++) {
        const double filter_scale = weights->filter_scales ? weights->filter_scales[oc] : 1;
        fusion->scales[oc] = filter_scale * weights->src_scale / unit;
    }
    return CB_OK;
}

static cb_status convert_bias(cb_dnnl_fusion *fusion, const cb_problem *problem, const void *bias)
{
    const bool is_full = problem->bias == CB_BIAS_FULL;
    const bool we_scale = fusion->scales && (is_full || !CB_DNNL_SCALES_THE_BIAS);
    const int64_t elems = cb_bias_elems(problem), pixels = is_full ? cb_dst_pixels(problem) : 1;

    fusion->bias_dtype = cb_dtype_is_integer(problem->dtype) ? CB_F32 : problem->dtype;
    fusion->bias = cb_alloc(elems * cb_dtype_bytes(fusion->bias_dtype));
    if (!fusion->bias)
        return CB_NO_MEMORY;
    for (int64_t i = 0; i < elems; i++) {
        const double scale = we_scale ? fusion->scales[i / pixels % problem->oc] : 1;
        cb_store(fusion->bias_dtype, fusion->bias, i, cb_load(cb_bias_dtype(problem), bias, i) * scale);
    }
    return CB_OK;
}

cb_status cb_dnnl_fusion_init(cb_dnnl_fusion *fusion, const cb_problem *problem, const cb_weights *weights)
{
    *fusion = (cb_dnnl_fusion){.dst_step = 1, .src_zero_point = problem->dtype == CB_U8 ? weights->src_zero_point : 0};
    cb_status status = CB_OK;
    if (cb_dtype_is_integer(problem->dtype) && !problem->dst_s32)
        status = derive_scales(fusion, problem, weights);
    if (!status && problem->bias != CB_BIAS_NONE)
        status = convert_bias(fusion, problem, weights->bias);
    return status;
}

void cb_dnnl_fusion_release(cb_dnnl_fusion *fusion)
{
    free(fusion->bias);
    free(fusion->scales);
}

static dnnl_status_t append_addition(dnnl_post_ops_t ops, const cb_dnnl_desc *addend)
{
    return addend ? dnnl_post_ops_append_binary(ops, dnnl_binary_add, addend) : dnnl_success;
}

static dnnl_status_t append_linear(dnnl_post_ops_t ops, float factor, float offset)
{
    return factor == 1 && offset == 0 ? dnnl_success : cb_dnnl_append_eltwise(ops, dnnl_eltwise_linear, factor, offset);
}

static dnnl_status_t append_activation(dnnl_post_ops_t ops, const cb_problem *problem, float step)
{
    switch (problem->act) {
    case CB_ACT_RELU:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_relu, 0, 0);
    case CB_ACT_RELU6:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_clip, 0, 6 / step);
    case CB_ACT_SIGMOID:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_logistic, 0, 0);
    case CB_ACT_HSWISH:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_hardswish, CB_DNNL_HSWISH_ALPHA, CB_DNNL_HSWISH_BETA);
    case CB_ACT_SILU:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_swish, 1, 0);
    case CB_ACT_GELU:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_gelu_erf, 0, 0);
    case CB_ACT_GELU_TANH:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_gelu_tanh, 0, 0);
    case CB_ACT_TANH:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_tanh, 0, 0);
    case CB_ACT_LEAKY_RELU:
        return cb_dnnl_append_eltwise(ops, dnnl_eltwise_relu, problem->act_alpha, 0);
    case CB_ACT_IDENTITY:
        return dnnl_success;
    }
    return dnnl_invalid_arguments;
}

static dnnl_status_t append_z(dnnl_post_ops_t ops, const cb_dnnl_desc *z, bool sums_z)
{
    return z && sums_z ? cb_dnnl_append_sum(ops) : append_addition(ops, z);
}

/* What the activation's argument must be multiplied by. */
static float activation_unit(const cb_dnnl_fusion *fusion, const cb_problem *problem)
{
    return needs_real_values(problem->act) ? fusion->dst_step : 1;
}

static int addend_arg(int post_op)
{
    return DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_op) | DNNL_ARG_SRC_1;
}

int cb_dnnl_full_bias_arg(const cb_problem *problem)
{
    return addend_arg(adds_z_before(problem));
}

int cb_dnnl_z_arg(const cb_dnnl_fusion *fusion, const cb_problem *problem)
{
    const int others = (problem->bias == CB_BIAS_FULL) + (problem->act != CB_ACT_IDENTITY) +
                       (1 / activation_unit(fusion, problem) != 1);
    return addend_arg(problem->z_after ? others : 0);
}

/* A stored z brings dst's zero point with it. */
static dnnl_status_t set_post_ops(dnnl_primitive_attr_t attr, const cb_dnnl_fusion *fusion, const cb_problem *problem,
                                  const cb_dnnl_desc *full_bias, const cb_dnnl_desc *z, bool sums_z)
{
    const float to_real = activation_unit(fusion, problem);
    const cb_dnnl_desc *z_before = problem->z_after ? NULL : z, *z_after = problem->z_after ? z : NULL;
    dnnl_post_ops_t ops = NULL;
    dnnl_status_t status = dnnl_post_ops_create(&ops);
    if (!status)
        status = append_z(ops, z_before, sums_z);
    if (!status)
        status = append_addition(ops, full_bias);
    if (!status && z_before)
        status = append_linear(ops, to_real, -fusion->dst_zero_point * to_real);
    if (!status)
        status = append_activation(ops, problem, fusion->dst_step);
    if (!status)
        status = append_linear(ops, 1 / to_real, z_after ? 0 : fusion->dst_zero_point);
    if (!status)
        status = append_z(ops, z_after, sums_z);
    if (!status)
        status = dnnl_primitive_attr_set_post_ops(attr, ops);
    dnnl_post_ops_destroy(ops);
    return status;
}

dnnl_status_t cb_dnnl_fuse(dnnl_primitive_attr_t attr, const cb_dnnl_fusion *fusion, const cb_problem *problem,
                           const cb_dnnl_desc *full_bias, const cb_dnnl_desc *z, bool sums_z)
{
    dnnl_status_t status = set_post_ops(attr, fusion, problem, full_bias, z, sums_z);
    if (!status && fusion->scales)
        status = cb_dnnl_expect_scales(attr, problem, fusion->scales);
    if (!status && fusion->src_zero_point)
        status = cb_dnnl_expect_src_zero_point(attr);
    return status;
}
