/* The layout that the kernels work in: tensors and weights as texels of four channels. */
#ifndef CB_ALGOS_PORTABLE_TEXELS_H
#define CB_ALGOS_PORTABLE_TEXELS_H

#include "algos/portable/sizes.h"
#include "layouts/tensor.h"

enum { CB_TEXEL_LANES = 4 };

/* When `channel_wise`, a depthwise layer's texels span its groups, and it counts as one group. Otherwise each group is
 * padded to whole texels. */
typedef struct {
    cb_tensor src, dst;
    bool channel_wise;
    int64_t groups, group_src_packs, group_dst_packs;
    int64_t steps; /* of the reduction */
} cb_texel_layout;

cb_texel_layout cb_texel_layout_of(const cb_problem *problem, bool channel_wise);

static inline int64_t cb_texel_packs(const cb_tensor *tensor)
{
    return cb_tensor_padded_channels(tensor) / CB_TEXEL_LANES;
}

/* NULL, or what the kernels' 32-bit arithmetic needs of the problem. */
const char *cb_texel_limits(const cb_problem *problem);

cb_divisor cb_divisor_of(int64_t value);

/* Fills in what does not depend on a kernel's tiling. */
cb_kernel_sizes cb_problem_sizes(const cb_problem *problem, const cb_texel_layout *layout);
/* Covers an n x h x w tensor with tiles of rows x columns. */
void cb_sizes_set_tiles(cb_kernel_sizes *sizes, const cb_tensor *tensor, int64_t rows, int64_t columns);

/* The filter as [tile][step][texel], or as [tile][texel][step] for an image. A tile is `channels` of one group's output
 * channels, and has that many texels in a step: where 4 divides it, each is four output channels for one input channel,
 * and otherwise the other way round. A channel-wise filter has a tile for each pack, with one texel in a step. */
typedef struct {
    int64_t channels;
    bool as_image;
} cb_filter_packing;

/* How many texels the whole filter has in one step. */
int64_t cb_filter_rows(const cb_texel_layout *layout, int64_t channels);
/* `packed` starts as zeros. */
void cb_pack_filter(const cb_problem *problem, const cb_texel_layout *layout, cb_filter_packing packing,
                    const void *filter, void *packed);

#endif
