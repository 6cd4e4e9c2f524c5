/* From nhwc src to transformed tiles: down the columns, which neighbouring tiles share, and then along the rows. */
#include "algos/cpu/winograd/state.h"

#include <assert.h>
#include <string.h>

/* Point i of column c is pixel firsts[i] + c * step of a slice, where c lies in inside[i]. */
typedef struct {
    int64_t count, step;
    int64_t firsts[CB_MOST_POINTS];
    cb_range inside[CB_MOST_POINTS];
    cb_range read; /* from the first of those to the last */
} columns;

static void find_columns(const cb_winograd_axes *a, const cb_tile_run *run, int piece, int phase, columns *found)
{
    const cb_winograd_axis *y = &a->y, *x = &a->x;
    const int64_t left = run->x + (int64_t)piece * x->taps * x->dilation;
    assert(y->points > 0);
    found->count = cb_input_columns(x, run->count);
    found->step = cb_column_step(a);
    if (a->fold > 1) {
        for (int i = 0; i < y->points; i++) {
            found->firsts[i] = (left + i * y->dilation) * y->stride + phase - x->pad;
            found->inside[i] = cb_inside(found->firsts[i], found->step, found->count, x->inputs);
        }
        found->read = (cb_range){found->inside[y->points - 1].begin, found->inside[0].end};
        return;
    }
    const int64_t first = left * x->stride - x->pad;
    const cb_range inside = found->read = cb_inside(first, found->step, found->count, x->inputs);
    for (int i = 0; i < y->points; i++) {
        const int64_t row = (run->y + i * y->dilation) * y->stride + phase - y->pad;
        found->firsts[i] = row * x->inputs + first;
        found->inside[i] = row >= 0 && row < y->inputs ? inside : (cb_range){0};
    }
}

static cb_pass_fn *pass_along(const cb_winograd_passes *passes, const cb_winograd_axis *a, bool is_edge, cb_dtype dtype)
{
    return is_edge && cb_edge_has_own_transform(a) ? passes->edge_input[a->points][a->edge_points][dtype]
                                                   : passes->input[a->points][dtype];
}

/* For `channels` from `src`, in stretches of columns that have the same points in the padding. */
static void pass_down(const cb_winograd_state *w, cb_pass_fn *transform, const char *src, const columns *from,
                      int64_t channels, float *between, int64_t row_elems, float *squares)
{
    const int points = w->tiling.axes.y.points;
    const int64_t pixel_bytes = w->pixel_channels * w->channel_bytes;
    const bool adjoin = channels == w->pixel_channels && from->step == 1;
    cb_pass pass = {.out_step_elems = row_elems, .outer = {.count = 1}, .integers = w->integers};
    pass.squares = squares;
    for (int64_t begin = from->read.begin, end = 0; begin < from->read.end; begin = end) {
        bool reads = false;
        end = from->read.end;
        for (int i = 0; i < points; i++) {
            const cb_range inside = from->inside[i];
            const bool is_inside = begin >= inside.begin && begin < inside.end;
            pass.in[i] = is_inside ? src + (from->firsts[i] + begin * from->step) * pixel_bytes : w->zeros;
            end = begin < inside.end ? cb_min(end, is_inside ? inside.end : inside.begin) : end;
            reads |= is_inside;
        }
        end = reads ? end : begin + 1; /* the zeros are no longer than a row */
        pass.out = between + begin * channels;
        pass.length = adjoin ? (end - begin) * channels : channels;
        pass.inner = (cb_pass_loop){adjoin ? 1 : end - begin, from->step * w->pixel_channels, channels};
        transform(&pass);
    }
    for (int i = 0; i < points && from->read.begin > 0; i++)
        memset(between + i * row_elems, 0, from->read.begin * channels * sizeof(float));
    for (int i = 0; i < points && from->read.end < from->count; i++)
        memset(between + i * row_elems + from->read.end * channels, 0,
               (from->count - from->read.end) * channels * sizeof(float));
}

void cb_winograd_input(const cb_winograd_state *w, const void *src, int64_t group, int64_t slice,
                       const cb_tile_run *run, float *between, float *tiles, float *squares)
{
    const cb_winograd_axes *a = &w->tiling.axes;
    const cb_winograd_axis *y = &a->y, *x = &a->x;
    const int64_t group_ic = w->group_channels, elem_bytes = w->channel_bytes;
    const int64_t first_pixel = (run->image * a->z.inputs + slice) * y->inputs * x->inputs;
    const char *image = (const char *)src + (first_pixel * w->pixel_channels + group * group_ic) * elem_bytes;
    const bool is_corner = run->kind == CB_CORNER_TILE;
    cb_pass_fn *down = pass_along(w->tiling.passes, y, is_corner || run->kind == CB_BOTTOM_TILE, w->problem.dtype);
    cb_pass_fn *along_rows = pass_along(w->tiling.passes, x, is_corner || run->kind == CB_RIGHT_TILE, CB_F32);
    for (int64_t first = 0; first < group_ic; first += CB_PASS_CHANNELS) {
        const int64_t channels = cb_min(CB_PASS_CHANNELS, group_ic - first);
        const int64_t row_elems = cb_between_row_elems(cb_input_columns(x, run->count) * channels);
        cb_pass across = {.out_step_elems = w->inputs.position_elems,
                          .length = cb_round_up(x->phases * channels, w->tiling.kernel->lanes),
                          .inner = {run->count, x->tile * x->stride * channels, w->inputs.tile_elems},
                          .outer = {y->points, row_elems, x->points * w->inputs.position_elems}};
        for (int j = 0; j < x->points; j++)
            across.in[j] = between + j * x->stride * channels;
        for (int piece = 0; piece < x->pieces; piece++) {
            for (int phase = 0; phase < y->phases; phase++, tiles += x->phases * channels) {
                columns from;
                find_columns(a, run, piece, phase, &from);
                pass_down(w, down, image + first * elem_bytes, &from, channels, between, row_elems, squares);
                across.out = tiles;
                along_rows(&across);
            }
        }
    }
}
