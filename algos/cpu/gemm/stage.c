/* Opens a block of a window: finds it in src, or copies it with its padding. */
#include "algos/cpu/gemm/window.h"

#include "algos/cpu/simd/integer.h"
#include <string.h>

/* The input at a place of the window that starts at output `first`. Outside the inputs it is padding. */
static int64_t input_at(const cb_window_axis *a, int64_t first, int64_t place)
{
    if (!a->unfolded)
        return first * a->stride + place + cb_tap_input(a, 0);
    return (first + place / a->taps) * a->stride + cb_tap_input(a, place % a->taps);
}

/* Of `count` places that take every step-th input from `first`, those that come before input `limit`. */
static int64_t places_before(int64_t limit, int64_t first, int64_t step, int64_t count)
{
    return cb_clamp(step == 1 ? limit - first : cb_div_up(limit - first, step), 0, count);
}

/* The first group's window is written up to `written`, and the others as far. */
typedef struct {
    const cb_window *window;
    int64_t groups;
    char *written;
} stager;

static void pad_up_to(const stager *s, const char *end)
{
    for (int64_t group = 0; s->written < end && group < s->groups; group++)
        memset(s->written + group * s->window->staged_bytes, s->window->staging.padding_byte, end - s->written);
}

static void copy_runs(const stager *s, cb_runs runs)
{
    const cb_window *w = s->window;
    for (int64_t group = 0; group < s->groups; group++) {
        w->staging.copy(w->src_dtype, &runs);
        runs.from += w->channels * (int64_t)cb_dtype_bytes(w->src_dtype);
        runs.to += w->staged_bytes;
    }
}

/* Each gap before a run of inputs is padding. */
static void stage_row(stager *s, const char *row, cb_range columns, char *to)
{
    const cb_window *w = s->window;
    const cb_window_axis *x = &w->x;
    const int64_t count = cb_window_places(x, columns.end - columns.begin);
    const int64_t pixel_bytes = w->pixel_elems * (int64_t)cb_dtype_bytes(w->src_dtype);
    /* Places in one piece take inputs that are evenly spaced. */
    const int64_t piece = !x->unfolded || x->taps == 1 ? count : x->dst_step == 1 ? x->taps : 1;
    const int64_t step = !x->unfolded ? 1 : x->taps > 1 ? x->layer.dilation : x->stride;
    const bool adjoin = step == 1 && w->channels == w->pixel_elems && w->channels == w->tap_elems;
    for (int64_t place = 0; place < count; place += piece, to += piece * x->place_bytes) {
        const int64_t input = input_at(x, columns.begin, place);
        const int64_t begin = places_before(0, input, step, piece), end = places_before(x->inputs, input, step, piece);
        if (begin >= end)
            continue;
        char *run = to + begin * x->place_bytes;
        pad_up_to(s, run);
        copy_runs(s, (cb_runs){.from = row + (input + begin * step) * pixel_bytes,
                               .to = run,
                               .count = adjoin ? 1 : end - begin,
                               .elems = adjoin ? (end - begin) * w->channels : w->channels,
                               .from_stride_bytes = step * pixel_bytes,
                               .to_stride_bytes = x->place_bytes,
                               .offset = w->staging.offset});
        s->written = to + end * x->place_bytes;
    }
}

static int64_t src_row_bytes(const cb_window *w)
{
    return w->x.inputs * w->pixel_elems * (int64_t)cb_dtype_bytes(w->src_dtype);
}

static void stage_slice(stager *s, const char *slice, const cb_block *block, char *to)
{
    const cb_window *w = s->window;
    const int64_t row_bytes = src_row_bytes(w), count = cb_window_places(&w->y, block->rows.end - block->rows.begin);
    for (int64_t place = 0; place < count; place++) {
        const int64_t y = input_at(&w->y, block->rows.begin, place);
        if (y >= 0 && y < w->y.inputs)
            stage_row(s, slice + y * row_bytes, block->columns, to + place * w->y.place_bytes);
    }
}

static void stage_block(const cb_window *w, const char *image, int64_t groups, const cb_block *block, char *staged)
{
    const int64_t images = block->images.end - block->images.begin;
    const int64_t slice_bytes = w->y.inputs * src_row_bytes(w);
    const int64_t count = cb_window_places(&w->z, block->slices.end - block->slices.begin);
    stager s = {w, groups, staged};
    for (int64_t n = 0; n < images; n++, image += w->z.inputs * slice_bytes) {
        for (int64_t place = 0; place < count; place++) {
            const int64_t z = input_at(&w->z, block->slices.begin, place);
            if (z >= 0 && z < w->z.inputs)
                stage_slice(&s, image + z * slice_bytes, block,
                            staged + n * w->n.place_bytes + place * w->z.place_bytes);
        }
    }
    /* The last word may reach past the last place, where a NaN would outlive its zero weight. */
    const char *end = staged + (images - 1) * w->n.place_bytes + (count - 1) * w->z.place_bytes +
                      cb_window_places(&w->y, block->rows.end - block->rows.begin) * w->y.place_bytes + CB_WORD_BYTES;
    pad_up_to(&s, end);
}

/* Takes the axis's part out of a block's number. */
static cb_range outputs_of(const cb_window_axis *a, int64_t *block)
{
    if (a->blocks == 1)
        return (cb_range){0, a->outputs};
    const cb_range outputs = cb_share(a->outputs, *block % a->blocks, a->blocks);
    *block /= a->blocks;
    return outputs;
}

static cb_block find_block(const cb_window *w, int64_t number)
{
    cb_block b = {.columns = outputs_of(&w->x, &number)};
    b.rows = outputs_of(&w->y, &number);
    b.slices = outputs_of(&w->z, &number);
    b.images = outputs_of(&w->n, &number);
    const int64_t slice = b.images.begin * w->z.outputs + b.slices.begin;
    b.first_pixel = (slice * w->y.outputs + b.rows.begin) * w->x.outputs + b.columns.begin;
    b.pixels = (b.images.end - b.images.begin) * (b.slices.end - b.slices.begin) * (b.rows.end - b.rows.begin) *
               (b.columns.end - b.columns.begin);
    return b;
}

cb_range cb_window_pixels_in_image(const cb_window *w, int64_t block)
{
    const cb_block b = find_block(w, block);
    return (cb_range){b.first_pixel, b.first_pixel + b.pixels / (b.images.end - b.images.begin)};
}

static int64_t last_input(const cb_window_axis *a, cb_range outputs)
{
    return (outputs.end - 1) * a->stride + cb_tap_input(a, a->taps - 1);
}

int64_t cb_window_group_bytes(const cb_window *w)
{
    return w->in_place ? w->channels * (int64_t)cb_dtype_bytes(w->src_dtype) : w->staged_bytes;
}

cb_block cb_window_open_groups(const cb_window *w, const void *src, int64_t block, cb_range groups, char *staged)
{
    cb_block b = find_block(w, block);
    const int64_t elem_bytes = (int64_t)cb_dtype_bytes(w->src_dtype), pixel_bytes = w->pixel_elems * elem_bytes;
    const int64_t row_bytes = src_row_bytes(w), slice_bytes = w->y.inputs * row_bytes;
    const int64_t image_bytes = w->z.inputs * slice_bytes, images = b.images.end - b.images.begin;
    const char *image = (const char *)src + b.images.begin * image_bytes + groups.begin * w->channels * elem_bytes;
    b.next = image + (images - 1) * image_bytes +
             cb_clamp(last_input(&w->z, b.slices), 0, w->z.inputs - 1) * slice_bytes +
             last_input(&w->y, b.rows) * row_bytes + b.columns.end * w->x.stride * pixel_bytes;
    b.next_bytes = b.pixels * cb_min(w->y.stride, w->y.inputs) * cb_min(w->x.stride, w->x.inputs) * pixel_bytes;
    if (w->in_place) {
        b.src =
            image + (input_at(&w->z, b.slices.begin, 0) * slice_bytes + input_at(&w->y, b.rows.begin, 0) * row_bytes +
                     input_at(&w->x, b.columns.begin, 0) * pixel_bytes);
    } else {
        stage_block(w, image, groups.end - groups.begin, &b, staged);
        b.src = staged;
    }
    return b;
}

cb_block cb_window_open(const cb_window *w, const void *src, int64_t block, int64_t group, char *staged)
{
    return cb_window_open_groups(w, src, block, (cb_range){group, group + 1}, staged);
}
