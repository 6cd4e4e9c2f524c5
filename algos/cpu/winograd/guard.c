/* The watch on floating-point src, whose regions are output tiles, and which of a loud tile's outputs to repair. */
#include "algos/cpu/winograd/state.h"

cb_status cb_winograd_guard(cb_plan *plan, const void *filter, cb_filter_energy energy)
{
    cb_winograd_state *w = plan->state;
    const cb_winograd_tiling *t = &w->tiling;
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    w->y_error = cb_axis_error_of(y);
    w->x_error = cb_axis_error_of(x);
    w->column_share = 1 / (double)(y->points * y->phases * w->group_channels * x->pieces);
    w->tile_share = w->column_share / (x->points * x->phases);
    w->corners = (cb_corners){.words = t->words, .tile_elems = w->inputs.tile_elems};
    for (int i = 0; i < CB_CORNERS; i++) {
        const int64_t position = i / 2 * (y->points - 1) * x->points + i % 2 * (x->points - 1);
        w->corners.at_elems[i] = position * w->inputs.position_elems;
        w->corners.shares[i] =
            1 / (float)((double)t->words * w->y_error.end_energies[i / 2] * w->x_error.end_energies[i % 2]);
        w->corners.floor = fmaxf(w->corners.floor, FLT_MIN / fminf(w->corners.shares[i], 1));
    }
    const cb_status status =
        cb_repair_prepare(&w->repair, plan, w->writes_planes ? &w->planes.as_nhwc : &w->epilogue, filter);
    w->watch = cb_outliers_plan(plan, w->problem.groups, t->axes.z.outputs * y->tiles * x->tiles, filter,
                                cb_winograd_filter(t, energy), cb_winograd_variance(t));
    return status;
}

/* A transformed tile's corners weigh each input much as the error does. But they are blind to what is smooth along an
 * axis, so a share of the run's own squares stands for that. */
void cb_winograd_gauge(const cb_winograd_state *w, const cb_winograd_scratch *scratch, int64_t first_place,
                       const cb_tile_run *run, double squares)
{
    const int64_t place = first_place + run->tile, count = run->count;
    const float energy = (float)(squares * w->column_share / (double)cb_input_columns(&w->tiling.axes.x, count));
    w->tiling.passes->corner_levels(&w->corners, scratch->inputs + (first_place + run->slot) * w->inputs.tile_elems,
                                    count, cb_level(CB_SMOOTH_SHARE * squares * w->tile_share),
                                    scratch->levels + place);
    for (int64_t i = 0; i < count; i++)
        scratch->energies[place + i] = energy;
}

/* An output tile is as loud as the mean of the input tiles under its depth taps. */
static void note_slice(const cb_call *job, int thread, const cb_winograd_block *block, int64_t slice, cb_range tiles,
                       const cb_winograd_scratch *scratch)
{
    const cb_winograd_state *w = job->plan->state;
    const cb_winograd_axes *a = &w->tiling.axes;
    int64_t first_places[CB_MOST_DEPTH_TAPS];
    int count = 0;
    for (int64_t tap = 0; tap < cb_depth_taps(&a->z); tap++) {
        const cb_range met = cb_slices_of_tap(&a->z, block->first_slice + slice, 1, tap);
        if (met.begin < met.end)
            first_places[count++] = (cb_first_layer(&a->z, block->slices, tap) + slice) * block->tiles;
    }
    const double share = 1 / (double)cb_depth_taps(&a->z);
    const int64_t image_tiles = a->y.tiles * a->x.tiles, first_index = (block->first_slice + slice) * image_tiles;
    cb_region region = {.group = block->group,
                        .image = (block->first_tile + tiles.begin) / image_tiles,
                        .index = first_index + (block->first_tile + tiles.begin) % image_tiles};
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++) {
        double energy = 0, level = 0;
        for (int i = 0; i < count; i++) {
            energy += scratch->energies[first_places[i] + tile];
            level += scratch->levels[first_places[i] + tile];
        }
        cb_outliers_note(&w->watch, job->buffers->workspace, thread, region, energy * share, level * share);
        if (++region.index == first_index + image_tiles) {
            region.index = first_index;
            region.image++;
        }
    }
}

void cb_winograd_note(const cb_call *job, int thread, const cb_winograd_block *block, cb_range places,
                      const cb_winograd_scratch *scratch)
{
    for (int64_t slice = places.begin / block->tiles; slice * block->tiles < places.end; slice++)
        note_slice(job, thread, block, slice, cb_tiles_among(block, slice, places), scratch);
}

static void repair_copies(const cb_winograd_axes *a, int64_t image, int64_t slice, int64_t row, int64_t column,
                          cb_repair_queue *queue)
{
    const cb_winograd_axis *z = &a->z, *y = &a->y, *x = &a->x;
    const int64_t front = slice * z->spread - z->crop, top = row * y->spread - y->crop,
                  left = column * x->spread - x->crop;
    for (int64_t k = cb_max(front, 0); k < cb_min(front + z->spread, z->dst_outputs); k++)
        for (int64_t i = cb_max(top, 0); i < cb_min(top + y->spread, y->dst_outputs); i++)
            for (int64_t j = cb_max(left, 0); j < cb_min(left + x->spread, x->dst_outputs); j++)
                cb_repair_pixel(queue, ((image * z->dst_outputs + k) * y->dst_outputs + i) * x->dst_outputs + j);
}

void cb_winograd_suspects(const cb_plan *plan, cb_region region, double excess, cb_repair_queue *queue)
{
    const cb_winograd_state *w = plan->state;
    const cb_winograd_axes *a = &w->tiling.axes;
    const cb_winograd_axis *y = &a->y, *x = &a->x;
    const int64_t row = region.index / x->tiles, slice = row / y->tiles;
    const int64_t top = cb_find_tile(y, row % y->tiles).first_output,
                  left = cb_find_tile(x, region.index % x->tiles).first_output;
    for (int64_t i = 0; i < y->tile; i++) {
        const int64_t down = a->fold > 1 ? 0 : i * y->dilation, along = i * y->dilation - down;
        for (int64_t j = 0; j < x->tile; j++)
            if (excess * w->y_error.shares[i] * w->x_error.shares[j] > 1)
                repair_copies(a, region.image, slice, top + down, left + along + j * x->dilation, queue);
    }
}
