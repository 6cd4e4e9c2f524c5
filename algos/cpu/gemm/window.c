#include "algos/cpu/gemm/window.h"

#include "algos/cpu/simd/integer.h"

static cb_window_axis axis_for(cb_axis layer)
{
    const int64_t dst_step = layer.transposed ? layer.stride : 1;
    return (cb_window_axis){.layer = layer,
                            .inputs = layer.inputs,
                            .outputs = cb_div_up(layer.outputs, dst_step),
                            .taps = layer.taps,
                            .stride = layer.transposed ? 1 : layer.stride,
                            .phases = cb_min(dst_step, layer.outputs),
                            .dst_step = dst_step};
}

static cb_window_axis plain_axis(int64_t size)
{
    return axis_for((cb_axis){.inputs = size, .outputs = size, .taps = 1, .stride = 1, .dilation = 1});
}

static void cut_axis(cb_window_axis *a, int64_t blocks, bool may_unfold)
{
    a->blocks = cb_clamp(blocks, 1, a->outputs);
    a->block_outputs = cb_div_up(a->outputs, a->blocks);
    a->output_step = a->stride;
    a->unfolded = may_unfold && a->block_outputs * a->taps < cb_window_places(a, a->block_outputs);
    if (a->unfolded)
        a->output_step = a->taps;
    if (a->block_outputs == 1) /* the stride may be vast, and AMX's tiles take this step beyond the last output */
        a->output_step = cb_window_places(a, 1);
}

/* The fewest blocks, from `least`, that make a multiple of `multiple` with the `outer` blocks around them. Slices are
 * many, and to cut each finer costs more than to fall short by a little. */
static int64_t even_out(const cb_window *w, int64_t least, int64_t outer, int64_t multiple)
{
    while (cb_round_up(least * outer, multiple) - least * outer > (w->z.outputs > 1 ? least * outer / 8 : 0))
        least++;
    return least;
}

/* Where even shares would be slivers of short rows, some threads had better idle. */
static int64_t pieces_of_a_row(const cb_window *w, int64_t least, int64_t rows, int64_t multiple)
{
    enum { LEAST_PIXELS = 14 };
    const int64_t even =
        even_out(w, cb_max(least, cb_div_up(multiple, rows)), rows, rows < multiple * 8 ? multiple : 1);
    return w->x.outputs < even * LEAST_PIXELS ? cb_max(least, multiple / rows) : even;
}

static void cut_blocks(cb_window *w, int64_t most_pixels, int64_t multiple)
{
    const int64_t images = w->n.outputs, slices = w->z.outputs, rows = w->y.outputs, columns = w->x.outputs;
    const int64_t all_rows = images * slices * rows;
    const int64_t pixels = cb_min(most_pixels, cb_div_up(all_rows * columns, multiple));
    int64_t n_blocks = images, z_blocks = slices, y_blocks = rows, x_blocks = 1;
    const int64_t whole_slices = pixels / (rows * columns), whole_images = whole_slices / slices;
    if (whole_images && even_out(w, cb_div_up(images, whole_images), 1, multiple) <= images) {
        n_blocks = even_out(w, cb_div_up(images, whole_images), 1, multiple);
        z_blocks = y_blocks = 1;
    } else if (whole_slices && even_out(w, cb_div_up(slices, whole_slices), images, multiple) <= slices) {
        z_blocks = even_out(w, cb_div_up(slices, whole_slices), images, multiple);
        y_blocks = 1;
    } else if (pixels >= columns) {
        y_blocks = even_out(w, cb_div_up(rows * columns, pixels), images * slices, multiple);
    } else {
        x_blocks = pieces_of_a_row(w, cb_div_up(columns, most_pixels), all_rows, multiple);
    }
    cut_axis(&w->n, n_blocks, false);
    cut_axis(&w->z, z_blocks, !w->in_place);
    cut_axis(&w->y, y_blocks, !w->in_place);
    cut_axis(&w->x, x_blocks, !w->in_place);
    w->blocks = w->n.blocks * w->z.blocks * w->y.blocks * w->x.blocks;
    w->block_pixels = w->n.block_outputs * w->z.block_outputs * w->y.block_outputs * w->x.block_outputs;
}

/* Each output reads the input at its own place, and no other. */
static bool is_one_to_one(const cb_window_axis *a)
{
    return a->stride == 1 && a->outputs == a->inputs && !cb_meets_padding(a);
}

static bool may_read_in_place(const cb_window *w)
{
    const cb_staging *s = &w->staging;
    if (s->needs_even_pixels)
        return is_one_to_one(&w->z) && is_one_to_one(&w->y) && is_one_to_one(&w->x);
    return s->skips == CB_SKIPS_TAPS || ((s->skips == CB_SKIPS_SLICES || !cb_meets_padding(&w->z)) &&
                                         !cb_meets_padding(&w->y) && !cb_meets_padding(&w->x));
}

/* Of all the places of an axis. */
static int64_t axis_bytes(const cb_window *w, const cb_window_axis *a)
{
    return a->place_bytes * (w->in_place ? a->inputs : cb_window_places(a, a->block_outputs));
}

cb_window cb_window_plan(const cb_problem *p, cb_staging staging, int64_t pixels, int64_t multiple)
{
    const int64_t elem_bytes = (int64_t)cb_dtype_bytes(staging.dtype), word_elems = CB_WORD_BYTES / elem_bytes;
    const int64_t images = staging.keeps_images ? p->n : 1;
    cb_window w = {.n = plain_axis(images),
                   .z = plain_axis(1),
                   .y = plain_axis(1),
                   .x = plain_axis(p->n / images * cb_src_pixels(p)),
                   .staging = staging,
                   .src_dtype = p->dtype,
                   .channels = cb_group_ic(p),
                   .pixel_elems = p->ic};
    if (!cb_is_pointwise(p)) {
        w.n = plain_axis(p->n);
        w.z = axis_for(cb_axis_of(p, CB_AXIS_D));
        w.y = axis_for(cb_axis_of(p, CB_AXIS_H));
        w.x = axis_for(cb_axis_of(p, CB_AXIS_W));
    }
    w.phases = w.z.phases * w.y.phases * w.x.phases;
    w.spreads = p->transposed && cb_is_strided(p);
    w.in_place = staging.dtype == p->dtype && w.channels % word_elems == 0 && may_read_in_place(&w);
    cut_blocks(&w, pixels, multiple);

    /* A segment's last word may reach past it. In the next image, an infinity or NaN would outlive its zero weight, so
     * zeros come between: after each pixel of a pointwise layer, and else after each image. */
    const bool parts_images = p->n > 1 && !cb_dtype_is_integer(p->dtype) && w.channels % word_elems;
    w.tap_elems = w.in_place ? w.pixel_elems : w.channels + (parts_images && cb_is_pointwise(p));
    w.x.place_bytes = w.tap_elems * elem_bytes;
    w.y.place_bytes = axis_bytes(&w, &w.x);
    w.z.place_bytes = axis_bytes(&w, &w.y);
    w.n.place_bytes = axis_bytes(&w, &w.z);
    if (parts_images) /* AMX's tiles keep their step across it */
        w.n.place_bytes += w.x.output_step * w.x.place_bytes;
    if (!w.in_place)
        w.staged_bytes = cb_round_up(w.n.place_bytes * w.n.block_outputs, CB_ALIGNMENT) + CB_ALIGNMENT;

    const bool taps_adjoin =
        w.x.dst_step == 1 && (w.x.unfolded || w.x.layer.dilation == 1) && w.tap_elems == w.channels;
    w.segment_taps = taps_adjoin && staging.skips != CB_SKIPS_TAPS ? w.x.taps : 1;
    w.segments = cb_kernel_taps(p) / w.segment_taps;
    w.segment_words = cb_div_up(w.segment_taps * w.channels, word_elems);
    return w;
}

int64_t cb_window_pixel_offset(const cb_window *w, int64_t pixel)
{
    const int64_t row = pixel / w->x.block_outputs, slice = row / w->y.block_outputs;
    return pixel % w->x.block_outputs * w->x.output_step * w->x.place_bytes +
           row % w->y.block_outputs * w->y.output_step * w->y.place_bytes +
           slice % w->z.block_outputs * w->z.output_step * w->z.place_bytes +
           slice / w->z.block_outputs * w->n.place_bytes;
}

int64_t cb_window_tap_offset(const cb_window *w, int64_t tap)
{
    const int64_t row = tap / w->x.taps;
    return cb_tap_place(&w->x, tap % w->x.taps) * w->x.place_bytes +
           cb_tap_place(&w->y, row % w->y.taps) * w->y.place_bytes +
           cb_tap_place(&w->z, row / w->y.taps) * w->z.place_bytes;
}
