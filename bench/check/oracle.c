#include "bench/check/oracle.h"

#include "algos/machine/parallel.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void set_scale(cb_oracle *oracle, double rms)
{
    const cb_problem *p = &oracle->data.problem;
    const double leak = p->act == CB_ACT_LEAKY_RELU ? fabsf(p->act_alpha) : 0;
    const double steepest_slope = p->act == CB_ACT_SIGMOID ? 0.25 : fmax(1, leak);
    oracle->scale = fmax(rms, cb_data_planned_rms(&oracle->data)) * steepest_slope;
}

/* For a sample of a huge layer, the reference's own copy of src would cost more memory than it saves time. */
static bool spares_copy(const cb_problem *problem, bool sampled)
{
    return sampled && cb_src_elems(problem) > INT64_C(1) << 28;
}

cb_status cb_oracle_create(cb_oracle *oracle, const cb_problem *problem, const cb_check_options *options)
{
    *oracle = (cb_oracle){.sample.count = cb_dst_elems(problem)};
    cb_status status = cb_data_create(&oracle->data, problem, options);
    if (status == CB_OK && options->sampled)
        status = cb_sample_choose(problem, options->seed, &oracle->sample);
    if (status == CB_OK)
        status = cb_reference_create(problem, &oracle->data.weights, &oracle->reference);
    if (status == CB_OK && !(oracle->expected = cb_alloc_untouched(oracle->sample.count * sizeof(double))))
        status = CB_NO_MEMORY;
    if (status == CB_OK) {
        set_scale(oracle, 0);
        cb_reference_set_z(oracle->reference, oracle->data.z);
    }
    return status;
}

void cb_oracle_release(cb_oracle *oracle)
{
    cb_data_release(&oracle->data);
    cb_reference_destroy(oracle->reference);
    free(oracle->sample.indices);
    free(oracle->expected);
    *oracle = (cb_oracle){0};
}

double cb_oracle_bytes(const cb_problem *problem, const cb_check_options *options)
{
    const double inputs = (double)cb_src_elems(problem) + (double)cb_filter_elems(problem) +
                          (double)cb_bias_elems(problem) + (problem->z ? (double)cb_dst_elems(problem) : 0);
    const double expected = options->sampled ? 0 : (double)cb_dst_elems(problem);
    const double copied = inputs - (spares_copy(problem, options->sampled) ? (double)cb_src_elems(problem) : 0);
    return inputs * (double)cb_dtype_bytes(problem->dtype) + copied * sizeof(float) + expected * sizeof(double);
}

void cb_oracle_set_pass(cb_oracle *oracle, cb_data_pass pass)
{
    if (oracle->data.pass == pass)
        return;
    cb_data_set_pass(&oracle->data, pass);
    cb_reference_set_z(oracle->reference, oracle->data.z);
    oracle->is_current = false;
}

int cb_poison_byte(cb_dtype dtype)
{
    return dtype == CB_U8 ? 0x01 : cb_dtype_is_integer(dtype) ? 0x81 : 0xff;
}

double cb_error_limit(const cb_problem *problem, const cb_settings *settings, cb_data_pass pass, double tolerance)
{
    if (cb_dtype_is_integer(problem->dtype))
        return problem->dst_s32 ? 0 : 1;
    if (tolerance > 0)
        return tolerance;
    if (problem->dtype == CB_F32)
        return cb_setting_is(settings, "math", "tf32") ? 4e-3 : 2e-4;
    const double storage = problem->dtype == CB_F16 ? 4e-3 : 3e-2;
    if (!cb_setting_is(settings, "acc", "f16"))
        return storage;
    return fmax(storage, pass == CB_PASS_SPARSE ? 2e-2 : 0.1 * fmax(1, sqrt(cb_typical_products(problem) / 2048)));
}

/* A place in dst. Stepping along a row takes no division. */
typedef struct {
    const cb_tensor *layout;
    int64_t pixel_stride, index, offset, at[CB_AXES];
} cursor;

static cursor cursor_over(const cb_tensor *layout)
{
    return (cursor){.layout = layout, .pixel_stride = cb_tensor_pixel_stride(layout), .index = -2};
}

static inline void move_to(cursor *place, int64_t index)
{
    const cb_tensor *layout = place->layout;
    int64_t *at = place->at;
    if (index == place->index + 1 && at[CB_AXIS_COLUMN] + 1 < layout->w) {
        at[CB_AXIS_COLUMN]++;
        place->offset += place->pixel_stride;
    } else {
        at[CB_AXIS_COLUMN] = index % layout->w;
        at[CB_AXIS_ROW] = index / layout->w % layout->h;
        at[CB_AXIS_CHANNEL] = index / (layout->w * layout->h) % layout->c;
        at[CB_AXIS_IMAGE] = index / (layout->w * layout->h * layout->c);
        place->offset = cb_tensor_offset(layout, at[0], at[1], at[2], at[3]);
    }
    place->index = index;
}

static cb_reference_output reference_at(const cb_oracle *oracle, const cursor *place)
{
    const int64_t *at = place->at;
    if (!spares_copy(&oracle->data.problem, oracle->sample.indices != NULL))
        return cb_reference_at(oracle->reference, at[0], at[1], at[2], at[3]);
    const cb_tensor plain = cb_src_tensor(&oracle->data.problem, CB_NCHW);
    return cb_reference_of(oracle->reference, &plain, oracle->data.src, at[0], at[1], at[2], at[3]);
}

typedef struct {
    cb_oracle *oracle;
    double sum_of_squares;
} computation;

static void compute_piece(void *context, int64_t begin, int64_t end)
{
    computation *whole = context;
    const cb_oracle *oracle = whole->oracle;
    const cb_tensor plain = cb_dst_tensor(&oracle->data.problem, CB_NCHW);
    cursor place = cursor_over(&plain);
    double sum_of_squares = 0;
    for (int64_t i = begin; i < end; i++) {
        move_to(&place, cb_sample_index(&oracle->sample, i));
        const cb_reference_output output = reference_at(oracle, &place);
        oracle->expected[i] = output.value;
        sum_of_squares += output.before_activation * output.before_activation;
    }
    cb_parallel_lock();
    whole->sum_of_squares += sum_of_squares;
    cb_parallel_unlock();
}

enum { INPUT_PARTS = 256 };

static void set_inputs_piece(void *context, int64_t begin, int64_t end)
{
    const cb_oracle *oracle = context;
    for (int64_t part = begin; part < end; part++)
        cb_reference_set_rows(oracle->reference, oracle->data.src, (int)part, INPUT_PARTS);
}

static void bring_up_to_date(cb_oracle *oracle)
{
    if (oracle->is_current)
        return;
    const cb_problem *problem = &oracle->data.problem;
    computation whole = {.oracle = oracle};
    if (!spares_copy(problem, oracle->sample.indices != NULL))
        cb_parallel_for(INPUT_PARTS, 4.0 * (double)cb_src_elems(problem) / INPUT_PARTS, set_inputs_piece, oracle);
    cb_parallel_for(oracle->sample.count, cb_reference_ns(problem), compute_piece, &whole);

    set_scale(oracle, sqrt(whole.sum_of_squares / (double)oracle->sample.count));
    oracle->is_current = true;
}

typedef struct {
    const cb_oracle *oracle;
    const cb_tensor *layout;
    const void *dst;
    const cb_data *rounded; /* set when dst is to be dequantised */
    bool has_suspects;
    cb_errors errors;
} comparison;

static bool holds_poison(const comparison *whole, int64_t offset)
{
    const size_t bytes = cb_dtype_bytes(whole->layout->dtype);
    const uint32_t poison = 0x01010101U * cb_poison_byte(whole->layout->dtype);
    return memcmp((const char *)whole->dst + offset * bytes, &poison, bytes) == 0;
}

double cb_oracle_error(const cb_oracle *oracle, double got, double expected)
{
    const double scale = fabs(expected) > oracle->scale ? fabs(expected) : oracle->scale;
    const double error = fabs(got - expected) / (cb_dtype_is_integer(oracle->data.problem.dtype) ? 1 : scale);
    return isnan(error) ? INFINITY : error;
}

static inline void compare_output(const comparison *whole, const cursor *place, double expected, cb_errors *errors)
{
    const cb_problem *problem = &whole->oracle->data.problem;
    double got = cb_load(whole->layout->dtype, whole->dst, place->offset);
    if (whole->rounded)
        got = cb_data_dequantise(whole->rounded, place->at[CB_AXIS_CHANNEL], got);
    const double error = cb_oracle_error(whole->oracle, got, expected);
    const bool is_right = error <= errors->limit;
    errors->compared++;
    if (is_right && error <= errors->worst.error)
        return;
    cb_output_error output = {.got = got,
                              .expected = expected,
                              .error = error,
                              .is_unwritten = !is_right && holds_poison(whole, place->offset)};
    memcpy(output.at, place->at, sizeof output.at);
    cb_errors_add(errors, problem, &output);
}

static void merge_piece(comparison *whole, const cb_errors *errors)
{
    cb_parallel_lock();
    cb_errors_merge(&whole->errors, errors);
    cb_parallel_unlock();
}

static void compare_piece(void *context, int64_t begin, int64_t end)
{
    comparison *whole = context;
    const cb_oracle *oracle = whole->oracle;
    cb_errors errors = {.limit = whole->errors.limit};
    cursor place = cursor_over(whole->layout);
    for (int64_t i = begin; i < end; i++) {
        move_to(&place, cb_sample_index(&oracle->sample, i));
        compare_output(whole, &place, oracle->expected[i], &errors);
    }
    merge_piece(whole, &errors);
}

/* Whether any element from `begin` to `end` is not finite, or is an integer's poison. */
static bool has_suspect(const comparison *whole, int64_t begin, int64_t end)
{
    const cb_dtype dtype = whole->layout->dtype;
    unsigned found = 0;
    if (cb_dtype_bytes(dtype) == 1)
        return memchr((const char *)whole->dst + begin, cb_poison_byte(dtype), end - begin) != NULL;
    if (cb_dtype_bytes(dtype) == 2) {
        const uint16_t exponent = dtype == CB_F16 ? 0x7c00 : 0x7f80, *words = whole->dst;
        for (int64_t i = begin; i < end; i++)
            found |= (words[i] & exponent) == exponent;
        return found;
    }
    const uint32_t pattern = dtype == CB_F32 ? 0x7f800000 : 0x01010101U * cb_poison_byte(dtype), *words = whole->dst;
    const uint32_t mask = dtype == CB_F32 ? pattern : UINT32_MAX;
    for (int64_t i = begin; i < end; i++)
        found |= (words[i] & mask) == pattern;
    return found;
}

static void scan_piece(void *context, int64_t begin, int64_t end)
{
    comparison *whole = context;
    if (!has_suspect(whole, begin, end))
        return;
    cb_parallel_lock();
    whole->has_suspects = true;
    cb_parallel_unlock();
}

static void compare_suspects_piece(void *context, int64_t begin, int64_t end)
{
    enum { ENOUGH_WRONG = 16 }; /* a dst that was never written must not cost a whole reference */
    comparison *whole = context;
    cb_errors errors = {.limit = whole->errors.limit};
    cursor place = cursor_over(whole->layout);
    for (int64_t i = begin; i < end && errors.wrong < ENOUGH_WRONG; i++) {
        move_to(&place, i);
        if (has_suspect(whole, place.offset, place.offset + 1))
            compare_output(whole, &place, reference_at(whole->oracle, &place).value, &errors);
    }
    merge_piece(whole, &errors);
}

cb_errors cb_oracle_judge(cb_oracle *oracle, const cb_tensor *layout, const void *dst, double limit)
{
    bring_up_to_date(oracle);
    comparison whole = {.oracle = oracle, .layout = layout, .dst = dst, .errors.limit = limit};
    cb_parallel_for(oracle->sample.count, 15, compare_piece, &whole);
    if (!oracle->sample.indices || whole.errors.wrong)
        return whole.errors;

    /* A quick scan in memory order comes first. It also sees dst's padding, which the slow walk leaves out. */
    cb_parallel_for((int64_t)(cb_tensor_bytes(layout) / cb_dtype_bytes(layout->dtype)), 0.5, scan_piece, &whole);
    if (whole.has_suspects)
        cb_parallel_for(cb_dst_elems(&oracle->data.problem), 8, compare_suspects_piece, &whole);
    return whole.errors;
}

double cb_oracle_distance(cb_oracle *exact, const cb_data *rounded, const cb_tensor *layout, const void *dst)
{
    bring_up_to_date(exact);
    comparison whole = {.oracle = exact, .layout = layout, .dst = dst, .rounded = rounded, .errors.limit = INFINITY};
    cb_parallel_for(exact->sample.count, 15, compare_piece, &whole);
    return whole.errors.worst.error;
}
