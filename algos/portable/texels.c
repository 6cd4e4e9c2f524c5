#include "algos/portable/texels.h"

#include <string.h>

/* A tile that overhangs dst by up to 2^10 strides of this size must still have coordinates that fit an int. */
enum { MAX_STRIDE = 1 << 19, MAX_SIDE = 1 << 30 };

cb_texel_layout cb_texel_layout_of(const cb_problem *p, bool channel_wise)
{
    cb_texel_layout layout = {.src = cb_src_tensor(p, channel_wise ? CB_NCHW44 : CB_NCHW4),
                              .dst = cb_dst_tensor(p, channel_wise || p->groups > 1 ? CB_NCHW44 : CB_NCHW4),
                              .channel_wise = channel_wise,
                              .groups = channel_wise ? 1 : p->groups};
    layout.dst.group_channels = p->oc / layout.groups;
    layout.group_src_packs = cb_texel_packs(&layout.src) / layout.groups;
    layout.group_dst_packs = cb_texel_packs(&layout.dst) / layout.groups;
    layout.steps = (channel_wise ? 1 : layout.group_src_packs) * p->kh * p->kw;
    return layout;
}

const char *cb_texel_limits(const cb_problem *p)
{
    if (p->stride_h > MAX_STRIDE || p->stride_w > MAX_STRIDE)
        return "needs strides of at most 2^19";
    if (p->ih + p->pad_top + p->pad_bottom > MAX_SIDE || p->iw + p->pad_left + p->pad_right > MAX_SIDE)
        return "needs a padded src of at most 2^30 pixels a side";
    return NULL;
}

/* Granlund and Montgomery's division by an invariant integer. */
cb_divisor cb_divisor_of(int64_t value)
{
    int shift = 0;
    while ((INT64_C(1) << shift) < value)
        shift++;
    const uint64_t multiplier = (((UINT64_C(1) << shift) - value) << 32) / value + 1;
    return (cb_divisor){.value = (int)value, .multiplier = (int)(uint32_t)multiplier, .shift = shift};
}

cb_kernel_sizes cb_problem_sizes(const cb_problem *p, const cb_texel_layout *layout)
{
    return (cb_kernel_sizes){
        .kw = cb_divisor_of(p->kw),
        .taps = cb_divisor_of(p->kh * p->kw),
        .src_packs = cb_texel_packs(&layout->src),
        .ih = p->ih,
        .iw = p->iw,
        .kh = p->kh,
        .stride_h = p->stride_h,
        .stride_w = p->stride_w,
        .dilation_h = p->dilation_h,
        .dilation_w = p->dilation_w,
        .pad_top = p->pad_top,
        .pad_left = p->pad_left,
        .group_src_packs = layout->group_src_packs,
        .group_dst_packs = layout->group_dst_packs,
        .steps = layout->steps,
        .group_ic = cb_group_ic(p),
        .group_oc = cb_group_oc(p),
    };
}

void cb_sizes_set_tiles(cb_kernel_sizes *sizes, const cb_tensor *tensor, int64_t rows, int64_t columns)
{
    sizes->dst_packs = cb_texel_packs(tensor);
    sizes->oh = tensor->h;
    sizes->ow = tensor->w;
    sizes->row_tiles = cb_divisor_of(cb_div_up(tensor->h, rows));
    sizes->column_tiles = cb_divisor_of(cb_div_up(tensor->w, columns));
    sizes->pixel_tiles = tensor->n * sizes->row_tiles.value * sizes->column_tiles.value;
}

int64_t cb_filter_rows(const cb_texel_layout *layout, int64_t channels)
{
    if (layout->channel_wise)
        return layout->group_dst_packs;
    return layout->groups * cb_round_up(layout->group_dst_packs * CB_TEXEL_LANES, channels);
}

/* Where a weight lies within a step: its tile, its texel in the tile, and its lane in the texel. */
typedef struct {
    int64_t tile, texel, lane;
} weight_place;

static weight_place place_weight(const cb_texel_layout *layout, int64_t channels, int64_t oc, int64_t ic)
{
    if (layout->channel_wise)
        return (weight_place){oc / CB_TEXEL_LANES, 0, oc % CB_TEXEL_LANES};
    const int64_t group_oc = layout->dst.group_channels, channel = oc % group_oc % channels;
    const int64_t group_tiles = cb_div_up(layout->group_dst_packs * CB_TEXEL_LANES, channels);
    const int64_t tile = oc / group_oc * group_tiles + oc % group_oc / channels;
    const int64_t ic_lane = ic % CB_TEXEL_LANES, oc_lane = channel % CB_TEXEL_LANES;
    if (channels % CB_TEXEL_LANES == 0)
        return (weight_place){tile, channel - oc_lane + ic_lane, oc_lane};
    return (weight_place){tile, channel, ic_lane};
}

void cb_pack_filter(const cb_problem *p, const cb_texel_layout *layout, cb_filter_packing packing, const void *filter,
                    void *packed)
{
    const int64_t taps = p->kh * p->kw, group_ic = cb_group_ic(p);
    const int64_t step_texels = layout->channel_wise ? 1 : packing.channels;
    const int64_t step_stride = packing.as_image ? 1 : step_texels, texel_stride = packing.as_image ? layout->steps : 1;
    const size_t bytes = cb_dtype_bytes(cb_filter_dtype(p));
    const char *from = filter;
    for (int64_t oc = 0; oc < p->oc; oc++) {
        for (int64_t ic = 0; ic < group_ic; ic++) {
            const weight_place place = place_weight(layout, packing.channels, oc, ic);
            int64_t texel = place.tile * layout->steps * step_texels + place.texel * texel_stride +
                            ic / CB_TEXEL_LANES * taps * step_stride;
            for (int64_t tap = 0; tap < taps; tap++, texel += step_stride, from += bytes)
                memcpy((char *)packed + (texel * CB_TEXEL_LANES + place.lane) * bytes, from, bytes);
        }
    }
}
