#include "bench/cases/descriptor.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char cb_cropped_caveat[] = "the output is computed in full, though only part of it is asked for";

enum { UNSET = -1, BENCHDNN_BATCH = 2 };
enum { HEIGHT, WIDTH, DEPTH, AXES };
enum { INPUT, OUTPUT, KERNEL, STRIDE, PAD, GAP /* dilation less one */, PAD_END, AXIS_KEYS };
enum { GROUPS = AXES * AXIS_KEYS, BATCH, IC, OC, KEYS };

/* clang-format off */
static const char *const key_names[KEYS] = {
    "ih", "oh", "kh", "sh", "ph", "dh", "pb",
    "iw", "ow", "kw", "sw", "pw", "dw", "pr",
    "id", "od", "kd", "sd", "pd", "dd", NULL,
    "g", "mb", "ic", "oc",
};
/* clang-format on */

static const int64_t axis_defaults[AXIS_KEYS] = {[STRIDE] = 1, [PAD] = UNSET, [PAD_END] = UNSET};

/* Takes one key, its number and any underscores. Returns the key, or -1 with `text` unmoved. */
static int take_key(const char **text, int64_t *value)
{
    for (int key = 0; key < KEYS; key++) {
        if (!key_names[key] || strncasecmp(*text, key_names[key], strlen(key_names[key])) != 0)
            continue;
        const char *number = *text + strlen(key_names[key]);
        if (!isdigit((unsigned char)number[*number == '-']))
            return -1;
        char *end;
        *value = strtoll(number, &end, 10);
        *text = end + strspn(end, "_");
        return key;
    }
    return -1;
}

int cb_descriptor_keys(const char *text)
{
    int64_t value;
    int found = 0;
    while (found < 2 && take_key(&text, &value) >= 0)
        found++;
    return found;
}

static cb_status take_keys(const char **text, int64_t values[KEYS])
{
    bool is_given[KEYS] = {false};
    while (**text && **text != 'n') {
        int64_t value;
        const int key = take_key(text, &value);
        if (key < 0)
            return cb_fail(CB_INVALID, "at '%.20s': expected a key and its number, as in g1mb1ic64ih56oc64kh3sh1ph1",
                           *text);
        if (is_given[key] && values[key] != value)
            return cb_fail(CB_INVALID, "%s is given twice", key_names[key]);
        const bool is_padding = key < GROUPS && key % AXIS_KEYS == PAD;
        if (value < 0 && is_padding)
            return cb_fail(CB_DECLINED, "negative padding");
        if (value < 0)
            return cb_fail(CB_INVALID, "%s is negative", key_names[key]);
        is_given[key] = true;
        values[key] = value;
    }
    return CB_OK;
}

static void strip_quotes(char *text)
{
    const size_t length = strlen(text);
    if (length >= 2 && text[0] == '"' && text[length - 1] == '"') {
        memmove(text, text + 1, length - 2);
        text[length - 2] = '\0';
    }
}

/* The count may stand inside the quotes or after them. */
static cb_status take_name(const char *text, cb_descriptor *descriptor)
{
    cb_status status = cb_case_check_text("name", text);
    if (status != CB_OK)
        return status;
    snprintf(descriptor->name, sizeof descriptor->name, "%s", text);
    strip_quotes(descriptor->name);
    char *star = strrchr(descriptor->name, '*');
    if (star && star[1] && !star[1 + strspn(star + 1, "0123456789")]) {
        *star = '\0';
        status = cb_parse_int("the count after '*'", star + 1, 1, CB_MAX_CASE_COUNT, &descriptor->count);
        strip_quotes(descriptor->name);
    }
    return status;
}

static bool is_absent(const int64_t *axis)
{
    return !axis[INPUT] && !axis[OUTPUT] && !axis[KERNEL] && !axis[GAP] && axis[STRIDE] == 1 && axis[PAD] <= 0 &&
           axis[PAD_END] == UNSET;
}

static int64_t span(const int64_t *axis)
{
    return (axis[KERNEL] - 1) * (axis[GAP] + 1) + 1;
}

static int64_t output_size(const int64_t *axis, int64_t pad_end)
{
    return (axis[INPUT] + axis[PAD] + pad_end - span(axis)) / axis[STRIDE] + 1;
}

/* Both paddings together, for this many outputs. */
static int64_t padding_needed(const int64_t *axis, int64_t outputs)
{
    return (outputs - 1) * axis[STRIDE] + span(axis) - axis[INPUT];
}

static int64_t implied_pad_end(const int64_t *axis)
{
    const int64_t outputs = axis[OUTPUT] ? axis[OUTPUT] : output_size(axis, axis[PAD]);
    return cb_max(0, padding_needed(axis, outputs) - axis[PAD]);
}

/* Before the axis is completed. A transposed layer's paddings differ by less than its stride. */
static bool looks_transposed(const int64_t *axis)
{
    if (axis[OUTPUT] <= axis[INPUT] || axis[PAD_END] != UNSET)
        return false;
    const int64_t forward = padding_needed(axis, axis[OUTPUT]);
    const int64_t transposed = (axis[INPUT] - 1) * axis[STRIDE] + span(axis) - axis[OUTPUT];
    if (axis[PAD] == UNSET)
        return forward / 2 >= span(axis) && transposed > -axis[STRIDE];
    return forward - axis[PAD] >= span(axis) && llabs(transposed - 2 * axis[PAD]) < axis[STRIDE];
}

static cb_status complete_axis(int64_t *axis, const char *const *names, cb_descriptor *descriptor)
{
    if (!axis[INPUT] || !axis[KERNEL])
        return cb_fail(CB_INVALID, "needs both %s and %s, above 0", names[INPUT], names[KERNEL]);
    if (!axis[STRIDE])
        return cb_fail(CB_INVALID, "the stride %s must be at least 1, not 0", names[STRIDE]);
    descriptor->looks_transposed |= looks_transposed(axis);
    if (axis[PAD] == UNSET)
        axis[PAD] = axis[OUTPUT] ? padding_needed(axis, axis[OUTPUT]) / 2 : 0;
    if (axis[PAD] < 0)
        return cb_fail(CB_DECLINED, "negative padding");
    if (axis[PAD] >= CB_MAX_DIMENSION)
        return cb_fail(CB_INVALID, "the padding that %s implies is too large", names[OUTPUT]);

    /* C division rounds towards zero, and would give such a kernel one output and padding that nobody asked for. */
    if (axis[PAD_END] == UNSET && !axis[OUTPUT] && span(axis) > axis[INPUT] + 2 * axis[PAD])
        axis[PAD_END] = axis[PAD];
    if (axis[PAD_END] == UNSET)
        axis[PAD_END] = implied_pad_end(axis);
    else if (axis[OUTPUT] && axis[OUTPUT] != output_size(axis, axis[PAD_END]))
        return cb_fail(CB_INVALID, "%s and %s disagree", names[OUTPUT], names[PAD_END]);
    descriptor->is_cropped |= axis[OUTPUT] && axis[OUTPUT] < output_size(axis, axis[PAD_END]);
    return CB_OK;
}

static cb_status check_support(const int64_t values[KEYS])
{
    if (!is_absent(values + DEPTH * AXIS_KEYS))
        return cb_fail(CB_DECLINED, "3-D");
    if (is_absent(values + HEIGHT * AXIS_KEYS) && !is_absent(values + WIDTH * AXIS_KEYS))
        return cb_fail(CB_DECLINED, "1-D");
    for (int key = 0; key < KEYS; key++)
        if (values[key] >= CB_MAX_DIMENSION)
            return cb_fail(CB_DECLINED, "where %s is too large", key_names[key]);
    return CB_OK;
}

static cb_status complete_axes(int64_t *height, int64_t *width, cb_descriptor *descriptor)
{
    if (is_absent(width))
        memcpy(width, height, AXIS_KEYS * sizeof *width);
    cb_status status = complete_axis(height, key_names + HEIGHT * AXIS_KEYS, descriptor);
    if (status == CB_OK && (!width[INPUT] || !width[KERNEL]))
        return cb_fail(CB_INVALID, "needs both iw and kw: width copies height only when no width key is given");
    return status != CB_OK ? status : complete_axis(width, key_names + WIDTH * AXIS_KEYS, descriptor);
}

cb_status cb_descriptor_parse(const char *text, cb_descriptor *descriptor)
{
    *descriptor = (cb_descriptor){.problem = CB_PROBLEM_INIT, .count = 1};
    int64_t values[KEYS] = {[GROUPS] = 1, [BATCH] = BENCHDNN_BATCH};
    for (int axis = 0; axis < AXES; axis++)
        memcpy(values + axis * AXIS_KEYS, axis_defaults, sizeof axis_defaults);
    int64_t *height = values + HEIGHT * AXIS_KEYS, *width = values + WIDTH * AXIS_KEYS;

    cb_status status;
    if ((status = take_keys(&text, values)) != CB_OK || (*text && (status = take_name(text + 1, descriptor)) != CB_OK))
        return status;
    if (!values[IC] || !values[OC])
        return cb_fail(CB_INVALID, "needs both ic and oc, above 0");
    if ((status = check_support(values)) != CB_OK || (status = complete_axes(height, width, descriptor)) != CB_OK)
        return status;
    descriptor->name_key = text;

    cb_problem *p = &descriptor->problem;
    p->n = values[BATCH], p->ic = values[IC], p->oc = values[OC], p->groups = values[GROUPS];
    p->ih = height[INPUT], p->iw = width[INPUT];
    p->kh = height[KERNEL], p->kw = width[KERNEL];
    p->stride_h = height[STRIDE], p->stride_w = width[STRIDE];
    p->dilation_h = height[GAP] + 1, p->dilation_w = width[GAP] + 1;
    p->pad_top = height[PAD], p->pad_left = width[PAD];
    p->pad_bottom = height[PAD_END], p->pad_right = width[PAD_END];
    return CB_OK;
}

static void append_key(cb_case_text *descriptor, int key, int64_t value)
{
    const size_t length = strlen(descriptor->text);
    snprintf(descriptor->text + length, sizeof descriptor->text - length, "%s%" PRId64, key_names[key], value);
}

static void append_axis(cb_case_text *descriptor, int first_key, const int64_t *axis)
{
    for (int key = 0; key < PAD_END; key++)
        if (axis[key] != cb_max(0, axis_defaults[key]))
            append_key(descriptor, first_key + key, axis[key]);
    if (span(axis) > axis[INPUT] + 2 * axis[PAD] || axis[PAD_END] != implied_pad_end(axis))
        append_key(descriptor, first_key + PAD_END, axis[PAD_END]);
}

cb_case_text cb_problem_to_descriptor(const cb_problem *p)
{
    const int64_t height[AXIS_KEYS] = {p->ih, 0, p->kh, p->stride_h, p->pad_top, p->dilation_h - 1, p->pad_bottom};
    const int64_t width[AXIS_KEYS] = {p->iw, 0, p->kw, p->stride_w, p->pad_left, p->dilation_w - 1, p->pad_right};
    cb_case_text descriptor = {""};
    if (p->groups > 1)
        append_key(&descriptor, GROUPS, p->groups);
    append_key(&descriptor, BATCH, p->n);
    append_key(&descriptor, IC, p->ic);
    append_key(&descriptor, OC, p->oc);
    append_axis(&descriptor, HEIGHT * AXIS_KEYS, height);
    if (memcmp(height, width, sizeof height) != 0)
        append_axis(&descriptor, WIDTH * AXIS_KEYS, width);
    return descriptor;
}

cb_case_text cb_problem_as_benchdnn_prints(const cb_problem *p)
{
    const int64_t height[PAD_END] = {p->ih, cb_oh(p), p->kh, p->stride_h, p->pad_top, p->dilation_h - 1};
    const int64_t width[PAD_END] = {p->iw, cb_ow(p), p->kw, p->stride_w, p->pad_left, p->dilation_w - 1};
    cb_case_text descriptor = {""};
    if (p->groups > 1)
        append_key(&descriptor, GROUPS, p->groups);
    if (p->n != BENCHDNN_BATCH)
        append_key(&descriptor, BATCH, p->n);
    for (int key = 0; key < PAD_END; key++) {
        if (key == INPUT || key == OUTPUT)
            append_key(&descriptor, key == INPUT ? IC : OC, key == INPUT ? p->ic : p->oc);
        if ((key == STRIDE || key == GAP) && height[key] == axis_defaults[key] && width[key] == axis_defaults[key])
            continue;
        append_key(&descriptor, HEIGHT * AXIS_KEYS + key, height[key]);
        if (memcmp(height, width, sizeof height) != 0)
            append_key(&descriptor, WIDTH * AXIS_KEYS + key, width[key]);
    }
    return descriptor;
}
