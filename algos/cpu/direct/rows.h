/* The path of `direct` for f32 depthwise layers in nchw: the lanes hold neighbouring pixels of a row. It needs x86's
 * masked loads. */
#ifndef CB_ALGOS_CPU_DIRECT_ROWS_H
#define CB_ALGOS_CPU_DIRECT_ROWS_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/path.h"

/* A tile of whole rows of one plane. */
typedef struct {
    const float *src;
    int64_t src_at; /* the start of the row under the first output's first tap, which may be padding */
    cb_range rows;  /* those that exist, from there. At most taps / 2 are missing on each side. */
    int64_t iw, ow, kw, pad_left, dilation_w;
    const float *weights; /* the bias, then the taps by column */
    float *out;
    cb_clamping clamp;
} cb_rows_band;

typedef struct {
    void (*run)(const cb_rows_band *band);
    int taps, stride, tile; /* down the rows; the stride is that of both axes */
} cb_rows_kernel;

/* Each ends with a NULL `run`. */
extern const cb_rows_kernel cb_rows_kernels_avx2[], cb_rows_kernels_avx512[];

extern const cb_path cb_rows_path;

#endif
