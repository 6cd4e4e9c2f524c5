/* The watch on floating-point src, whose regions are tiles, and which of a loud tile's outputs to repair. */
#include "algos/cpu/winograd/state.h"

cb_status cb_winograd_guard(cb_plan *plan, const void *filter, cb_filter_energy energy)
{
    cb_winograd_state *w = plan->state;
    const cb_winograd_tiling *t = &w->tiling;
    w->y_error = cb_axis_error_of(&t->y);
    w->x_error = cb_axis_error_of(&t->x);
    w->column_share = 1 / (double)(t->y.points * t->y.phases * w->group_channels);
    w->tile_share = w->column_share / (t->x.points * t->x.phases);
    w->corners = (cb_corners){.words = t->words, .tile_elems = w->inputs.tile_elems};
    for (int i = 0; i < CB_CORNERS; i++) {
        const int64_t position = i / 2 * (t->y.points - 1) * t->x.points + i % 2 * (t->x.points - 1);
        w->corners.at_elems[i] = position * w->inputs.position_elems;
        w->corners.shares[i] =
            1 / (float)((double)t->words * w->y_error.end_energies[i / 2] * w->x_error.end_energies[i % 2]);
        w->corners.floor = fmaxf(w->corners.floor, FLT_MIN / fminf(w->corners.shares[i], 1));
    }
    const cb_status status = cb_repair_prepare(&w->repair, plan, &w->epilogue, filter);
    w->watch = cb_outliers_plan(plan, w->problem.groups, t->y.tiles * t->x.tiles, energy, cb_winograd_variance(t));
    return status;
}

/* A transformed tile's corners weigh each input much as the error does. But they are blind to what is smooth along an
 * axis, so a share of the run's own squares stands for that. */
void cb_winograd_note(const cb_call *job, int thread, int64_t group, const cb_tile_run *run, const float *inputs,
                      double squares)
{
    const double smooth_share = 0.3;
    const cb_winograd_state *w = job->plan->state;
    const double energy = squares * w->column_share / (double)cb_input_columns(&w->tiling.x, run->count);
    const double smooth = smooth_share * squares * w->tile_share;
    const cb_region region = {.group = group, .image = run->image, .index = run->tile - run->image * w->watch.regions};
    float *levels = cb_outliers_level(&w->watch, job->buffers->workspace, region);
    const float loudest = w->tiling.passes->corner_levels(&w->corners, inputs + run->place * w->inputs.tile_elems,
                                                          run->count, cb_level(smooth), levels);
    cb_outliers_count(&w->watch, job->buffers->workspace, thread, run->image, energy * (double)run->count, loudest);
}

void cb_winograd_suspects(const cb_plan *plan, cb_region region, double excess, cb_repair_queue *queue)
{
    const cb_winograd_state *w = plan->state;
    const cb_winograd_axis *y = &w->tiling.y, *x = &w->tiling.x;
    const int64_t top = cb_tile_first_output(y, region.index / x->tiles),
                  left = cb_tile_first_output(x, region.index % x->tiles);
    for (int64_t i = 0, row = top; i < y->tile && row < y->outputs; i++, row += y->dilation)
        for (int64_t j = 0, column = left; j < x->tile && column < x->outputs; j++, column += x->dilation)
            if (excess * w->y_error.shares[i] * w->x_error.shares[j] > 1)
                cb_repair_pixel(queue, (region.image * y->outputs + row) * x->outputs + column);
}
