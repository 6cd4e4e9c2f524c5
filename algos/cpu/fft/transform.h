/* Two-dimensional Fourier transforms of one vector of channels, each lane apart from the others.
 *
 * A real row of 2n values is folded into n complex ones, (x[j] + i x[j + n]) * e^(i pi j / 2n). That costs no more than
 * a real transform and needs no untangling. Its convolution wraps round with a change of sign, which only touches
 * outputs that wrapping spoils anyway. Spectra stay in digit-reversed order. */
#ifndef CB_ALGOS_CPU_FFT_TRANSFORM_H
#define CB_ALGOS_CPU_FFT_TRANSFORM_H

#include "algos/cpu/epilogue/epilogue.h"

enum { CB_FFT_MOST_POINTS = 128, CB_FFT_MOST_PASSES = 3 };

typedef struct {
    float re, im;
} cb_root;

/* It splits each of `blocks` transforms into `radix` of `part` points. */
typedef struct {
    int radix; /* 3, 4, 6, 8 or 9 */
    int blocks, part;
} cb_fft_pass;

typedef struct {
    int points, count;
    cb_fft_pass passes[CB_FFT_MOST_PASSES];
    cb_root roots[CB_FFT_MOST_POINTS]; /* e^(-2 pi i j / points) */
} cb_fft_axis;

/* A tile is y.points rows of x.points complex vectors, `pitch` apart. */
typedef struct {
    cb_fft_axis y, x;
    cb_root folds[CB_FFT_MOST_POINTS];
    int64_t pitch;
} cb_fft_shape;

/* Real values for a tile, which is zero outside `rows` and `columns`. */
typedef struct {
    const void *values;
    cb_dtype dtype;
    int64_t at, row_elems, pixel_elems; /* `at` is the place of the tile's corner */
    int64_t channels;
    cb_range rows, columns;
} cb_fft_input;

/* The first `count` vectors of a row of outputs. */
typedef struct {
    float *sums;
    int64_t count, step_elems;
    const float *bias;
    cb_clamping clamp;
} cb_fft_output;

typedef struct {
    /* Writes y.points * x.points complex vectors, using the tile as scratch. */
    void (*transform_filter)(const cb_fft_shape *shape, const cb_fft_input *filter, void *tile, void *spectrum);
    /* Correlates, and leaves the tile for `read_row`. Returns the sum of src's squares. */
    float (*correlate)(const cb_fft_shape *shape, const cb_fft_input *src, const void *spectrum, void *tile);
    /* Once for each row. */
    void (*read_row)(const cb_fft_shape *shape, void *tile, int64_t row, const cb_fft_output *output);
    /* The same row with no transform, from a filter's vectors. Its sums are neighbours, and it does not clamp. */
    void (*sum_row)(const cb_fft_input *src, const cb_fft_input *filter, int64_t row, const cb_fft_output *output);
} cb_fft_kernels;

CB_FOR_EACH_ISA(const cb_fft_kernels, cb_fft_transforms);

#endif
