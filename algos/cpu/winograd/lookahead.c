#include "algos/cpu/winograd/lookahead.h"

#include "algos/cpu/gemm/cost.h"

bool cb_lookahead_pays(const cb_winograd_state *w, const cb_target *target)
{
    const cb_winograd_tiling *t = &w->tiling;
    if (w->problem.groups > 1 || t->parts > 1 || t->divides_positions ||
        (cb_is_dilated(&w->problem) && !cb_is_1d(&w->problem)))
        return false;
    /* The weights then go without their prefetch. So they must lie where the hardware's keeps up with them. */
    const int64_t weight_bytes = w->panels.padded_channels * t->positions * cb_position_words(t) * CB_WORD_BYTES;
    const int64_t own_image_bytes = (int64_t)cb_image_bytes(&w->problem) / target->threads;
    if (target->model->streamed_level == 2)
        return weight_bytes <= target->l2_bytes / 3 && own_image_bytes > target->l2_bytes;
    return weight_bytes <= cb_usable_l3_bytes(target) / 8 && own_image_bytes > cb_usable_l3_bytes(target) / 5;
}

typedef struct {
    const char *start;
    int64_t height, width, pixel_bytes;
} image_view;

/* The part of a rectangle that lies in the image. Rows that meet become one span. */
static void add_rectangle(cb_lookahead *ahead, image_view view, int64_t image, cb_range rows, cb_range columns)
{
    for (int64_t y = cb_max(rows.begin, 0); y < cb_min(rows.end, view.height); y++) {
        const char *row = view.start + (image * view.height + y) * view.width * view.pixel_bytes;
        const cb_span span = {row + cb_clamp(columns.begin, 0, view.width) * view.pixel_bytes,
                              row + cb_clamp(columns.end, 0, view.width) * view.pixel_bytes};
        cb_span *last = ahead->count ? &ahead->spans[ahead->count - 1] : NULL;
        if (last && span.next >= last->next && span.next <= last->end)
            last->end = span.end > last->end ? span.end : last->end;
        else if (ahead->count < CB_MOST_SPANS)
            ahead->spans[ahead->count++] = span;
    }
}

static cb_range inputs_under(const cb_winograd_axis *a, int64_t first_output, int64_t outputs, int64_t taps,
                             int64_t stride)
{
    const int64_t first = first_output * stride - a->pad;
    return (cb_range){first, first + (outputs + taps - 2) * stride + cb_min(stride, a->kernel)};
}

static cb_range dst_under(const cb_winograd_axis *a, int64_t first_output, int64_t outputs)
{
    return (cb_range){first_output * a->spread - a->crop, (first_output + outputs) * a->spread - a->crop};
}

static void add_src(cb_lookahead *ahead, const cb_winograd_state *w, const void *src, cb_winograd_block block)
{
    const cb_winograd_tiling *t = &w->tiling;
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    const image_view view = {src, y->inputs, x->inputs, w->pixel_channels * w->channel_bytes};
    const int64_t taps = x->dilation * x->taps * x->pieces, stride = t->axes.fold > 1 ? y->stride : x->stride;
    for (int64_t layer = 0; layer < cb_block_layers(t, &block); layer++) {
        const int64_t slice = cb_layer_slice(t, &block, layer);
        for (cb_tile_run run = {0}; slice >= 0 && cb_next_run(t, &block, block.tiles, block.tiles, &run);)
            add_rectangle(ahead, view, run.image * t->axes.z.inputs + slice,
                          inputs_under(y, run.y, y->tile, y->taps, y->stride),
                          inputs_under(x, run.x, run.count * x->tile * x->dilation, taps, stride));
    }
}

static void add_dst(cb_lookahead *ahead, const cb_winograd_state *w, const void *dst, cb_winograd_block block)
{
    const cb_winograd_tiling *t = &w->tiling;
    const cb_winograd_axis *z = &t->axes.z, *y = &t->axes.y, *x = &t->axes.x;
    const image_view view = {dst, y->dst_outputs, x->dst_outputs,
                             w->problem.oc * (int64_t)cb_dtype_bytes(cb_dst_dtype(&w->problem))};
    const cb_range slices = dst_under(z, block.first_slice, block.slices);
    for (int64_t slice = cb_max(slices.begin, 0); slice < cb_min(slices.end, z->dst_outputs); slice++)
        for (cb_tile_run run = {0}; cb_next_run(t, &block, block.tiles, block.tiles, &run);)
            add_rectangle(ahead, view, run.image * z->dst_outputs + slice, dst_under(y, run.y, y->tile),
                          dst_under(x, run.x, run.count * x->tile * x->dilation));
}

void cb_lookahead_start(cb_lookahead *ahead, const cb_winograd_state *w, const cb_buffers *buffers, int64_t index)
{
    const cb_winograd_tiling *t = &w->tiling;
    ahead->done = ahead->count = 0;
    ahead->product_bytes = 0;
    if (!w->looks_ahead)
        return;
    if (index + 1 < t->blocks * t->slabs)
        add_src(ahead, w, buffers->src, cb_winograd_block_at(t, 0, index + 1));
    if (!w->writes_planes) {
        const cb_winograd_block block = cb_winograd_block_at(t, 0, index);
        add_dst(ahead, w, buffers->dst, block);
        if (w->problem.z)
            add_dst(ahead, w, buffers->z, block);
    }

    int64_t bytes = 0;
    for (int i = 0; i < ahead->count; i++)
        bytes += ahead->spans[i].end - ahead->spans[i].next;
    /* On average, half of a span's last product is wasted. */
    const int64_t products = t->positions * w->panels.first_block[1];
    ahead->product_bytes = cb_div_up(bytes, cb_max(products - ahead->count / 2, products / 2));
}
