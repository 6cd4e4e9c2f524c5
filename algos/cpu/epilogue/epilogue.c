#include "algos/cpu/epilogue/epilogue.h"

#include <math.h>
#include <stdlib.h>

static cb_status copy_full_bias(cb_epilogue *e, const cb_plan *plan, const void *bias, cb_dtype sum_dtype)
{
    const cb_tensor *dst = &plan->dst;
    const cb_dtype bias_dtype = cb_bias_dtype(&plan->request.problem);
    const int64_t pixel_stride = cb_tensor_pixel_stride(dst);
    e->full_bias = cb_alloc(cb_tensor_bytes(dst) / cb_dtype_bytes(dst->dtype) * sizeof(float));
    if (!e->full_bias)
        return CB_NO_MEMORY;
    for (int64_t n = 0, from = 0; n < dst->n; n++) {
        for (int64_t c = 0; c < dst->c; c++) {
            const int64_t first = cb_tensor_offset(dst, n, c, 0, 0);
            for (int64_t pixel = 0; pixel < dst->h * dst->w; pixel++)
                cb_store(sum_dtype, e->full_bias, first + pixel * pixel_stride, cb_load(bias_dtype, bias, from++));
        }
    }
    return CB_OK;
}

static cb_status set_quantisation(cb_epilogue *e, int64_t channels, const cb_weights *weights)
{
    e->step = weights->dst_scale;
    e->inverse_step = 1 / e->step;
    e->zero_point = weights->dst_zero_point;
    e->steps_per_unit = cb_alloc((channels + CB_CHANNEL_SLACK) * sizeof(float));
    if (!e->steps_per_unit)
        return CB_NO_MEMORY;
    for (int64_t c = 0; c < channels; c++) {
        const double filter_scale = weights->filter_scales ? weights->filter_scales[c] : 1;
        e->steps_per_unit[c] = (float)(weights->src_scale * filter_scale / weights->dst_scale);
    }
    return CB_OK;
}

static void set_bounds(cb_epilogue *e)
{
    e->bounds_activate = cb_act_only_clamps(e->act) && !e->adds_z_after;
    const cb_act act = e->bounds_activate ? e->act : CB_ACT_IDENTITY;
    e->low = act == CB_ACT_IDENTITY ? -INFINITY : 0;
    e->high = act == CB_ACT_RELU6 ? 6 / e->step : INFINITY;
    if (e->steps_per_unit) {
        const float least = e->dst_dtype == CB_U8 ? (float)-e->zero_point : INT8_MIN;
        e->low = fmaxf(e->low, least);
        e->high = nearbyintf(fminf(e->high, least + UINT8_MAX));
    }
}

static void choose_finish(cb_epilogue *e, const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_finishers *finishers = CB_FOR_BF16(cb_finish, request->target.isa);
    bool fits = !p->dst_s32;
    for (int64_t c = 0; e->steps_per_unit && c < p->oc; c++)
        fits &= fabsf(e->steps_per_unit[c]) < 1; /* or a scaled sum might not fit an int32 */
    e->only_narrows = fits && cb_epilogue_only_clamps(p) && p->dtype != CB_F32;
    e->only_leaks = fits && cb_epilogue_fits_registers(p) && p->act == CB_ACT_LEAKY_RELU && p->act_alpha >= -1;
    e->finish = e->only_narrows ? finishers->narrowing[e->dst_dtype] : finishers->any;
}

cb_status cb_epilogue_prepare(cb_epilogue *e, const cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    const bool integer = cb_dtype_is_integer(p->dtype);
    const cb_dtype sum_dtype = integer ? CB_S32 : CB_F32;
    cb_problem without_z = *p;
    without_z.z = false;
    const bool adds_z_after = p->z_after && p->act != CB_ACT_IDENTITY;
    *e = (cb_epilogue){
        .channel_bias = cb_alloc((p->oc + CB_CHANNEL_SLACK) * sizeof(float)),
        .is_plain = cb_epilogue_is_plain(p),
        .is_plain_but_for_z = !adds_z_after && cb_epilogue_is_plain(&without_z),
        .dst_dtype = cb_dst_dtype(p),
        .act = p->act,
        .act_alpha = p->act_alpha,
        .adds_z_before = p->z && !adds_z_after,
        .adds_z_after = adds_z_after,
        .step = 1,
    };
    if (!e->channel_bias)
        return CB_NO_MEMORY;
    e->clamp = e->is_plain ? cb_clamp_of(p->act, p->act_alpha) : CB_NO_CLAMP;
    for (int64_t c = 0; c < p->oc && p->bias == CB_BIAS_CHANNEL; c++)
        cb_store(sum_dtype, e->channel_bias, c, cb_load(cb_bias_dtype(p), weights->bias, c));
    if (p->bias == CB_BIAS_FULL && copy_full_bias(e, plan, weights->bias, sum_dtype) != CB_OK)
        return CB_NO_MEMORY;
    if (integer && !p->dst_s32 && set_quantisation(e, p->oc, weights) != CB_OK)
        return CB_NO_MEMORY;
    set_bounds(e);
    choose_finish(e, &plan->request);
    return CB_OK;
}

void cb_epilogue_release(cb_epilogue *e)
{
    free(e->channel_bias);
    free(e->full_bias);
    free(e->steps_per_unit);
}
