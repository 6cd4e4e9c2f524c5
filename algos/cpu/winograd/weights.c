/* The filter's transform, in f64, into the order that the products read. */
#include "algos/cpu/winograd/state.h"

#include <math.h>
#include <string.h>

enum { MOST_WIDTH = CB_TILE_VECTORS * 16 };

typedef struct {
    double rows[CB_MOST_POINTS][CB_MOST_POINTS];
} matrix;

/* A point's row holds its powers, divided by its distances to the other points. Infinity takes the last tap. */
static matrix filter_transform(const cb_winograd_axis *a, bool integer)
{
    const int zero = a->points % 2 == 0, finite = a->points - 1;
    double points[CB_MOST_POINTS] = {0};
    for (int i = 0; zero + i < finite; i++)
        points[zero + i] = (i % 2 ? -1.0 : 1.0) * (integer ? (float)(1 << i / 2) : cb_point_pairs[a->points][i / 2]);
    const double scale = integer ? cb_integer_scale(a->points) : 1;
    matrix g = {0};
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
    matrix y, x;
} packer;

/* One word's taps for `count` output channels from `first`, transformed along x. */
static void transform_rows(const packer *k, int64_t first, int64_t count, int64_t word, int half,
                           double rows[CB_MOST_POINTS][CB_MOST_POINTS][MOST_WIDTH])
{
    const cb_problem *p = &k->w->problem;
    const cb_winograd_axis *y = &k->w->tiling.y, *x = &k->w->tiling.x;
    const int64_t phases = y->phases * x->phases, run = word / (CB_PASS_CHANNELS * phases) * CB_PASS_CHANNELS;
    const int64_t run_channels = cb_min(CB_PASS_CHANNELS, k->w->group_channels - run), in_run = word - run * phases;
    const int64_t channel = (run + in_run % run_channels) * k->w->tiling.word_channels + half,
                  phase = in_run / run_channels, products = cb_products(p);
    const cb_dtype filter_dtype = cb_filter_dtype(p);
    for (int i = 0; i < y->taps; i++) {
        memset(rows[i], 0, x->points * sizeof rows[i][0]);
        for (int j = 0; j < x->taps; j++) {
            const int64_t ky = i * y->stride + phase / x->phases, kx = j * x->stride + phase % x->phases;
            const int64_t at = first * products + (channel * p->kh + ky) * p->kw + kx;
            double taps[MOST_WIDTH] = {0};
            for (int64_t c = 0; c < count && ky < p->kh && kx < p->kw; c++)
                taps[c] = cb_load(filter_dtype, k->filter, at + c * products);
            for (int point = 0; point < x->points; point++)
                for (int64_t c = 0; c < count; c++)
                    rows[i][point][c] += k->x.rows[point][j] * taps[c];
        }
    }
}

static void pack_word(const packer *k, int64_t first, int64_t count, int64_t word, int half, float *to,
                      int64_t position_elems)
{
    const cb_winograd_axis *y = &k->w->tiling.y, *x = &k->w->tiling.x;
    double rows[CB_MOST_POINTS][CB_MOST_POINTS][MOST_WIDTH];
    transform_rows(k, first, count, word, half, rows);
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

static void pack_block(const packer *k, int64_t group, const cb_panel_block *block)
{
    const cb_winograd_tiling *t = &k->w->tiling;
    const int64_t width = block->padded_channels / block->panels;
    const int64_t first = group * cb_group_oc(&k->w->problem) + block->first;
    for (int64_t panel = 0; panel < block->panels; panel++) {
        for (int64_t chunk = 0; chunk < t->chunks; chunk++) {
            const cb_range words = cb_share(t->words, chunk, t->chunks);
            for (int64_t word = words.begin; word < words.end; word++)
                for (int half = 0; half < t->word_channels; half++)
                    pack_word(k, first + panel * width, cb_min(width, block->channels - panel * width), word, half,
                              cb_block_weights(k->w, group, block) + cb_panel_place(block, words, panel, word),
                              t->words * block->padded_channels);
        }
    }
}

void cb_winograd_pack(const cb_winograd_state *w, const void *filter)
{
    const bool integer = cb_dtype_is_integer(w->problem.dtype);
    const packer k = {.w = w,
                      .filter = filter,
                      .y = filter_transform(&w->tiling.y, integer),
                      .x = filter_transform(&w->tiling.x, integer)};
    for (int64_t group = 0; group < w->problem.groups; group++)
        for (int64_t i = 0; i < w->panels.first_block[w->panels.parts]; i++)
            pack_block(&k, group, &w->panels.blocks[i]);
}
