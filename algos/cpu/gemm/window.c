#include "algos/cpu/gemm/window.h"

#include "algos/cpu/gemm/strip.h"
#include <string.h>

static cb_window_axis plain_axis(int64_t size)
{
    return (cb_window_axis){.inputs = size, .outputs = size, .taps = 1, .stride = 1, .dilation = 1};
}

static int64_t places(const cb_window_axis *a, int64_t outputs)
{
    return (outputs - 1) * a->output_step + (a->taps - 1) * a->tap_step + 1;
}

static void cut_axis(cb_window_axis *a, int64_t blocks, bool may_unfold)
{
    a->blocks = cb_clamp(blocks, 1, a->outputs);
    a->block_outputs = cb_div_up(a->outputs, a->blocks);
    a->output_step = a->stride;
    a->tap_step = a->dilation;
    a->unfolded = may_unfold && a->block_outputs * a->taps < places(a, a->block_outputs);
    if (a->unfolded) {
        a->output_step = a->taps;
        a->tap_step = 1;
    }
    if (a->block_outputs == 1) /* the stride may be vast, and AMX's tiles take this step beyond the last output */
        a->output_step = places(a, 1);
}

/* The fewest blocks, from `least`, that make a multiple of `multiple` with the `outer` blocks around them. */
static int64_t even_out(int64_t least, int64_t outer, int64_t multiple)
{
    while (least * outer % multiple)
        least++;
    return least;
}

static void cut_blocks(cb_window *w, int64_t pixels, int64_t multiple)
{
    const int64_t images = w->n.outputs, rows = w->y.outputs, columns = w->x.outputs;
    pixels = cb_min(pixels, cb_div_up(images * rows * columns, multiple));
    int64_t n_blocks = images, y_blocks = rows, x_blocks = 1;
    const int64_t whole_images = pixels / (rows * columns);
    if (whole_images && even_out(cb_div_up(images, whole_images), 1, multiple) <= images) {
        n_blocks = even_out(cb_div_up(images, whole_images), 1, multiple);
        y_blocks = 1;
    } else if (pixels >= columns) {
        y_blocks = even_out(cb_div_up(rows * columns, pixels), images, multiple);
    } else {
        x_blocks = even_out(cb_div_up(columns, pixels), images * rows, images * rows < multiple * 8 ? multiple : 1);
    }
    cut_axis(&w->n, n_blocks, false);
    cut_axis(&w->y, y_blocks, !w->in_place);
    cut_axis(&w->x, x_blocks, !w->in_place);
    w->blocks = w->n.blocks * w->y.blocks * w->x.blocks;
    w->block_pixels = w->n.block_outputs * w->y.block_outputs * w->x.block_outputs;
}

cb_window cb_window_plan(const cb_problem *p, cb_staging staging, int64_t pixels, int64_t multiple)
{
    const int64_t elem_bytes = (int64_t)cb_dtype_bytes(staging.dtype), word_elems = CB_WORD_BYTES / elem_bytes;
    const int64_t images = staging.keeps_images ? p->n : 1;
    cb_window w = {.n = plain_axis(images),
                   .y = plain_axis(1),
                   .x = plain_axis(p->n / images * p->ih * p->iw),
                   .staging = staging,
                   .src_dtype = p->dtype,
                   .channels = cb_group_ic(p),
                   .pixel_elems = p->ic};
    if (!cb_is_pointwise(p)) {
        w.n = plain_axis(p->n);
        w.y = (cb_window_axis){.inputs = p->ih,
                               .outputs = cb_oh(p),
                               .taps = p->kh,
                               .stride = p->stride_h,
                               .dilation = p->dilation_h,
                               .pad = p->pad_top};
        w.x = (cb_window_axis){.inputs = p->iw,
                               .outputs = cb_ow(p),
                               .taps = p->kw,
                               .stride = p->stride_w,
                               .dilation = p->dilation_w,
                               .pad = p->pad_left};
    }
    w.in_place = staging.dtype == p->dtype && (!cb_is_padded(p) || staging.skips_padding) &&
                 w.channels % word_elems == 0 && (cb_is_pointwise(p) || !staging.needs_even_pixels);
    cut_blocks(&w, pixels, multiple);

    /* A segment's last word may reach past it. In the next image, an infinity or NaN would outlive its zero weight, so
     * zeros come between: after each pixel of a pointwise layer, and else after each image. */
    const bool parts_images = p->n > 1 && !cb_dtype_is_integer(p->dtype) && w.channels % word_elems;
    w.tap_elems = w.in_place ? w.pixel_elems : w.channels + (parts_images && cb_is_pointwise(p));
    w.x.place_bytes = w.tap_elems * elem_bytes;
    w.y.place_bytes = w.x.place_bytes * (w.in_place ? w.x.inputs : places(&w.x, w.x.block_outputs));
    w.n.place_bytes = w.y.place_bytes * (w.in_place ? w.y.inputs : places(&w.y, w.y.block_outputs));
    if (parts_images) /* AMX's tiles keep their step across it */
        w.n.place_bytes += w.x.output_step * w.x.place_bytes;
    if (!w.in_place)
        w.staged_bytes = cb_round_up(w.n.place_bytes * w.n.block_outputs, CB_ALIGNMENT) + CB_ALIGNMENT;

    w.segment_taps = w.x.tap_step == 1 && w.tap_elems == w.channels && !staging.skips_padding ? w.x.taps : 1;
    w.segments = w.y.taps * w.x.taps / w.segment_taps;
    w.segment_words = cb_div_up(w.segment_taps * w.channels, word_elems);
    return w;
}

int64_t cb_window_pixel_offset(const cb_window *w, int64_t pixel)
{
    const int64_t row = pixel / w->x.block_outputs;
    return pixel % w->x.block_outputs * w->x.output_step * w->x.place_bytes +
           row % w->y.block_outputs * w->y.output_step * w->y.place_bytes + row / w->y.block_outputs * w->n.place_bytes;
}

int64_t cb_window_segment_offset(const cb_window *w, int64_t segment)
{
    const int64_t tap = segment * w->segment_taps;
    return tap % w->x.taps * w->x.tap_step * w->x.place_bytes + tap / w->x.taps * w->y.tap_step * w->y.place_bytes;
}

/* The input at a place of the window that starts at output `first`. Outside the inputs it is padding. */
static int64_t input_at(const cb_window_axis *a, int64_t first, int64_t place)
{
    if (!a->unfolded)
        return first * a->stride + place - a->pad;
    return (first + place / a->taps) * a->stride + place % a->taps * a->dilation - a->pad;
}

/* Of `count` places that take every step-th input from `first`, those that come before input `limit`. */
static int64_t places_before(int64_t limit, int64_t first, int64_t step, int64_t count)
{
    return cb_clamp(step == 1 ? limit - first : cb_div_up(limit - first, step), 0, count);
}

/* The window is written up to `written`. Each gap before a run of inputs is padding. Returns the end of the last run.
 */
static char *stage_row(const cb_window *w, const char *row, cb_range columns, char *to, char *written)
{
    const cb_window_axis *x = &w->x;
    const int64_t count = places(x, columns.end - columns.begin);
    const int64_t pixel_bytes = w->pixel_elems * (int64_t)cb_dtype_bytes(w->src_dtype);
    /* Places in one piece take inputs that are evenly spaced. */
    const int64_t piece = x->unfolded && x->taps > 1 ? x->taps : count;
    const int64_t step = !x->unfolded ? 1 : x->taps > 1 ? x->dilation : x->stride;
    const bool adjoin = step == 1 && w->channels == w->pixel_elems && w->channels == w->tap_elems;
    for (int64_t place = 0; place < count; place += piece, to += piece * x->place_bytes) {
        const int64_t input = input_at(x, columns.begin, place);
        const int64_t begin = places_before(0, input, step, piece), end = places_before(x->inputs, input, step, piece);
        if (begin >= end)
            continue;
        char *run = to + begin * x->place_bytes;
        if (written < run)
            memset(written, w->staging.padding_byte, run - written);
        w->staging.copy(w->src_dtype, &(cb_runs){.from = row + (input + begin * step) * pixel_bytes,
                                                 .to = run,
                                                 .count = adjoin ? 1 : end - begin,
                                                 .elems = adjoin ? (end - begin) * w->channels : w->channels,
                                                 .from_stride_bytes = step * pixel_bytes,
                                                 .to_stride_bytes = x->place_bytes,
                                                 .offset = w->staging.offset});
        written = to + end * x->place_bytes;
    }
    return written;
}

static void stage_block(const cb_window *w, const char *image, int64_t images, cb_range rows, cb_range columns,
                        char *staged)
{
    const int64_t row_bytes = w->x.inputs * w->pixel_elems * (int64_t)cb_dtype_bytes(w->src_dtype);
    const int64_t count = places(&w->y, rows.end - rows.begin);
    char *written = staged;
    for (int64_t n = 0; n < images; n++, image += w->y.inputs * row_bytes) {
        for (int64_t place = 0; place < count; place++) {
            const int64_t y = input_at(&w->y, rows.begin, place);
            if (y >= 0 && y < w->y.inputs)
                written = stage_row(w, image + y * row_bytes, columns,
                                    staged + n * w->n.place_bytes + place * w->y.place_bytes, written);
        }
    }
    /* The last word may reach past the last place, where a NaN would outlive its zero weight. */
    const char *end = staged + (images - 1) * w->n.place_bytes + count * w->y.place_bytes + CB_WORD_BYTES;
    memset(written, w->staging.padding_byte, end - written);
}

cb_range cb_window_pixels_in_image(const cb_window *w, int64_t block)
{
    const cb_range columns = cb_share(w->x.outputs, block % w->x.blocks, w->x.blocks);
    const cb_range rows = cb_share(w->y.outputs, block / w->x.blocks, w->y.blocks);
    return (cb_range){rows.begin * w->x.outputs + columns.begin, (rows.end - 1) * w->x.outputs + columns.end};
}

cb_block cb_window_open(const cb_window *w, const void *src, int64_t block, int64_t group, char *staged)
{
    const cb_range columns = cb_share(w->x.outputs, block % w->x.blocks, w->x.blocks);
    const cb_range rows = cb_share(w->y.outputs, block / w->x.blocks % w->y.blocks, w->y.blocks);
    const cb_range images = cb_share(w->n.outputs, block / w->x.blocks / w->y.blocks, w->n.blocks);
    const int64_t elem_bytes = (int64_t)cb_dtype_bytes(w->src_dtype);
    const int64_t row_bytes = w->x.inputs * w->pixel_elems * elem_bytes;
    const char *image = (const char *)src + images.begin * w->y.inputs * row_bytes + group * w->channels * elem_bytes;
    cb_block opened = {
        .src = staged,
        .first_pixel = (images.begin * w->y.outputs + rows.begin) * w->x.outputs + columns.begin,
        .pixels = (images.end - images.begin) * (rows.end - rows.begin) * (columns.end - columns.begin),
    };
    const int64_t pixel_bytes = w->pixel_elems * elem_bytes;
    opened.next = image + (images.end - images.begin - 1) * w->y.inputs * row_bytes +
                  input_at(&w->y, rows.end - 1, (w->y.taps - 1) * w->y.tap_step) * row_bytes +
                  columns.end * w->x.stride * pixel_bytes;
    opened.next_bytes =
        opened.pixels * cb_min(w->y.stride, w->y.inputs) * cb_min(w->x.stride, w->x.inputs) * pixel_bytes;
    if (w->in_place)
        opened.src =
            image + (input_at(&w->y, rows.begin, 0) * row_bytes + input_at(&w->x, columns.begin, 0) * pixel_bytes);
    else
        stage_block(w, image, images.end - images.begin, rows, columns, staged);
    return opened;
}
