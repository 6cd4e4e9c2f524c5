/* The path of `direct` for unpadded layers in nchw, above all 1x1: the lanes hold neighbouring pixels, and the weights
 * are broadcast. */
#ifndef CB_ALGOS_CPU_DIRECT_COLUMNS_H
#define CB_ALGOS_CPU_DIRECT_COLUMNS_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/path.h"

/* A term is one tap of one input channel. A panel has room for so many vectors of pixels for each term, and uses all of
 * them or one fewer. */
enum { CB_PANEL_VECTORS = 3 };

/* One tile of output channels, over a block's panels:
 * out[c][p] = clamp(bias[c] + z[c][p] + the sum of weights[t][c] * in[t][p]). */
typedef struct {
    float *panels;
    int64_t full_panels, short_panels, terms;
    const float *src;     /* unless NULL, the inputs come from these planes, and fill the panels on their way */
    int64_t plane_elems;  /* of dst, and so of that src */
    const float *weights; /* the tile's biases, then its weights by term */
    float *out;
    int64_t out_stride_elems;
    const float *ahead; /* the next tile's place in dst, to prefetch */
    const float *z;     /* optional, where `out` is in dst */
    cb_clamping clamp;
    const float *next;                /* the next block's src */
    const int64_t *lines, *lines_end; /* cache lines to prefetch, in elements from there; an even count */
} cb_columns_args;

/* Fills one vector of each term of a panel, with src[terms[t] + pixels[lane]]. The pixels ascend, or repeat the last.
 */
typedef void cb_gather_fn(const float *src, const int64_t *terms, int64_t count, const int64_t *pixels, float *to);

typedef struct {
    int channels; /* of a tile */
    void (*run)(const cb_columns_args *args);
    cb_gather_fn *gather;
} cb_columns_kernels;

CB_FOR_EACH_ISA(const cb_columns_kernels, cb_columns);

extern const cb_path cb_columns_path;

#endif
