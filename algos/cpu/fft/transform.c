/* Compiled for each instruction set. */
#include "algos/cpu/fft/transform.h"
#include "algos/cpu/simd/vec.h"
#include <float.h>

typedef struct {
    vf re, im;
} vc;

VEC_INLINE vc add(vc a, vc b)
{
    return (vc){a.re + b.re, a.im + b.im};
}

VEC_INLINE vc subtract(vc a, vc b)
{
    return (vc){a.re - b.re, a.im - b.im};
}

VEC_INLINE vc times(vc a, vc b, bool conjugate_b)
{
    if (conjugate_b)
        return (vc){a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
    return (vc){a.re * b.re - a.im * b.im, a.im * b.re + a.re * b.im};
}

VEC_INLINE vc splat(cb_root root)
{
    return (vc){vf_splat(root.re), vf_splat(root.im)};
}

/* a - i b and a + i b, the other way round for an inverse. */
VEC_INLINE void cross(vc a, vc b, bool inverse, vc *first, vc *second)
{
    *(inverse ? second : first) = (vc){a.re + b.im, a.im - b.re};
    *(inverse ? first : second) = (vc){a.re - b.im, a.im + b.re};
}

VEC_INLINE void small_transform(vc *v, int radix, bool inverse)
{
    const vc first = v[0];
    if (radix == 2) {
        v[0] = add(first, v[1]);
        v[1] = subtract(first, v[1]);
    } else if (radix == 3) {
        const float sin_60 = 0.8660254F;
        const vc sum = add(v[1], v[2]), gap = subtract(v[1], v[2]);
        v[0] = add(first, sum);
        cross((vc){first.re - sum.re * 0.5F, first.im - sum.im * 0.5F}, (vc){gap.re * sin_60, gap.im * sin_60}, inverse,
              &v[1], &v[2]);
    } else {
        const vc even = add(first, v[2]), odd = add(v[1], v[3]);
        cross(subtract(first, v[2]), subtract(v[1], v[3]), inverse, &v[1], &v[3]);
        v[0] = add(even, odd);
        v[2] = subtract(even, odd);
    }
}

/* `turn` indexes the roots; a constant 0 leaves their multiplications out. */
VEC_INLINE void butterfly(vc *data, int64_t step, const cb_root *roots, int64_t turn, int radix, bool inverse)
{
    vc v[4];
    UNROLL
    for (int k = 0; k < radix; k++) {
        v[k] = (vc){data[k * step].re, data[k * step].im};
        if (inverse && k && turn)
            v[k] = times(v[k], splat(roots[k * turn]), true);
    }
    small_transform(v, radix, inverse);
    UNROLL
    for (int k = 0; k < radix; k++) {
        if (!inverse && k && turn)
            v[k] = times(v[k], splat(roots[k * turn]), false);
        data[k * step].re = v[k].re;
        data[k * step].im = v[k].im;
    }
}

/* Splits each of `blocks` transforms into `radix` of `part` points, or for an inverse joins them. */
VEC_INLINE void pass(const cb_root *roots, vc *data, int64_t stride, int blocks, int part, int radix, bool inverse)
{
    const int64_t step = part * stride;
    for (int block = 0; block < blocks; block++, data += radix * step) {
        butterfly(data, step, roots, 0, radix, inverse);
        for (int64_t j = 1, turn = blocks; j < part; j++, turn += blocks)
            butterfly(data + j * stride, step, roots, turn, radix, inverse);
    }
}

VEC_INLINE void any_pass(const cb_root *roots, vc *data, int64_t stride, int blocks, int part, int radix, bool inverse)
{
    if (radix == 2)
        pass(roots, data, stride, blocks, part, 2, inverse);
    else if (radix == 3)
        pass(roots, data, stride, blocks, part, 3, inverse);
    else
        pass(roots, data, stride, blocks, part, 4, inverse);
}

static void forward(const cb_fft_axis *axis, vc *data, int64_t stride)
{
    for (int i = 0, blocks = 1; i < axis->passes; blocks *= axis->radices[i++])
        any_pass(axis->roots, data, stride, blocks, axis->points / (blocks * axis->radices[i]), axis->radices[i],
                 false);
}

static void backward(const cb_fft_axis *axis, vc *data, int64_t stride)
{
    for (int i = axis->passes - 1, part = 1; i >= 0; part *= axis->radices[i--])
        any_pass(axis->roots, data, stride, axis->points / (part * axis->radices[i]), part, axis->radices[i], true);
}

VEC_INLINE vf read_input(const cb_fft_input *in, int64_t y, int64_t x)
{
    if (x < in->columns.begin || x >= in->columns.end)
        return (vf){0};
    return vf_load_part_as(in->dtype, in->values, in->at + y * in->row_elems + x * in->pixel_elems, in->channels);
}

/* Returns the sum of the inputs' squares. */
static float transform_rows(const cb_fft_shape *shape, cb_fft_input in, vc *row)
{
    const int points = shape->x.points;
    vc squares = {vf_splat(FLT_MIN), vf_splat(FLT_MIN)};
    for (int64_t y = 0; y < shape->y.points; y++, row += shape->pitch) {
        if (y < in.rows.begin || y >= in.rows.end) {
            memset(row, 0, points * sizeof *row);
            continue;
        }
        for (int x = 0; x < points; x++) {
            const vc pair = {read_input(&in, y, x), read_input(&in, y, x + points)};
            squares = add(squares, (vc){pair.re * pair.re, pair.im * pair.im});
            row[x] = times(pair, splat(shape->folds[x]), false);
        }
        forward(&shape->x, row, 1);
    }
    return vf_sum(squares.re + squares.im);
}

/* The spectrum is kept by column, and carries the inverse's scale. */
static void transform_filter(const cb_fft_shape *shape, const cb_fft_input *filter, void *tile, void *spectrum)
{
    const float scale = 1.0F / (float)(shape->y.points * shape->x.points);
    vc *to = spectrum;
    transform_rows(shape, *filter, tile);
    for (int x = 0; x < shape->x.points; x++) {
        vc *column = (vc *)tile + x;
        forward(&shape->y, column, shape->pitch);
        for (int y = 0; y < shape->y.points; y++, column += shape->pitch)
            *to++ = (vc){column->re * scale, column->im * scale};
    }
}

static float correlate(const cb_fft_shape *shape, const cb_fft_input *src, const void *spectrum, void *tile)
{
    const vc *weights = spectrum;
    const int64_t pitch = shape->pitch, points = shape->y.points;
    const float squares = transform_rows(shape, *src, tile);
    for (int x = 0; x < shape->x.points; x++, weights += points) {
        vc *column = (vc *)tile + x;
        forward(&shape->y, column, pitch);
        for (int64_t y = 0; y < points; y++)
            column[y * pitch] = times(column[y * pitch], weights[y], true);
        backward(&shape->y, column, pitch);
    }
    return squares;
}

static void read_row(const cb_fft_shape *shape, void *tile, int64_t y, const float *bias, void *sums)
{
    const int points = shape->x.points;
    const vf start = vf_load(bias);
    vc *row = (vc *)tile + y * shape->pitch;
    backward(&shape->x, row, 1);
    for (int x = 0; x < points; x++) {
        const vc unfolded = times(row[x], splat(shape->folds[x]), true);
        vf_store((vf *)sums + x, unfolded.re + start);
        vf_store((vf *)sums + x + points, unfolded.im + start);
    }
}

static void sum_row(const cb_fft_input *src, const cb_fft_input *filter, int64_t row, int64_t count, const float *bias,
                    void *sums)
{
    const cb_fft_input in = *src;
    vf *out = sums;
    for (int64_t x = 0; x < count; x++)
        out[x] = vf_load(bias);
    for (int64_t ky = cb_max(0, in.rows.begin - row); ky < cb_min(filter->rows.end, in.rows.end - row); ky++) {
        for (int64_t kx = 0; kx < filter->columns.end; kx++) {
            const vf weight = read_input(filter, ky, kx);
            for (int64_t x = 0; x < count; x++)
                out[x] += weight * read_input(&in, row + ky, x + kx);
        }
    }
}

const cb_fft_kernels VEC_NAME(cb_fft_transforms) = {
    .transform_filter = transform_filter, .correlate = correlate, .read_row = read_row, .sum_row = sum_row};
