/* The kernel of the pixel path: a few pixels of one row, times a block of vectors of depthwise channels. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_PIXEL_ROW_H
#define CB_ALGOS_CPU_DIRECT_LANES_PIXEL_ROW_H

#include "algos/cpu/epilogue/epilogue.h"

enum { CB_BLOCK_VECTORS = 4 };

/* Steps are in elements. The last block steps back, so that it is whole. */
typedef struct {
    cb_dtype dtype;
    cb_clamp_kind clamp;
    bool stores_sums; /* as f32, whatever the type */
    int64_t channels, kh, kw;
    int64_t src_output_step, tap_y_step, tap_x_step;
    cb_range *x_taps; /* by output column: those that are not in the padding */
    float *weights;   /* by block: the bias, then each tap */
} cb_pixel_layout;

typedef struct {
    const void *src;
    int64_t src_at; /* the first output's first tap, in channel 0, which may lie in the padding */
    void *dst;      /* at the first of `columns` */
    cb_range columns, y_taps, blocks;
} cb_pixel_row;

typedef void cb_pixel_row_fn(const cb_pixel_layout *layout, const cb_pixel_row *row);
CB_FOR_EACH_BF16(cb_pixel_row_fn, cb_run_pixel_row);

#endif
