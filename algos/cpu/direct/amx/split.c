#include "algos/cpu/direct/amx/split.h"

#include "algos/cpu/direct/amx/amx.h"
#include "algos/machine/team.h"
#include <stdlib.h>

/* Two roundings of a low part and the dropped low x low give an output a deviation of 3.9e-6 of its window's RMS, or
 * 156 roundings. */
static const double VARIANCE = 156 * 156 * CB_QUARTER_LIMIT_FACTOR;

/* How far the channels that are split may exceed the mean, so that ordinary src needs no repair. */
static double most_energy_beside(double mean)
{
    const double loudest_ordinary_window = 3;
    const cb_filter_energy even = {.mean = 1, .largest = 1};
    return mean * cb_most_level_ratio(CB_F32, even, VARIANCE) / loudest_ordinary_window;
}

void cb_split_weigh(cb_request *request, const void *filter)
{
    const double least_energy = 1e-24, most_energy = 1e40;
    const cb_problem *p = &request->problem;
    if (!cb_path_takes(&cb_split_path, request))
        return;
    const cb_filter_energy energy = cb_filter_energy_of(p, filter);
    const double loud_energy = most_energy_beside(energy.mean);
    int64_t loud = 0;
    for (int64_t c = 0; c < p->oc; c++)
        loud += cb_channel_energy(p, filter, c) > loud_energy;
    const bool is_in_range = energy.mean > least_energy && energy.largest < most_energy;
    request->split_filter_cycles = is_in_range ? cb_loud_cycles(request, loud) : INFINITY;
}

static int64_t window_bytes(const cb_window *w)
{
    return w->in_place ? w->block_pixels * w->x.place_bytes : w->staged_bytes;
}

int64_t cb_split_scratch_bytes(const cb_window *w)
{
    return window_bytes(w) + cb_round_up(window_bytes(w) / w->channels, CB_ALIGNMENT);
}

static void list_taps(const cb_split *s, const cb_window *w)
{
    int64_t *places = s->tap_places;
    for (int64_t i = 0; i < w->phases; i++) {
        const cb_window_phase phase = cb_window_phase_of(w, i);
        s->phase_taps[i] = phase.segments * w->segment_taps;
        for (int64_t own = 0; own < s->phase_taps[i]; own++) {
            const int64_t tap = cb_segment_tap(w, &phase, own / w->segment_taps) + own % w->segment_taps;
            *places++ = cb_window_tap_offset(w, tap) / w->x.place_bytes;
        }
    }
}

cb_status cb_split_prepare(cb_split *s, cb_plan *plan, const cb_window *w, const cb_epilogue *epilogue,
                           const void *filter, int64_t *thread_bytes)
{
    const cb_problem *p = &plan->request.problem;
    cb_filter_energy energy = cb_filter_energy_of(p, filter);
    const double most_energy = most_energy_beside(energy.mean);
    energy.largest = fmin(energy.largest, most_energy);
    if (cb_loud_prepare(&s->loud, &plan->request, w, epilogue, filter, most_energy) != CB_OK)
        return CB_NO_MEMORY;
    *thread_bytes = cb_spaced_scratch(cb_split_scratch_bytes(w) + s->loud.sums_bytes, 1, plan->request.target.threads);
    plan->workspace_bytes = *thread_bytes * plan->request.target.threads;
    plan->caveat = "split products gain less on trained filters, and math=f32 gives the time without them";
    s->squares_at_bytes = window_bytes(w);
    s->pixel_places = cb_alloc(w->block_pixels * sizeof *s->pixel_places);
    s->tap_places = cb_alloc(cb_kernel_taps(p) * sizeof *s->tap_places);
    s->phase_taps = cb_alloc(w->phases * sizeof *s->phase_taps);
    if (!s->pixel_places || !s->tap_places || !s->phase_taps)
        return CB_NO_MEMORY;
    for (int64_t pixel = 0; pixel < w->block_pixels; pixel++)
        s->pixel_places[pixel] = cb_window_pixel_offset(w, pixel) / w->x.place_bytes;
    list_taps(s, w);

    const cb_status status = cb_repair_prepare(&s->repair, plan, epilogue, filter);
    s->watch = cb_outliers_plan(plan, 1, w->n.outputs * w->z.outputs * w->y.outputs * w->x.outputs / p->n, filter,
                                energy, VARIANCE);
    return status;
}

void cb_split_release(cb_split *s)
{
    cb_repair_release(&s->repair);
    cb_loud_release(&s->loud);
    free(s->pixel_places);
    free(s->tap_places);
    free(s->phase_taps);
}

void cb_split_pack(const cb_problem *p, const float *filter, int64_t tap, int64_t word, cb_range channels, void *to)
{
    enum { PART_WORDS = CB_SPLIT_CHANNELS / 2 };
    const int64_t first = word / CB_SPLIT_CHANNELS * CB_SPLIT_CHANNELS + word % PART_WORDS * 2;
    for (int64_t at = 0; at < 2 * (channels.end - channels.begin); at++) {
        const float weight =
            filter[cb_window_weight(p, channels.begin + at / 2, first % p->ic + at % 2, tap + first / p->ic)];
        cb_store(CB_BF16, to, at, weight);
        if (word / PART_WORDS % 2)
            cb_store(CB_BF16, to, at, weight - cb_load(CB_BF16, to, at));
    }
}

void cb_split_block(const cb_split *s, const cb_window *w, cb_block *block, char *scratch)
{
    const int64_t last_tap = cb_window_tap_offset(w, w->segments * w->segment_taps - 1) / w->x.place_bytes;
    const int64_t places = s->pixel_places[block->pixels - 1] + last_tap + 1;
    cb_split_places((const float *)block->src, scratch, places, w->channels, (float *)(scratch + s->squares_at_bytes));
    block->src = scratch;
}

/* A pixel's level is that of its loudest phase. */
void cb_split_note(const cb_split *s, const cb_window *w, const cb_call *call, int thread, const cb_block *block,
                   const char *scratch)
{
    const float *squares = (const float *)(scratch + s->squares_at_bytes);
    const float share = 1 / (float)cb_products(&call->plan->request.problem), channels = (float)w->channels;
    cb_region region = {.image = block->first_pixel / s->watch.regions, .index = block->first_pixel % s->watch.regions};
    for (int64_t pixel = 0; pixel < block->pixels; pixel++) {
        const int64_t *place = s->tap_places;
        float total = 0, most = 0;
        for (const int64_t *taps = s->phase_taps; taps < s->phase_taps + w->phases; taps++) {
            float sum = 0;
            for (int64_t tap = 0; tap < *taps; tap++)
                sum += squares[s->pixel_places[pixel] + *place++];
            total += sum;
            const float level = sum / ((float)*taps * channels);
            most = level > most ? level : most;
        }
        cb_outliers_note(&s->watch, call->buffers->workspace, thread, region, total * share,
                         isnan(total) ? total : most);
        if (++region.index == s->watch.regions)
            region = (cb_region){.image = region.image + 1};
    }
}
