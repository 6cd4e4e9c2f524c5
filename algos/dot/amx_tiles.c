/* Tiles 0 to 3 hold sums, 4 and 5 pixels, and 6 and 7 weights. */
#include "algos/dot/amx_tiles.h"

#include "algos/dot/amx.h"
#include "algos/simd/narrowing.h"

enum { TILES = 8, ROW_BYTES = CB_AMX_LANES * CB_WORD_BYTES, SUMS_ROW_BYTES = 2 * ROW_BYTES };

/* GCC's intrinsics do not tell the compiler which memory they use. */
VEC_INLINE void memory_barrier(const void *memory)
{
    __asm__ volatile("" : : "r"(memory) : "memory");
}

static void configure(int rows, int step_words)
{
    struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } config = {.palette = 1};
    for (int tile = 0; tile < TILES; tile++) {
        config.rows[tile] = (uint8_t)(tile < 6 ? rows : step_words);
        config.row_bytes[tile] = (uint16_t)(tile == 4 || tile == 5 ? step_words * CB_WORD_BYTES : ROW_BYTES);
    }
    memory_barrier(&config);
    _tile_loadconfig(&config);
}

/* The tiles' numbers are part of the instruction. */
#define MULTIPLY(dtype, sums, pixels, weights)                                                                         \
    do {                                                                                                               \
        if ((dtype) == CB_BF16)                                                                                        \
            _tile_dpbf16ps(sums, pixels, weights);                                                                     \
        else if ((dtype) == CB_S8)                                                                                     \
            _tile_dpbssd(sums, pixels, weights);                                                                       \
        else                                                                                                           \
            _tile_dpbusd(sums, pixels, weights);                                                                       \
    } while (0)

/* The core overlaps vector work with the matrix unit only where the two alternate closely. So a pair's sums wait in a
 * tray, and are finished a few rows after each multiplication of the next pair. */
typedef struct {
    _Alignas(CB_ALIGNMENT) float sums[2 * CB_AMX_ROWS][CB_AMX_PANEL];
    const int32_t *pixels;
    int64_t rows, channel;
} tray;

/* A tray that is being finished. */
typedef struct {
    narrowing narrowing;
    const float *sums;
    const int32_t *pixels, *end;
    char *dst;
    int64_t dst_stride_bytes;
    uint32_t first_pixel, kept_pixels;
    __mmask32 channels;
} drain;

/* `across` is the vectors in a panel: 1 for narrow groups, or else 2. */
VEC_INLINE void open_drain(drain *d, const cb_amx_args *a, tray *t, cb_dtype dtype, int across)
{
    d->sums = t->sums[0];
    d->pixels = t->pixels;
    d->end = t->pixels + t->rows;
    d->dst = (char *)a->buffers->dst + (a->dst_at + t->channel) * vec_elem_bytes(dtype);
    d->channels = (__mmask32)((1ULL << cb_min(CB_AMX_PANEL, a->channels.end - t->channel)) - 1);
    take_scales(&d->narrowing, dtype, a->epilogue, t->channel, across);
    UNROLL
    for (int i = 0; i < across; i++)
        d->narrowing.bias[i] = vf_load((const float *)a->epilogue->channel_bias + t->channel + i * CB_AMX_LANES);
}

VEC_INLINE void store_row(const drain *d, cb_dtype dtype, int row, vf packed, int bytes)
{
    if ((uint32_t)d->pixels[row] - d->first_pixel >= d->kept_pixels)
        return;
    char *to = d->dst + d->pixels[row] * d->dst_stride_bytes;
    vf piece = packed;
    if (bytes < (int)sizeof(vf))
        piece = vf_piece(packed, row, bytes);
    if (dtype == CB_BF16 && bytes == (int)sizeof(vf))
        _mm512_mask_storeu_epi16(to, d->channels, (__m512i)piece);
    else if (dtype == CB_BF16)
        _mm256_mask_storeu_epi16(to, (__mmask16)d->channels, _mm512_castsi512_si256((__m512i)piece));
    else if (bytes == 32)
        _mm256_mask_storeu_epi8(to, d->channels, _mm512_castsi512_si256((__m512i)piece));
    else
        _mm_mask_storeu_epi8(to, (__mmask16)d->channels, _mm512_castsi512_si128((__m512i)piece));
}

/* Each turn finishes four vectors of sums. */
VEC_INLINE void run_drain(drain *d, int64_t turns, cb_dtype dtype, int across)
{
    const int bytes = across * CB_AMX_LANES * vec_elem_bytes(dtype), together = (int)sizeof(vf) / bytes;
    for (; turns && d->pixels < d->end; turns--) {
        UNROLL
        for (int i = 0; i < vec_elem_bytes(dtype); i++, d->sums += together * CB_AMX_PANEL, d->pixels += together) {
            const vf packed = narrow(&d->narrowing, dtype, d->sums, CB_AMX_PANEL, across, together);
            UNROLL
            for (int row = 0; row < together; row++)
                store_row(d, dtype, row, packed, bytes);
        }
    }
}

/* For every other epilogue: each run of neighbouring pixels goes to the shared pass. */
static void finish_tray(const cb_amx_args *a, tray *t)
{
    for (int64_t row = 0, end = 1; row < t->rows; row = end++) {
        if (t->pixels[row] < a->pixels.begin || t->pixels[row] >= a->pixels.end)
            continue;
        while (end < t->rows && t->pixels[end] == t->pixels[end - 1] + 1 && t->pixels[end] < a->pixels.end)
            end++;
        a->epilogue->finish(a->epilogue, a->buffers,
                            &(cb_sums){.sums = t->sums[row],
                                       .pixels = end - row,
                                       .channels = cb_min(CB_AMX_PANEL, a->channels.end - t->channel),
                                       .sums_stride_elems = CB_AMX_PANEL,
                                       .first_channel = t->channel,
                                       .dst_at = a->dst_at + t->pixels[row] * a->dst_stride_elems + t->channel,
                                       .dst_stride_elems = a->dst_stride_elems});
    }
}

/* Lines of the next panels' weights to fetch in each step. */
typedef struct {
    const char *next;
    int64_t lines;
} prefetcher;

VEC_INLINE void start_sums(const cb_amx_args *a, int64_t channel)
{
    const float *bias = (const float *)a->epilogue->channel_bias + channel;
    if (a->epilogue->only_narrows) { /* the drain adds the bias, which is quicker than loading it */
        _tile_zero(0);
        _tile_zero(1);
        _tile_zero(2);
        _tile_zero(3);
    } else {
        _tile_loadd(0, bias, 0);
        _tile_loadd(1, bias + CB_AMX_LANES, 0);
        _tile_loadd(2, bias, 0);
        _tile_loadd(3, bias + CB_AMX_LANES, 0);
    }
}

/* Macros, because a tile's number is part of the instruction. */
#define LOAD_WEIGHTS(tile, from)                                                                                       \
    do {                                                                                                               \
        if (streams)                                                                                                   \
            _tile_stream_loadd(tile, from, ROW_BYTES);                                                                 \
        else                                                                                                           \
            _tile_loadd(tile, from, ROW_BYTES);                                                                        \
    } while (0)

#define ADVANCE(sums, pixels, weights, to)                                                                             \
    do {                                                                                                               \
        MULTIPLY(dtype, sums, pixels, weights);                                                                        \
        run_drain(d, turns, dtype, across);                                                                            \
        if (step + 1 == end)                                                                                           \
            _tile_stored(sums, to, SUMS_ROW_BYTES);                                                                    \
    } while (0)

VEC_INLINE void multiply_pair(const cb_amx_args *a, const cb_amx_pair *pair, int64_t channel, tray *to, drain *d,
                              prefetcher *ahead, cb_dtype dtype, int across, bool tall, bool wide)
{
    const cb_amx_layout *l = a->layout;
    const char *upper = a->src + pair->offsets_bytes[0], *lower = a->src + pair->offsets_bytes[1];
    const int64_t stride = l->row_stride_bytes, tile_bytes = l->step_words * ROW_BYTES;
    const char *weights = a->weights + (channel - a->channels.begin) * l->steps * l->step_words * CB_WORD_BYTES;
    const int64_t turns = l->steps >= 4 ? 1 : l->steps > 1 ? 2 : 4; /* so that 16 fit between the multiplications */
    const bool streams = a->streams_weights;
    float *first = to->sums[0], *second = to->sums[l->rows];
    start_sums(a, channel);
    for (const int64_t *step = l->step_offsets, *end = step + l->steps; step != end; step++) {
        _tile_loadd(4, upper + *step, stride);
        LOAD_WEIGHTS(6, weights);
        ADVANCE(0, 4, 6, first);
        if (wide) {
            LOAD_WEIGHTS(7, weights + tile_bytes);
            ADVANCE(1, 4, 7, first + CB_AMX_LANES);
        }
        if (tall) {
            _tile_loadd(5, lower + *step, stride);
            ADVANCE(2, 5, 6, second);
        }
        if (tall && wide)
            ADVANCE(3, 5, 7, second + CB_AMX_LANES);
        weights += (1 + wide) * tile_bytes;
        for (int64_t i = 0; i < ahead->lines; i++, ahead->next += CB_ALIGNMENT)
            __builtin_prefetch(ahead->next, 0, 2);
    }
    run_drain(d, CB_AMX_ROWS, dtype, across);
    memory_barrier(to);
    to->pixels = pair->pixels;
    to->rows = pair->tiles * l->rows;
    to->channel = channel;
}

/* With a drain this only begins. */
VEC_INLINE void empty_tray(const cb_amx_args *a, tray *t, drain *d, cb_dtype dtype, int across)
{
    if (a->epilogue->only_narrows)
        open_drain(d, a, t, dtype, across);
    else
        finish_tray(a, t);
}

VEC_INLINE void run_panels(const cb_amx_args *a, cb_dtype dtype, int across)
{
    const cb_amx_layout *l = a->layout;
    const int64_t channel_bytes = l->steps * l->step_words * CB_WORD_BYTES, width = a->block_panels * CB_AMX_PANEL;
    tray trays[2];
    int filled = 0;
    trays[0].pixels = l->pairs->pixels;
    trays[0].rows = 0;
    trays[0].channel = a->channels.begin;
    drain d = {.narrowing = start_narrowing(dtype, a->epilogue),
               .dst_stride_bytes = a->dst_stride_elems * vec_elem_bytes(dtype),
               .first_pixel = (uint32_t)a->pixels.begin,
               .kept_pixels = (uint32_t)(a->pixels.end - a->pixels.begin)};
    d.narrowing.adds_bias = true;
    for (int64_t first = a->channels.begin; first < a->channels.end; first += width) {
        const int64_t end = cb_min(first + width, a->channels.end);
        prefetcher ahead = {.next = a->weights + (end - a->channels.begin) * channel_bytes};
        if (a->prefetches_weights && end < a->channels.end)
            ahead.lines = cb_div_up(2 * l->step_words, a->pairs);
        for (const cb_amx_pair *pair = l->pairs; pair < l->pairs + a->pairs; pair++) {
            for (int64_t channel = first; channel < end; channel += CB_AMX_PANEL) {
                const bool tall = pair->tiles == 2, wide = across == 2 && channel + CB_AMX_LANES < end;
                empty_tray(a, &trays[filled], &d, dtype, across);
                filled ^= 1;
                if (tall && wide)
                    multiply_pair(a, pair, channel, &trays[filled], &d, &ahead, dtype, across, true, true);
                else
                    multiply_pair(a, pair, channel, &trays[filled], &d, &ahead, dtype, across, tall, wide);
            }
        }
    }
    empty_tray(a, &trays[filled], &d, dtype, across);
    run_drain(&d, CB_AMX_ROWS, dtype, across);
}

VEC_INLINE void run_block_as(const cb_amx_args *args, cb_dtype dtype)
{
    if (args->channels.end - args->channels.begin > CB_AMX_LANES)
        run_panels(args, dtype, 2);
    else
        run_panels(args, dtype, 1);
}

void cb_amx_run_block(const cb_amx_args *args)
{
    configure(args->layout->rows, args->layout->step_words);
    if (args->layout->dtype == CB_BF16)
        run_block_as(args, CB_BF16);
    else if (args->layout->dtype == CB_S8)
        run_block_as(args, CB_S8);
    else
        run_block_as(args, CB_U8);
    _tile_release();
}

double cb_amx_peak(cb_dtype dtype, int64_t iterations)
{
    configure(CB_AMX_ROWS, CB_AMX_ROWS);
    for (int64_t i = 0; i < iterations; i++) {
        MULTIPLY(dtype, 0, 4, 6);
        MULTIPLY(dtype, 1, 4, 7);
        MULTIPLY(dtype, 2, 5, 6);
        MULTIPLY(dtype, 3, 5, 7);
    }
    _tile_release();
    return 2.0 * 4 * CB_AMX_ROWS * CB_AMX_LANES * ROW_BYTES / (double)cb_dtype_bytes(dtype) * (double)iterations;
}
