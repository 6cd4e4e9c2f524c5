#include "layouts/fields.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { DTYPE = CB_SHAPE_FIELD_COUNT, DST_DTYPE, BIAS, Z, ACT, MODE };

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NUMBER(field, lowest)                                                                                          \
    {                                                                                                                  \
        .name = #field, .offset = offsetof(cb_problem, field), .least = (lowest)                                       \
    }

static const struct {
    const char *name;
    size_t offset;
    int64_t least;
    const char *const *names;
} fields[CB_FIELD_COUNT] = {
    NUMBER(n, 1),
    NUMBER(ic, 1),
    NUMBER(ih, 1),
    NUMBER(iw, 1),
    NUMBER(oc, 1),
    NUMBER(kh, 1),
    NUMBER(kw, 1),
    NUMBER(groups, 1),
    NUMBER(stride_h, 1),
    NUMBER(stride_w, 1),
    NUMBER(pad_top, 0),
    NUMBER(pad_left, 0),
    NUMBER(pad_bottom, 0),
    NUMBER(pad_right, 0),
    NUMBER(dilation_h, 1),
    NUMBER(dilation_w, 1),
    [DTYPE] = {.name = "dtype", .names = NAMES("f32", "f16", "bf16", "s8", "u8")},
    [DST_DTYPE] = {.name = "dst_dtype", .names = cb_dtype_names},
    [BIAS] = {.name = "bias", .names = NAMES("channel", "none", "full")},
    [Z] = {.name = "z", .names = NAMES("no", "yes", "false", "true", "0", "1")}, /* odd ones are true */
    [ACT] = {.name = "act", .names = NAMES("relu", "identity", "relu6", "sigmoid", "hswish")},
    [MODE] = {.name = "mode", .names = NAMES("xcorr", "conv")},
};

const char *cb_field_name(int field)
{
    return fields[field].name;
}

int cb_field_find(const char *name)
{
    for (int field = 0; field < CB_FIELD_COUNT; field++)
        if (strcasecmp(fields[field].name, name) == 0)
            return field;
    return -1;
}

static int64_t value_of(const cb_problem *problem, int field)
{
    switch (field) {
    case DTYPE:
        return problem->dtype;
    case DST_DTYPE:
        return cb_dst_dtype(problem);
    case BIAS:
        return problem->bias;
    case Z:
        return problem->z;
    case ACT:
        return problem->act;
    case MODE:
        return problem->mode;
    default:
        return *(const int64_t *)((const char *)problem + fields[field].offset);
    }
}

cb_field_text cb_field_get(const cb_problem *problem, int field)
{
    cb_field_text out;
    const int64_t value = value_of(problem, field);
    if (fields[field].names)
        snprintf(out.text, sizeof out.text, "%s", fields[field].names[value]);
    else
        snprintf(out.text, sizeof out.text, "%" PRId64, value);
    return out;
}

cb_status cb_field_set(cb_problem *problem, int field, const char *text)
{
    const char *name = fields[field].name;
    if (!fields[field].names)
        return cb_parse_int(name, text, fields[field].least, CB_MAX_DIMENSION,
                            (int64_t *)((char *)problem + fields[field].offset));

    int index = 0;
    if (cb_parse_name(name, fields[field].names, text, &index) != CB_OK)
        return CB_INVALID;
    switch (field) {
    case DTYPE:
        problem->dtype = (cb_dtype)index;
        break;
    case DST_DTYPE:
        if (index != CB_S32 && (cb_dtype)index != problem->dtype)
            return cb_fail(CB_INVALID, "dst_dtype must be the dtype, %s, or s32 for an integer type, not %s",
                           cb_dtype_names[problem->dtype], text);
        problem->dst_s32 = index == CB_S32;
        break;
    case BIAS:
        problem->bias = (cb_bias)index;
        break;
    case Z:
        problem->z = index % 2;
        break;
    case ACT:
        problem->act = (cb_act)index;
        break;
    default:
        problem->mode = (cb_mode)index;
    }
    return CB_OK;
}

cb_status cb_field_check(const cb_problem *problem, int field)
{
    int64_t most = CB_MAX_DIMENSION;
    if (fields[field].names)
        for (most = 0; fields[field].names[most + 1];)
            most++;
    const int64_t value = value_of(problem, field);
    if (value < fields[field].least || value > most)
        return cb_fail(CB_INVALID, "%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64, fields[field].name,
                       fields[field].least, most, value);
    return CB_OK;
}

int cb_problem_compare(const cb_problem *a, const cb_problem *b)
{
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        const int64_t first = value_of(a, field), second = value_of(b, field);
        if (first != second)
            return first < second ? -1 : 1;
    }
    return 0;
}
