#include "bench/cases/descriptor.h"

#include "layouts/axis.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char cb_cropped_caveat[] = "the output is computed in full, though only part of it is asked for";

enum { UNSET = -1, BENCHDNN_BATCH = 2 };
enum { INPUT, OUTPUT, KERNEL, STRIDE, PAD, GAP /* dilation less one */, PAD_END, OUTPUT_PAD, AXIS_KEYS };
enum { GROUPS = CB_SPATIAL_AXES * AXIS_KEYS, BATCH, IC, OC, KEYS };

/* clang-format off */
static const char *const key_names[KEYS] = {
    "id", "od", "kd", "sd", "pd", "dd", "pk", "opd",
    "ih", "oh", "kh", "sh", "ph", "dh", "pb", "oph",
    "iw", "ow", "kw", "sw", "pw", "dw", "pr", "opw",
    "g", "mb", "ic", "oc",
};
/* clang-format on */

static const int64_t axis_defaults[AXIS_KEYS] = {[STRIDE] = 1, [PAD] = UNSET, [PAD_END] = UNSET};
static const int64_t flat_axis[AXIS_KEYS] = {[INPUT] = 1, [KERNEL] = 1, [STRIDE] = 1, [PAD_END] = UNSET};
static const char transposed_prefix[] = "deconv_";

/* Takes one key, its number and any underscores. Returns the key, or -1 with `text` unmoved. */
static int take_key(const char **text, int64_t *value)
{
    for (int key = 0; key < KEYS; key++) {
        if (strncasecmp(*text, key_names[key], strlen(key_names[key])) != 0)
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
           axis[PAD_END] == UNSET && !axis[OUTPUT_PAD];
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

/* Of a transposed layer, before the paddings are taken off. */
static int64_t uncropped_size(const int64_t *axis)
{
    return (axis[INPUT] - 1) * axis[STRIDE] + span(axis) + axis[OUTPUT_PAD];
}

/* Before the axis is completed. A transposed layer's paddings differ by less than its stride. */
static bool looks_transposed(const int64_t *axis)
{
    if (axis[OUTPUT] <= axis[INPUT] || axis[PAD_END] != UNSET)
        return false;
    const int64_t forward = padding_needed(axis, axis[OUTPUT]);
    const int64_t transposed = uncropped_size(axis) - axis[OUTPUT];
    if (axis[PAD] == UNSET)
        return forward / 2 >= span(axis) && transposed > -axis[STRIDE];
    return forward - axis[PAD] >= span(axis) && llabs(transposed - 2 * axis[PAD]) < axis[STRIDE];
}

/* benchdnn has only an end padding, which may be negative. Where it can, this gives PyTorch's equal paddings. */
static cb_status complete_transposed_axis(int64_t *axis, const char *const *names)
{
    if (axis[PAD] == UNSET)
        axis[PAD] = axis[OUTPUT] ? (uncropped_size(axis) - axis[OUTPUT]) / 2 : 0;
    if (axis[PAD] < 0)
        return cb_fail(CB_DECLINED, "negative padding");
    const int64_t end = axis[OUTPUT] ? uncropped_size(axis) - axis[OUTPUT] - axis[PAD] : axis[PAD];
    if (axis[PAD_END] != UNSET)
        return !axis[OUTPUT] || axis[PAD_END] == end
                   ? CB_OK
                   : cb_fail(CB_INVALID, "%s and %s disagree", names[OUTPUT], names[PAD_END]);
    const bool can_be_equal = !axis[OUTPUT_PAD] && end < axis[PAD] && axis[PAD] - end < axis[STRIDE];
    axis[PAD_END] = can_be_equal ? axis[PAD] : cb_max(0, end);
    axis[OUTPUT_PAD] += axis[PAD_END] - end;
    return CB_OK;
}

static cb_status complete_axis(int64_t *axis, const char *const *names, cb_descriptor *descriptor)
{
    if (!axis[INPUT] || !axis[KERNEL])
        return cb_fail(CB_INVALID, "needs both %s and %s, above 0", names[INPUT], names[KERNEL]);
    if (!axis[STRIDE])
        return cb_fail(CB_INVALID, "the stride %s must be at least 1, not 0", names[STRIDE]);
    if (descriptor->problem.transposed)
        return complete_transposed_axis(axis, names);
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
    for (int key = 0; key < KEYS; key++)
        if (values[key] >= CB_MAX_DIMENSION)
            return cb_fail(CB_DECLINED, "where %s is too large", key_names[key]);
    return CB_OK;
}

/* Depth alone is a cube, height alone a square, and width alone a 1-D layer. */
static cb_status fill_absent_axes(int64_t *depth, int64_t *height, int64_t *width)
{
    const bool has_depth = !is_absent(depth), has_height = !is_absent(height), has_width = !is_absent(width);
    if (has_depth && !has_height && has_width)
        return cb_fail(CB_INVALID, "needs both ih and kh: height copies depth only when no width key is given");
    if (has_height && height[INPUT] && height[KERNEL] && has_width && (!width[INPUT] || !width[KERNEL]))
        return cb_fail(CB_INVALID, "needs both iw and kw: width copies height only when no width key is given");
    if (!has_height && (has_depth || has_width))
        memcpy(height, has_depth ? depth : flat_axis, sizeof flat_axis);
    if (!has_width)
        memcpy(width, height, sizeof flat_axis);
    if (!has_depth)
        memcpy(depth, flat_axis, sizeof flat_axis);
    return CB_OK;
}

static cb_status complete_axes(int64_t values[KEYS], cb_descriptor *descriptor)
{
    descriptor->axes = !is_absent(values + CB_AXIS_D * AXIS_KEYS)   ? 3
                       : !is_absent(values + CB_AXIS_H * AXIS_KEYS) ? 2
                                                                    : 1;
    cb_status status = fill_absent_axes(values + CB_AXIS_D * AXIS_KEYS, values + CB_AXIS_H * AXIS_KEYS,
                                        values + CB_AXIS_W * AXIS_KEYS);
    for (int along = 0; status == CB_OK && along < CB_SPATIAL_AXES; along++) {
        int64_t *axis = values + along * AXIS_KEYS;
        status = complete_axis(axis, key_names + along * AXIS_KEYS, descriptor);
        cb_axis_set(&descriptor->problem, along,
                    &(cb_axis){.inputs = axis[INPUT],
                               .taps = axis[KERNEL],
                               .stride = axis[STRIDE],
                               .dilation = axis[GAP] + 1,
                               .pad_before = axis[PAD],
                               .pad_after = axis[PAD_END],
                               .output_pad = axis[OUTPUT_PAD]});
    }
    return status;
}

cb_status cb_descriptor_parse(const char *text, bool transposed, cb_descriptor *descriptor)
{
    *descriptor = (cb_descriptor){.problem = CB_PROBLEM_INIT, .count = 1};
    cb_problem *p = &descriptor->problem;
    int64_t values[KEYS] = {[GROUPS] = 1, [BATCH] = BENCHDNN_BATCH};
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++)
        memcpy(values + axis * AXIS_KEYS, axis_defaults, sizeof axis_defaults);
    const bool has_prefix = strncasecmp(text, transposed_prefix, strlen(transposed_prefix)) == 0;
    text += has_prefix ? strlen(transposed_prefix) : 0;
    p->transposed = transposed || has_prefix;

    cb_status status;
    if ((status = take_keys(&text, values)) != CB_OK || (*text && (status = take_name(text + 1, descriptor)) != CB_OK))
        return status;
    if (!values[IC] || !values[OC])
        return cb_fail(CB_INVALID, "needs both ic and oc, above 0");
    if ((status = check_support(values)) != CB_OK || (status = complete_axes(values, descriptor)) != CB_OK)
        return status;
    descriptor->name_key = text;
    p->n = values[BATCH], p->ic = values[IC], p->oc = values[OC], p->groups = values[GROUPS];
    return CB_OK;
}

static void append_key(cb_case_text *descriptor, int key, int64_t value)
{
    const size_t length = strlen(descriptor->text);
    snprintf(descriptor->text + length, sizeof descriptor->text - length, "%s%" PRId64, key_names[key], value);
}

/* A problem's keys, and the axes that they are printed for: from the first that it has, and alone if the rest copy it.
 */
typedef struct {
    int64_t values[CB_SPATIAL_AXES][AXIS_KEYS];
    int first, end;
} spelling;

static spelling spell(const cb_problem *p, int axes, int keys)
{
    spelling s = {.first = CB_SPATIAL_AXES - axes};
    s.end = s.first + 1;
    for (int axis = s.first; axis < CB_SPATIAL_AXES; axis++) {
        const cb_axis a = cb_axis_of(p, axis);
        const int64_t values[AXIS_KEYS] = {a.inputs,     a.outputs,      a.taps,      a.stride,
                                           a.pad_before, a.dilation - 1, a.pad_after, a.output_pad};
        memcpy(s.values[axis], values, keys * sizeof *values);
        if (memcmp(s.values[axis], s.values[s.first], sizeof values) != 0)
            s.end = CB_SPATIAL_AXES;
    }
    return s;
}

static void append_axis(cb_case_text *descriptor, int first_key, int64_t *axis, bool transposed)
{
    axis[OUTPUT] = 0;
    const bool implies_end = transposed
                                 ? axis[PAD_END] == axis[PAD]
                                 : span(axis) <= axis[INPUT] + 2 * axis[PAD] && axis[PAD_END] == implied_pad_end(axis);
    for (int key = 0; key < AXIS_KEYS; key++)
        if (key == PAD_END ? !implies_end : axis[key] != cb_max(0, axis_defaults[key]))
            append_key(descriptor, first_key + key, axis[key]);
}

cb_case_text cb_problem_to_descriptor(const cb_problem *p)
{
    spelling s = spell(p, cb_is_3d(p) ? 3 : 2, AXIS_KEYS);
    cb_case_text descriptor;
    snprintf(descriptor.text, sizeof descriptor.text, "%s", p->transposed ? transposed_prefix : "");
    if (p->groups > 1)
        append_key(&descriptor, GROUPS, p->groups);
    append_key(&descriptor, BATCH, p->n);
    append_key(&descriptor, IC, p->ic);
    append_key(&descriptor, OC, p->oc);
    for (int axis = s.first; axis < s.end; axis++)
        append_axis(&descriptor, axis * AXIS_KEYS, s.values[axis], p->transposed);
    return descriptor;
}

cb_case_text cb_problem_as_benchdnn_prints(const cb_descriptor *parsed)
{
    const cb_problem *p = &parsed->problem;
    const spelling s = spell(p, parsed->axes, PAD_END);
    cb_case_text descriptor = {""};
    if (p->groups > 1)
        append_key(&descriptor, GROUPS, p->groups);
    if (p->n != BENCHDNN_BATCH)
        append_key(&descriptor, BATCH, p->n);
    for (int key = 0; key < PAD_END; key++) {
        if (key == INPUT || key == OUTPUT)
            append_key(&descriptor, key == INPUT ? IC : OC, key == INPUT ? p->ic : p->oc);
        bool is_printed = key != STRIDE && key != GAP;
        for (int axis = s.first; axis < s.end; axis++)
            is_printed |= s.values[axis][key] != axis_defaults[key];
        for (int axis = s.first; is_printed && axis < s.end; axis++)
            append_key(&descriptor, axis * AXIS_KEYS + key, s.values[axis][key]);
    }
    return descriptor;
}
