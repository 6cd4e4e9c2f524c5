#include "bench/cases/autotvm_workload.h"

#include "layouts/shape.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { DATA, KERNEL, STRIDE, PADDING, OPTIONAL_ARGUMENTS };

/* Forks invent task names, so only parts of them are matched. The first match counts. */
static const struct {
    const char *part, *reason;
} other_tasks[] = {
    {"transpose", "transposed"}, {"deconv", "transposed"},
    {"conv1d", "1-D"},           {"conv3d", "3-D"},
    {"backward", "backward"},    {"dense", "dense"},
    {"matmul", "batch_matmul"},  {"deformable", "deformable"},
    {"bitserial", "bit-serial"}, {"weight_transform", "with transformed weights"},
};

/* A letter for each dimension. Dimensions with the same letter, a pack and its count, multiply. The last
 * whose name is part of the layout's, or else of the task's, counts. */
static const struct {
    const char *name, *data[2], *kernels[4];
} layouts[] = {
    {"nchw", {"NCHW", "NCHWC"}, {"OIHW", "OIHWO", "OIHWIO", "OIHWIOI"}},
    {"nhwc", {"NHWC", "NHWCC"}, {"HWIO", "HWIOO"}},
    {"nhwc_dsp", {"NHWC"}, {"HWOI"}},
    {"ohwi", {"NHWC"}, {"OHWI"}},
    {"hwcn", {"HWCN"}, {"HWIO"}},
    {"hwnc", {"HWNC"}, {"HWOI"}},
};

/* What follows the padding varies by task. */
typedef struct {
    const json_t *dilation, *groups;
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
    if (!given || count % given)
        return cb_fail(CB_INVALID, "the record's %s has %zu values", what, given);
    cb_status status = CB_OK;
    for (size_t i = 0; status == CB_OK && i < count; i++)
        status = read_number(what, json_is_array(json) ? json_array_get(json, i % given) : json, values[i]);
    return status;
}

/* ["TENSOR", [dims...], type] in version 0.2, and [dims..., type] in 0.1. */
static cb_status read_tensor(const char *what, const json_t *json, cb_shape *shape, const char **type)
{
    const size_t last = json_array_size(json) - 1;
    const bool is_tagged = json_is_string(json_array_get(json, 0));
    const json_t *dims = is_tagged ? json_array_get(json, 1) : json;
    const size_t rank = is_tagged ? json_array_size(dims) : last;
    if (!(*type = json_string_value(json_array_get(json, last))) || rank < 4 || rank > CB_MAX_RANK)
        return cb_fail(CB_INVALID, "the record's %s is not a tensor of 4 to %d dimensions", what, CB_MAX_RANK);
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

/* Saturates, for cb_problem_check to refuse. */
static int64_t extent(const cb_shape *shape, const char *letters, char letter)
{
    int64_t product = 1;
    for (int i = 0; i < shape->rank; i++)
        if (letters[i] == letter)
            product = cb_min(product * shape->dims[i], (int64_t)CB_MAX_DIMENSION + 1);
    return product;
}

/* `kernel_ic` and the problem's oc are as the kernel's shape gives them. */
static cb_status read_sizes(const char *layout_name, const cb_shape *data, const cb_shape *kernel, cb_problem *p,
                            int64_t *kernel_ic)
{
    size_t layout = CB_COUNT(layouts) - 1;
    while (layout > 0 && !strcasestr(layout_name, layouts[layout].name))
        layout--;
    const char *data_letters = data->rank <= 5 ? layouts[layout].data[data->rank - 4] : NULL;
    const char *kernel_letters = layouts[layout].kernels[kernel->rank - 4];
    if (layout == 0 && data->rank == 6 && kernel->rank == 6) /* VTA packs the batch too */
        data_letters = "NCHWNC", kernel_letters = "OIHWOI";
    if (!data_letters || !kernel_letters)
        return cb_fail(CB_DECLINED, "in an unknown layout");
    p->n = extent(data, data_letters, 'N');
    p->ic = extent(data, data_letters, 'C');
    p->ih = extent(data, data_letters, 'H');
    p->iw = extent(data, data_letters, 'W');
    p->oc = extent(kernel, kernel_letters, 'O');
    p->kh = extent(kernel, kernel_letters, 'H');
    p->kw = extent(kernel, kernel_letters, 'W');
    *kernel_ic = extent(kernel, kernel_letters, 'I');
    return CB_OK;
}

static cb_status read_groups(const char *task, const json_t *groups, int64_t kernel_ic, cb_problem *p)
{
    const bool is_depthwise = !groups && (strcasestr(task, "depthwise") || (kernel_ic == 1 && p->oc == p->ic));
    if (is_depthwise) { /* its kernel holds the channels and a multiplier, in an order that depends on the layout */
        p->groups = p->ic;
        if (p->oc != p->ic && kernel_ic != p->ic && p->oc != 1 && kernel_ic != 1)
            return cb_fail(CB_INVALID, "the depthwise kernel does not have the data's %" PRId64 " channels", p->ic);
        p->oc = cb_min(p->oc * kernel_ic, (int64_t)CB_MAX_DIMENSION + 1);
        return CB_OK;
    }
    const cb_status status = groups ? read_number("groups", groups, &p->groups) : CB_OK;
    if (status == CB_OK && kernel_ic * p->groups != p->ic)
        return cb_fail(CB_INVALID, "the data has %" PRId64 " channels, and the kernel takes %" PRId64, p->ic,
                       kernel_ic * p->groups);
    return status;
}

static cb_status read_padding(const json_t *padding, cb_problem *p)
{
    const char *word = json_string_value(padding);
    if (word && strcasecmp(word, "valid") == 0)
        return CB_OK;
    if (word && strcasecmp(word, "same") == 0) { /* TOPI ignores the stride, and puts the odd pixel first */
        p->pad_top = cb_span_h(p) / 2, p->pad_bottom = (cb_span_h(p) - 1) / 2;
        p->pad_left = cb_span_w(p) / 2, p->pad_right = (cb_span_w(p) - 1) / 2;
        return CB_OK;
    }
    return read_numbers("padding", padding, (int64_t *[]){&p->pad_top, &p->pad_left, &p->pad_bottom, &p->pad_right}, 4);
}

static cb_status read_window(const json_t *stride, const json_t *padding, const json_t *dilation, cb_problem *p)
{
    cb_status status = read_numbers("stride", stride, (int64_t *[]){&p->stride_h, &p->stride_w}, 2);
    if (status == CB_OK && dilation)
        status = read_numbers("dilation", dilation, (int64_t *[]){&p->dilation_h, &p->dilation_w}, 2);
    return status != CB_OK ? status : read_padding(padding, p);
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
    const optional_arguments optional = read_optional(task, arguments, first + OPTIONAL_ARGUMENTS);
    cb_shape data, kernel;
    const char *type, *kernel_type;
    int64_t kernel_ic;
    if ((status = read_tensor("data", json_array_get(arguments, first + DATA), &data, &type)) != CB_OK ||
        (status = read_tensor("kernel", json_array_get(arguments, first + KERNEL), &kernel, &kernel_type)) != CB_OK ||
        (status = cb_import_types(type, kernel_type, optional.dst_type, problem, caveat)) != CB_OK ||
        (status = read_sizes(optional.layout ? optional.layout : task, &data, &kernel, problem, &kernel_ic)) != CB_OK ||
        (status = read_groups(task, optional.groups, kernel_ic, problem)) != CB_OK)
        return status;
    return read_window(json_array_get(arguments, first + STRIDE), json_array_get(arguments, first + PADDING),
                       optional.dilation, problem);
}
