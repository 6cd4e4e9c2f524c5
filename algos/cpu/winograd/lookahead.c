#include "algos/cpu/winograd/lookahead.h"

#include "algos/cpu/gemm/cost.h"

bool cb_lookahead_pays(const cb_winograd_state *w, const cb_target *target)
{
    const cb_winograd_tiling *t = &w->tiling;
    if (w->problem.groups > 1 || t->parts > 1 || t->divides_positions || t->y.dilation * t->x.dilation > 1)
        return false;
    /* The weights then go without their prefetch. So they must lie where the hardware's keeps up with them. */
    const int64_t weight_bytes = w->panels.padded_channels * t->positions * t->words * CB_WORD_BYTES;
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

static cb_range inputs_under(const cb_winograd_axis *a, int64_t first_output, int64_t tiles)
{
    const int64_t first = first_output * a->stride - a->pad;
    return (cb_range){first, first + cb_input_columns(a, tiles)};
}

void cb_lookahead_start(cb_lookahead *ahead, const cb_winograd_state *w, const cb_buffers *buffers, int64_t block)
{
    const cb_problem *p = &w->problem;
    const cb_winograd_tiling *t = &w->tiling;
    ahead->done = ahead->count = 0;
    ahead->product_bytes = 0;
    if (!w->looks_ahead)
        return;
    const image_view src = {buffers->src, p->ih, p->iw, w->pixel_channels * w->channel_bytes};
    const image_view dst = {buffers->dst, t->y.outputs, t->x.outputs, p->oc * (int64_t)cb_dtype_bytes(cb_dst_dtype(p))};
    const cb_range own = cb_share(t->tiles, block, t->blocks);
    const cb_range next = block + 1 < t->blocks ? cb_share(t->tiles, block + 1, t->blocks) : (cb_range){0};
    for (cb_tile_run run = {0}; cb_next_run(t, next, t->tiles, &run);)
        add_rectangle(ahead, src, run.image, inputs_under(&t->y, run.y, 1), inputs_under(&t->x, run.x, run.count));
    for (cb_tile_run run = {0}; cb_next_run(t, own, t->tiles, &run);)
        add_rectangle(ahead, dst, run.image, (cb_range){run.y, run.y + t->y.tile},
                      (cb_range){run.x, run.x + run.count * t->x.tile});

    int64_t bytes = 0;
    for (int i = 0; i < ahead->count; i++)
        bytes += ahead->spans[i].end - ahead->spans[i].next;
    /* On average, half of a span's last product is wasted. */
    const int64_t products = t->positions * w->panels.first_block[1];
    ahead->product_bytes = cb_div_up(bytes, cb_max(products - ahead->count / 2, products / 2));
}
