/* From the tiles' sums to nhwc dst: down the columns, and then along the rows with the epilogue. */
#include "algos/cpu/winograd/state.h"

/* `channels` from `first` of the block, which is channel `dst_channel` of dst. */
static void transform_channels(const cb_winograd_state *w, const cb_buffers *buffers, const cb_tile_run *run,
                               int64_t first, int64_t channels, int64_t dst_channel, const cb_winograd_scratch *scratch)
{
    const cb_winograd_axis *y = &w->tiling.y, *x = &w->tiling.x;
    const cb_epilogue *e = &w->epilogue;
    const int64_t length = cb_round_up(channels, w->tiling.kernel->lanes), tile_elems = x->points * length;
    const int64_t row_elems = cb_between_row_elems(run->count * tile_elems);
    cb_pass pass = {.out = scratch->between,
                    .out_step_elems = row_elems,
                    .length = length,
                    .inner = {x->points, w->sums.position_elems, length},
                    .outer = {run->count, w->sums.tile_elems, tile_elems},
                    .integers = w->integers};
    for (int i = 0; i < y->points; i++)
        pass.in[i] = scratch->sums + run->place * w->sums.tile_elems + i * x->points * w->sums.position_elems + first;
    w->tiling.passes->output[y->points][y->tile](&pass);

    const int64_t rows = cb_min(y->tile, cb_div_up(y->outputs - run->y, y->dilation));
    const int64_t columns = cb_min(run->count * x->tile, cb_div_up(x->outputs - run->x, x->dilation));
    const int64_t column_elems = x->dilation * w->problem.oc, dst_row_elems = y->dilation * x->outputs * w->problem.oc;
    const int64_t dst_at = ((run->image * y->outputs + run->y) * x->outputs + run->x) * w->problem.oc + dst_channel;
    /* Whole tiles of whole vectors go straight to dst, and the rest through the finishing pass. */
    const int64_t straight = e->is_plain && length == channels ? columns / x->tile : 0;
    pass.bias = (const float *)e->channel_bias + dst_channel;
    pass.clamp = e->clamp;
    for (int j = 0; j < x->points; j++)
        pass.in[j] = scratch->between + j * length;
    if (straight) {
        pass.out = (float *)buffers->dst + dst_at;
        pass.out_step_elems = column_elems;
        pass.inner = (cb_pass_loop){straight, tile_elems, x->tile * column_elems};
        pass.outer = (cb_pass_loop){rows, row_elems, dst_row_elems};
        w->tiling.passes->output[x->points][x->tile](&pass);
    }
    pass.out = scratch->between + w->outputs_at_elems;
    pass.out_step_elems = length;
    pass.inner = (cb_pass_loop){run->count - straight, tile_elems, x->tile * length};
    pass.outer.count = 1;
    for (int64_t row = 0; row < rows && straight * x->tile < columns; row++) {
        for (int j = 0; j < x->points; j++)
            pass.in[j] = scratch->between + row * row_elems + straight * tile_elems + j * length;
        w->tiling.passes->output[x->points][x->tile](&pass);
        e->finish(e, buffers,
                  &(cb_sums){.sums = pass.out,
                             .pixels = columns - straight * x->tile,
                             .channels = channels,
                             .sums_stride_elems = length,
                             .first_channel = dst_channel,
                             .dst_at = dst_at + row * dst_row_elems + straight * x->tile * column_elems,
                             .dst_stride_elems = column_elems});
    }
}

void cb_winograd_output(const cb_winograd_state *w, const cb_buffers *buffers, int64_t group,
                        const cb_panel_block *block, const cb_tile_run *run, const cb_winograd_scratch *scratch)
{
    if (run->y >= w->tiling.y.outputs || run->x >= w->tiling.x.outputs)
        return; /* the last tile of a grid that is one output shorter than the first */
    const int64_t dst_channel = group * cb_group_oc(&w->problem) + block->first;
    for (int64_t first = 0; first < block->channels; first += CB_PASS_CHANNELS)
        transform_channels(w, buffers, run, first, cb_min(CB_PASS_CHANNELS, block->channels - first),
                           dst_channel + first, scratch);
}
