#include "bench/check/data.h"

#include "algos/machine/parallel.h"
#include "layouts/axis.h"
#include "layouts/support/hash.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MEAN_SQUARE (7.0 / 12) /* of magnitudes spread evenly over [0.5, 1] */
#define CONVOLUTION_RMS 2.0
#define EXTREME_GAIN 64.0 /* sums pass 88, where expf overflows, and stay far inside f16 */

enum { STREAM_FILTER, STREAM_BIAS, STREAM_SCALES, STREAM_SRC, STREAM_Z, STREAMS_A_PASS };

/* Zero points are off centre, so that padding with 0 or 128 shows, and src reaches 255. */
enum { U8_SRC_ZERO_POINT = 133, U8_DST_ZERO_POINT = 117 };

/* A tensor draws from this many values, so that a large one rounds each of them only once. */
enum { PALETTE_SIZE = 8192 };

struct cb_staged {
    cb_staged *next;
    cb_operand operand;
    cb_tensor layout;
    bool is_current;
    void *values;
};

/* An element is stored as real value * gain / its channel's scale + zero point. */
typedef struct {
    void *target;
    cb_dtype dtype;
    uint64_t stream;
    double gain, density;
    int32_t zero_point;
    const float *channel_scales; /* optional */
    int64_t channel_elems, channels;
    int64_t group_elems; /* optional: after so many elements, the next `channels` scales take over */
    bool has_tiny_values;
    const char *palette; /* optional: those values, as stored */
} recipe;

static double signed_magnitude(uint64_t bits)
{
    const int32_t mantissa = (int32_t)(bits & 0x7fffff) + 0x800000, sign = (int32_t)(bits >> 22 & 2) - 1;
    return sign * mantissa * 0x1p-24;
}

/* One value in eight is a signed zero, and one in eight is subnormal. */
static double with_tiny_values(cb_dtype dtype, uint64_t bits, double value)
{
    const int choice = (int)(bits >> 24 & 7);
    if (choice > 1)
        return value;
    return copysign(choice * (dtype == CB_F16 ? 0x1p-20 : 0x1p-130), value);
}

static double palette_value(const recipe *r, uint64_t colour, double scale)
{
    const uint64_t bits = cb_hash(~r->stream, colour);
    const double value = signed_magnitude(bits) * r->gain / scale;
    return r->has_tiny_values ? with_tiny_values(r->dtype, bits, value) : value + r->zero_point;
}

static double scale_of(const recipe *r, int64_t index)
{
    if (!r->channel_scales)
        return 1;
    const int64_t group = r->group_elems ? index / r->group_elems : 0;
    return r->channel_scales[group * r->channels + index / r->channel_elems % r->channels];
}

static inline void copy_element(void *target, int64_t index, const char *palette, uint64_t colour, size_t bytes)
{
    memcpy((char *)target + index * bytes, palette + colour * bytes, bytes);
}

static void draw_piece(void *context, int64_t begin, int64_t end)
{
    const recipe *r = context;
    const uint64_t kept_below = (uint64_t)(r->density * 0x1p32);
    const size_t bytes = cb_dtype_bytes(r->dtype);
    for (int64_t i = begin; i < end; i++) {
        const uint64_t bits = cb_hash(r->stream, i), colour = bits % PALETTE_SIZE;
        if (bits >> 32 >= kept_below)
            continue;
        if (!r->palette) {
            cb_store(r->dtype, r->target, i, palette_value(r, colour, scale_of(r, i)));
        } else if (bytes == 4) { /* a constant size turns the memcpy into a move */
            copy_element(r->target, i, r->palette, colour, 4);
        } else if (bytes == 2) {
            copy_element(r->target, i, r->palette, colour, 2);
        } else {
            copy_element(r->target, i, r->palette, colour, 1);
        }
    }
}

static void draw(const recipe *r, int64_t elems)
{
    if (r->density < 1)
        cb_parallel_fill(r->target, r->zero_point, elems * cb_dtype_bytes(r->dtype));
    _Alignas(float) char palette[PALETTE_SIZE * sizeof(float)];
    recipe chosen = *r;
    chosen.palette = !r->channel_scales && elems > PALETTE_SIZE ? palette : NULL;
    for (int colour = 0; chosen.palette && colour < PALETTE_SIZE; colour++)
        cb_store(r->dtype, palette, colour, palette_value(r, colour, 1));
    cb_parallel_for(elems, chosen.palette ? 2 : 10, draw_piece, &chosen);
}

static recipe plain_recipe(const cb_data *data, int stream, cb_dtype dtype, void *target)
{
    return (recipe){.target = target,
                    .dtype = dtype,
                    .stream = cb_hash(data->seed, stream + STREAMS_A_PASS * data->pass),
                    .gain = 1,
                    .density = 1};
}

double cb_typical_products(const cb_problem *problem)
{
    if (!problem->transposed)
        return (double)cb_products(problem);
    double products = (double)cb_group_ic(problem);
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++) {
        const cb_axis along = cb_axis_of(problem, axis);
        const cb_phase phase = cb_phase_of(&along, 0);
        const double taps = (double)along.taps / (double)-phase.tap_step;
        products *= fmax(1, fmin(taps, (double)along.inputs / (double)phase.input_step));
    }
    return products;
}

static double filter_gain(const cb_problem *problem)
{
    return CONVOLUTION_RMS / (MEAN_SQUARE * sqrt(cb_typical_products(problem)));
}

/* Enough to saturate every value. */
static double integer_overdrive(const cb_data *data)
{
    return data->extreme && cb_dtype_is_integer(data->problem.dtype) ? 4 : 1;
}

static cb_status choose_quantisation(cb_data *data)
{
    const cb_problem *problem = &data->problem;
    cb_weights *weights = &data->weights;
    float *scales = cb_alloc(problem->oc * sizeof *scales);
    if (!scales)
        return CB_NO_MEMORY;
    /* Each channel differs, so that another channel's scale shows. */
    const uint64_t stream = cb_hash(data->seed, STREAM_SCALES);
    const double narrowing = data->narrow_weights ? 2 : 1;
    for (int64_t c = 0; c < problem->oc; c++)
        scales[c] = (float)(narrowing * filter_gain(problem) / (double)(127 - cb_hash(stream, c) % 32));
    weights->filter_scales = scales;

    if (problem->dtype == CB_U8) {
        weights->src_zero_point = U8_SRC_ZERO_POINT;
        weights->dst_zero_point = problem->dst_s32 ? 0 : U8_DST_ZERO_POINT;
    }
    weights->src_scale = 1.0F / (problem->dtype == CB_U8 ? 255 - U8_SRC_ZERO_POINT : 127);
    /* About 3.5 standard deviations fit, so a few outputs saturate. */
    weights->dst_scale = 0.0617F;
    if (problem->act == CB_ACT_SIGMOID || problem->act == CB_ACT_TANH)
        weights->dst_scale = problem->z_after ? 2.0F / 115 : 1.0F / 115;
    return CB_OK;
}

/* The steps of an s32 tensor, whose unit is one product of src and filter. */
static void in_product_steps(const cb_data *data, recipe *r, int64_t channel_elems)
{
    r->gain = 1 / data->weights.src_scale;
    r->channel_scales = data->weights.filter_scales;
    r->channel_elems = channel_elems;
    r->channels = data->problem.oc;
}

static cb_status draw_weights(cb_data *data)
{
    const cb_problem *problem = &data->problem;
    void *filter = cb_alloc(cb_filter_elems(problem) * cb_dtype_bytes(cb_filter_dtype(problem)));
    if (!(data->weights.filter = filter))
        return CB_NO_MEMORY;
    recipe r = plain_recipe(data, STREAM_FILTER, cb_filter_dtype(problem), filter);
    r.gain = filter_gain(problem) * integer_overdrive(data);
    r.channel_scales = data->weights.filter_scales;
    r.channel_elems = problem->transposed ? cb_kernel_taps(problem) : cb_products(problem);
    r.channels = cb_group_oc(problem);
    r.group_elems = cb_filter_elems(problem) / problem->groups;
    draw(&r, cb_filter_elems(problem));
    for (int8_t *weight = filter; data->narrow_weights && weight < (int8_t *)filter + cb_filter_elems(problem);
         weight++)
        *weight = (int8_t)(cb_clamp(*weight, -64, 62) / 2 * 2);

    if (problem->bias == CB_BIAS_NONE)
        return CB_OK;
    void *bias = cb_alloc(cb_bias_elems(problem) * cb_dtype_bytes(cb_bias_dtype(problem)));
    if (!(data->weights.bias = bias))
        return CB_NO_MEMORY;
    r = plain_recipe(data, STREAM_BIAS, cb_bias_dtype(problem), bias);
    in_product_steps(data, &r, problem->bias == CB_BIAS_FULL ? cb_dst_pixels(problem) : 1);
    draw(&r, cb_bias_elems(problem));
    return CB_OK;
}

static void draw_src(cb_data *data)
{
    const cb_problem *problem = &data->problem;
    recipe r = plain_recipe(data, STREAM_SRC, problem->dtype, data->src);
    if (data->pass == CB_PASS_SPARSE)
        r.density = fmin(1, (double)CB_SPARSE_PRODUCTS / cb_typical_products(problem));
    if (cb_dtype_is_integer(problem->dtype)) {
        r.gain = integer_overdrive(data) / data->weights.src_scale;
        r.zero_point = data->weights.src_zero_point;
    } else {
        /* A sparse src keeps the convolution's RMS, so that each product stands out from the bias. */
        r.gain = (data->extreme ? EXTREME_GAIN : 1) / sqrt(r.density);
        r.has_tiny_values = data->extreme;
    }
    draw(&r, cb_src_elems(problem));
}

static void draw_z(cb_data *data)
{
    const cb_problem *problem = &data->problem;
    recipe r = plain_recipe(data, STREAM_Z, cb_dst_dtype(problem), data->z);
    r.gain = 1 / data->weights.dst_scale;
    r.zero_point = data->weights.dst_zero_point;
    if (problem->dst_s32)
        in_product_steps(data, &r, cb_dst_pixels(problem));
    draw(&r, cb_dst_elems(problem));
}

void cb_data_set_pass(cb_data *data, cb_data_pass pass)
{
    data->pass = pass;
    draw_src(data);
    if (data->z)
        draw_z(data);
    for (cb_staged *staged = data->staged; staged; staged = staged->next)
        staged->is_current = false;
}

cb_status cb_data_create(cb_data *data, const cb_problem *problem, const cb_check_options *options)
{
    *data = (cb_data){.problem = *problem,
                      .seed = options->seed,
                      .extreme = options->extreme,
                      .narrow_weights = options->narrow_weights && cb_dtype_is_integer(problem->dtype),
                      .weights = CB_WEIGHTS_INIT};
    if (cb_dtype_is_integer(problem->dtype) && choose_quantisation(data) != CB_OK)
        return CB_NO_MEMORY;
    if (draw_weights(data) != CB_OK ||
        !(data->src = cb_alloc_untouched(cb_src_elems(problem) * cb_dtype_bytes(problem->dtype))))
        return CB_NO_MEMORY;
    if (problem->z && !(data->z = cb_alloc_untouched(cb_dst_elems(problem) * cb_dtype_bytes(cb_dst_dtype(problem)))))
        return CB_NO_MEMORY;
    cb_data_set_pass(data, CB_PASS_DENSE);
    return CB_OK;
}

void cb_data_release(cb_data *data)
{
    for (cb_staged *staged = data->staged, *next; staged; staged = next) {
        next = staged->next;
        free(staged->values);
        free(staged);
    }
    free((void *)data->weights.filter);
    free((void *)data->weights.bias);
    free((void *)data->weights.filter_scales);
    free(data->src);
    free(data->z);
    *data = (cb_data){0};
}

enum { REORDER_PARTS = 64 };

typedef struct {
    cb_tensor from;
    const void *source;
    cb_staged *to;
} reordering;

static void reorder_piece(void *context, int64_t begin, int64_t end)
{
    const reordering *r = context;
    for (int64_t part = begin; part < end; part++)
        cb_reorder_part(&r->from, r->source, &r->to->layout, r->to->values, (int)part, REORDER_PARTS);
}

static bool is_same_array(const cb_tensor *a, const cb_tensor *b)
{
    return cb_tensor_same_layout(a, b) && cb_tensor_bytes(a) == cb_tensor_bytes(b);
}

static cb_staged *find_staged(cb_data *data, cb_operand operand, const cb_tensor *layout)
{
    for (cb_staged *staged = data->staged; staged; staged = staged->next)
        if (staged->operand == operand && is_same_array(&staged->layout, layout))
            return staged;
    cb_staged *staged = cb_alloc(sizeof *staged);
    void *values = cb_alloc_untouched(cb_tensor_bytes(layout));
    if (!staged || !values) {
        free(staged);
        free(values);
        return NULL;
    }
    *staged = (cb_staged){.next = data->staged, .operand = operand, .layout = *layout, .values = values};
    return data->staged = staged;
}

const void *cb_data_input(cb_data *data, cb_operand operand, const cb_tensor *layout)
{
    reordering r = {.from = cb_tensor_as(layout, CB_NCHW), .source = operand == CB_SRC ? data->src : data->z};
    if (is_same_array(&r.from, layout))
        return r.source;
    if (!(r.to = find_staged(data, operand, layout)))
        return NULL;
    if (!r.to->is_current)
        cb_parallel_for(REORDER_PARTS, (double)cb_tensor_bytes(layout) / REORDER_PARTS, reorder_piece, &r);
    r.to->is_current = true;
    return r.to->values;
}

double cb_data_planned_rms(const cb_data *data)
{
    const cb_problem *problem = &data->problem;
    const double convolution = CONVOLUTION_RMS * (data->extreme ? EXTREME_GAIN * sqrt(0.75) : 1);
    return sqrt(convolution * convolution + MEAN_SQUARE * ((problem->bias != CB_BIAS_NONE) + problem->z));
}

double cb_data_dequantise(const cb_data *data, int64_t channel, double stored)
{
    const cb_weights *weights = &data->weights;
    if (data->problem.dst_s32)
        return stored * weights->src_scale * weights->filter_scales[channel];
    return (stored - weights->dst_zero_point) * weights->dst_scale;
}
