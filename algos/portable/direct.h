/* The host's side of direct.kernel, for opencl.direct and gles.direct. */
#ifndef CB_ALGOS_PORTABLE_DIRECT_H
#define CB_ALGOS_PORTABLE_DIRECT_H

#include "algos/portable/gpu.h"

typedef struct {
    int64_t columns, rows, channels; /* the outputs of one item */
    int64_t split, unroll;
    int64_t group_pixels, group_channels; /* in tiles */
    bool uses_images, half_sums;
} cb_direct_tiling;

/* The options that both algorithms have. */
/* clang-format off */
#define CB_DIRECT_OPTIONS \
    {.name = "split", .values = "1|2|4|8|16", .help = "items that share a tile's input channels"}, \
    {.name = "unroll", .values = "1|2|4", .help = "packs of four input channels in one pass of the loop"}, \
    {.name = "group", \
     .values = "32x1|64x1|128x1|256x1|32x2|32x4|32x8|16x1|16x2|16x4|16x8|8x2|8x4|8x8|4x8|2x16", \
     .help = "tiles in a work-group, as PIXELSxCHANNELS; any sizes up to 1024", \
     .accepts = cb_direct_accepts_group}
/* clang-format on */

bool cb_direct_accepts_group(const char *value);

/* Reads `count` sizes from 1 to `most` that are joined by x, as in 4x3x1. */
bool cb_parse_extents(const char *text, int count, int64_t most, int64_t *extents);

/* Reads the options above, which must all be set. */
cb_direct_tiling cb_direct_tiling_from(const cb_settings *settings);

double cb_direct_cost(const cb_problem *problem, const cb_gpu *gpu, const cb_direct_tiling *tiling);
cb_status cb_direct_prepare(cb_plan *plan, const cb_weights *weights, cb_direct_tiling tiling);

#endif
