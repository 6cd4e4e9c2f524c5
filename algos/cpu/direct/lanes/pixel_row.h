/* The kernel of the pixel path: a few pixels of one row, times a block of vectors of depthwise channels. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_PIXEL_ROW_H
#define CB_ALGOS_CPU_DIRECT_LANES_PIXEL_ROW_H

#include "algos/cpu/epilogue/epilogue.h"

enum { CB_BLOCK_VECTORS = 4, CB_BLOCK_PIXELS = 3 };

/* Steps are in elements. The last block steps back, so that it is whole. */
typedef struct {
    cb_dtype dtype;
    cb_clamping clamp;
    bool stores_sums; /* as f32 or s32, whatever the type */
    int64_t channels, kh, kw;
    int64_t src_output_step, tap_y_step, tap_x_step;
    cb_range *x_taps; /* by output column: those that are not in the padding */
    float *weights;   /* by block: the bias, then each tap */

    /* For integers, whose blocks of weights hold the bias, the scales and then `words`. */
    const cb_epilogue *epilogue;
    int64_t words, iw, pad_left;
    uint8_t flip;
    uint8_t *padding; /* a pixel of real zeros */
} cb_pixel_layout;

typedef struct {
    const void *src;
    int64_t src_at; /* the first output's first tap, in channel 0, which may lie in the padding */
    void *dst;      /* at the first of `columns` */
    cb_range columns, y_taps, blocks;
} cb_pixel_row;

typedef void cb_pixel_row_fn(const cb_pixel_layout *layout, const cb_pixel_row *row);
CB_FOR_EACH_BF16(cb_pixel_row_fn, cb_run_pixel_row);

/* For f32 under 3 or 5 undilated taps a row: a longer tile of narrower blocks, which loads each input once for a row of
 * taps. It needs a tile of columns or more, and at most taps / 2 columns of padding on each side. */
enum { CB_LINE_BLOCK_VECTORS = 2 };

typedef struct {
    cb_pixel_row_fn *run;
    int taps, stride, tile;
} cb_pixel_line_kernel;

typedef struct {
    const cb_pixel_line_kernel *rows; /* ends with a NULL `run` */
} cb_pixel_line_kernels;

CB_FOR_EACH_ISA(const cb_pixel_line_kernels, cb_pixel_lines);

/* For integers. Channel c of a block lies in vector c / 4 % 4, in lane c / 16 * 4 + c % 4. */
enum { CB_HEAD_WORDS = 2, CB_SLIDING_TAPS = 3, CB_MOST_INTEGER_PIXEL_TAPS = 256 };

typedef struct {
    cb_pixel_row_fn *any; /* its words hold the taps in turn */
    /* By stride, from 1, for 3x3 with an undilated row. A word is a column of taps. Words of two elements leave the
     * last row to two more, of which the first starts with a zero. */
    cb_pixel_row_fn *sliding[2];
} cb_pixel_word_kernels;

CB_FOR_EACH_INTEGER(const cb_pixel_word_kernels, cb_pixel_words);

#endif
