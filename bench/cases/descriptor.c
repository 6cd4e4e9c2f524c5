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

bool cb_looks_like_descriptor(const char *text)
{
    int64_t value;
    int found = 0;
    while (found < 2 && take_key(&text, &value) >= 0)
        found++;
    return found == 2;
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
        if (is_given[key])
            return cb_fail(CB_INVALID, "%s is given twice", key_names[key]);
        const bool is_padding = key < GROUPS && key % AXIS_KEYS == PAD;
        if (value < 0 && is_padding)
            return cb_fail(CB_DECLINED, "negative padding");
        if (value < 0 || value >= CB_MAX_DIMENSION)
            return cb_fail(CB_INVALID, "%s %s", key_names[key], value < 0 ? "is negative" : "is too large");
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

static cb_status complete_axis(int64_t *axis, const char *const *names, bool *is_cropped)
{
    if (!axis[INPUT] || !axis[KERNEL])
        return cb_fail(CB_INVALID, "needs both %s and %s, above 0", names[INPUT], names[KERNEL]);
    if (!axis[STRIDE])
        return cb_fail(CB_INVALID, "the stride %s must be at least 1, not 0", names[STRIDE]);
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
    *is_cropped |= axis[OUTPUT] && axis[OUTPUT] < output_size(axis, axis[PAD_END]);
    return CB_OK;
}

static cb_status complete_axes(int64_t *height, int64_t *width, const int64_t *depth, bool *is_cropped)
{
    if (!is_absent(depth))
        return cb_fail(CB_DECLINED, "3-D");
    if (is_absent(height) && !is_absent(width))
        return cb_fail(CB_DECLINED, "1-D");
    if (is_absent(width))
        memcpy(width, height, AXIS_KEYS * sizeof *width);
    cb_status status = complete_axis(height, key_names + HEIGHT * AXIS_KEYS, is_cropped);
    if (status == CB_OK && (!width[INPUT] || !width[KERNEL]))
        return cb_fail(CB_INVALID, "needs both iw and kw: width copies height only when no width key is given");
    return status != CB_OK ? status : complete_axis(width, key_names + WIDTH * AXIS_KEYS, is_cropped);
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
    if ((status = complete_axes(height, width, values + DEPTH * AXIS_KEYS, &descriptor->is_cropped)) != CB_OK)
        return status;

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
