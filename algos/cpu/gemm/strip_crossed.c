/* The kernel of crossed.h. Compiled for AVX2 and AVX-512. */
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/tile_rows.h"
#include <math.h>

#if defined(CB_SIMD_AVX512)
#include "algos/cpu/gemm/crossed_avx512.h"
#else
#include "algos/cpu/gemm/crossed_avx2.h"
#endif

/* A tile's inputs, with their segments joined. */
typedef struct {
    _Alignas(CB_ALIGNMENT) float words[PIXELS][ROW_WORDS];
    vf scales, unscales, starts; /* by row; the last is minus the sum of a0 a1 */
    float share, root_share;     /* of one word in a row */
} scaled_rows;

static const float *words_of(const cb_strip *s, int64_t pixel, int64_t segment)
{
    return (const float *)(s->src + s->pixel_offsets[pixel] + s->segment_offsets[segment]);
}

static bool is_all_zeros(const cb_strip *s, int64_t pixel)
{
    vi bits = {0};
    for (int64_t segment = 0; segment < s->segments; segment++)
        for (int64_t word = 0; word < s->words; word += VEC_LANES)
            bits |= (vi)vf_load(words_of(s, pixel, segment) + word);
    return !sign_bits((bits & INT32_MAX) != 0);
}

/* For a pixel whose squares leave the range of f32. Its row is zeros, or NaN, on entry. */
static __attribute__((noinline)) void scale_in_f64(const cb_strip *s, int64_t pixel, scaled_rows *rows, int row)
{
    rows->unscales[row] = rows->starts[row] = 0;
    if (is_all_zeros(s, pixel))
        return;
    const int64_t count = s->segments * s->words;
    float *words = rows->words[row];
    double squares = 0, products = 0;
    for (int64_t segment = 0; segment < s->segments; segment++)
        memcpy(words + segment * s->words, words_of(s, pixel, segment), s->words * sizeof(float));
    for (int64_t word = 0; word < count; word++)
        squares += (double)words[word] * words[word];
    for (int64_t word = 0; word < count; word += CB_CROSSED_TURN_WORDS)
        products += (double)words[word] * words[word + 1];
    const double level = fmax(squares / (double)count, fabs(products) / sqrt((double)count));
    const double scale = isfinite(squares) ? cb_crossed_scale(level) : NAN;
    for (int64_t word = 0; word < count; word++)
        words[word] *= (float)scale;
    rows->unscales[row] = (float)(1 / scale);
    rows->starts[row] = (float)(-products * scale * scale);
}

/* A pixel's level is its mean square. Where its a0 a1 add up to more than noise would, that raises it, or they would
 * swamp the running sum. Sets the rows' other fields, and returns a bit for each that f32 cannot measure. */
VEC_INLINE unsigned find_scales(const cb_strip *s, int64_t pixel, int pixels, scaled_rows *rows)
{
    enum { BIAS = 127, FRACTION_BITS = 23, MOST_EXPONENT = 40 };
    vf squares[PIXELS] = {0}, products[PIXELS] = {0};
    for (int64_t segment = 0; segment < s->segments; segment++) {
        for (int64_t word = 0; word < s->words; word += VEC_LANES) {
            UNROLL
            for (int p = 0; p < pixels; p++) {
                const vf value = vf_load(words_of(s, pixel + p, segment) + word);
                squares[p] += value * value;
                products[p] += value * odd_lanes_twice(value);
            }
        }
    }
    const vf product = add_first_lanes(products), size = (vf)((vi)product & INT32_MAX);
    const vf level = vf_max(size * rows->root_share, add_lanes(squares) * rows->share);
    const vi exponent = ((vi)((vu)level >> FRACTION_BITS) - (BIAS - 1)) >> 1;
    const vi is_usual = (exponent >= -MOST_EXPONENT) & (exponent <= MOST_EXPONENT);
    rows->scales = (vf)(((BIAS - exponent) & is_usual) << FRACTION_BITS);
    rows->unscales = (vf)(((BIAS + exponent) & is_usual) << FRACTION_BITS);
    rows->starts = -product * rows->scales * rows->scales;
    return ~sign_bits(is_usual) & ((1U << pixels) - 1);
}

VEC_INLINE void scale_rows(const cb_strip *s, int64_t pixel, int pixels, scaled_rows *rows)
{
    unsigned extremes = find_scales(s, pixel, pixels, rows);
    const int64_t words = s->words;
    for (int64_t segment = 0; segment < s->segments; segment++) {
        const float *from[PIXELS];
        vf scales[PIXELS];
        UNROLL
        for (int p = 0; p < pixels; p++) {
            from[p] = words_of(s, pixel + p, segment);
            scales[p] = vf_splat(rows->scales[p]);
        }
        for (int64_t word = 0; word < words; word += VEC_LANES) {
            UNROLL
            for (int p = 0; p < pixels; p++)
                vf_store(rows->words[p] + segment * words + word, vf_load(from[p] + word) * scales[p]);
        }
    }
    for (; extremes; extremes &= extremes - 1)
        scale_in_f64(s, pixel + __builtin_ctz(extremes), rows, __builtin_ctz(extremes));
}

/* One tile of one panel. Returns the weights that follow. */
VEC_INLINE const vf *run_tile(cb_strip *s, int pixels, int vectors, const scaled_rows *rows, const vf *weights,
                              const float *start, float *out, int last_lanes)
{
    vf scaled[PIXELS][VECTORS];
    UNROLL
    for (int i = 0; i < PIXELS * VECTORS; i++)
        scaled[i / VECTORS][i % VECTORS] = vf_splat(rows->starts[i / VECTORS]);
    if (VEC_LANES < LINE_FLOATS)
        prefetch_outputs(s, pixels, vectors, out);

    const int64_t count = s->segments * s->words, step = s->prefetch_step_bytes * CB_CROSSED_TURN_WORDS;
    const char *prefetch = start_prefetch(s->prefetch, step, count / CB_CROSSED_TURN_WORDS);
    const float *words = rows->words[0];
    for (const float *end = words + count; words != end;) {
        prefetch = prefetch_for_turn(prefetch, step);
        add_turn(scaled, pixels, vectors, words, weights);
        words += CB_CROSSED_TURN_WORDS;
        weights += CB_CROSSED_TURN_WORDS * vectors;
        VEC_OPAQUE(words);
    }
    s->prefetch = prefetch;

    row_walk starts = walk_from(start, s->start_stride_elems);
    vf sums[PIXELS * VECTORS];
    UNROLL
    for (int i = 0; i < pixels * vectors; i++)
        sums[i] = scaled[i / vectors][i % vectors] * weights[CB_TRAILER_SCALES * vectors + i % vectors] +
                  weights[CB_TRAILER_SHIFTS * vectors + i % vectors];
    if (s->start_as != CB_START_NEVER) {
        UNROLL
        for (int p = 0; p < pixels; p++) {
            const float *own = next_row(&starts, p);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[p * vectors + v] = sums[p * vectors + v] * rows->unscales[p] + vf_load(own + v * VEC_LANES);
        }
    } else {
        UNROLL
        for (int i = 0; i < pixels * vectors; i++)
            sums[i] *= rows->unscales[i / vectors];
    }
    add_z_and_clamp(s, sums, pixels, vectors, out);
    if (__builtin_expect(last_lanes < VEC_LANES, 0))
        store_tile(sums, pixels, vectors, walk_from(out, s->out_stride_elems), last_lanes);
    else
        store_tile(sums, pixels, vectors, walk_from(out, s->out_stride_elems), VEC_LANES);
    return weights + CB_TRAILER_WORDS * vectors;
}

VEC_INLINE void run_tiles(cb_strip *s, cb_range range, int pixels, int vectors)
{
    scaled_rows rows;
    rows.share = 1 / (float)cb_max(s->segments * s->words, 1);
    rows.root_share = sqrtf(rows.share);
    for (int64_t pixel = range.begin; pixel < range.end; pixel += pixels) {
        scale_rows(s, pixel, pixels, &rows);
        const vf *weights = s->weights;
        const float *start = s->start + pixel * s->start_stride_elems;
        float *out = s->out + pixel * s->out_stride_elems;
        for (int64_t left = s->panels; left; left--) {
            weights = run_tile(s, pixels, vectors, &rows, weights, start, out, left > 1 ? VEC_LANES : s->last_lanes);
            start += vectors * VEC_LANES;
            out += vectors * VEC_LANES;
        }
    }
}

#define DEFINE_TILE(pixels, vectors)                                                                                   \
    static void crossed_##pixels##x##vectors(cb_strip *strip, cb_range range)                                          \
    {                                                                                                                  \
        run_tiles(strip, range, pixels, vectors);                                                                      \
    }
#define LIST_TILE(pixels, vectors) [(vectors)-1][(pixels)-1] = crossed_##pixels##x##vectors,
EACH_TILE(DEFINE_TILE)

const cb_strip_kernel VEC_NAME(cb_strip_crossed) = {.name = "f32",
                                                    .products = CB_PRODUCTS_CROSSED,
                                                    .lanes = VEC_LANES,
                                                    .word_multiple = VEC_LANES,
                                                    .trailer_words = CB_TRAILER_WORDS,
                                                    .narrows_to = CB_F32,
                                                    .most_pixels = {MOST_PIXELS},
                                                    .run = {EACH_TILE(LIST_TILE)}};
