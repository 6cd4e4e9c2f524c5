/* The contracts of the kernels. Each works on one vector of channels. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_KERNELS_H
#define CB_ALGOS_CPU_DIRECT_LANES_KERNELS_H

#include "algos/cpu/epilogue/epilogue.h"

/* Staging copies src into a window of vectors. A lane holds one of its group's inputs as f32, or one word of them. A
 * depthwise word holds `rows_a_word` rows, or `columns_a_word` columns, of one channel instead. */
typedef struct {
    const void *src; /* the vector's first channel, at the image's first pixel */
    cb_dtype dtype;
    int64_t readable_channels, pixel_stride_elems, ih, iw;
    int64_t plane_elems;           /* from one channel to the next in nchw, which only f32 may have; else 0 */
    int64_t first_y, y_step, rows; /* in src, so outside it where there is padding */
    int64_t first_x, columns;
    int64_t rows_a_word, columns_a_word, dilation_h;
    const void *picks; /* for floats a vector of lanes, or NULL; for integers a vector of bytes for each row */
    bool keeps_lanes;  /* src is blocked, and the picks leave each channel in its lane */
    cb_word_format word_format;
    void *window;
    int64_t pitch; /* columns from one row to the next */
} cb_lanes_stage_args;

/* Pads the columns. Rows of floats that lie in the padding are not written. */
typedef void cb_lanes_stage_fn(const cb_lanes_stage_args *args);

/* Besides taps / 2 * gap inputs at each end of a row, the kernel of so many taps may lack one more at the start. */
enum { CB_LANES_CAUSAL_TAPS = 4 };

/* A line is a run of `taps` weights, and the inputs under it. Each output sums over lines.
 * Where a group's inputs take `depth` lanes, its sums visit each in turn, which moves far less than spreading the
 * inputs. A pass is all lines at one such depth, in one slice of src. */
typedef struct {
    const void *src;
    int64_t src_at, src_row_step, stride; /* in vectors: the first output's first input, and the steps to the next */
    const int64_t *line_offsets;          /* in bytes */
    const cb_range *lines;                /* for each row: those that are not in the padding */
    cb_range columns;                     /* the inputs that exist */
    int64_t depth, passes, pass_weights;
    int64_t slice_step, wrap_step; /* in bytes, to the next slice: the second after `wraps_at` passes */
    int64_t wraps_at;
    const void *moves;             /* lanes for vf_permute: to the next depth, and from the last to the order of dst */
    const int32_t *bias, *weights; /* the weights are by pass, line and tap */
    int64_t rows, width;           /* a row is written to the width of a tile at least */
    void *dst;
    int64_t dst_pixel_elems, dst_row_elems;
    cb_clamping clamp;
    const cb_epilogue *narrows; /* if set, sums of words are stored in dst's type, in a blocked format */
    int64_t first_channel;
    bool prefetches;      /* for a src that is read in place, and comes from memory */
    int64_t first_unread; /* in vectors: the start of the row after those of the first output */
} cb_lanes_rows_args;

typedef void cb_lanes_rows_fn(const cb_lanes_rows_args *args);

typedef struct {
    cb_lanes_rows_fn *run;
    cb_dtype dtype; /* of src and dst, where f32 stands for any 32-bit word; halves need a blocked format */
    int taps, gap, stride, tile; /* `gap` is the dilation, and stride 0 is any */
} cb_lanes_rows_kernel;

typedef struct {
    cb_lanes_stage_fn *stage;
    const cb_lanes_rows_kernel *rows; /* ends with a NULL `run` */
} cb_lanes_kernels;

CB_FOR_EACH_ISA(const cb_lanes_kernels, cb_lanes_real);
CB_FOR_EACH_BF16(const cb_lanes_kernels, cb_lanes_halves); /* with no `stage` */
CB_FOR_EACH_INTEGER(const cb_lanes_kernels, cb_lanes_integer);
extern const cb_lanes_kernels cb_lanes_pairs, cb_lanes_integer_int7; /* x86 only */

#endif
