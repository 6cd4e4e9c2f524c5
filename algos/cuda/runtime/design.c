#include "algos/cuda/runtime/compiler.h"
#include "algos/cuda/runtime/driver.h"
#include "layouts/axis.h"
#include "layouts/fields.h"
#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static char *next_define(cb_cuda_kernel *kernel)
{
    assert(kernel->define_count < CB_CUDA_MAX_DEFINES);
    return kernel->defines[kernel->define_count++];
}

void cb_cuda_define(cb_cuda_kernel *kernel, const char *name, int64_t value)
{
    snprintf(next_define(kernel), CB_CUDA_DEFINE_BYTES, "-D%s=%" PRId64, name, value);
}

void cb_cuda_define_along(cb_cuda_kernel *kernel, const char *name, int axis, int64_t value)
{
    snprintf(next_define(kernel), CB_CUDA_DEFINE_BYTES, "-D%s_%c=%" PRId64, name, "DHW"[axis], value);
}

/* A layer that stands for a transposed one may have negative paddings. */
static double padded_src_elems(const cb_problem *p)
{
    double elems = p->n * p->ic;
    for (int i = 0; i < CB_SPATIAL_AXES; i++) {
        const cb_axis axis = cb_axis_of(p, i);
        elems *= axis.inputs + cb_max(axis.pad_before, 0) + cb_max(axis.pad_after, 0);
    }
    return elems;
}

static void define_problem(cb_cuda_kernel *kernel, const cb_problem *p)
{
    const double most_elems = fmax(padded_src_elems(p), cb_max(cb_dst_elems(p), cb_filter_elems(p)));
    uint32_t alpha_bits = 0;
    memcpy(&alpha_bits, &p->act_alpha, sizeof alpha_bits);
    const struct {
        const char *name;
        int64_t value;
    } constants[] = {
        {"CB_N", p->n},
        {"CB_IC", p->ic},
        {"CB_IH", p->ih},
        {"CB_IW", p->iw},
        {"CB_OC", p->oc},
        {"CB_OH", cb_oh(p)},
        {"CB_OW", cb_ow(p)},
        {"CB_KH", p->kh},
        {"CB_KW", p->kw},
        {"CB_GROUPS", p->groups},
        {"CB_STRIDE_H", p->stride_h},
        {"CB_STRIDE_W", p->stride_w},
        {"CB_PAD_TOP", p->pad_top},
        {"CB_PAD_LEFT", p->pad_left},
        {"CB_DILATION_H", p->dilation_h},
        {"CB_DILATION_W", p->dilation_w},
        {"CB_ID", p->id},
        {"CB_OD", cb_od(p)},
        {"CB_KD", p->kd},
        {"CB_STRIDE_D", p->stride_d},
        {"CB_PAD_FRONT", p->pad_front},
        {"CB_DILATION_D", p->dilation_d},
        {"CB_DTYPE", p->dtype},
        {"CB_DST_DTYPE", cb_dst_dtype(p)},
        {"CB_BIAS", p->bias},
        {"CB_IS_RELU", p->act == CB_ACT_RELU},
        {"CB_ACT_ALPHA_BITS", alpha_bits},
        {"CB_Z", p->z},
        {"CB_Z_AFTER", p->z_after},
        {"CB_LARGE", most_elems > INT32_MAX / 2.0},
    };
    for (size_t i = 0; i < CB_COUNT(constants); i++)
        cb_cuda_define(kernel, constants[i].name, constants[i].value);
    snprintf(next_define(kernel), CB_CUDA_DEFINE_BYTES, "-DCB_ACT=%s", cb_field_get(p, CB_FIELD_ACT).text);
}

cb_cuda_kernel cb_cuda_bare_kernel(const char *file, const char *entry)
{
    return (cb_cuda_kernel){.file = file, .entry = entry, .grid = {1, 1, 1}, .threads = 1, .cluster = {1, 1, 1}};
}

cb_cuda_kernel *cb_cuda_add_kernel(cb_cuda_design *design, const cb_problem *problem, const char *file,
                                   const char *entry)
{
    assert(design->kernel_count < CB_CUDA_MAX_KERNELS);
    cb_cuda_kernel *kernel = &design->kernels[design->kernel_count++];
    *kernel = cb_cuda_bare_kernel(file, entry);
    define_problem(kernel, problem);
    return kernel;
}

cb_status cb_cuda_gpu_for(const cb_request *request, cb_cuda_gpu *gpu)
{
    static const char *const names[] = {"80", "90", NULL};
    static const cb_cuda_gpu described[] = {
        {.sm = 80, .multiprocessors = 108, .shared_bytes = 163 << 10, .l2_bytes = 40 << 20}, /* A100 */
        {.sm = 90, .multiprocessors = 132, .shared_bytes = 227 << 10, .l2_bytes = 50 << 20}, /* H100 SXM */
    };
    if (cb_cuda_compiler_status())
        return CB_DECLINED;
    const char *sm = cb_cuda_compile_only();
    if (!sm)
        return cb_cuda_query(request->target.device, gpu);

    int index = 0;
    const cb_status status = cb_parse_name("CONVBIAS_CUDA_COMPILE_FOR", names, sm, &index);
    *gpu = described[index];
    gpu->rates = &cb_hopper_rates;
    return status;
}
