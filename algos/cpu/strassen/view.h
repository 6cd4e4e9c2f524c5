/* A layer whose taps never overlap, seen as a 1x1 one. A plain layer's patches are gathered into pixels with more input
 * channels. A transposed layer's pixels have more output channels, which are scattered over patches of dst. Either way
 * the channels go by tap, and then by the layer's own. */
#ifndef CB_ALGOS_CPU_STRASSEN_VIEW_H
#define CB_ALGOS_CPU_STRASSEN_VIEW_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/gemm/widen.h"

/* Whether each side of the kernel equals its stride, with no padding or dilation. */
bool cb_has_patches(const cb_problem *problem);

static inline bool cb_gathers_patches(const cb_problem *p)
{
    return !p->transposed && cb_kernel_taps(p) > 1;
}

/* A plain 1x1 layer is its own view. */
cb_problem cb_view_of(const cb_problem *problem);
/* The place in the filter of the view's weight between two channels of a group. */
int64_t cb_view_weight(const cb_problem *problem, int64_t group, int64_t output, int64_t input);
/* The pixel of the larger tensor that lies under a tap of the view's `pixel`. Both count through all images. */
int64_t cb_patch_pixel(const cb_problem *problem, int64_t pixel, int64_t tap);

/* As f32, and it may write a vector too many. */
void cb_gather_patches(const cb_problem *problem, cb_copy_fn *copy, const void *src, int64_t group, cb_range pixels,
                       float *to);
/* Finishes sums whose places are given in the view's dst. */
void cb_scatter_patches(const cb_problem *problem, const cb_epilogue *epilogue, const cb_buffers *buffers,
                        const cb_sums *block);

#endif
