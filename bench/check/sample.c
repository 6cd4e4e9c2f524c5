#include "bench/check/sample.h"

#include "layouts/support/hash.h"
#include <stdlib.h>

/* docs/method.md states these sizes. */
#define WHOLE_UP_TO_NS 0x1p26
#define SEEDED_NS 0x1p24
enum { LEAST_SEEDED = 4096, MOST_SEEDED = 65536, CORNERS = 16, BORDER_VISITS = 3, MOST_BORDER_PIXELS = 1 << 18 };

typedef struct {
    cb_sample *sample;
    int64_t images, channels, depth, height, width;
    uint64_t seed, draws;
} chooser;

static int64_t below(chooser *c, int64_t limit)
{
    return (int64_t)(cb_hash(c->seed, c->draws++) % (uint64_t)limit);
}

/* `y` counts the rows of all slices. */
static void add(chooser *c, int64_t image, int64_t channel, int64_t y, int64_t x)
{
    c->sample->indices[c->sample->count++] =
        ((image * c->channels + channel) * c->depth * c->height + y) * c->width + x;
}

static void add_corners(chooser *c)
{
    for (int64_t channel = 0; channel < c->channels; channel++)
        for (int corner = 0; corner < CORNERS; corner++)
            add(c, corner & 4 ? c->images - 1 : 0, channel,
                (corner & 8 ? c->depth - 1 : 0) * c->height + (corner & 2 ? c->height - 1 : 0),
                corner & 1 ? c->width - 1 : 0);
}

static void add_border_pixel(chooser *c, int64_t y, int64_t x)
{
    add(c, 0, 0, y, x);
    add(c, c->images - 1, c->channels - 1, y, x);
    const int64_t image = below(c, c->images);
    add(c, image, below(c, c->channels), y, x);
}

/* Each has an opposite one: along the top, then along the left side, of each slice. */
static int64_t border_pairs(const chooser *c)
{
    return c->depth * (c->width + c->height);
}

static void add_borders(chooser *c)
{
    const int64_t step = cb_div_up(2 * border_pairs(c), MOST_BORDER_PIXELS) | 1; /* odd, to meet every lane */
    for (int64_t pair = 0; pair < border_pairs(c); pair += step) {
        const int64_t top = pair / (c->width + c->height) * c->height, at = pair % (c->width + c->height);
        if (at < c->width) {
            add_border_pixel(c, top, at);
            add_border_pixel(c, top + c->height - 1, at);
        } else {
            add_border_pixel(c, top + at - c->width, 0);
            add_border_pixel(c, top + at - c->width, c->width - 1);
        }
    }
}

static void add_seeded(chooser *c, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const int64_t channel = below(c, c->channels), y = below(c, c->depth * c->height);
        add(c, i % c->images, channel, y, below(c, c->width));
    }
}

static int compare_indices(const void *a, const void *b)
{
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void sort_without_repeats(cb_sample *sample)
{
    qsort(sample->indices, sample->count, sizeof *sample->indices, compare_indices);
    int64_t kept = 1;
    for (int64_t i = 1; i < sample->count; i++)
        if (sample->indices[i] != sample->indices[kept - 1])
            sample->indices[kept++] = sample->indices[i];
    sample->count = kept;
}

cb_status cb_sample_choose(const cb_problem *problem, uint64_t seed, cb_sample *sample)
{
    chooser c = {sample, problem->n, problem->oc, cb_od(problem), cb_oh(problem), cb_ow(problem), seed, 0};
    const int64_t affordable = (int64_t)(SEEDED_NS / cb_reference_ns(problem));
    const int64_t seeded = cb_max(cb_clamp(affordable, LEAST_SEEDED, MOST_SEEDED), c.images);
    const int64_t most =
        CORNERS * c.channels + BORDER_VISITS * cb_min(2 * border_pairs(&c), MOST_BORDER_PIXELS) + seeded;

    *sample = (cb_sample){.count = cb_dst_elems(problem)};
    if ((double)sample->count * cb_reference_ns(problem) <= WHOLE_UP_TO_NS || most >= sample->count)
        return CB_OK;
    *sample = (cb_sample){.indices = cb_alloc(most * sizeof *sample->indices)};
    if (!sample->indices)
        return CB_NO_MEMORY;
    add_corners(&c);
    add_borders(&c);
    add_seeded(&c, seeded);
    sort_without_repeats(sample);
    return CB_OK;
}
