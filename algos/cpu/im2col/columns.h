/* Gathers a tile of the matrix that has, for each output pixel, the src values under its window. */
#ifndef CB_ALGOS_CPU_IM2COL_COLUMNS_H
#define CB_ALGOS_CPU_IM2COL_COLUMNS_H

#include "algos/machine/team.h"
#include "layouts/axis.h"

/* A layer that is not transposed. Its paddings may be negative. */
typedef struct {
    cb_axis z, y, x;
    int64_t channels, pixel_elems; /* of src: those of a group, and of all groups */
} cb_plain_layer;

/* The values under a window. */
static inline int64_t cb_columns_depth(const cb_plain_layer *l)
{
    return l->channels * l->z.taps * l->y.taps * l->x.taps;
}

bool cb_src_is_columns(const cb_plain_layer *layer);

/* `src` is a group's first channel in one image. Writes depth x pixels, where depth counts channel, then kz, ky and kx.
 */
void cb_columns_nchw(const cb_plain_layer *layer, const float *src, cb_range depth, cb_range pixels, float *tile);

/* `src` is a group's first channel in the first image, and `pixels` runs on through the batch. Writes pixels x depth,
 * where depth counts kz, ky, kx and then channel. */
void cb_columns_nhwc(const cb_plain_layer *layer, const float *src, cb_range depth, cb_range pixels, float *tile);

#endif
