#include "algos/cpu/direct/amx/loud.h"

#include "algos/cpu/outliers/outliers.h"
#include "algos/machine/model.h"
#include <stdlib.h>

enum { MOST_VECTORS = 3 }; /* in a panel; a tile of one waits for its loads */

static int64_t panel_channels(const cb_loud *l)
{
    return (int64_t)l->vectors * l->kernel->lanes;
}

static int64_t padded_count(const cb_loud *l)
{
    return cb_round_up(l->count, panel_channels(l));
}

/* Returns the end of the phase's weights. */
static float *pack_phase(const cb_loud *l, const cb_problem *p, const cb_window *w, const cb_window_phase *phase,
                         const float *filter, float *weights)
{
    const int64_t width = panel_channels(l), words = phase->segments * w->segment_words;
    for (int64_t i = 0; i < l->count; i++) {
        float *to = weights + i / width * width * words + i % width;
        for (int64_t word = 0; word < words; word++) {
            const int64_t own = word % w->segment_words, tap = cb_segment_tap(w, phase, word / w->segment_words);
            to[word * width] = filter[cb_window_weight(p, l->channels[i], own % p->ic, tap + own / p->ic)];
        }
    }
    return weights + padded_count(l) * words;
}

static void pack_phases(const cb_loud *l, const cb_problem *p, const cb_window *w, const float *filter)
{
    float *weights = l->weights;
    int64_t *offsets = l->segment_offsets;
    for (int64_t i = 0; i < w->phases; i++) {
        const cb_window_phase phase = cb_window_phase_of(w, i);
        weights = pack_phase(l, p, w, &phase, filter, weights);
        for (int64_t segment = 0; segment < phase.segments; segment++)
            *offsets++ = cb_window_tap_offset(w, cb_segment_tap(w, &phase, segment));
    }
}

cb_status cb_loud_prepare(cb_loud *l, const cb_request *request, const cb_window *w, const cb_epilogue *epilogue,
                          const float *filter, double most_energy)
{
    const cb_problem *p = &request->problem;
    *l = (cb_loud){.kernel = CB_FOR_ISA(cb_strip_f32, request->target.isa),
                   .vectors = 1,
                   .clamp = epilogue->clamp,
                   .channels = cb_alloc(p->oc * sizeof *l->channels)};
    if (!l->channels)
        return CB_NO_MEMORY;
    for (int64_t c = 0; c < p->oc; c++)
        if (cb_channel_energy(p, filter, c) > most_energy)
            l->channels[l->count++] = c;
    if (!l->count)
        return CB_OK;

    const int64_t vectors = cb_div_up(l->count, l->kernel->lanes);
    l->vectors = (int)cb_div_up(vectors, cb_div_up(vectors, MOST_VECTORS));
    const int64_t padded = padded_count(l);
    l->weights = cb_alloc(padded * cb_products(p) * sizeof(float));
    l->bias = cb_alloc(padded * sizeof(float));
    l->pixel_offsets = cb_alloc(w->block_pixels * sizeof *l->pixel_offsets);
    l->segment_offsets = cb_alloc(w->segments * sizeof *l->segment_offsets);
    if (!l->weights || !l->bias || !l->pixel_offsets || !l->segment_offsets)
        return CB_NO_MEMORY;
    pack_phases(l, p, w, filter);
    for (int64_t i = 0; i < l->count; i++)
        l->bias[i] = ((const float *)epilogue->channel_bias)[l->channels[i]];
    for (int64_t pixel = 0; pixel < w->block_pixels; pixel++)
        l->pixel_offsets[pixel] = cb_window_pixel_offset(w, pixel);
    const int64_t overread = l->kernel->lanes; /* the epilogue reads a whole vector at each channel */
    l->sums_bytes = cb_round_up((w->phases * w->block_pixels * padded + overread) * CB_WORD_BYTES, CB_ALIGNMENT);
    return CB_OK;
}

void cb_loud_release(cb_loud *l)
{
    free(l->channels);
    free(l->weights);
    free(l->bias);
    free(l->pixel_offsets);
    free(l->segment_offsets);
}

double cb_loud_cycles(const cb_request *request, int64_t count)
{
    const cb_problem *p = &request->problem;
    const cb_model *m = request->target.model;
    const double taps_share = p->transposed ? 1.0 / (double)(p->stride_d * p->stride_h * p->stride_w) : 1;
    const double products = (double)(cb_div_up(count, cb_lanes(request->target.isa)) * cb_products(p)) * taps_share;
    const double output_cycles = cb_epilogue_is_plain(p) ? m->loud_store_cycles : m->loud_finish_cycles;
    return (double)(p->n * cb_dst_pixels(p)) / request->target.threads *
           (products * m->loud_product_cycles + (double)count * output_cycles);
}

static cb_range indices_among(const cb_loud *l, cb_range channels)
{
    cb_range indices = {0};
    for (int64_t i = 0; i < l->count; i++) {
        indices.begin += l->channels[i] < channels.begin;
        indices.end += l->channels[i] < channels.end;
    }
    return indices;
}

void cb_loud_multiply(const cb_loud *l, const cb_window *w, const cb_block *block, cb_range channels, float *sums)
{
    const cb_range own = indices_among(l, channels);
    if (own.begin == own.end)
        return;
    const int64_t width = panel_channels(l), first = own.begin / width * width;
    const cb_tiles tiles = cb_split_pixels(l->kernel, block->pixels, l->vectors);
    cb_strip strip = {.src = block->src,
                      .pixel_offsets = l->pixel_offsets,
                      .segment_offsets = l->segment_offsets,
                      .words = w->segment_words,
                      .panels = cb_div_up(own.end - first, width),
                      .last_lanes = l->kernel->lanes,
                      .start = l->bias + first,
                      .out_stride_elems = padded_count(l),
                      .clamp = l->clamp,
                      .prefetch = block->src};
    const float *weights = l->weights;
    for (int64_t i = 0; i < w->phases; i++) {
        strip.segments = cb_window_phase_of(w, i).segments;
        strip.weights = weights + first * strip.segments * strip.words;
        strip.out = sums + i * w->block_pixels * padded_count(l) + first;
        cb_strip_run(&strip, &tiles);
        weights += padded_count(l) * strip.segments * strip.words;
        strip.segment_offsets += strip.segments;
    }
}

/* `run` has the sums and the place in dst of channel 0. */
static void finish_run(const cb_loud *l, const cb_call *call, const cb_epilogue *epilogue, cb_range own, cb_sums run)
{
    const float *sums = run.sums;
    const int64_t dst_at = run.dst_at;
    if (epilogue->is_plain) {
        float *dst = (float *)call->buffers->dst + dst_at;
        for (int64_t pixel = 0; pixel < run.pixels; pixel++)
            for (int64_t i = own.begin; i < own.end; i++)
                dst[pixel * run.dst_stride_elems + l->channels[i]] = sums[pixel * run.sums_stride_elems + i];
        return;
    }
    for (int64_t i = own.begin; i < own.end; i++) {
        run.sums = sums + i;
        run.first_channel = l->channels[i];
        run.dst_at = dst_at + l->channels[i];
        epilogue->finish(epilogue, call->buffers, &run);
    }
}

void cb_loud_finish(const cb_loud *l, const cb_window *w, const cb_call *call, const cb_epilogue *epilogue,
                    const cb_block *block, cb_range channels, const float *sums)
{
    enum { PIXELS = 32 }; /* whose rows of dst stay in L1 from one channel to the next */
    const cb_range own = indices_among(l, channels);
    const int64_t oc = call->plan->request.problem.oc, stride = padded_count(l);
    for (int64_t i = 0; own.begin < own.end && i < w->phases; i++, sums += w->block_pixels * stride) {
        const cb_window_phase phase = cb_window_phase_of(w, i);
        for (int64_t pixel = 0; pixel < block->pixels;) {
            const cb_dst_run run =
                cb_dst_run_at(w, &phase, block->first_pixel + pixel, cb_min(PIXELS, block->pixels - pixel));
            if (run.kept)
                finish_run(l, call, epilogue, own,
                           (cb_sums){.sums = sums + pixel * stride,
                                     .pixels = run.kept,
                                     .channels = 1,
                                     .sums_stride_elems = stride,
                                     .dst_at = run.dst_pixel * oc,
                                     .dst_stride_elems = w->x.dst_step * oc});
            pixel += run.pixels;
        }
    }
}
