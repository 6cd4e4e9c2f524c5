#include "bench/cases/autotvm_workload.h"

#include "layouts/axis.h"
#include "layouts/shape.h"
#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { DATA, KERNEL, STRIDE, PADDING, OPTIONAL_ARGUMENTS };

/* Forks invent task names, so only parts of them are matched. The first match counts. */
static const struct {
    const char *part, *reason;
} other_tasks[] = {
    {"backward", "backward"},     {"dense", "dense"},          {"matmul", "batch_matmul"},
    {"deformable", "deformable"}, {"bitserial", "bit-serial"}, {"weight_transform", "with transformed weights"},
};

/* A layout's names in 1-D, 2-D and 3-D, and a letter for each dimension in 2-D. Dimensions with the same letter, a pack
 * and its count, multiply. The last whose name is part of the layout's, or else of the task's, counts. */
static const struct {
    const char *names[CB_SPATIAL_AXES], *data[2], *kernels[4];
} layouts[] = {
    {{"ncw", "nchw", "ncdhw"}, {"NCHW", "NCHWC"}, {"OIHW", "OIHWO", "OIHWIO", "OIHWIOI"}},
    {{"nwc", "nhwc", "ndhwc"}, {"NHWC", "NHWCC"}, {"HWIO", "HWIOO"}},
    {{"nwc_dsp", "nhwc_dsp", "ndhwc_dsp"}, {"NHWC"}, {"HWOI"}},
    {{"owi", "ohwi", "odhwi"}, {"NHWC"}, {"OHWI"}},
    {{"wcn", "hwcn", "dhwcn"}, {"HWCN"}, {"HWIO"}},
    {{"wnc", "hwnc", "dhwnc"}, {"HWNC"}, {"HWOI"}},
};

/* What follows the padding varies by task. */
typedef struct {
    const json_t *dilation, *output_pad, *groups;
    const char *layout, *dst_type;
} optional_arguments;

static cb_status check_task(const char *task)
{
    for (size_t i = 0; i < CB_COUNT(other_tasks); i++)
        if (strcasestr(task, other_tasks[i].part))
            return cb_fail(CB_DECLINED, "%s", other_tasks[i].reason);
    return strcasestr(task, "conv") ? CB_OK : cb_fail(CB_DECLINED, "of other operators");
}

static cb_status read_number(const char *what, const json_t *json, int64_t *value)
{
    *value = json_integer_value(json);
    if (!json_is_integer(json) || *value < 0 || *value > CB_MAX_DIMENSION)
        return cb_fail(CB_INVALID, "the record's %s needs whole numbers from 0 to %d", what, CB_MAX_DIMENSION);
    return CB_OK;
}

/* One number stands for all, and [h, w] for [top, left, bottom, right]. */
static cb_status read_numbers(const char *what, const json_t *json, int64_t *const *values, size_t count)
{
    const size_t given = json_is_array(json) ? json_array_size(json) : 1;
    if (given != 1 && given != count && (!given || 2 * given != count))
        return cb_fail(CB_INVALID, "the record's %s has %zu values", what, given);
    cb_status status = CB_OK;
    for (size_t i = 0; status == CB_OK && i < count; i++)
        status = read_number(what, json_is_array(json) ? json_array_get(json, i % given) : json, values[i]);
    return status;
}

/* ["TENSOR", [dims...], type] in version 0.2, and [dims..., type] in 0.1. */
static cb_status read_tensor(const char *what, const json_t *json, int axes, cb_shape *shape, const char **type)
{
    const size_t last = json_array_size(json) - 1;
    const bool is_tagged = json_is_string(json_array_get(json, 0));
    const json_t *dims = is_tagged ? json_array_get(json, 1) : json;
    const size_t rank = is_tagged ? json_array_size(dims) : last;
    if (!(*type = json_string_value(json_array_get(json, last))) || rank < 2U + axes || rank > CB_MAX_RANK)
        return cb_fail(CB_INVALID, "the record's %s is not a tensor of %d to %d dimensions", what, 2 + axes,
                       CB_MAX_RANK);
    *shape = (cb_shape){.rank = (int)rank};
    cb_status status = CB_OK;
    for (size_t i = 0; status == CB_OK && i < rank; i++)
        status = read_number(what, json_array_get(dims, i), &shape->dims[i]);
    return status;
}

static optional_arguments read_optional(const char *task, const json_t *arguments, size_t first)
{
    optional_arguments optional = {.dst_type = ""};
    for (size_t i = first; i < json_array_size(arguments); i++) {
        const json_t *argument = json_array_get(arguments, i);
        const char *text = json_string_value(argument);
        if (text && !optional.layout && *text >= 'A' && *text <= 'Z')
            optional.layout = text;
        else if (text)
            optional.dst_type = strstr(text, "int") || strstr(text, "float") ? text : optional.dst_type;
        else if (i == first && !json_is_null(argument))
            optional.dilation = argument;
        else if (i == first + 1 && json_is_integer(argument))
            optional.groups = argument;
    }
    if (strcasestr(task, "group") && !optional.groups && json_is_integer(optional.dilation)) {
        optional.groups = optional.dilation; /* the oldest logs have no dilation */
        optional.dilation = NULL;
    }
    return optional;
}

/* A transposed task has its output type, then in later versions its output padding and groups. */
static optional_arguments read_transposed_optional(const json_t *arguments, size_t first)
{
    const char *dst_type = json_string_value(json_array_get(arguments, first));
    return (optional_arguments){.dst_type = dst_type ? dst_type : "",
                                .output_pad = json_array_get(arguments, first + 1),
                                .groups = json_array_get(arguments, first + 2)};
}

/* Saturates, for cb_problem_check to refuse. */
static int64_t extent(const cb_shape *shape, const char *letters_in_2d, int axes, char letter)
{
    char letters[CB_MAX_RANK + 1];
    const char *pixels = strstr(letters_in_2d, "HW");
    snprintf(letters, sizeof letters, "%.*s%s%s", (int)(pixels - letters_in_2d), letters_in_2d,
             &"DHW"[CB_SPATIAL_AXES - axes], pixels + 2);
    int64_t product = 1;
    for (int i = 0; i < shape->rank; i++)
        if (letters[i] == letter)
            product = cb_min(product * shape->dims[i], (int64_t)CB_MAX_DIMENSION + 1);
    return product;
}

/* `kernel_ic` and the problem's oc are as the kernel's shape gives them. */
static cb_status read_sizes(const char *layout_name, int axes, const cb_shape *data, const cb_shape *kernel,
                            cb_problem *p, int64_t *kernel_ic)
{
    static const char *const transposed_kernels[4] = {"IOHW", "IOHWO"};
    size_t layout = CB_COUNT(layouts) - 1;
    while (layout > 0 && !strcasestr(layout_name, layouts[layout].names[axes - 1]))
        layout--;
    const int data_packs = data->rank - 2 - axes, kernel_packs = kernel->rank - 2 - axes;
    const char *const *kernels = p->transposed ? transposed_kernels : layouts[layout].kernels;
    const char *data_letters = data_packs < 2 ? layouts[layout].data[data_packs] : NULL;
    const char *kernel_letters = kernel_packs < 4 ? kernels[kernel_packs] : NULL;
    if (layout == 0 && data_packs == 2 && kernel_packs == 2) /* VTA packs the batch too */
        data_letters = "NCHWNC", kernel_letters = "OIHWOI";
    if (!data_letters || !kernel_letters || (p->transposed && layout > 0))
        return cb_fail(CB_DECLINED, "in an unknown layout");
    p->n = extent(data, data_letters, axes, 'N');
    p->ic = extent(data, data_letters, axes, 'C');
    p->id = extent(data, data_letters, axes, 'D');
    p->ih = extent(data, data_letters, axes, 'H');
    p->iw = extent(data, data_letters, axes, 'W');
    p->oc = extent(kernel, kernel_letters, axes, 'O');
    p->kd = extent(kernel, kernel_letters, axes, 'D');
    p->kh = extent(kernel, kernel_letters, axes, 'H');
    p->kw = extent(kernel, kernel_letters, axes, 'W');
    *kernel_ic = extent(kernel, kernel_letters, axes, 'I');
    return CB_OK;
}

static cb_status read_groups(const char *task, const json_t *groups, int64_t kernel_ic, cb_problem *p)
{
    const bool is_depthwise =
        !groups && !p->transposed && (strcasestr(task, "depthwise") || (kernel_ic == 1 && p->oc == p->ic));
    if (is_depthwise) { /* its kernel holds the channels and a multiplier, in an order that depends on the layout */
        p->groups = p->ic;
        if (p->oc != p->ic && kernel_ic != p->ic && p->oc != 1 && kernel_ic != 1)
            return cb_fail(CB_INVALID, "the depthwise kernel does not have the data's %" PRId64 " channels", p->ic);
        p->oc = cb_min(p->oc * kernel_ic, (int64_t)CB_MAX_DIMENSION + 1);
        return CB_OK;
    }
    const cb_status status = groups ? read_number("groups", groups, &p->groups) : CB_OK;
    *(p->transposed ? &p->oc : &kernel_ic) *= p->groups;
    if (status == CB_OK && kernel_ic != p->ic)
        return cb_fail(CB_INVALID, "the data has %" PRId64 " channels, and the kernel takes %" PRId64, p->ic,
                       kernel_ic);
    return status;
}

static cb_status read_padding(const json_t *padding, int axes, cb_problem *p)
{
    const int64_t spans[] = {cb_span_d(p), cb_span_h(p), cb_span_w(p)};
    int64_t *const before[] = {&p->pad_front, &p->pad_top, &p->pad_left}, *const after[] = {&p->pad_back,
                                                                                            &p->pad_bottom,
                                                                                            &p->pad_right};
    const char *word = json_string_value(padding);
    if (word && strcasecmp(word, "valid") == 0)
        return CB_OK;
    if (word && strcasecmp(word, "same") == 0) { /* TOPI ignores the stride, and puts the odd pixel first */
        for (int i = 0; i < CB_SPATIAL_AXES; i++)
            *before[i] = spans[i] / 2, *after[i] = (spans[i] - 1) / 2;
        return CB_OK;
    }
    assert(axes >= 1 && axes <= CB_SPATIAL_AXES);
    int64_t *sides[2 * CB_SPATIAL_AXES];
    for (int i = 0; i < axes; i++)
        sides[i] = before[CB_SPATIAL_AXES - axes + i], sides[axes + i] = after[CB_SPATIAL_AXES - axes + i];
    return read_numbers("padding", padding, sides, 2 * axes);
}

static cb_status read_window(const json_t *stride, const json_t *padding, const optional_arguments *optional, int axes,
                             cb_problem *p)
{
    const int first = CB_SPATIAL_AXES - axes;
    int64_t *const strides[] = {&p->stride_d, &p->stride_h, &p->stride_w};
    int64_t *const dilations[] = {&p->dilation_d, &p->dilation_h, &p->dilation_w};
    int64_t *const output_pads[] = {&p->output_pad_d, &p->output_pad_h, &p->output_pad_w};
    cb_status status = read_numbers("stride", stride, strides + first, axes);
    if (status == CB_OK && optional->dilation)
        status = read_numbers("dilation", optional->dilation, dilations + first, axes);
    if (status == CB_OK && optional->output_pad)
        status = read_numbers("output padding", optional->output_pad, output_pads + first, axes);
    return status != CB_OK ? status : read_padding(padding, axes, p);
}

cb_status cb_autotvm_problem(const char *task, const json_t *arguments, size_t first, cb_problem *problem,
                             cb_caveat *caveat)
{
    cb_status status = check_task(task);
    if (status != CB_OK)
        return status;
    if (json_is_integer(json_array_get(arguments, first + DATA)))
        return cb_fail(CB_DECLINED, "of custom templates");

    *problem = (cb_problem)CB_PROBLEM_INIT;
    problem->bias = CB_BIAS_NONE; /* the logged time covers neither */
    problem->act = CB_ACT_IDENTITY;
    problem->transposed = strcasestr(task, "transpose") || strcasestr(task, "deconv");
    const int axes = strcasestr(task, "conv1d") ? 1 : strcasestr(task, "conv3d") ? 3 : 2;
    const optional_arguments optional = problem->transposed
                                            ? read_transposed_optional(arguments, first + OPTIONAL_ARGUMENTS)
                                            : read_optional(task, arguments, first + OPTIONAL_ARGUMENTS);
    cb_shape data, kernel;
    const char *type, *kernel_type;
    int64_t kernel_ic;
    if ((status = read_tensor("data", json_array_get(arguments, first + DATA), axes, &data, &type)) != CB_OK ||
        (status = read_tensor("kernel", json_array_get(arguments, first + KERNEL), axes, &kernel, &kernel_type)) !=
            CB_OK ||
        (status = cb_import_types(type, kernel_type, optional.dst_type, problem, caveat)) != CB_OK ||
        (status = read_sizes(optional.layout ? optional.layout : task, axes, &data, &kernel, problem, &kernel_ic)) !=
            CB_OK ||
        (status = read_groups(task, optional.groups, kernel_ic, problem)) != CB_OK)
        return status;
    return read_window(json_array_get(arguments, first + STRIDE), json_array_get(arguments, first + PADDING), &optional,
                       axes, problem);
}
