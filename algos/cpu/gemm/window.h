/* Blocks of output pixels, and the window of nhwc src that a block reads: in place, or staged with its padding. */
#ifndef CB_ALGOS_CPU_GEMM_WINDOW_H
#define CB_ALGOS_CPU_GEMM_WINDOW_H

#include "algos/cpu/gemm/widen.h"
#include "layouts/problem.h"

/* How src's elements are staged for a kernel. */
typedef struct {
    cb_copy_fn *copy;
    cb_dtype dtype; /* what the kernel reads; src of this type may be read in place */
    int padding_byte, offset;
    bool skips_padding;     /* the kernel never reads it, and each segment is one tap */
    bool needs_even_pixels; /* so only a pointwise layer may be read in place */
    bool keeps_images;      /* even a pointwise layer's block is part of one image, or whole images */
} cb_staging;

/* An output at `o` reads tap `k` at place o * output_step + k * tap_step of the window. Normally the window is a piece
 * of padded src. Where a large stride or dilation would leave most of that unread, it is `unfolded`: each output's taps
 * lie side by side. */
typedef struct {
    int64_t inputs, outputs, taps, stride, dilation, pad;
    int64_t blocks, block_outputs;
    bool unfolded;
    int64_t output_step, tap_step, place_bytes;
} cb_window_axis;

/* A block is part of a row, whole rows of an image, or whole images, so its pixels are neighbours in dst. */
typedef struct {
    cb_window_axis n, y, x;
    cb_staging staging;
    cb_dtype src_dtype;
    int64_t channels, pixel_elems; /* those of a group, and of all groups */
    bool in_place;
    int64_t staged_bytes;
    int64_t blocks, block_pixels;
    /* An output's inputs are `segments` runs, which each hold `segment_taps` taps of `tap_elems` elements. Those past
     * `channels` or the last tap, up to a whole word, are arbitrary and need zero weights. */
    int64_t segments, segment_taps, tap_elems, segment_words;
} cb_window;

/* Blocks hold about `pixels`, and their count is a multiple of `multiple` where it can be. */
cb_window cb_window_plan(const cb_problem *problem, cb_staging staging, int64_t pixels, int64_t multiple);

/* In bytes, as cb_strip takes them; the same for every block. */
int64_t cb_window_pixel_offset(const cb_window *window, int64_t pixel);
int64_t cb_window_segment_offset(const cb_window *window, int64_t segment);

typedef struct {
    const char *src;
    int64_t first_pixel, pixels;
    const char *next; /* about the part of src that the next block reads first */
    int64_t next_bytes;
} cb_block;

/* The pixels of one image that block number `block` of that image has. */
cb_range cb_window_pixels_in_image(const cb_window *window, int64_t block);

/* `staged` has staged_bytes. */
cb_block cb_window_open(const cb_window *window, const void *src, int64_t block, int64_t group, char *staged);

#endif
