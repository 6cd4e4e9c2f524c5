/* An algorithm that mixes neighbouring inputs gives each output the rounding errors of the largest among them, and may
 * overflow where the sum itself would not. So it notes how loud each region of src is as it reads it. Afterwards the
 * outputs of regions that are too loud for their image, or not finite, are computed again directly. */
#ifndef CB_ALGOS_CPU_OUTLIERS_OUTLIERS_H
#define CB_ALGOS_CPU_OUTLIERS_OUTLIERS_H

#include "algos/cpu/outliers/sample.h"
#include <float.h>
#include <math.h>

/* Of the sums of the squared weights behind an output: by channel, and in a transposed layer also by phase. */
typedef struct {
    double mean, largest;
    double largest_square; /* of one weight */
    double largest_corner; /* of one output channel's weights in one corner tap */
} cb_filter_energy;

cb_filter_energy cb_filter_energy_of(const cb_problem *problem, const void *filter);

/* The sum of its squared weights, in the phase that has the most. */
double cb_channel_energy(const cb_problem *problem, const void *filter, int64_t channel);

/* Whether its transform would lose bits among the subnormals, so that every output must be computed directly. */
bool cb_filter_is_faint(cb_filter_energy filter);

/* How many times src's mean square a region's level may be. `variance` is that of an output's error where the two are
 * equal, counted in roundings of a value as large as dst's RMS. */
double cb_most_level_ratio(cb_dtype dtype, cb_filter_energy filter, double variance);

/* On that variance, for split products: five deviations then fit a quarter of the limit, where twelve fit all of it. */
#define CB_QUARTER_LIMIT_FACTOR (5.0 * 4 / 12 * 5 * 4 / 12)

/* What a thread has seen of one image. */
typedef struct {
    double energy;
    float level;
    float limit; /* in the first thread's, once judged */
} cb_image_level;

/* The workspace ends with each thread's tallies, and then the levels by group, image and region. */
typedef struct {
    int64_t groups, images, regions;
    int threads;
    double most_ratio, most_level;
    int64_t tallies_at_bytes, thread_tallies, levels_at_bytes;
    cb_src_sample sample;
} cb_outliers;

/* `regions` are those of one group of one image. Adds to the plan's workspace. */
cb_outliers cb_outliers_plan(cb_plan *plan, int64_t groups, int64_t regions, const void *filter,
                             cb_filter_energy energy, double variance);

void cb_outliers_start(const cb_outliers *watch, void *workspace);

typedef struct {
    int64_t group, image, index;
} cb_region;

static inline cb_image_level *cb_outliers_tally(const cb_outliers *w, void *workspace, int thread, int64_t image)
{
    return (cb_image_level *)((char *)workspace + w->tallies_at_bytes) + thread * w->thread_tallies + image;
}

static inline float *cb_outliers_level(const cb_outliers *w, void *workspace, cb_region region)
{
    return (float *)((char *)workspace + w->levels_at_bytes) + (region.group * w->images + region.image) * w->regions +
           region.index;
}

/* A region's level is the mean square of even noise that would cause as much error. As it is stored, it is never 0 or
 * NaN. Kernels start their sums of squares from FLT_MIN, which keeps them clear of slow subnormals. */
static inline float cb_level(double level)
{
    return level < FLT_MIN ? FLT_MIN : level <= FLT_MAX ? (float)level : INFINITY;
}

/* Stores and counts one region. `energy` is its mean square. */
static inline void cb_outliers_note(const cb_outliers *w, void *workspace, int thread, cb_region region, double energy,
                                    double level)
{
    const float stored = *cb_outliers_level(w, workspace, region) = cb_level(level);
    cb_image_level *tally = cb_outliers_tally(w, workspace, thread, region.image);
    tally->energy += stored < INFINITY ? energy : 0;
    tally->level = stored > tally->level ? stored : tally->level;
}

/* Once all regions are counted: whether any region is too loud. */
bool cb_outliers_judge(const cb_outliers *watch, const cb_buffers *buffers);

/* After that: a region's level over its image's limit. Above 1 it is too loud. */
static inline double cb_outliers_excess(const cb_outliers *w, void *workspace, cb_region region)
{
    return (double)*cb_outliers_level(w, workspace, region) / cb_outliers_tally(w, workspace, 0, region.image)->limit;
}

#endif
