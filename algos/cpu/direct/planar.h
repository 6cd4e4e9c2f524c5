/* The path of `direct` for fewer output channels than a vector has lanes: in nchw, the lanes hold neighbouring pixels.
 */
#ifndef CB_ALGOS_CPU_DIRECT_PLANAR_H
#define CB_ALGOS_CPU_DIRECT_PLANAR_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/path.h"

enum { CB_PLANAR_CHANNELS = 4 /* the most in a tile */, CB_PLANAR_VECTORS = 8 /* which every tile's length divides */ };

/* sums[c][p] = start + the sum over terms t of src[offsets[t] + p] * weights[t][c], for a tile's channels. */
typedef struct {
    const float *src;
    const int64_t *offsets;
    int64_t terms;
    const float *weights;
    int64_t weights_stride_elems;
    const float *bias; /* the start, or NULL for what `sums` holds */
    float *sums;
    int64_t pixels;                   /* whole vectors; also the step from one channel of `sums` to the next */
    const char *next;                 /* the src that is staged next */
    const int64_t *lines, *lines_end; /* its cache lines, in bytes from there; each term prefetches one */
} cb_planar_args;

typedef struct {
    void (*run[CB_PLANAR_CHANNELS])(const cb_planar_args *args); /* by channels, from 1 */
} cb_planar_kernels;

CB_FOR_EACH_ISA(const cb_planar_kernels, cb_planar);

extern const cb_path cb_planar_path;

#endif
