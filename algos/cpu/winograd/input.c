/* From nhwc src to transformed tiles: down the columns, which neighbouring tiles share, and then along the rows. */
#include "algos/cpu/winograd/state.h"

#include <string.h>

/* The columns of one phase's rows, for `channels` from `src`, with zeros where the row is padded. */
static void pass_down(const cb_winograd_state *w, const char *src, const cb_tile_run *run, int phase, int64_t channels,
                      float *between, int64_t row_elems, float *squares)
{
    const cb_problem *p = &w->problem;
    const cb_winograd_axis *y = &w->tiling.y, *x = &w->tiling.x;
    const int64_t columns = cb_input_columns(x, run->count), first = run->x * x->stride - x->pad;
    const int64_t begin = first < 0 ? cb_min(cb_div_up(-first, x->dilation), columns) : 0;
    const int64_t end = cb_clamp(cb_div_up(x->inputs - first, x->dilation), begin, columns);
    const int64_t pixel_bytes = w->pixel_channels * w->channel_bytes;
    const bool adjoin = channels == w->pixel_channels && x->dilation == 1;
    cb_pass pass = {.out = between + begin * channels,
                    .out_step_elems = row_elems,
                    .length = adjoin ? (end - begin) * channels : channels,
                    .inner = {adjoin ? 1 : end - begin, x->dilation * w->pixel_channels, channels},
                    .outer = {.count = begin < end},
                    .integers = w->integers};
    pass.squares = squares;
    for (int i = 0; i < y->points; i++) {
        const int64_t row = (run->y + i * y->dilation) * y->stride + phase - y->pad;
        const bool inside = row >= 0 && row < y->inputs && begin < end;
        pass.in[i] = inside ? src + (row * x->inputs + first + begin * x->dilation) * pixel_bytes : w->zeros;
    }
    w->tiling.passes->input[y->points][p->dtype](&pass);
    for (int i = 0; i < y->points && end - begin < columns; i++) {
        memset(between + i * row_elems, 0, begin * channels * sizeof(float));
        memset(between + i * row_elems + end * channels, 0, (columns - end) * channels * sizeof(float));
    }
}

void cb_winograd_input(const cb_winograd_state *w, const void *src, int64_t group, const cb_tile_run *run,
                       const cb_winograd_scratch *scratch, float *squares)
{
    const cb_problem *p = &w->problem;
    const cb_winograd_axis *y = &w->tiling.y, *x = &w->tiling.x;
    const int64_t group_ic = w->group_channels, elem_bytes = w->channel_bytes;
    const char *image =
        (const char *)src + (run->image * p->ih * p->iw * w->pixel_channels + group * group_ic) * elem_bytes;
    float *word = scratch->inputs + run->place * w->inputs.tile_elems;
    for (int64_t first = 0; first < group_ic; first += CB_PASS_CHANNELS) {
        const int64_t channels = cb_min(CB_PASS_CHANNELS, group_ic - first);
        const int64_t row_elems = cb_between_row_elems(cb_input_columns(x, run->count) * channels);
        cb_pass across = {.out_step_elems = w->inputs.position_elems,
                          .length = cb_round_up(x->phases * channels, w->tiling.kernel->lanes),
                          .inner = {run->count, x->tile * x->stride * channels, w->inputs.tile_elems},
                          .outer = {y->points, row_elems, x->points * w->inputs.position_elems}};
        for (int j = 0; j < x->points; j++)
            across.in[j] = scratch->between + j * x->stride * channels;
        for (int phase = 0; phase < y->phases; phase++, word += x->phases * channels) {
            pass_down(w, image + first * elem_bytes, run, phase, channels, scratch->between, row_elems, squares);
            across.out = word;
            w->tiling.passes->input[x->points][CB_F32](&across);
        }
    }
}
