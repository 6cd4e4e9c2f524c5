#include "algos/portable/pipeline.h"

#include "algos/plan.h"
#include "algos/portable/devices.h"
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum { CONVERSION_GROUP_ITEMS = 128 }; /* the most that every GLES device allows */

/* Kernels index with an int, and a work-group may overhang a tensor's end. */
static const int64_t max_elements = INT32_MAX - (1 << 24);

const char *cb_pipeline_declines(const cb_request *request)
{
    if (cb_setting_is(&request->settings, "acc", "f16") && request->problem.dtype != CB_F16)
        return "acc=f16 needs dtype f16";
    return cb_texel_limits(&request->problem);
}

static bool image_fits(const cb_gpu *gpu, const cb_gpu_memory *wanted)
{
    return wanted->width <= gpu->max_image_width && wanted->height <= gpu->max_image_height;
}

static cb_status check_fit(const cb_gpu *gpu, const cb_gpu_memory *wanted)
{
    if (!image_fits(gpu, wanted))
        return cb_fail(CB_DECLINED,
                       "needs an image of %" PRId64 "x%" PRId64 " texels, past the device's %" PRId64 "x%" PRId64,
                       wanted->width, wanted->height, gpu->max_image_width, gpu->max_image_height);
    if ((int64_t)wanted->bytes > gpu->max_buffer_bytes - 2 * (int64_t)CB_DEVICE_GUARD_BYTES)
        return cb_fail(CB_DECLINED, "needs %zu bytes in one piece, past the device's %" PRId64, wanted->bytes,
                       gpu->max_buffer_bytes - 2 * (int64_t)CB_DEVICE_GUARD_BYTES);
    if ((int64_t)(wanted->bytes / cb_dtype_bytes(wanted->dtype)) > max_elements)
        return cb_fail(CB_DECLINED, "needs tensors of at most %" PRId64 " elements", max_elements);
    return CB_OK;
}

/* `contents` may be NULL. */
static cb_status allocate(cb_pipeline *pipeline, cb_gpu_memory wanted, const void *contents,
                          const cb_gpu_memory **memory)
{
    cb_status status = check_fit(pipeline->gpu, &wanted);
    if (status != CB_OK)
        return status;
    assert(pipeline->memory_count < CB_PIPELINE_MEMORIES);
    cb_gpu_memory *made = &pipeline->memories[pipeline->memory_count++];
    *made = wanted;
    *memory = made;
    status = cb_gpu_allocate(pipeline->gpu, made, wanted.width ? contents : NULL);
    if (status == CB_OK && contents && !wanted.width)
        status = cb_gpu_write(pipeline->gpu, made, 0, contents, made->bytes);
    return status;
}

cb_status cb_pipeline_hand_over(cb_pipeline *pipeline, cb_gpu_memory wanted, void *contents,
                                const cb_gpu_memory **memory)
{
    const cb_status status = contents ? allocate(pipeline, wanted, contents, memory) : CB_NO_MEMORY;
    free(contents);
    return status;
}

static cb_gpu_memory buffer_for(const cb_tensor *tensor)
{
    return (cb_gpu_memory){.dtype = tensor->dtype, .bytes = cb_tensor_bytes(tensor)};
}

static cb_gpu_memory texels_for(const cb_tensor *tensor, bool as_image)
{
    cb_gpu_memory wanted = buffer_for(tensor);
    if (as_image) {
        wanted.width = cb_texel_packs(tensor) * tensor->w;
        wanted.height = tensor->n * tensor->h;
    }
    return wanted;
}

static cb_gpu_memory filter_for(const cb_texel_layout *layout, cb_dtype dtype, cb_filter_packing packing)
{
    const int64_t rows = cb_filter_rows(layout, packing.channels);
    return (cb_gpu_memory){.dtype = dtype,
                           .bytes = rows * layout->steps * CB_TEXEL_LANES * cb_dtype_bytes(dtype),
                           .width = packing.as_image ? layout->steps : 0,
                           .height = packing.as_image ? rows : 0};
}

bool cb_pipeline_images_fit(const cb_gpu *gpu, const cb_texel_layout *layout, int64_t tile_channels)
{
    const cb_gpu_memory src = texels_for(&layout->src, true), dst = texels_for(&layout->dst, true);
    const cb_gpu_memory filter = filter_for(layout, src.dtype, (cb_filter_packing){tile_channels, true});
    return image_fits(gpu, &src) && image_fits(gpu, &dst) && image_fits(gpu, &filter);
}

static cb_status create_operand(cb_plan *plan, const cb_tensor *plain, const cb_tensor *texels,
                                cb_pipeline_operand *operand)
{
    cb_pipeline *pipeline = plan->state;
    const cb_gpu_memory wanted = texels_for(texels, pipeline->uses_images);
    const bool converts = pipeline->uses_images || !cb_tensor_same_layout(plain, texels);
    cb_status status = allocate(pipeline, wanted, NULL, &operand->texels);
    if (status == CB_OK && converts)
        status = allocate(pipeline, buffer_for(plain), NULL, &(const cb_gpu_memory *){NULL});
    if (status == CB_OK)
        operand->plain = &pipeline->memories[pipeline->memory_count - 1];
    if (converts && pipeline->times_conversions)
        plan->workspace_bytes += wanted.bytes;
    return status;
}

/* For each lane of `texels`, where its channel starts in an image of `plain`. */
static int32_t *channel_offsets(const cb_tensor *plain, const cb_tensor *texels)
{
    const int64_t lanes = cb_tensor_padded_channels(texels), group_channels = texels->group_channels;
    const int64_t group_lanes = cb_round_up(group_channels, CB_TEXEL_LANES);
    int32_t *offsets = cb_alloc(lanes * sizeof *offsets);
    for (int64_t lane = 0; offsets && lane < lanes; lane++) {
        const int64_t group = lane / group_lanes, channel = lane % group_lanes;
        offsets[lane] =
            channel < group_channels ? cb_tensor_channel_offset(plain, group * group_channels + channel) : -1;
    }
    return offsets;
}

typedef enum { TO_TEXELS, FROM_TEXELS } direction;

static cb_status build_conversion(cb_pipeline *pipeline, const cb_tensor *plain, const cb_tensor *texels,
                                  const cb_pipeline_operand *operand, direction way, cb_gpu_kernel *kernel)
{
    const bool packs = way == TO_TEXELS;
    kernel->operands[CB_SLOT_SRC] = packs ? operand->plain : operand->texels;
    kernel->operands[CB_SLOT_DST] = packs ? operand->texels : operand->plain;
    cb_sizes_set_tiles(&kernel->sizes, texels, 1, 1);
    kernel->sizes.channel_blocks = cb_divisor_of(cb_texel_packs(texels));
    kernel->sizes.plain_image_stride = cb_tensor_padded_channels(plain) * plain->h * plain->w;
    kernel->sizes.plain_pixel_stride = cb_tensor_pixel_stride(plain);
    kernel->group_items = cb_min(CONVERSION_GROUP_ITEMS, pipeline->gpu->max_group_items);
    kernel->groups = cb_div_up(kernel->sizes.pixel_tiles, kernel->group_items) * cb_texel_packs(texels);

    const cb_gpu_memory table = {.dtype = CB_S32, .bytes = cb_tensor_padded_channels(texels) * sizeof(int32_t)};
    const cb_status status =
        cb_pipeline_hand_over(pipeline, table, channel_offsets(plain, texels), &kernel->operands[CB_SLOT_WEIGHTS]);
    const cb_define defines[] = {{"CONVERTS", 1}, {"READS_ELEMENTS", packs}, {"WRITES_ELEMENTS", !packs}, {NULL, 0}};
    return status == CB_OK ? cb_program_build(pipeline->gpu, kernel, "convert.kernel", NULL, defines) : status;
}

static cb_status add_input(cb_plan *plan, const cb_tensor *plain, const cb_tensor *texels, cb_pipeline_operand *input)
{
    cb_pipeline *pipeline = plan->state;
    const cb_status status = create_operand(plan, plain, texels, input);
    if (status != CB_OK || input->plain == input->texels)
        return status;
    return build_conversion(pipeline, plain, texels, input, TO_TEXELS, &pipeline->kernels[pipeline->kernel_count++]);
}

static cb_status add_output(cb_plan *plan)
{
    cb_pipeline *pipeline = plan->state;
    const cb_tensor *texels = &pipeline->layout.dst;
    cb_status status = create_operand(plan, &plan->dst, texels, &pipeline->dst);
    if (status != CB_OK || pipeline->dst.plain == pipeline->dst.texels)
        return status;
    status = build_conversion(pipeline, &plan->dst, texels, &pipeline->dst, FROM_TEXELS,
                              &pipeline->kernels[pipeline->kernel_count++]);
    if (status != CB_OK)
        return status;
    return build_conversion(pipeline, &plan->dst, texels, &pipeline->dst, TO_TEXELS, &pipeline->poison_dst);
}

/* The shape of one value for each of dst's channels. */
static cb_tensor per_channel(const cb_tensor *dst, cb_dtype dtype)
{
    cb_tensor tensor = *dst;
    tensor.dtype = dtype;
    tensor.n = tensor.h = tensor.w = 1;
    return tensor;
}

static cb_status add_constant(cb_pipeline *pipeline, cb_gpu_slot slot, const cb_tensor *texels, const void *nchw)
{
    const cb_tensor logical = cb_tensor_as(texels, CB_NCHW);
    void *packed = cb_alloc(cb_tensor_bytes(texels));
    if (packed)
        cb_reorder(&logical, nchw, texels, packed);
    return cb_pipeline_hand_over(pipeline, buffer_for(texels), packed,
                                 &cb_pipeline_convolution(pipeline)->operands[slot]);
}

static cb_status add_bias(cb_pipeline *pipeline, const cb_problem *p, const void *bias)
{
    cb_tensor texels = p->bias == CB_BIAS_FULL ? pipeline->layout.dst : per_channel(&pipeline->layout.dst, p->dtype);
    texels.dtype = cb_bias_dtype(p);
    return add_constant(pipeline, CB_SLOT_BIAS, &texels, bias);
}

static cb_status add_quantisation(cb_pipeline *pipeline, const cb_problem *p, const cb_weights *weights)
{
    cb_kernel_sizes *sizes = &cb_pipeline_convolution(pipeline)->sizes;
    sizes->src_zero_point = weights->src_zero_point;
    if (p->dst_s32)
        return CB_OK;
    sizes->dst_zero_point = weights->dst_zero_point;
    sizes->dst_scale = weights->dst_scale;

    float *scales = cb_alloc(p->oc * sizeof *scales);
    if (!scales)
        return CB_NO_MEMORY;
    for (int64_t oc = 0; oc < p->oc; oc++)
        scales[oc] = weights->src_scale * (weights->filter_scales ? weights->filter_scales[oc] : 1);
    const cb_tensor texels = per_channel(&pipeline->layout.dst, CB_F32);
    const cb_status status = add_constant(pipeline, CB_SLOT_SCALES, &texels, scales);
    free(scales);
    return status;
}

static cb_status add_operands(cb_plan *plan)
{
    cb_pipeline *pipeline = plan->state;
    cb_status status = add_input(plan, &plan->src, &pipeline->layout.src, &pipeline->src);
    if (status == CB_OK && plan->request.problem.z)
        status = add_input(plan, &plan->dst, &pipeline->layout.dst, &pipeline->z);
    pipeline->convolution = pipeline->kernel_count++;
    if (status == CB_OK)
        status = add_output(plan);

    cb_gpu_kernel *convolution = cb_pipeline_convolution(pipeline);
    convolution->operands[CB_SLOT_SRC] = pipeline->src.texels;
    convolution->operands[CB_SLOT_Z] = pipeline->z.texels;
    convolution->operands[CB_SLOT_DST] = pipeline->dst.texels;
    return status;
}

cb_status cb_pipeline_create(cb_plan *plan, const cb_weights *weights, const cb_texel_layout *layout, bool uses_images)
{
    const cb_request *request = &plan->request;
    const cb_problem *p = &request->problem;
    const cb_gpu *gpu;
    cb_status status = cb_gpu_find(request->target.device, &gpu);
    if (status != CB_OK)
        return status;
    if (cb_setting_is(&request->settings, "acc", "f16") && !gpu->has_half_arithmetic)
        return cb_fail(CB_DECLINED, "acc=f16 needs a device with cl_khr_fp16");

    cb_pipeline *pipeline = plan->state = cb_alloc(sizeof *pipeline);
    if (!pipeline)
        return CB_NO_MEMORY;
    *pipeline = (cb_pipeline){.gpu = gpu,
                              .layout = *layout,
                              .uses_images = uses_images,
                              .times_conversions = request->format != CB_FORMAT_ANY};
    plan->src = layout->src;
    plan->dst = layout->dst;
    if (request->format != CB_FORMAT_ANY)
        cb_plan_set_format(plan, request->format);

    status = add_operands(plan);
    if (status != CB_OK)
        return status;
    cb_pipeline_convolution(pipeline)->sizes = cb_problem_sizes(p, layout);
    cb_pipeline_convolution(pipeline)->sizes.act_alpha = p->act_alpha;
    if (p->bias != CB_BIAS_NONE)
        status = add_bias(pipeline, p, weights->bias);
    if (status == CB_OK && cb_dtype_is_integer(p->dtype))
        status = add_quantisation(pipeline, p, weights);
    return status;
}

cb_status cb_pipeline_pack_filter(cb_plan *plan, const void *filter, int64_t tile_channels)
{
    cb_pipeline *pipeline = plan->state;
    const cb_problem *p = &plan->request.problem;
    const cb_texel_layout *layout = &pipeline->layout;
    const cb_filter_packing packing = {tile_channels, pipeline->uses_images};
    const cb_gpu_memory wanted = filter_for(layout, cb_filter_dtype(p), packing);
    const cb_status status = check_fit(pipeline->gpu, &wanted);
    if (status != CB_OK)
        return status;
    void *packed = cb_alloc(wanted.bytes);
    if (packed)
        cb_pack_filter(p, layout, packing, filter, packed);
    return cb_pipeline_hand_over(pipeline, wanted, packed,
                                 &cb_pipeline_convolution(pipeline)->operands[CB_SLOT_WEIGHTS]);
}

cb_status cb_pipeline_copy_filter(cb_plan *plan, const void *filter)
{
    cb_pipeline *pipeline = plan->state;
    const cb_problem *p = &plan->request.problem;
    const cb_gpu_memory wanted = {.dtype = cb_filter_dtype(p),
                                  .bytes = cb_filter_elems(p) * cb_dtype_bytes(cb_filter_dtype(p))};
    return allocate(pipeline, wanted, filter, &cb_pipeline_convolution(pipeline)->operands[CB_SLOT_WEIGHTS]);
}

cb_status cb_pipeline_finish(cb_plan *plan, const char *file, const cb_define *defines)
{
    cb_pipeline *pipeline = plan->state;
    if (pipeline->times_conversions && pipeline->kernel_count > 1)
        cb_plan_set_variant(plan, "%s via %s", plan->variant, cb_format_names[pipeline->layout.dst.format]);
    const cb_status status =
        cb_program_build(pipeline->gpu, cb_pipeline_convolution(pipeline), file, &plan->request.problem, defines);
    pipeline->was_refused = status == CB_DECLINED;
    cb_pipeline_borrow(pipeline, &(cb_device_tensors){0});
    return status;
}

void cb_pipeline_borrow(cb_pipeline *pipeline, const cb_device_tensors *tensors)
{
    cb_gpu_memory *const memories[] = {pipeline->src.plain, pipeline->z.plain, pipeline->dst.plain};
    void *const natives[] = {tensors->src.native, tensors->z.native, tensors->dst.native};
    for (size_t i = 0; i < CB_COUNT(memories); i++) {
        if (memories[i] && !pipeline->borrows_tensors)
            cb_gpu_release_memory(pipeline->gpu, memories[i]);
        if (memories[i])
            memories[i]->native = natives[i];
    }
    pipeline->borrows_tensors = true;
}

void cb_pipeline_empty(cb_pipeline *pipeline)
{
    cb_pipeline_borrow(pipeline, &(cb_device_tensors){0});
    for (int i = 0; i < pipeline->kernel_count; i++)
        cb_gpu_release_kernel(pipeline->gpu, &pipeline->kernels[i]);
    cb_gpu_release_kernel(pipeline->gpu, &pipeline->poison_dst);
    cb_gpu_release_kernel(pipeline->gpu, &pipeline->evict);
    for (int i = 0; i < pipeline->memory_count; i++)
        cb_gpu_release_memory(pipeline->gpu, &pipeline->memories[i]);
}

void cb_pipeline_release(cb_plan *plan)
{
    if (plan->state)
        cb_pipeline_empty(plan->state);
    free(plan->state);
    plan->state = NULL;
    plan->workspace_bytes = 0;
}
