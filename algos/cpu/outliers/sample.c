#include "algos/cpu/outliers/sample.h"

#include "layouts/axis.h"
#include "layouts/support/hash.h"
#include <math.h>

typedef struct {
    int64_t channel, at[CB_SPATIAL_AXES];
} element;

/* An axis's transpose takes its inputs to its outputs. */
static bool reaches_dst(const cb_axis *a, int64_t input, int64_t tap)
{
    cb_axis transpose = *a;
    transpose.transposed = !a->transposed;
    transpose.inputs = a->outputs;
    return cb_axis_input(&transpose, input, tap) >= 0;
}

/* The sum of the squared weights that take it to dst. */
static double reach_of(const cb_problem *p, const cb_axis *axes, const void *filter, element e)
{
    const int64_t first = e.channel / cb_group_ic(p) * cb_group_oc(p);
    double energy = 0;
    for (int64_t z = 0, tap = 0; z < p->kd; z++) {
        for (int64_t y = 0; y < p->kh; y++) {
            const bool row_reaches =
                reaches_dst(&axes[CB_AXIS_D], e.at[CB_AXIS_D], z) && reaches_dst(&axes[CB_AXIS_H], e.at[CB_AXIS_H], y);
            for (int64_t x = 0; x < p->kw; x++, tap++) {
                if (!row_reaches || !reaches_dst(&axes[CB_AXIS_W], e.at[CB_AXIS_W], x))
                    continue;
                for (int64_t oc = first; oc < first + cb_group_oc(p); oc++)
                    energy +=
                        pow(cb_load(p->dtype, filter, cb_filter_offset(p, oc, e.channel % cb_group_ic(p)) + tap), 2);
            }
        }
    }
    return energy;
}

static element element_at(const cb_problem *p, const cb_axis *axes, int index)
{
    element e = {.channel = (int64_t)(cb_hash(CB_SPATIAL_AXES, index) % p->ic)};
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++)
        e.at[axis] = (int64_t)(cb_hash(axis, index) % axes[axis].inputs);
    return e;
}

/* The mean over a few channels, in the corner where that is least. */
static double least_corner_reach(const cb_problem *p, const cb_axis *axes, const void *filter)
{
    enum { CHANNELS = 8 };
    double least = INFINITY;
    for (int corner = 0; corner < 1 << CB_SPATIAL_AXES; corner++) {
        double reach = 0;
        for (int i = 0; i < CHANNELS; i++) {
            element e = element_at(p, axes, i);
            for (int axis = 0; axis < CB_SPATIAL_AXES; axis++)
                e.at[axis] = corner >> axis & 1 ? axes[axis].inputs - 1 : 0;
            reach += reach_of(p, axes, filter, e) / CHANNELS;
        }
        least = fmin(least, reach);
    }
    return least;
}

/* Returns their sum. */
static double fill_reaches(const cb_problem *p, const cb_axis *axes, const void *filter, double *reaches)
{
    double total = 0;
    for (int i = 0; i < CB_SAMPLE_ELEMS; i++)
        total += reaches[i] = reach_of(p, axes, filter, element_at(p, axes, i));
    return total;
}

static double trust_in(const cb_problem *p, const cb_axis *axes, const void *filter, double total_reach)
{
    const double least_share = 1.0 / 8; /* a padded layer's corners have a quarter or more */
    return fmin(least_corner_reach(p, axes, filter) / (least_share * total_reach / CB_SAMPLE_ELEMS), 1);
}

double cb_src_trust(const cb_problem *p, const void *filter)
{
    const cb_axis axes[] = {cb_axis_of(p, CB_AXIS_D), cb_axis_of(p, CB_AXIS_H), cb_axis_of(p, CB_AXIS_W)};
    double reaches[CB_SAMPLE_ELEMS];
    return trust_in(p, axes, filter, fill_reaches(p, axes, filter, reaches));
}

void cb_sample_prepare(cb_src_sample *sample, const cb_plan *plan, const void *filter)
{
    const cb_problem *p = &plan->request.problem;
    const cb_axis axes[] = {cb_axis_of(p, CB_AXIS_D), cb_axis_of(p, CB_AXIS_H), cb_axis_of(p, CB_AXIS_W)};
    double reaches[CB_SAMPLE_ELEMS];
    const double total = fill_reaches(p, axes, filter, reaches);
    sample->count = trust_in(p, axes, filter, total) < 1 ? CB_SAMPLE_ELEMS : 0;
    for (int i = 0; i < sample->count; i++) {
        const element e = element_at(p, axes, i);
        sample->places[i] =
            cb_tensor_offset(&plan->src, 0, e.channel, e.at[CB_AXIS_D] * p->ih + e.at[CB_AXIS_H], e.at[CB_AXIS_W]);
        sample->shares[i] = (float)(reaches[i] / total);
    }
    sample->dtype = p->dtype;
    sample->image_elems = cb_tensor_offset(&plan->src, 1, 0, 0, 0);
}

double cb_sample_most_energy(const cb_src_sample *sample, const void *src, int64_t image)
{
    const double margin = 2; /* so that noise is judged by its true mean square */
    double energy = sample->count ? 0 : INFINITY;
    for (int i = 0; i < sample->count; i++) {
        const double value = cb_load(sample->dtype, src, image * sample->image_elems + sample->places[i]);
        energy += sample->shares[i] > 0 ? sample->shares[i] * value * value : 0;
    }
    return margin * energy;
}
