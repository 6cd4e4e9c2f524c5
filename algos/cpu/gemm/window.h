/* Blocks of output pixels, and the window of nhwc src that a block reads: in place, or staged with its padding. */
#ifndef CB_ALGOS_CPU_GEMM_WINDOW_H
#define CB_ALGOS_CPU_GEMM_WINDOW_H

#include "algos/cpu/gemm/widen.h"
#include "algos/cpu/gemm/window_axis.h"

/* The padding that a kernel never reads: none, that in front and behind, or all. For the last, a segment is one tap. */
typedef enum { CB_SKIPS_NOTHING, CB_SKIPS_SLICES, CB_SKIPS_TAPS } cb_skipped_padding;

/* How src's elements are staged for a kernel. */
typedef struct {
    cb_copy_fn *copy;
    cb_dtype dtype; /* what the kernel reads; src of this type may be read in place */
    int padding_byte, offset;
    cb_skipped_padding skips;
    bool needs_even_pixels; /* so src is read in place only if each output reads just its own pixel */
    bool keeps_images;      /* even a pointwise layer's block is part of one image, or whole images */
} cb_staging;

/* A block is part of a row, whole rows of a slice, whole slices of an image, or whole images, so its pixels are
 * neighbours. All the phases of a transposed layer read the same window. */
typedef struct {
    cb_window_axis n, z, y, x;
    int64_t phases;
    bool spreads; /* its pixels are not dst's: see phases.h */
    cb_staging staging;
    cb_dtype src_dtype;
    int64_t channels, pixel_elems; /* those of a group, and of all groups */
    bool in_place;
    int64_t staged_bytes; /* of one group */
    int64_t blocks, block_pixels;
    /* A pixel's inputs, for all phases, are `segments` runs, which each hold `segment_taps` taps of `tap_elems`
     * elements. Those past `channels` or the last tap, up to a whole word, are arbitrary and need zero weights. */
    int64_t segments, segment_taps, tap_elems, segment_words;
} cb_window;

/* Blocks hold about `pixels`, and their count is a multiple of `multiple` where it can be. */
cb_window cb_window_plan(const cb_problem *problem, cb_staging staging, int64_t pixels, int64_t multiple);

/* In bytes, as cb_strip takes them; the same for every block. */
int64_t cb_window_pixel_offset(const cb_window *window, int64_t pixel);
int64_t cb_window_tap_offset(const cb_window *window, int64_t tap);

typedef struct {
    const char *src;
    cb_range images, slices, rows, columns;
    int64_t first_pixel, pixels;
    const char *next; /* about the part of src that the next block reads first */
    int64_t next_bytes;
} cb_block;

/* The pixels of one image that block number `block` of that image has. */
cb_range cb_window_pixels_in_image(const cb_window *window, int64_t block);

/* `staged` has staged_bytes. */
cb_block cb_window_open(const cb_window *window, const void *src, int64_t block, int64_t group, char *staged);

/* The same for neighbouring groups, which may share the lines of src. `staged` has staged_bytes for each, and the block
 * is the first one's. */
cb_block cb_window_open_groups(const cb_window *window, const void *src, int64_t block, cb_range groups, char *staged);

/* From one such group's inputs to the next one's. */
int64_t cb_window_group_bytes(const cb_window *window);

#endif
