#include "algos/cpu/direct/amx/tiles.h"

#include "algos/cpu/direct/amx/amx.h"
#include "algos/cpu/direct/amx/drain.h"
#include "algos/cpu/simd/amx.h"

enum { SUMS_ROW_BYTES = 2 * AMX_ROW_BYTES };

/* The tiles' numbers are part of the instruction. */
#define MULTIPLY(dtype, sums, pixels, weights)                                                                         \
    do {                                                                                                               \
        if ((dtype) == CB_BF16 || (dtype) == CB_F32)                                                                   \
            _tile_dpbf16ps(sums, pixels, weights);                                                                     \
        else if ((dtype) == CB_S8)                                                                                     \
            _tile_dpbssd(sums, pixels, weights);                                                                       \
        else                                                                                                           \
            _tile_dpbusd(sums, pixels, weights);                                                                       \
    } while (0)

/* Memory to bring into L2, a little in each step. */
typedef struct {
    const char *next, *due;
    int64_t step_bytes;
} prefetcher;

static prefetcher prefetch_weights_from(const cb_amx_args *a, int64_t next_panel)
{
    const int64_t panel_bytes = a->layout->panel_weight_bytes;
    const char *weights = next_panel == a->panels ? a->next_weights : a->weights + next_panel * panel_bytes;
    const int64_t step_bytes = panel_bytes / (a->pairs * (a->steps.end - a->steps.begin));
    return (prefetcher){weights, weights, weights ? step_bytes : 0};
}

/* Macros, because a tile's number is part of the instruction. */
#define LOAD_WEIGHTS(tile, from)                                                                                       \
    do {                                                                                                               \
        if (streams)                                                                                                   \
            _tile_stream_loadd(tile, from, AMX_ROW_BYTES);                                                             \
        else                                                                                                           \
            _tile_loadd(tile, from, AMX_ROW_BYTES);                                                                    \
    } while (0)

#define STORE_SUMS(tile, to)                                                                                           \
    _tile_stored(tile, (to)->sums[(tile) / 2 * a->layout->rows] + (tile) % 2 * CB_AMX_LANES, SUMS_ROW_BYTES)

/* A store right behind its multiplication would hold up those that follow. So a tile keeps its sums until the next pair
 * needs it. */
#define RESTART(tile)                                                                                                  \
    do {                                                                                                               \
        STORE_SUMS(tile, previous);                                                                                    \
        _tile_zero(tile);                                                                                              \
    } while (0)

#define ADVANCE(sums, pixels, weights)                                                                                 \
    do {                                                                                                               \
        if (step == first_step && !term)                                                                               \
            RESTART(sums);                                                                                             \
        MULTIPLY(dtype, sums, pixels, weights);                                                                        \
        if (narrows)                                                                                                   \
            run_drain(d, turns, dtype, across);                                                                        \
    } while (0)

/* Leaves the pair's sums in the tiles, and those that were there in `previous`. */
VEC_INLINE void multiply_pair(const cb_amx_args *a, const cb_amx_pair *pair, int64_t panel, cb_tray *previous, drain *d,
                              prefetcher *ahead, cb_dtype dtype, int across, bool narrows, bool tall, bool wide)
{
    const cb_amx_layout *l = a->layout;
    const char *src = a->src + panel * l->panel_src_bytes;
    const char *upper = src + pair->offsets_bytes[0], *lower = src + pair->offsets_bytes[1];
    const int64_t stride = l->row_stride_bytes, tile_bytes = l->step_words * AMX_ROW_BYTES;
    const char *weights = a->weights + panel * l->panel_weight_bytes + a->steps.begin * (1 + wide) * tile_bytes;
    const int64_t *first_step = l->step_offsets + a->steps.begin, steps = a->steps.end - a->steps.begin;
    const int64_t turns = steps >= 4 ? 1 : steps > 1 ? 2 : 4; /* so that 16 fit between the multiplications */
    const bool streams = l->streams_weights;
    if (across == 2 && !wide)
        STORE_SUMS(1, previous);
    if (!tall)
        STORE_SUMS(2, previous);
    if (across == 2 && !(tall && wide))
        STORE_SUMS(3, previous);
    /* Split f32 takes three terms from two steps. The second term keeps the weights, and the third the pixels. */
    const int terms = dtype == CB_F32 ? 3 : 1;
    for (const int64_t *step = first_step, *end = step + steps; step != end; step += (terms + 1) / 2) {
        UNROLL
        for (int term = 0; term < terms; term++) {
            const bool has_new_pixels = term != 2, has_new_weights = term != 1;
            if (has_new_pixels)
                _tile_loadd(4, upper + step[term], stride);
            if (has_new_weights)
                LOAD_WEIGHTS(6, weights);
            ADVANCE(0, 4, 6);
            if (wide && has_new_weights)
                LOAD_WEIGHTS(7, weights + tile_bytes);
            if (wide)
                ADVANCE(1, 4, 7);
            if (tall && has_new_pixels)
                _tile_loadd(5, lower + step[term], stride);
            if (tall)
                ADVANCE(2, 5, 6);
            if (tall && wide)
                ADVANCE(3, 5, 7);
            if (!has_new_weights)
                continue;
            if (!narrows)
                run_walk(a, d->walk, steps >= 8 ? 2 : steps >= 4 ? 4 : 8);
            weights += (1 + wide) * tile_bytes;
            for (ahead->due += ahead->step_bytes; ahead->next < ahead->due; ahead->next += CB_ALIGNMENT)
                __builtin_prefetch(ahead->next, 0, 2);
        }
    }
    end_emptying(a, d, dtype, across, narrows);
    amx_memory_barrier(previous);
}

/* Three pairs are under way: one is multiplied, the one before moves to a tray, and the other tray is emptied. */
VEC_INLINE void run_panels(const cb_amx_args *a, cb_dtype dtype, int across, bool narrows, bool leaks)
{
    const cb_amx_layout *l = a->layout;
    const int64_t steps = a->pairs * (a->steps.end - a->steps.begin) * a->panels;
    cb_tray trays[2];
    destinations to;
    cb_tray_walk walk;
    int full = 0;
    cb_tray_label in_tiles = trays[full].label =
        (cb_tray_label){.pixels = l->pairs->pixels, .channel = a->channels.begin};
    drain d = {.walk = &walk,
               .narrowing = start_narrowing(dtype, a->epilogue),
               .ahead_bytes =
                   l->prefetches_image ? 2 * l->rows * l->pixel_step * a->dst_stride_elems * vec_elem_bytes(dtype) : 0};
    d.narrowing.adds_bias = true;
    d.narrowing.leaks = leaks;
    d.narrowing.slope = vf_splat(a->epilogue->act_alpha);
    prefetcher ahead = {a->next_src, a->next_src, l->prefetches_image ? a->next_src_bytes / steps : 0};
    for (int64_t first = 0; first < a->panels; first += a->block_panels) {
        const int64_t end = cb_min(first + a->block_panels, a->panels);
        if (l->prefetches_weights)
            ahead = prefetch_weights_from(a, end);
        for (const cb_amx_pair *pair = l->pairs; pair < l->pairs + a->pairs; pair++) {
            for (int64_t panel = first; panel < end; panel++) {
                const int64_t channel = a->channels.begin + panel * l->panel_channels;
                const bool tall = pair->tiles == 2, wide = across == 2 && cb_amx_panel_lanes(a, channel) > CB_AMX_LANES;
                start_emptying(a, &trays[full], &d, &to, dtype, across, narrows);
                full ^= 1;
                if (tall && wide)
                    multiply_pair(a, pair, panel, &trays[full], &d, &ahead, dtype, across, narrows, true, true);
                else
                    multiply_pair(a, pair, panel, &trays[full], &d, &ahead, dtype, across, narrows, tall, wide);
                trays[full].label = in_tiles;
                in_tiles = (cb_tray_label){pair->pixels, pair->tiles * l->rows, channel};
            }
        }
    }
    cb_tray *last = &trays[full ^ 1];
    STORE_SUMS(0, last);
    STORE_SUMS(1, last);
    STORE_SUMS(2, last);
    STORE_SUMS(3, last);
    amx_memory_barrier(last);
    last->label = in_tiles;
    for (int i = 0; i < 2; i++) {
        start_emptying(a, &trays[full ^ i], &d, &to, dtype, across, narrows);
        end_emptying(a, &d, dtype, across, narrows);
    }
}

VEC_INLINE void run_block_as(const cb_amx_args *args, cb_dtype dtype)
{
    const bool is_wide = cb_amx_panel_lanes(args, args->channels.begin) > CB_AMX_LANES;
    const cb_epilogue *e = args->epilogue;
    const bool narrows = dtype == CB_F32 ? e->is_plain && e->bounds_activate : e->only_narrows;
    if (narrows && is_wide)
        run_panels(args, dtype, 2, true, false);
    else if (narrows)
        run_panels(args, dtype, 1, true, false);
    else if (is_wide && e->only_leaks)
        run_panels(args, dtype, 2, true, true);
    else if (is_wide)
        run_panels(args, dtype, 2, false, false);
    else
        run_panels(args, dtype, 1, false, false);
}

void cb_amx_run_block(const cb_amx_args *args)
{
    amx_configure(args->layout->rows, args->layout->step_words);
    if (args->layout->dtype == CB_F32)
        run_block_as(args, CB_F32);
    else if (args->layout->dtype == CB_BF16)
        run_block_as(args, CB_BF16);
    else if (args->layout->dtype == CB_S8)
        run_block_as(args, CB_S8);
    else
        run_block_as(args, CB_U8);
    _tile_release();
}

double cb_amx_peak(cb_dtype dtype, int64_t iterations)
{
    amx_configure(CB_AMX_ROWS, CB_AMX_ROWS);
    for (int64_t i = 0; i < iterations; i++) {
        MULTIPLY(dtype, 0, 4, 6);
        MULTIPLY(dtype, 1, 4, 7);
        MULTIPLY(dtype, 2, 5, 6);
        MULTIPLY(dtype, 3, 5, 7);
    }
    _tile_release();
    return 2.0 * 4 * CB_AMX_ROWS * CB_AMX_LANES * AMX_ROW_BYTES / (double)cb_dtype_bytes(dtype) * (double)iterations;
}
