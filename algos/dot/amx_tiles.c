/* Tiles 0 to 3 hold sums, 4 and 5 pixels, and 6 and 7 weights. */
#include "algos/dot/amx_tiles.h"

#include "algos/dot/amx.h"
#include <immintrin.h>

#define INLINE static inline __attribute__((always_inline))

enum { TILES = 8, ROW_BYTES = CB_AMX_LANES * CB_WORD_BYTES, SUMS_ROW_BYTES = 2 * ROW_BYTES };

/* GCC's intrinsics do not tell the compiler which memory they use. */
INLINE void memory_barrier(const void *memory)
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

/* The sums of the last pair of tiles wait here, and are finished run by run while the next pair is multiplied. */
typedef struct {
    _Alignas(CB_ALIGNMENT) float sums[2 * CB_AMX_ROWS][CB_AMX_PANEL];
    const cb_amx_run *next, *second, *end;
    cb_sums block;
    uintptr_t prefetch;
    int64_t prefetch_lines; /* in each step */
} pipeline;

INLINE void finish_run(const cb_amx_args *a, pipeline *line)
{
    const cb_amx_run *run = line->next++;
    cb_sums *block = &line->block;
    const int64_t first = cb_max(run->pixel, a->pixels.begin);
    block->sums = line->sums[run->row + first - run->pixel + (run >= line->second ? CB_AMX_ROWS : 0)];
    block->pixels = cb_min(run->pixel + run->rows, a->pixels.end) - first;
    block->dst_at = a->dst_at + first * a->dst_stride_elems + block->first_channel;
    if (block->pixels > 0)
        a->epilogue->finish(a->epilogue, a->buffers, block);
}

INLINE void finish_all(const cb_amx_args *a, pipeline *line)
{
    while (line->next != line->end)
        finish_run(a, line);
}

INLINE void multiply_tiles(const cb_amx_args *a, pipeline *line, const cb_amx_tile *tile, const char *weights,
                           int64_t channel, cb_dtype dtype, bool tall, bool wide)
{
    const cb_amx_layout *l = a->layout;
    const char *upper = a->src + tile[0].offset_bytes, *lower = a->src + tile[tall].offset_bytes;
    const int64_t stride = l->row_stride_bytes, tile_bytes = l->step_words * ROW_BYTES;
    const float *bias = (const float *)a->epilogue->channel_bias + channel;
    const int hints = a->hints;
    _tile_loadd(0, bias, 0);
    if (wide)
        _tile_loadd(1, bias + CB_AMX_LANES, 0);
    if (tall)
        _tile_loadd(2, bias, 0);
    if (tall && wide)
        _tile_loadd(3, bias + CB_AMX_LANES, 0);

    for (const int64_t *step = l->step_offsets, *end = step + l->steps; step != end; step++) {
        if (hints & 1)
            _tile_stream_loadd(4, upper + *step, stride);
        else
            _tile_loadd(4, upper + *step, stride);
        if (hints & 2)
            _tile_stream_loadd(6, weights, ROW_BYTES);
        else
            _tile_loadd(6, weights, ROW_BYTES);
        MULTIPLY(dtype, 0, 4, 6);
        if (wide) {
            if (hints & 2)
                _tile_stream_loadd(7, weights + tile_bytes, ROW_BYTES);
            else
                _tile_loadd(7, weights + tile_bytes, ROW_BYTES);
            MULTIPLY(dtype, 1, 4, 7);
        }
        if (tall) {
            if (hints & 1)
                _tile_stream_loadd(5, lower + *step, stride);
            else
                _tile_loadd(5, lower + *step, stride);
            MULTIPLY(dtype, 2, 5, 6);
        }
        if (tall && wide)
            MULTIPLY(dtype, 3, 5, 7);
        weights += (1 + wide) * tile_bytes;
        for (int64_t i = 0; i < line->prefetch_lines; i++, line->prefetch += CB_ALIGNMENT)
            __builtin_prefetch((const void *)line->prefetch, 0, 2);
        if (line->next != line->end)
            finish_run(a, line);
    }
    finish_all(a, line);

    _tile_stored(0, line->sums[0], SUMS_ROW_BYTES);
    if (wide)
        _tile_stored(1, line->sums[0] + CB_AMX_LANES, SUMS_ROW_BYTES);
    if (tall)
        _tile_stored(2, line->sums[CB_AMX_ROWS], SUMS_ROW_BYTES);
    if (tall && wide)
        _tile_stored(3, line->sums[CB_AMX_ROWS] + CB_AMX_LANES, SUMS_ROW_BYTES);
    memory_barrier(line->sums);
    line->next = l->runs + tile[0].first_run;
    line->second = l->runs + tile[1].first_run;
    line->end = l->runs + tile[1 + tall].first_run;
    line->block.first_channel = channel;
    line->block.channels = cb_min(CB_AMX_PANEL, a->channels.end - channel);
    if (hints & 8)
        for (const cb_amx_run *run = line->next; run != line->end; run++)
            for (int r = 0; r < run->rows; r++)
                __builtin_prefetch((char *)a->buffers->dst +
                                       (a->dst_at + (run->pixel + r) * a->dst_stride_elems + channel) *
                                           (dtype == CB_BF16 ? 2 : 1),
                                   1);
}

INLINE void run_panels(const cb_amx_args *a, pipeline *line, cb_dtype dtype)
{
    const cb_amx_layout *l = a->layout;
    const int64_t channel_bytes = l->steps * l->step_words * CB_WORD_BYTES, width = a->block_panels * CB_AMX_PANEL;
    const int64_t pairs = cb_div_up(a->tiles, 2), lines = cb_div_up(2 * l->step_words, pairs);
    for (int64_t first = a->channels.begin; first < a->channels.end; first += width) {
        const int64_t end = cb_min(first + width, a->channels.end);
        line->prefetch = (uintptr_t)(a->weights + (end - a->channels.begin) * channel_bytes);
        line->prefetch_lines = end < a->channels.end && (a->hints & 4) ? lines : 0;
        for (int64_t t = 0; t < a->tiles; t += 2) {
            for (int64_t channel = first; channel < end; channel += CB_AMX_PANEL) {
                const char *weights = a->weights + (channel - a->channels.begin) * channel_bytes;
                const bool tall = t + 1 < a->tiles, wide = channel + CB_AMX_LANES < end;
                if (tall && wide)
                    multiply_tiles(a, line, l->tiles + t, weights, channel, dtype, true, true);
                else
                    multiply_tiles(a, line, l->tiles + t, weights, channel, dtype, tall, wide);
            }
        }
    }
}

void cb_amx_run_block(const cb_amx_args *args)
{
    pipeline line;
    line.next = line.second = line.end = NULL;
    line.block = (cb_sums){.sums_stride_elems = CB_AMX_PANEL, .dst_stride_elems = args->dst_stride_elems};
    configure(args->layout->rows, args->layout->step_words);
    if (args->layout->dtype == CB_BF16)
        run_panels(args, &line, CB_BF16);
    else if (args->layout->dtype == CB_S8)
        run_panels(args, &line, CB_S8);
    else
        run_panels(args, &line, CB_U8);
    finish_all(args, &line);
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
