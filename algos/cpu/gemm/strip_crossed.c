/* The kernel of crossed.h. */
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/tile_rows.h"
#include <math.h>

enum { PIXELS = 5, VECTORS = 2 }; /* 5 x 2 sums + 4 weights + 2 factors = all 16 registers */

/* A tile's inputs, with their segments joined. */
typedef struct {
    _Alignas(CB_ALIGNMENT) float words[PIXELS][CB_CROSSED_WORDS];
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
    return _mm256_testz_si256((__m256i)bits, (__m256i)((vi){0} + INT32_MAX));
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

/* Lane p is the sum of the two halves' lanes p, or for the last row of their first lanes. */
VEC_INLINE vf add_halves(vf four_rows, vf last_row)
{
    return _mm256_permute2f128_ps(four_rows, last_row, 0x20) + _mm256_permute2f128_ps(four_rows, last_row, 0x31);
}

/* Lane p is the sum of all of rows[p]. */
VEC_INLINE vf add_lanes(const vf *rows)
{
    const vf last = _mm256_hadd_ps(rows[4], rows[4]);
    return add_halves(_mm256_hadd_ps(_mm256_hadd_ps(rows[0], rows[1]), _mm256_hadd_ps(rows[2], rows[3])),
                      _mm256_hadd_ps(last, last));
}

/* Lane p is the sum of lanes 0 and 4 of rows[p], where the turns begin. */
VEC_INLINE vf add_first_lanes(const vf *rows)
{
    return add_halves(
        _mm256_shuffle_ps(_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3]), 0x44), rows[4]);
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
                products[p] += value * _mm256_movehdup_ps(value);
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
    return ~_mm256_movemask_ps((vf)is_usual) & ((1U << pixels) - 1);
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

/* The parts of a turn. Weights are in registers 10 to 13, and inputs in 14 and 15. Each IF leaves out what a smaller
 * tile lacks. */
// clang-format off
#define IF(condition, text) ".if " condition "\n" text ".endif\n"
#define IF_WIDE(text) IF("%c[vectors] - 1", text)
#define EACH_PIXEL(step, word)                                                                                         \
    step(word, 0, 0, 1) IF("%c[pixels] > 1", step(word, 1, 2, 3)) IF("%c[pixels] > 2", step(word, 2, 4, 5))            \
    IF("%c[pixels] > 3", step(word, 3, 6, 7)) IF("%c[pixels] > 4", step(word, 4, 8, 9))
#define WEIGHTS(word, left, right)                                                                                     \
    "vmovaps 32 * " #word " * %c[vectors](%[weights]), %%ymm" #left "\n"                                               \
    IF_WIDE("vmovaps 32 * " #word " * %c[vectors] + 32(%[weights]), %%ymm" #right "\n")
#define INPUT(word, p, to) "vbroadcastss 4 * " #word " + " #p " * %c[row](%[words]), %%ymm" #to "\n"
#define CROSS(b0, b1, sum)                                                                                             \
    "vaddps %%ymm" #b1 ", %%ymm14, %%ymm14\n"                                                                          \
    "vaddps %%ymm" #b0 ", %%ymm15, %%ymm15\n"                                                                          \
    "vfmadd231ps %%ymm15, %%ymm14, %" #sum "\n"
#define CROSSED(word, p, left, right) INPUT(0, p, 14) INPUT(1, p, 15) CROSS(10, 12, left) IF_WIDE(CROSS(11, 13, right))
#define PLAIN(word, p, left, right)                                                                                    \
    INPUT(word, p, 14) "vfmadd231ps %%ymm10, %%ymm14, %" #left "\n" IF_WIDE("vfmadd231ps %%ymm11, %%ymm14, %" #right "\n")

/* In assembly, as no register is spare, and on Zen 3 an addition between a pixel's two loads costs 6%. */
#define ADD_TURN(pixel_count, vector_count)                                                                            \
    __asm__ volatile(WEIGHTS(0, 10, 11) WEIGHTS(1, 12, 13) EACH_PIXEL(CROSSED, 0)                                      \
                     WEIGHTS(2, 10, 11) EACH_PIXEL(PLAIN, 2) WEIGHTS(3, 10, 11) EACH_PIXEL(PLAIN, 3)                   \
                     : "+x"(sums[0][0]), "+x"(sums[0][1]), "+x"(sums[1][0]), "+x"(sums[1][1]), "+x"(sums[2][0]),       \
                       "+x"(sums[2][1]), "+x"(sums[3][0]), "+x"(sums[3][1]), "+x"(sums[4][0]), "+x"(sums[4][1])        \
                     : [words] "r"(words), [weights] "r"(weights), [pixels] "i"(pixel_count),                          \
                       [vectors] "i"(vector_count), [row] "i"(CB_CROSSED_WORDS * sizeof(float))                               \
                     : "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory")
// clang-format on

#define UP_TO_5(each, vectors) each(1, vectors) each(2, vectors) each(3, vectors) each(4, vectors) each(5, vectors)
#define EACH_TILE(each) UP_TO_5(each, 1) UP_TO_5(each, 2)
#define TURN_OF_TILE(pixel_count, vector_count)                                                                        \
    if (pixels == (pixel_count) && vectors == (vector_count))                                                          \
        ADD_TURN(pixel_count, vector_count);

VEC_INLINE void add_turn(vf sums[PIXELS][VECTORS], int pixels, int vectors, const float *words,
                         const vf *weights){EACH_TILE(TURN_OF_TILE)}

/* One tile of one panel. Returns the weights that follow. */
VEC_INLINE const vf *run_tile(cb_strip *s, int pixels, int vectors, const scaled_rows *rows, const vf *weights,
                              const float *start, float *out, int last_lanes)
{
    vf scaled[PIXELS][VECTORS];
    UNROLL
    for (int p = 0; p < PIXELS; p++)
        scaled[p][0] = scaled[p][1] = vf_splat(rows->starts[p]);
    prefetch_outputs(s, pixels, vectors, out);

    /* A turn has time to ask for one line, so any more are asked for here. */
    const int64_t count = s->segments * s->words,
                  step = cb_min(s->prefetch_step_bytes * CB_CROSSED_TURN_WORDS, CB_ALIGNMENT);
    const char *prefetch = s->prefetch;
    for (int64_t left = count * (s->prefetch_step_bytes - step / CB_CROSSED_TURN_WORDS); left > 0;
         left -= CB_ALIGNMENT, prefetch += CB_ALIGNMENT)
        __builtin_prefetch(prefetch, 0, 2);
    const float *words = rows->words[0];
    for (const float *end = words + count; words != end;) {
        __builtin_prefetch(prefetch, 0, 2);
        prefetch += step;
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

const cb_strip_kernel cb_strip_crossed = {.name = "f32",
                                          .products = CB_PRODUCTS_CROSSED,
                                          .lanes = VEC_LANES,
                                          .word_multiple = CB_CROSSED_LANES,
                                          .trailer_words = CB_TRAILER_WORDS,
                                          .narrows_to = CB_F32,
                                          .most_pixels = {PIXELS, PIXELS},
                                          .run = {EACH_TILE(LIST_TILE)}};
