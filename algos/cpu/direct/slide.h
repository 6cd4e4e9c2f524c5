/* The path of `direct` for few input or output channels: one vector of output channels slides along a row. */
#ifndef CB_ALGOS_CPU_DIRECT_SLIDE_H
#define CB_ALGOS_CPU_DIRECT_SLIDE_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/path.h"

/* A line is one row of taps of one input channel. Under a single tap, it is CB_SLIDE_CHANNELS channels of a pack. */
enum { CB_SLIDE_CHANNELS = 4, CB_SLIDE_TILE = 16 /* the widest */ };

/* One row of f32 dst, in the vector's blocked format. */
typedef struct {
    const float *src;
    int64_t src_at;              /* the first output's first input, which may be padding */
    const int64_t *line_offsets; /* in elements; `lines` of them, none in the padding */
    int64_t lines;
    int64_t slices, slice_step, slice_weights; /* at least one has those lines; both steps are in elements */
    cb_range columns;                          /* the inputs that exist. At most taps / 2 are missing on each side. */
    const float *bias, *weights;
    float *dst;
    int64_t width; /* at least a tile */
    cb_clamping clamp;
} cb_slide_row;

typedef struct {
    void (*run)(const cb_slide_row *row);
    int pack; /* of src: 1, or the vector's lanes */
    int taps, stride, tile;
} cb_slide_kernel;

typedef struct {
    const cb_slide_kernel *rows; /* ends with a NULL `run` */
} cb_slide_kernels;

CB_FOR_EACH_ISA(const cb_slide_kernels, cb_slide);

extern const cb_path cb_slide_path;

#endif
