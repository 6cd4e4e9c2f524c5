#include "algos/cpu/outliers/outliers.h"

#include "layouts/axis.h"
#include <string.h>

/* Along each axis, the taps that reach an output lie `steps` apart from `first`. */
static double output_energy(const cb_problem *p, const void *filter, int64_t channel, const int64_t *first,
                            const int64_t *steps, double *largest_square)
{
    double sum = DBL_MIN; /* a filter of zeros counts as even */
    for (int64_t input = 0; input < cb_group_ic(p); input++) {
        const int64_t at = cb_filter_offset(p, channel, input);
        for (int64_t z = first[CB_AXIS_D]; z < p->kd; z += steps[CB_AXIS_D])
            for (int64_t y = first[CB_AXIS_H]; y < p->kh; y += steps[CB_AXIS_H])
                for (int64_t x = first[CB_AXIS_W]; x < p->kw; x += steps[CB_AXIS_W]) {
                    const double square = pow(cb_load(p->dtype, filter, at + (z * p->kh + y) * p->kw + x), 2);
                    sum += square;
                    *largest_square = square > *largest_square ? square : *largest_square;
                }
    }
    return sum;
}

/* Depth taps count as channels, unless they are the only ones. */
static double largest_corner(const cb_problem *p, const void *filter, int64_t channel)
{
    const int64_t taps = cb_kernel_taps(p), plane = p->kh * p->kw > 1 ? p->kh * p->kw : taps;
    const int64_t corners[] = {0, p->kw - 1, plane - p->kw, plane - 1};
    double largest = 0;
    for (size_t i = 0; i < (plane > 1 ? CB_COUNT(corners) : 1); i++) {
        double sum = 0;
        for (int64_t input = 0; input < cb_group_ic(p); input++)
            for (int64_t tap = corners[i]; tap < taps; tap += plane)
                sum += pow(cb_load(p->dtype, filter, cb_filter_offset(p, channel, input) + tap), 2);
        largest = fmax(largest, sum);
    }
    return largest;
}

static cb_filter_energy energy_of_channels(const cb_problem *p, const void *filter, cb_range channels)
{
    int64_t steps[CB_SPATIAL_AXES], phases = 1;
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++) {
        steps[axis] = p->transposed ? cb_axis_of(p, axis).stride : 1;
        phases *= steps[axis];
    }
    cb_filter_energy energy = {0};
    for (int64_t i = channels.begin * phases; i < channels.end * phases; i++) {
        const int64_t row = i / steps[CB_AXIS_W];
        const int64_t first[] = {row / steps[CB_AXIS_H] % steps[CB_AXIS_D], row % steps[CB_AXIS_H],
                                 i % steps[CB_AXIS_W]};
        const double sum = output_energy(p, filter, i / phases, first, steps, &energy.largest_square);
        energy.mean += sum / (double)((channels.end - channels.begin) * phases);
        energy.largest = fmax(energy.largest, isnan(sum) ? INFINITY : sum);
    }
    return energy;
}

double cb_channel_energy(const cb_problem *p, const void *filter, int64_t channel)
{
    return energy_of_channels(p, filter, (cb_range){channel, channel + 1}).largest;
}

cb_filter_energy cb_filter_energy_of(const cb_problem *p, const void *filter)
{
    cb_filter_energy energy = energy_of_channels(p, filter, (cb_range){0, p->oc});
    for (int64_t channel = 0; channel < p->oc; channel++)
        energy.largest_corner = fmax(energy.largest_corner, largest_corner(p, filter, channel));
    return energy;
}

bool cb_filter_is_faint(cb_filter_energy filter)
{
    const double least_weight = FLT_MIN * 1e6; /* no transform shrinks a weight so much */
    return filter.largest_square > 0 && sqrt(filter.largest_square) < least_weight;
}

double cb_most_level_ratio(cb_dtype dtype, cb_filter_energy filter, double variance)
{
    const double rounding = 2.5e-8; /* the RMS of f32's relative error */
    /* Noise reaches 6 deviations. A lone outlier reaches further: it may be in a sum from its start, on a large weight.
     */
    const double deviations = 12;
    const double limit = dtype == CB_F32 ? 2e-4 : 2e-3; /* half types need the rest of theirs to round dst */
    return pow(limit / (deviations * rounding), 2) / variance * filter.mean / filter.largest;
}

cb_outliers cb_outliers_plan(cb_plan *plan, int64_t groups, int64_t regions, const void *filter,
                             cb_filter_energy energy, double variance)
{
    const double most_product = FLT_MAX / 1e8; /* no transform grows a value so much */
    const bool is_in_range = sqrt(energy.largest) < most_product && !cb_filter_is_faint(energy);
    const cb_problem *p = &plan->request.problem;
    cb_outliers w = {
        .groups = groups,
        .images = p->n,
        .regions = regions,
        .threads = plan->request.target.threads,
        .most_ratio = cb_most_level_ratio(p->dtype, energy, variance),
        .most_level = is_in_range ? fmin(pow(most_product, 2) / energy.largest, FLT_MAX) : 0,
        .tallies_at_bytes = cb_round_up((int64_t)plan->workspace_bytes, CB_ALIGNMENT),
        .thread_tallies = cb_round_up(p->n, 2 * CB_ALIGNMENT / sizeof(cb_image_level)), /* lines travel in pairs */
    };
    cb_sample_prepare(&w.sample, plan, filter);
    w.levels_at_bytes = w.tallies_at_bytes + w.threads * w.thread_tallies * (int64_t)sizeof(cb_image_level);
    plan->workspace_bytes = w.levels_at_bytes + groups * p->n * regions * sizeof(float);
    return w;
}

void cb_outliers_start(const cb_outliers *w, void *workspace)
{
    for (int thread = 0; thread < w->threads; thread++)
        memset(cb_outliers_tally(w, workspace, thread, 0), 0, w->images * sizeof(cb_image_level));
}

/* Adds the tallies up in the first thread's. Returns the mean energy of the images that are finite. */
static double gather_tallies(const cb_outliers *w, const cb_buffers *buffers)
{
    void *workspace = buffers->workspace;
    double energy = 0, finite = 0;
    for (int64_t image = 0; image < w->images; image++) {
        cb_image_level *all = cb_outliers_tally(w, workspace, 0, image);
        for (int thread = 1; thread < w->threads; thread++) {
            const cb_image_level *own = cb_outliers_tally(w, workspace, thread, image);
            all->energy += own->energy;
            all->level = own->level > all->level ? own->level : all->level;
        }
        all->energy = fmin(all->energy,
                           cb_sample_most_energy(&w->sample, buffers->src, image) * (double)(w->groups * w->regions));
        energy += all->level < INFINITY ? all->energy : 0;
        finite += all->level < INFINITY;
    }
    return finite ? energy / finite : 0;
}

/* An image is held to its own mean square, so that the others change none of its bits. Only one that is far louder than
 * its batch is held to the batch's, which is what the error limit goes by. */
bool cb_outliers_judge(const cb_outliers *w, const cb_buffers *buffers)
{
    const double silence = 1e-32 /* above what FLT_MIN adds to a level */, batch_energy = gather_tallies(w, buffers);
    bool is_any_loud = false;
    for (int64_t image = 0; image < w->images; image++) {
        cb_image_level *all = cb_outliers_tally(w, buffers->workspace, 0, image);
        const double energy = all->energy > 2 * batch_energy && batch_energy > 0 ? batch_energy : all->energy;
        all->limit =
            (float)fmin(fmax(w->most_ratio * energy / (double)(w->groups * w->regions), silence), w->most_level);
        is_any_loud |= all->level > all->limit;
    }
    return is_any_loud;
}
