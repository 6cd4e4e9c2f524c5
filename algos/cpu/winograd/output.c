/* From the tiles' sums to dst: down the columns, and then along the rows with the epilogue. */
#include "algos/cpu/winograd/state.h"

/* Where one copy of a run's outputs goes: row i and column j to element at + i * row_elems + j * column_elems of dst.
 * Only a folded layer's rows differ in which of their columns lie in dst. */
typedef struct {
    int64_t at, row_elems, column_elems;
    cb_range rows;
    int64_t left, row_shift, column_step, columns, width;
} target;

static cb_range columns_of(const target *to, int64_t row)
{
    return cb_inside(to->left + row * to->row_shift, to->column_step, to->columns, to->width);
}

static target find_target(const cb_winograd_state *w, int64_t slice, const cb_tile_run *run, cb_copy copy)
{
    const cb_winograd_axes *a = &w->tiling.axes;
    const cb_winograd_axis *z = &a->z, *y = &a->y, *x = &a->x;
    const int64_t oc = w->problem.oc, dst_slice = slice * z->spread + copy.z - z->crop;
    const int64_t top = run->y * y->spread + copy.y - y->crop, row_step = a->fold > 1 ? 0 : y->dilation * y->spread;
    target to = {.left = run->x * x->spread + copy.x - x->crop,
                 .row_shift = a->fold > 1 ? y->dilation * x->spread : 0,
                 .column_step = x->dilation * x->spread,
                 .columns = run->count * x->tile,
                 .width = x->dst_outputs};
    to.at = (((run->image * z->dst_outputs + dst_slice) * y->dst_outputs + top) * to.width + to.left) * oc;
    to.row_elems = (row_step * to.width + to.row_shift) * oc;
    to.column_elems = to.column_step * oc;
    if (dst_slice < 0 || dst_slice >= z->dst_outputs)
        return to;
    if (row_step)
        to.rows = cb_inside(top, row_step, y->tile, y->dst_outputs);
    else if (top >= 0 && top < y->dst_outputs)
        to.rows.end = y->tile;
    return to;
}

/* A run after its pass down the columns: `channels` of one copy, which start at `channel` of dst. */
typedef struct {
    const float *first;
    int64_t row_elems, tile_elems, point_elems;
    int64_t channel, channels;
} half_done;

static void aim_across(const cb_winograd_state *w, const half_done *from, int64_t row, int64_t tile, cb_pass *pass)
{
    for (int j = 0; j < w->tiling.axes.x.points; j++)
        pass->in[j] = from->first + row * from->row_elems + tile * from->tile_elems + j * from->point_elems;
}

/* `sums` has its place in nhwc. */
static void finish(const cb_winograd_state *w, const cb_buffers *buffers, cb_sums sums)
{
    if (w->writes_planes) {
        sums.dst_at = cb_place_in_planes(&w->planes, sums.dst_at);
        cb_finish_planes(&w->planes, buffers, &sums);
    } else {
        w->epilogue.finish(&w->epilogue, buffers, &sums);
    }
}

static void finish_tiles(const cb_winograd_state *w, const cb_buffers *buffers, const half_done *from, const target *to,
                         cb_range tiles, cb_pass *pass)
{
    const cb_winograd_axis *x = &w->tiling.axes.x;
    pass->out_step_elems = pass->length;
    pass->inner = (cb_pass_loop){tiles.end - tiles.begin, from->tile_elems, x->tile * pass->length};
    pass->outer.count = 1;
    for (int64_t row = to->rows.begin; row < to->rows.end; row++) {
        const cb_range inside = columns_of(to, row);
        const int64_t begin = cb_max(inside.begin, tiles.begin * x->tile),
                      end = cb_min(inside.end, tiles.end * x->tile);
        if (begin >= end)
            continue;
        aim_across(w, from, row, tiles.begin, pass);
        w->tiling.passes->output[x->points][x->tile](pass);
        finish(w, buffers,
               (cb_sums){.sums = pass->out + (begin - tiles.begin * x->tile) * pass->length,
                         .pixels = end - begin,
                         .channels = from->channels,
                         .sums_stride_elems = pass->length,
                         .first_channel = from->channel,
                         .dst_at = to->at + from->channel + row * to->row_elems + begin * to->column_elems,
                         .dst_stride_elems = to->column_elems});
    }
}

/* Whole tiles of whole vectors go straight to dst, and the rest through `outputs` and the finishing pass. */
static void pass_across(const cb_winograd_state *w, const cb_buffers *buffers, const half_done *from, const target *to,
                        int64_t tiles, float *outputs)
{
    const cb_winograd_axis *x = &w->tiling.axes.x;
    const cb_epilogue *e = &w->epilogue;
    cb_pass pass = {.length = cb_round_up(from->channels, w->tiling.kernel->lanes),
                    .bias = (const float *)e->channel_bias + from->channel,
                    .clamp = e->clamp,
                    .integers = w->integers};
    cb_range straight = {0};
    if (e->is_plain && !w->writes_planes && pass.length == from->channels) {
        const int64_t begin = columns_of(to, to->rows.begin).begin, end = columns_of(to, to->rows.end - 1).end;
        straight.begin = begin ? cb_div_up(begin, x->tile) : 0;
        straight.end = end == to->columns ? tiles : cb_max(end / x->tile, straight.begin);
    }
    if (straight.begin < straight.end) {
        aim_across(w, from, to->rows.begin, straight.begin, &pass);
        pass.out = (float *)buffers->dst + (to->at + from->channel + to->rows.begin * to->row_elems +
                                            straight.begin * x->tile * to->column_elems);
        pass.out_step_elems = to->column_elems;
        pass.inner = (cb_pass_loop){straight.end - straight.begin, from->tile_elems, x->tile * to->column_elems};
        pass.outer = (cb_pass_loop){to->rows.end - to->rows.begin, from->row_elems, to->row_elems};
        w->tiling.passes->output[x->points][x->tile](&pass);
    }
    pass.out = outputs;
    pass.clamp = w->writes_planes ? e->clamp : CB_NO_CLAMP;
    if (straight.begin > 0)
        finish_tiles(w, buffers, from, to, (cb_range){0, straight.begin}, &pass);
    if (straight.end < tiles)
        finish_tiles(w, buffers, from, to, (cb_range){straight.end, tiles}, &pass);
}

static half_done pass_down(const cb_winograd_state *w, const float *sums, int64_t tiles, int64_t channels,
                           float *between)
{
    const cb_winograd_axis *y = &w->tiling.axes.y, *x = &w->tiling.axes.x;
    if (y->points == 1)
        return (half_done){.first = sums, .tile_elems = w->sums.tile_elems, .point_elems = w->sums.position_elems};
    const int64_t length = cb_round_up(channels, w->tiling.kernel->lanes), tile_elems = x->points * length;
    cb_pass pass = {.out_step_elems = cb_between_row_elems(tiles * tile_elems),
                    .length = length,
                    .inner = {x->points, w->sums.position_elems, length},
                    .outer = {tiles, w->sums.tile_elems, tile_elems},
                    .integers = w->integers};
    pass.out = between;
    for (int i = 0; i < y->points; i++)
        pass.in[i] = sums + i * x->points * w->sums.position_elems;
    w->tiling.passes->output[y->points][y->tile](&pass);
    return (half_done){
        .first = between, .row_elems = pass.out_step_elems, .tile_elems = tile_elems, .point_elems = length};
}

void cb_winograd_output(const cb_winograd_state *w, const cb_buffers *buffers, int64_t group, int64_t slice,
                        const cb_panel_block *block, const cb_tile_run *run, float *between, const float *tiles)
{
    const int64_t group_oc = cb_group_oc(&w->problem);
    for (int64_t first = 0; first < block->channels;) {
        const int64_t end = cb_min(first + w->output_channels, block->channels);
        half_done from = pass_down(w, tiles + first, run->count, end - first, between);
        for (; first < end; first += from.channels, from.first += from.channels) {
            const cb_copy copy = cb_copy_of(&w->tiling.axes, group_oc, block->first + first);
            const target to = find_target(w, slice, run, copy);
            from.channel = group * group_oc + copy.channel;
            from.channels = cb_min(end - first, group_oc - copy.channel);
            if (to.rows.begin < to.rows.end)
                pass_across(w, buffers, &from, &to, run->count, between + w->outputs_at_elems);
        }
    }
}
