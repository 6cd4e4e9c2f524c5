#include "layouts/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

cb_shape_text cb_shape_to_text(const cb_shape *shape)
{
    cb_shape_text out = {""};
    for (int i = 0, length = 0; i < shape->rank; i++)
        length += snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64, i ? "," : "", shape->dims[i]);
    return out;
}

cb_status cb_shape_parse(const char *what, const char *text, int64_t least, cb_shape *shape)
{
    cb_shape_text copy;
    if (strlen(text) >= sizeof copy.text)
        return cb_fail(CB_INVALID, "%s is too long", what);
    snprintf(copy.text, sizeof copy.text, "%s", text);
    *shape = (cb_shape){0};
    for (char *rest = copy.text; rest; shape->rank++) {
        if (shape->rank == CB_MAX_RANK)
            return cb_fail(CB_INVALID, "%s has more than %d numbers", what, CB_MAX_RANK);
        if (cb_parse_int("each number", strsep(&rest, ","), least, CB_MAX_DIMENSION, &shape->dims[shape->rank]))
            return cb_fail(CB_INVALID, "%s %s: %s", what, text, cb_last_error());
    }
    return CB_OK;
}

/* A depth of 0 is none. */
static cb_shape with_depth(cb_shape shape, int height_at, int64_t depth)
{
    if (!depth)
        return shape;
    memmove(shape.dims + height_at + 1, shape.dims + height_at, (shape.rank++ - height_at) * sizeof *shape.dims);
    shape.dims[height_at] = depth;
    return shape;
}

cb_shape cb_tensor_shape(const cb_tensor *t)
{
    const int64_t pack = cb_format_pack(t->format), height = t->h / cb_max(t->d, 1);
    if (t->format == CB_NCHW)
        return with_depth(CB_SHAPE(t->n, t->c, height, t->w), 2, t->d);
    if (t->format == CB_NHWC)
        return with_depth(CB_SHAPE(t->n, height, t->w, t->c), 1, t->d);
    return with_depth(CB_SHAPE(t->n, cb_tensor_padded_channels(t) / pack, height, t->w, pack), 2, t->d);
}

static cb_shape one_group_shape(const cb_problem *p, cb_format format, int64_t kd)
{
    const int64_t pack = cb_format_pack(format), ic = cb_group_ic(p), oc = cb_group_oc(p);
    const int64_t outer = p->transposed ? ic : oc, inner = p->transposed ? oc : ic;
    if (format == CB_NCHW)
        return with_depth(CB_SHAPE(outer, inner, p->kh, p->kw), 2, kd);
    if (format == CB_NHWC)
        return with_depth(CB_SHAPE(outer, p->kh, p->kw, inner), 1, kd);
    if (format == CB_NCHW4)
        return with_depth(
            CB_SHAPE(p->groups == 1 ? cb_round_up(outer, pack) : outer, cb_div_up(inner, pack), p->kh, p->kw, pack), 2,
            kd);
    if (cb_src_tensor(p, format).format == CB_NCHW)
        return with_depth(CB_SHAPE(cb_div_up(oc, pack), p->kh, p->kw, ic, pack), 1, kd);
    return with_depth(CB_SHAPE(cb_div_up(outer, pack), cb_div_up(inner, pack), p->kh, p->kw, pack, pack), 2, kd);
}

cb_shape cb_filter_shape(const cb_problem *p, cb_format format)
{
    const int64_t pack = cb_format_pack(format), kd = cb_is_3d(p) ? p->kd : 0;
    if (cb_format_packs_twice(format) && cb_is_depthwise(p))
        return with_depth(CB_SHAPE(cb_div_up(p->groups, pack), 1, 1, p->kh, p->kw, pack), 3, kd);
    const cb_shape group = one_group_shape(p, format, kd);
    if (p->groups == 1)
        return group;
    cb_shape all = {.rank = group.rank + 1, .dims = {p->groups}};
    memcpy(all.dims + 1, group.dims, group.rank * sizeof *group.dims);
    return all;
}

cb_shape cb_bias_shape(cb_bias bias, const cb_tensor *dst)
{
    if (bias == CB_BIAS_NONE)
        return (cb_shape){0};
    cb_tensor tensor = *dst;
    if (bias == CB_BIAS_CHANNEL) {
        tensor.n = tensor.h = tensor.w = 1;
        tensor.d = cb_min(tensor.d, 1);
    }
    return cb_tensor_shape(&tensor);
}
