/* The filter's transform, in f64, into the order that the products read. */
#include "algos/cpu/winograd/state.h"

#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/split.h"
#include <math.h>
#include <string.h>

enum { MOST_WIDTH = CB_TILE_VECTORS * 16 };

/* A point's row holds its powers, divided by its distances to the other points. Infinity takes the last tap. */
cb_filter_transform cb_filter_transform_of(const cb_winograd_axis *a, bool integer)
{
    const int zero = a->points % 2 == 0, finite = a->points - 1;
    double points[CB_MOST_POINTS] = {0};
    for (int i = 0; zero + i < finite; i++)
        points[zero + i] = (i % 2 ? -1.0 : 1.0) * (integer ? (float)(1 << i / 2) : cb_point_pairs[a->points][i / 2]);
    const double scale = integer ? cb_integer_scale(a->points) : 1;
    cb_filter_transform g = {0};
    for (int i = 0; i < finite; i++) {
        double value = scale;
        for (int other = 0; other < finite; other++)
            value /= other == i ? 1 : points[i] - points[other];
        for (int tap = 0; tap < a->taps; tap++, value *= points[i])
            g.rows[i][tap] = value;
    }
    g.rows[finite][a->taps - 1] = integer && a->points == 6 ? scale / CB_INFINITY_SHARE : scale;
    return g;
}

typedef struct {
    const cb_winograd_state *w;
    const void *filter;
    cb_filter_transform y, x;
} packer;

/* The output channels of one panel. */
typedef struct {
    int64_t first_oc, count; /* of their group */
    cb_copy copies[MOST_WIDTH];
} panel_outputs;

/* What a word of a sum, or half of one, stands for. */
typedef struct {
    int64_t channel, depth_tap, piece, y_phase, x_phase;
} source;

static source source_of(const cb_winograd_state *w, int64_t position_word, int half)
{
    const cb_winograd_tiling *t = &w->tiling;
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    const int64_t word = position_word % t->words, parts = t->words / w->group_channels;
    const int64_t run = word / (CB_PASS_CHANNELS * parts) * CB_PASS_CHANNELS, in_run = word - run * parts;
    const int64_t run_channels = cb_min(CB_PASS_CHANNELS, w->group_channels - run), part = in_run / run_channels;
    return (source){.channel = (run + in_run % run_channels) * t->word_channels + half,
                    .depth_tap = (t->first_tap + position_word / t->words) % cb_depth_taps(&t->axes.z),
                    .piece = part / x->phases / y->phases,
                    .y_phase = part / x->phases % y->phases,
                    .x_phase = part % x->phases};
}

/* Tap i, j of a source's transforms, for each output channel. `firsts` are their places in the filter. */
static void load_taps(const packer *k, const panel_outputs *outputs, const int64_t *firsts, source from, int i, int j,
                      double *taps)
{
    const cb_winograd_axes *a = &k->w->tiling.axes;
    const cb_dtype dtype = cb_filter_dtype(&k->w->problem);
    const int64_t column = from.piece * a->x.taps + j, down = i * a->y.stride + from.y_phase;
    const int64_t y_tap = a->fold > 1 ? 0 : down;
    const int64_t x_tap = a->fold > 1 ? column * a->fold * a->y.stride + down : column * a->x.stride + from.x_phase;
    int64_t at = -1;
    for (int64_t c = 0; c < outputs->count; c++) {
        const cb_copy *copy = &outputs->copies[c];
        if (!c || !copy->channel) {
            const int64_t kz = cb_filter_tap(&a->z, from.depth_tap, copy->z), ky = cb_filter_tap(&a->y, y_tap, copy->y),
                          kx = cb_filter_tap(&a->x, x_tap, copy->x);
            at = kz < 0 || ky < 0 || kx < 0 ? -1 : (kz * a->y.kernel + ky) * a->x.kernel + kx;
        }
        taps[c] = at < 0 ? 0 : cb_load(dtype, k->filter, firsts[c] + at);
    }
}

/* One source's taps, transformed along x. */
static void transform_rows(const packer *k, const panel_outputs *outputs, source from,
                           double rows[CB_MOST_POINTS][CB_MOST_POINTS][MOST_WIDTH])
{
    const cb_winograd_axis *y = &k->w->tiling.axes.y, *x = &k->w->tiling.axes.x;
    int64_t firsts[MOST_WIDTH];
    for (int64_t c = 0; c < outputs->count; c++)
        firsts[c] = cb_filter_offset(&k->w->problem, outputs->first_oc + outputs->copies[c].channel, from.channel);
    for (int i = 0; i < y->taps; i++) {
        memset(rows[i], 0, x->points * sizeof rows[i][0]);
        for (int j = 0; j < x->taps; j++) {
            double taps[MOST_WIDTH];
            load_taps(k, outputs, firsts, from, i, j, taps);
            for (int point = 0; point < x->points; point++)
                for (int64_t c = 0; c < outputs->count; c++)
                    rows[i][point][c] += k->x.rows[point][j] * taps[c];
        }
    }
}

static void pack_word(const packer *k, const panel_outputs *outputs, int64_t word, int half, float *to,
                      int64_t position_elems)
{
    const cb_winograd_axis *y = &k->w->tiling.axes.y, *x = &k->w->tiling.axes.x;
    const int64_t count = outputs->count;
    double rows[CB_MOST_POINTS][CB_MOST_POINTS][MOST_WIDTH];
    transform_rows(k, outputs, source_of(k->w, word, half), rows);
    for (int i = 0; i < y->points; i++) {
        for (int j = 0; j < x->points; j++, to += position_elems) {
            double sums[MOST_WIDTH] = {0};
            for (int tap = 0; tap < y->taps; tap++)
                for (int64_t c = 0; c < count; c++)
                    sums[c] += k->y.rows[i][tap] * rows[tap][j][c];
            for (int64_t c = 0; c < count; c++) {
                if (k->w->tiling.word_channels == 1)
                    to[c] = (float)sums[c];
                else
                    ((int16_t *)to)[2 * c + half] = (int16_t)lrint(sums[c]);
            }
        }
    }
}

static bool is_live(const cb_winograd_state *w, int position, int64_t word)
{
    const cb_winograd_axis *y = &w->tiling.axes.y, *x = &w->tiling.axes.x;
    if (w->tiling.axes.fold > 1 || w->tiling.turn_taps > 1)
        return true;
    const source from = source_of(w, word, 0);
    return (position / x->points + 1 < y->points || (y->taps - 1) * y->stride + from.y_phase < y->kernel) &&
           (position % x->points + 1 < x->points ||
            ((from.piece + 1) * x->taps - 1) * x->stride + from.x_phase < x->kernel);
}

static int64_t count_live_words(const cb_winograd_state *w, int position, int64_t chunk)
{
    cb_range words = cb_share(w->tiling.words, chunk, w->tiling.chunks);
    while (words.end > words.begin && !is_live(w, position, words.end - 1))
        words.end--;
    return cb_round_up(words.end - words.begin, cb_max(w->tiling.kernel->word_multiple, 1));
}

/* Gives one position's panels of a chunk their last form, from `stored` words each to `live` ones and a trailer. */
static void close_up(const cb_strip_kernel *kernel, const cb_panel_block *block, float *weights, int64_t stored,
                     int64_t live)
{
    const int64_t width = block->padded_channels / block->panels;
    for (int64_t panel = 0; panel < block->panels; panel++) {
        const float *plain = weights + panel * stored * width;
        float *to = weights + panel * (cb_weight_words(kernel, live) + kernel->trailer_words) * width;
        if (cb_is_split(kernel))
            cb_split_panel(plain, block->vectors, live, to);
        else if (panel)
            memmove(to, plain, live * width * sizeof(float));
    }
    cb_cross_weights(kernel, weights, block->panels, block->vectors, live);
}

/* `chunk` counts through the turns. */
static void pack_chunk(const packer *k, int64_t group, const cb_panel_block *block, int64_t chunk)
{
    const cb_winograd_tiling *t = &k->w->tiling;
    const int64_t width = block->padded_channels / block->panels;
    const int64_t position_elems = cb_position_words(t) * block->padded_channels;
    const int64_t group_oc = cb_group_oc(&k->w->problem), turn_words = t->words * t->turn_taps;
    const int64_t first = chunk / t->chunks * turn_words;
    const cb_range own = cb_share(turn_words, chunk % t->chunks, t->chunks);
    const cb_range words = {first + own.begin, first + own.end}, stored = cb_stored_words(t->kernel, words, chunk);
    float *weights = cb_block_weights(k->w, group, block);
    for (int64_t panel = 0; panel < block->panels; panel++) {
        panel_outputs outputs = {.first_oc = group * group_oc, .count = cb_min(width, block->channels - panel * width)};
        for (int64_t c = 0; c < outputs.count; c++)
            outputs.copies[c] = cb_copy_of(&t->axes, group_oc, block->first + panel * width + c);
        float *to = weights + cb_panel_place(block, stored, panel, stored.begin);
        for (int64_t word = words.begin; word < words.end; word++, to += width)
            for (int half = 0; half < t->word_channels; half++)
                pack_word(k, &outputs, word, half, to, position_elems);
    }
    for (int position = 0; position < t->positions; position++)
        close_up(t->kernel, block, weights + position * position_elems + stored.begin * block->padded_channels,
                 stored.end - stored.begin, cb_live_words(k->w, position)[chunk % t->chunks] * t->turn_taps);
}

void cb_winograd_pack(const cb_winograd_state *w, const void *filter)
{
    const bool integer = cb_dtype_is_integer(w->problem.dtype);
    const packer k = {.w = w,
                      .filter = filter,
                      .y = cb_filter_transform_of(&w->tiling.axes.y, integer),
                      .x = cb_filter_transform_of(&w->tiling.axes.x, integer)};
    for (int position = 0; position < w->tiling.positions; position++)
        for (int64_t chunk = 0; chunk < w->tiling.chunks; chunk++)
            cb_live_words(w, position)[chunk] = count_live_words(w, position, chunk);
    for (int64_t group = 0; group < w->problem.groups; group++)
        for (int64_t i = 0; i < w->panels.first_block[w->panels.parts]; i++)
            for (int64_t chunk = 0; chunk < w->tiling.turns * w->tiling.chunks; chunk++)
                pack_chunk(&k, group, &w->panels.blocks[i], chunk);
}
