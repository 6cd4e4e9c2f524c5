/* The kernels of narrow.h. Compiled for each instruction set. */
#include "algos/cpu/epilogue/clamp.h"
#include "algos/cpu/winograd/narrow.h"
#include "algos/cpu/winograd/transforms.h"
#include <float.h>

enum { TILE = CB_NARROW_TILE, TAPS = CB_NARROW_TAPS, POINTS = CB_NARROW_POINTS, PITCH = CB_NARROW_PITCH };
enum { QUAD = CB_NARROW_QUAD };

/* Lane l takes lane l ^ mask. */
VEC_INLINE vf swap_lanes(vf value, int mask)
{
    vi from;
    UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        from[lane] = lane ^ mask;
    return VEC_SHUFFLE(value, value, from);
}

/* Inputs move within quads and sums between them, which takes fewer shuffles than moving either everywhere. */
VEC_INLINE vf add_product(vf sum, vf inputs, const vf *weights, int width)
{
    vf parts[VEC_LANES / QUAD] = {sum};
    UNROLL
    for (int near = 0; near < QUAD; near++) {
        const vf moved = swap_lanes(inputs, near);
        UNROLL
        for (int far = 0; far < width / QUAD; far++) {
            const vf product = moved * weights[far * QUAD + near];
            parts[far] = far && !near ? product : parts[far] + product;
        }
    }
    UNROLL
    for (int far = 1; far < width / QUAD; far++)
        parts[0] += swap_lanes(parts[far], far * QUAD);
    return parts[0];
}

/* Down the columns of one vector, which neighbouring tiles share. Returns the sums of the inputs' squares. */
VEC_INLINE vf transform_columns(const cb_narrow_run *r, cb_dtype dtype, int64_t vector, vf *to)
{
    static const vf zeros[PITCH];
    const int64_t count = r->columns.end - r->columns.begin;
    const int64_t first = r->src_at + vector * r->src_plane_elems + r->columns.begin * VEC_LANES;
    const void *rows[POINTS];
    UNROLL
    for (int i = 0; i < POINTS; i++)
        rows[i] = i >= r->rows.begin && i < r->rows.end && count > 0
                      ? (const char *)r->src + (first + i * r->src_row_elems) * vec_elem_bytes(dtype)
                      : (const char *)zeros;
    vf squares = {0};
    to += r->columns.begin;
    for (int64_t at = 0; at < count * VEC_LANES; at += VEC_LANES) {
        vf d[POINTS], own = vf_splat(FLT_MIN);
        UNROLL
        for (int i = 0; i < POINTS; i++) {
            d[i] = vf_load_as(dtype, rows[i], at);
            own += d[i] * d[i];
        }
        squares += own;
        transform_input(POINTS, d, (float *)to + at, PITCH * VEC_LANES);
    }
    return squares;
}

static void pad_columns(vf *to, int64_t begin, int64_t end)
{
    for (int64_t x = begin; x < end; x++) {
        VEC_OPAQUE(x); /* or these short loops become calls to memset */
        UNROLL
        for (int i = 0; i < POINTS; i++)
            to[i * PITCH + x] = (vf){0};
    }
}

static float transform_inputs(const cb_narrow_run *r, int64_t tiles)
{
    vf squares = {0}, *to = r->scratch;
    for (int64_t vector = 0; vector < r->vectors; vector++, to += POINTS * PITCH) {
        pad_columns(to, 0, r->columns.begin);
        pad_columns(to, r->columns.end, tiles * TILE + TAPS - 1);
        squares += r->dtype == CB_F32   ? transform_columns(r, CB_F32, vector, to)
                   : r->dtype == CB_F16 ? transform_columns(r, CB_F16, vector, to)
                                        : transform_columns(r, CB_BF16, vector, to);
    }
    return vf_sum(squares);
}

VEC_INLINE vf corner_squares(const vf *d)
{
    vf squares = FLT_MIN + d[0] * d[0] + d[POINTS - 1] * d[POINTS - 1];
    squares += swap_lanes(squares, 1);
    return squares + swap_lanes(squares, 2);
}

/* One row of positions of one output vector: the inputs' transform along it, the products, and the sums' transform. */
VEC_INLINE void multiply_row(const vf *inputs, const vf *weights, vf *sums, int64_t tiles, int64_t vectors, int width,
                             vf *corner)
{
    for (const vf *end = sums + tiles * TILE; sums != end; inputs += TILE, sums += TILE) {
        vf m[POINTS];
        UNROLL
        for (int j = 0; j < POINTS; j++)
            m[j] = -(vf){0}; /* adding it folds away */
        VEC_OPAQUE(weights);
        for (int64_t vector = 0; vector < vectors; vector++) {
            vf d[POINTS];
            transform_input(POINTS, inputs + vector * POINTS * PITCH, (float *)d, VEC_LANES);
            if (corner)
                *corner = vf_max(*corner, corner_squares(d));
            UNROLL
            for (int j = 0; j < POINTS; j++)
                m[j] = add_product(m[j], d[j], weights + (vector * POINTS + j) * width, width);
        }
        vf y[TILE];
        transform_sums(POINTS, TILE, m, y);
        UNROLL
        for (int j = 0; j < TILE; j++)
            sums[j] = y[j];
    }
}

/* Down the columns. Rows past the image's end go to the scratch that has been read. */
static void transform_outputs(const cb_narrow_run *r, int64_t vector, vf *sums)
{
    const vf bias = vf_load(r->bias + vector * VEC_LANES);
    const cb_clamping clamp = r->clamp;
    float *rows[TILE];
    UNROLL
    for (int i = 0; i < TILE; i++)
        rows[i] = i < r->height ? r->dst + vector * r->dst_plane_elems + i * r->dst_row_elems : (float *)sums;
    for (int64_t at = 0, end = r->length * VEC_LANES; at < end; at += VEC_LANES) {
        vf m[POINTS], y[TILE];
        UNROLL
        for (int i = 0; i < POINTS; i++)
            m[i] = vf_load((const float *)(sums + i * PITCH) + at);
        transform_sums(POINTS, TILE, m, y);
        UNROLL
        for (int i = 0; i < TILE; i++)
            y[i] += bias;
        vf_clamp_all(clamp, y, TILE);
        UNROLL
        for (int i = 0; i < TILE; i++)
            vf_store(rows[i] + at, y[i]);
    }
}

/* The hardware loses track of rows that are read side by side. This asks for one of those that the next band adds. */
VEC_INLINE void prefetch_row(const cb_narrow_run *r, int64_t vector, int row)
{
    const float *src =
        (const float *)r->src + (r->src_at + vector * r->src_plane_elems + (POINTS + row) * r->src_row_elems);
    const float *dst = r->dst + vector * r->dst_plane_elems + (TILE + row) * r->dst_row_elems;
    for (int64_t at = 0; at < r->length * VEC_LANES; at += CB_ALIGNMENT / sizeof(float)) {
        __builtin_prefetch(src + at, 0, 2);
        __builtin_prefetch(dst + at, 0, 2);
    }
}

/* Returns the loudest corner. */
VEC_INLINE float multiply(const cb_narrow_run *r, int64_t tiles, int64_t vectors, int width)
{
    const vf *inputs = r->scratch;
    vf *sums = (vf *)r->scratch + vectors * POINTS * PITCH, corner = {0};
    for (int64_t vector = 0; vector < vectors; vector++) {
        for (int i = 0; i < POINTS; i++) {
            const vf *weights = (const vf *)r->weights + (i * vectors + vector) * vectors * POINTS * width;
            if (r->prefetches && i < TILE)
                prefetch_row(r, vector, i);
            if (vector == 0 && (i == 0 || i == POINTS - 1))
                multiply_row(inputs + i * PITCH, weights, sums + i * PITCH, tiles, vectors, width, &corner);
            else
                multiply_row(inputs + i * PITCH, weights, sums + i * PITCH, tiles, vectors, width, NULL);
        }
        transform_outputs(r, vector, sums);
    }
    UNROLL
    for (int mask = QUAD; mask < VEC_LANES; mask *= 2)
        corner = vf_max(corner, swap_lanes(corner, mask));
    return corner[0];
}

static cb_narrow_loudness transformed(const cb_narrow_run *r)
{
    const int64_t tiles = cb_div_up(r->length, TILE);
    cb_narrow_loudness loudness = {.squares = transform_inputs(r, tiles)};
    if (r->vectors > 1)
        loudness.corner = multiply(r, tiles, r->vectors, VEC_LANES);
    else if (VEC_LANES > 2 * QUAD && r->width == 2 * QUAD)
        loudness.corner = multiply(r, tiles, 1, 2 * QUAD);
    else if (VEC_LANES > QUAD && r->width == QUAD)
        loudness.corner = multiply(r, tiles, 1, QUAD);
    else
        loudness.corner = multiply(r, tiles, 1, VEC_LANES);
    return loudness;
}

VEC_INLINE vf sum_directly(const cb_narrow_run *r, int64_t vector, int64_t y, int64_t x, int width)
{
    vf sum = vf_load(r->bias + vector * VEC_LANES);
    for (int64_t i = cb_max(0, r->rows.begin - y); i < cb_min(TAPS, r->rows.end - y); i++) {
        for (int64_t from = 0; from < r->vectors; from++) {
            const vf *weights = (const vf *)r->weights + ((i * r->vectors + vector) * r->vectors + from) * TAPS * width;
            const int64_t at = r->src_at + from * r->src_plane_elems + (y + i) * r->src_row_elems;
            for (int64_t j = cb_max(0, r->columns.begin - x); j < cb_min(TAPS, r->columns.end - x); j++)
                sum += add_product(-(vf){0}, vf_load_as(r->dtype, r->src, at + (x + j) * VEC_LANES),
                                   weights + j * width, width);
        }
    }
    return sum;
}

static void directly(const cb_narrow_run *r)
{
    for (int64_t vector = 0; vector < r->vectors; vector++)
        for (int64_t y = 0; y < r->height; y++)
            for (int64_t x = 0; x < r->length; x++)
                vf_store(r->dst + vector * r->dst_plane_elems + y * r->dst_row_elems + x * VEC_LANES,
                         VEC_LANES > 2 * QUAD && r->width == 2 * QUAD ? sum_directly(r, vector, y, x, 2 * QUAD)
                         : VEC_LANES > QUAD && r->width == QUAD       ? sum_directly(r, vector, y, x, QUAD)
                                                                      : sum_directly(r, vector, y, x, VEC_LANES));
}

const cb_narrow_kernels VEC_NAME(cb_narrow) = {.transformed = transformed, .directly = directly};
