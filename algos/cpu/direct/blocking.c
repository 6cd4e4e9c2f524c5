#include "algos/cpu/direct/blocking.h"

#include "algos/cpu/direct/padding.h"
#include "algos/cpu/gemm/cost.h"
#include <math.h>

/* A mean block's products, when each tap passes over the runs of pixels for which it lies in src. */
static double unpadded_product_cycles(const cb_model *m, const cb_multiplier *multiplier, const cb_dense_blocking *b,
                                      int64_t channels)
{
    const double chunk_words = 2 * m->tile_overhead_words; /* the sums travel, and the loops are short */
    const cb_window *w = &b->window;
    const double calls =
        (double)(b->segment_cuts * cb_div_up(channels, b->block_panels * b->vectors * b->kernel->lanes));
    const double words = (double)w->segment_words * multiplier->cycles + chunk_words * (double)b->segment_cuts;
    const double whole = words * cb_strip_cycles(m, b->kernel, w->block_pixels, channels, b->vectors);
    const double block_rows = (double)w->block_pixels / (double)w->x.outputs;
    double row_share = 0, cycles = 0;
    for (int64_t tap = 0; tap < w->y.taps; tap++) {
        const cb_range rows = cb_outputs_in_src(&w->y, tap);
        row_share += (double)(rows.end - rows.begin) / (double)w->y.outputs;
    }
    for (int64_t tap = 0; tap < w->x.taps; tap++) {
        const cb_range columns = cb_outputs_in_src(&w->x, tap);
        const int64_t count = columns.end - columns.begin;
        if (count == w->x.outputs)
            cycles += whole;
        else if (count)
            cycles += block_rows * (words * cb_strip_cycles(m, b->kernel, count, channels, b->vectors) +
                                    calls * m->unpadded_run_cycles);
    }
    return row_share * cycles;
}

static double estimate(const cb_request *request, const cb_multiplier *multiplier, const cb_dense_blocking *b,
                       int64_t channels)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    const cb_window *w = &b->window;
    const double words = (double)(w->segments * w->segment_words);
    const double products = w->staging.skips_padding
                                ? unpadded_product_cycles(m, multiplier, b, channels)
                                : (words * multiplier->cycles + m->tile_overhead_words * (double)b->chunks) *
                                      cb_strip_cycles(m, b->kernel, w->block_pixels, channels, b->vectors);
    const double staging = cb_staging_cycles(m, b->kernel, w->staged_bytes);

    const double weight_bytes = words * (double)channels * CB_WORD_BYTES, image_bytes = cb_image_bytes(p);
    const double block_bytes = cb_block_image_bytes(p, (double)w->block_pixels, channels);
    const double all_weight_bytes = weight_bytes * (double)(b->parts * p->groups);
    const double fetch = cb_weight_cycles(target, weight_bytes, block_bytes, p->groups * b->parts, w->blocks) +
                         cb_fetch_cycles(target, block_bytes, image_bytes / target->threads + weight_bytes,
                                         image_bytes + all_weight_bytes);
    return cb_team_cycles(target, cb_overlap_cycles(products, fetch) + staging, p->groups * b->parts, w->blocks,
                          w->block_pixels, p->n * cb_oh(p) * cb_ow(p));
}

static cb_dense_blocking block_in(const cb_request *request, const cb_multiplier *multiplier, int64_t parts)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_settings *settings = &request->settings;
    const int64_t lanes = multiplier->kernel->lanes, elem_bytes = (int64_t)cb_dtype_bytes(multiplier->staging.dtype);
    const int64_t channels = cb_part_channels(cb_group_oc(p), lanes, parts);
    cb_dense_blocking b = {.kernel = multiplier->kernel, .parts = parts};

    /* Weights that pass through L2 need a couple of hundred pixels to pay for the trip. */
    const int64_t weight_bytes = cb_products(p) * channels * elem_bytes;
    b.weights_stay = p->groups == 1 && weight_bytes <= target->l2_bytes / 4;
    const int64_t pixel_bytes = cb_group_ic(p) * cb_min(p->stride_h, p->kh) * cb_min(p->stride_w, p->kw) * elem_bytes;
    const int64_t pixels = b.weights_stay ? cb_clamp(target->l2_bytes / 8 / pixel_bytes, 96, 1024)
                                          : cb_clamp(target->l2_bytes / 2 / pixel_bytes, 200, 1024);
    b.window = cb_window_plan(p, multiplier->staging, cb_setting_int(settings, "pixels", pixels),
                              cb_pixel_sharers(request, parts));

    const cb_window *w = &b.window;
    b.vectors = cb_choose_vectors(request, b.kernel, w->block_pixels, channels);
    const int64_t strip_words = target->l2_bytes / 8 / (b.vectors * lanes * CB_WORD_BYTES);
    const bool reuses_weights = w->block_pixels > b.kernel->most_pixels[b.vectors - 1];
    b.has_far_weights =
        !reuses_weights && (double)weight_bytes > target->model->far_weights_l2s * (double)target->l2_bytes;
    const int64_t depth =
        cb_setting_int(settings, "depth", reuses_weights ? strip_words : w->segments * w->segment_words);
    b.segment_cuts = cb_div_up(w->segment_words, depth);
    b.chunks = b.segment_cuts > 1 || w->staging.skips_padding ? w->segments * b.segment_cuts
                                                              : cb_div_up(w->segments, depth / w->segment_words);
    const int64_t chunk_words = cb_div_up(w->segments * w->segment_words, b.chunks);
    b.block_panels = cb_setting_int(settings, "panels", cb_max(1, strip_words / chunk_words));
    b.cycles = estimate(request, multiplier, &b, channels);
    return b;
}

cb_dense_blocking cb_dense_block(const cb_request *request, const cb_multiplier *multiplier)
{
    const int64_t vectors = cb_div_up(cb_group_oc(&request->problem), multiplier->kernel->lanes);
    cb_dense_blocking best = {.cycles = INFINITY};
    const bool may_skip = cb_is_padded(&request->problem) && request->problem.kh * request->problem.kw > 1;
    const bool must_skip = may_skip && cb_setting_is(&request->settings, "padding", "skip");
    cb_multiplier own = *multiplier;
    for (int skips = must_skip; skips <= (may_skip && !cb_setting_is(&request->settings, "padding", "multiply"));
         skips++) {
        own.staging.skips_padding = skips;
        for (int64_t parts = 0; cb_next_parts(request, vectors, &parts);) {
            const cb_dense_blocking next = block_in(request, &own, parts);
            if (next.cycles < best.cycles)
                best = next;
        }
    }
    return best;
}

cb_chunk cb_dense_chunk(const cb_dense_blocking *b, int64_t chunk)
{
    const int64_t words = b->window.segment_words;
    if (b->segment_cuts == 1) {
        const cb_range segments = cb_share(b->window.segments, chunk, b->chunks);
        return (cb_chunk){segments, {segments.begin * words, segments.end * words}};
    }
    const int64_t segment = chunk / b->segment_cuts;
    const cb_range cut = cb_share(words, chunk % b->segment_cuts, b->segment_cuts);
    return (cb_chunk){{segment, segment + 1}, {segment * words + cut.begin, segment * words + cut.end}};
}

double cb_dense_cycles(const cb_request *request)
{
    const cb_multiplier multiplier = cb_vector_multiplier(request, 0);
    return cb_dense_block(request, &multiplier).cycles;
}
