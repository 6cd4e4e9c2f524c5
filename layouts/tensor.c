#include "layouts/tensor.h"

const char *const cb_format_names[] = {"nchw", "nhwc", "nchw44", "nchw88", "nchw1616", "nchw4", NULL};

int cb_format_pack(cb_format format)
{
    static const int packs[] = {
        [CB_NCHW] = 1, [CB_NHWC] = 1, [CB_NCHW44] = 4, [CB_NCHW88] = 8, [CB_NCHW1616] = 16, [CB_NCHW4] = 4};
    return packs[format];
}

cb_tensor cb_src_tensor(const cb_problem *p, cb_format format)
{
    const bool hybrid = cb_format_packs_twice(format) && p->groups == 1 && p->ic < cb_format_pack(format);
    const bool channel_wise = cb_format_packs_twice(format) && cb_is_depthwise(p);
    return (cb_tensor){.format = hybrid ? CB_NCHW : format,
                       .dtype = p->dtype,
                       .n = p->n,
                       .c = p->ic,
                       .d = cb_is_3d(p) ? p->id : 0,
                       .h = p->id * p->ih,
                       .w = p->iw,
                       .group_channels = channel_wise ? p->ic : cb_group_ic(p)};
}

cb_tensor cb_dst_tensor(const cb_problem *p, cb_format format)
{
    const bool packs_across_groups = format == CB_NCHW4 || cb_is_depthwise(p);
    return (cb_tensor){.format = format,
                       .dtype = cb_dst_dtype(p),
                       .n = p->n,
                       .c = p->oc,
                       .d = cb_is_3d(p) ? cb_od(p) : 0,
                       .h = cb_od(p) * cb_oh(p),
                       .w = cb_ow(p),
                       .group_channels = packs_across_groups ? p->oc : cb_group_oc(p)};
}

cb_tensor cb_tensor_as(const cb_tensor *tensor, cb_format format)
{
    cb_tensor other = *tensor;
    other.format = format;
    other.group_channels = other.c;
    return other;
}

int64_t cb_tensor_padded_channels(const cb_tensor *t)
{
    return t->c / t->group_channels * cb_round_up(t->group_channels, cb_format_pack(t->format));
}

size_t cb_tensor_bytes(const cb_tensor *t)
{
    return t->n * cb_tensor_padded_channels(t) * t->h * t->w * cb_dtype_bytes(t->dtype);
}

int64_t cb_tensor_pixel_stride(const cb_tensor *t)
{
    return t->format == CB_NHWC ? t->c : cb_format_pack(t->format);
}

int64_t cb_tensor_channel_offset(const cb_tensor *t, int64_t c)
{
    const int64_t pack = cb_format_pack(t->format);
    if (pack == 1)
        return t->format == CB_NHWC ? c : c * t->h * t->w;
    const int64_t place = c / t->group_channels * cb_round_up(t->group_channels, pack) + c % t->group_channels;
    return place / pack * pack * t->h * t->w + place % pack;
}

int64_t cb_tensor_offset(const cb_tensor *t, int64_t n, int64_t c, int64_t y, int64_t x)
{
    return n * cb_tensor_padded_channels(t) * t->h * t->w + cb_tensor_channel_offset(t, c) +
           (y * t->w + x) * cb_tensor_pixel_stride(t);
}

bool cb_tensor_same_layout(const cb_tensor *a, const cb_tensor *b)
{
    if (cb_tensor_padded_channels(a) != cb_tensor_padded_channels(b))
        return false;
    if (a->h * a->w > 1 && cb_tensor_pixel_stride(a) != cb_tensor_pixel_stride(b))
        return false;
    for (int64_t c = 0; c < a->c; c++)
        if (cb_tensor_channel_offset(a, c) != cb_tensor_channel_offset(b, c))
            return false;
    return true;
}
