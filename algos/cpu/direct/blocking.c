#include "algos/cpu/direct/blocking.h"

#include "algos/cpu/direct/merged_phases.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/crossed.h"
#include <math.h>

/* A mean block's products, when each tap passes over the runs of pixels for which it lies in src. */
static double unpadded_product_cycles(const cb_model *m, const cb_multiplier *multiplier, const cb_dense_blocking *b,
                                      int64_t channels)
{
    const cb_window *w = &b->window;
    /* The sums travel, and the loops are short. A narrow group has only a line or two of each pixel, too. */
    const bool is_narrow = b->layer.groups > 1 && w->segment_words <= 32;
    const double chunk_words = 2 * m->tile_overhead_words + (is_narrow ? 10 : 0);
    const double calls =
        (double)(b->segment_cuts * cb_div_up(channels, b->block_panels * b->vectors * b->kernel->lanes));
    const double words = (double)w->segment_words * multiplier->cycles + chunk_words * (double)b->segment_cuts;
    const double whole = words * cb_strip_cycles(m, b->kernel, w->block_pixels, channels, b->vectors);
    const double block_rows = (double)w->block_pixels / (double)w->x.outputs;
    double cycles = 0;
    for (int64_t tap = 0; tap < w->x.taps; tap++) {
        const cb_range columns = cb_outputs_in_src(&w->x, tap);
        const int64_t count = columns.end - columns.begin;
        if (count == w->x.outputs)
            cycles += whole;
        else if (count)
            cycles += block_rows * (words * cb_strip_cycles(m, b->kernel, count, channels, b->vectors) +
                                    calls * m->unpadded_run_cycles);
    }
    return cb_mean_taps_in_src(&w->z) * cb_mean_taps_in_src(&w->y) * cycles;
}

/* A mean block's products, through all phases. */
static double product_cycles(const cb_model *m, const cb_multiplier *multiplier, const cb_dense_blocking *b,
                             int64_t channels)
{
    const cb_window *w = &b->window;
    if (w->staging.skips == CB_SKIPS_TAPS)
        return unpadded_product_cycles(m, multiplier, b, channels);
    const double share = w->staging.skips == CB_SKIPS_SLICES ? cb_mean_taps_in_src(&w->z) / (double)w->z.taps : 1;
    const double chunks =
        fmax((double)w->phases, (double)b->chunks * (double)w->segments / (double)cb_window_fullest_phase(w).segments);
    const double overhead =
        m->tile_overhead_words * chunks + m->tile_segment_words * fmax(0, share * (double)w->segments - chunks);
    return (share * (double)(w->segments * w->segment_words) * multiplier->cycles + overhead) *
           cb_strip_cycles(m, b->kernel, w->block_pixels, channels, b->vectors);
}

static double estimate(const cb_request *request, const cb_multiplier *multiplier, const cb_dense_blocking *b,
                       int64_t channels)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    const cb_window *w = &b->window;
    const double words = (double)(w->segments * w->segment_words);
    const double scaling =
        cb_scaling_cycles(b->kernel, words / (double)b->chunks, channels, b->block_panels * b->vectors);
    const double products =
        product_cycles(m, multiplier, b, channels) + (double)(w->block_pixels * b->chunks) * scaling;
    const double staging = cb_staging_cycles(m, b->kernel, w->staged_bytes);

    const double weight_bytes = words * (double)channels * CB_WORD_BYTES, image_bytes = cb_image_bytes(p);
    const double block_bytes = cb_block_image_bytes(p, (double)w->block_pixels * (double)w->phases, channels);
    const double all_weight_bytes = weight_bytes * (double)(b->parts * p->groups);
    const double fetch = cb_weight_cycles(target, weight_bytes, block_bytes, p->groups * b->parts, w->blocks) +
                         cb_fetch_cycles(target, block_bytes, image_bytes / target->threads + weight_bytes,
                                         image_bytes + all_weight_bytes);
    return cb_team_cycles(target, cb_overlap_cycles(products, fetch) + staging, p->groups * b->parts, w->blocks,
                          w->block_pixels, w->n.outputs * w->z.outputs * w->y.outputs * w->x.outputs);
}

static bool is_bound_by_stores(const cb_request *request, const cb_dense_blocking *b)
{
    enum { MOST_PRODUCTS = 16 }; /* from 27, the order of the stores makes no difference on Zen 3 */
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const int64_t near_bytes =
        target->model->streamed_level == 2 ? target->l2_bytes * target->threads : cb_usable_l3_bytes(target);
    return cb_epilogue_is_plain(p) && b->chunks == 1 && b->window.staging.skips == CB_SKIPS_NOTHING &&
           cb_products(p) <= MOST_PRODUCTS && cb_dst_elems(p) * CB_WORD_BYTES > near_bytes / 2;
}

static void cut_plain_sums(const cb_request *request, bool reuses_weights, cb_dense_blocking *b)
{
    const cb_window *w = &b->window;
    const cb_window_phase fullest = cb_window_fullest_phase(w);
    const int64_t strip_words = request->target.l2_bytes / 8 / (b->vectors * b->kernel->lanes * CB_WORD_BYTES);
    const int64_t depth =
        cb_setting_int(&request->settings, "depth", reuses_weights ? strip_words : w->segments * w->segment_words);
    b->segment_cuts = cb_div_up(w->segment_words, depth);
    b->chunk_segments = cb_max(1, depth / w->segment_words);
    b->chunks = cb_dense_chunk_count(b, &fullest);
    const int64_t chunk_words = cb_div_up(fullest.segments * w->segment_words, b->chunks);
    /* Far weights are read once, and a pause between two panels would let their streams run dry. */
    const int64_t least_panels = b->has_far_weights ? 16 : 1;
    b->block_panels =
        cb_setting_int(&request->settings, "panels", cb_max(least_panels, strip_words / cb_max(1, chunk_words)));
}

static void cut_crossed_sums(const cb_request *request, int64_t channels, cb_dense_blocking *b)
{
    const cb_window *w = &b->window;
    const cb_window_phase fullest = cb_window_fullest_phase(w);
    const int64_t depth = cb_setting_int(&request->settings, "depth", cb_crossed_depth(&request->target, channels));
    b->segment_cuts = cb_crossed_chunks(b->kernel, w->segment_words, depth);
    b->chunk_segments = cb_max(1, cb_min(depth, CB_CROSSED_WORDS) / w->segment_words);
    b->chunks = cb_dense_chunk_count(b, &fullest);
    b->block_panels =
        cb_setting_int(&request->settings, "panels", CB_CROSSED_CHANNELS / (b->vectors * b->kernel->lanes));
}

static cb_dense_blocking block_in(const cb_request *request, const cb_multiplier *multiplier, int64_t parts)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_settings *settings = &request->settings;
    const int64_t lanes = multiplier->kernel->lanes, elem_bytes = (int64_t)cb_dtype_bytes(multiplier->staging.dtype);
    const int64_t channels = cb_part_channels(cb_group_oc(p), lanes, parts);
    cb_dense_blocking b = {.layer = *p, .kernel = multiplier->kernel, .parts = parts};

    /* Weights that pass through L2 need a couple of hundred pixels to pay for the trip. */
    const int64_t weight_bytes = cb_products(p) * channels * elem_bytes;
    b.weights_stay = p->groups == 1 && weight_bytes <= target->l2_bytes / 4;
    const int64_t pixel_bytes = cb_pixel_inputs(p) * elem_bytes;
    const int64_t sharers = cb_pixel_sharers(request, p->groups, parts);
    const int64_t pixels =
        b.weights_stay
            ? cb_pixels_among_threads(request, sharers, cb_clamp(target->l2_bytes / 8 / pixel_bytes, 96, 1024))
            : cb_clamp(target->l2_bytes / 2 / pixel_bytes, 200, 1024);
    b.window = cb_window_plan(p, multiplier->staging, cb_setting_int(settings, "pixels", pixels), sharers);

    const cb_window *w = &b.window;
    if (cb_is_crossed(b.kernel) && !cb_crossed_takes(b.kernel, w->segment_words))
        return (cb_dense_blocking){.cycles = INFINITY};
    b.vectors = cb_choose_vectors(request, b.kernel, w->block_pixels, channels);
    const bool reuses_weights = w->block_pixels > b.kernel->most_pixels[b.vectors - 1];
    b.has_far_weights =
        !reuses_weights && (double)weight_bytes > target->model->far_weights_l2s * (double)target->l2_bytes;
    b.has_long_runs = !w->spreads || w->x.block_outputs >= 2 * b.kernel->most_pixels[b.vectors - 1];
    if (cb_is_crossed(b.kernel))
        cut_crossed_sums(request, channels, &b);
    else
        cut_plain_sums(request, reuses_weights, &b);
    b.is_bound_by_stores = is_bound_by_stores(request, &b);
    b.cycles = estimate(request, multiplier, &b, channels);
    return b;
}

static bool is_worth_trying(const cb_request *request, cb_skipped_padding skips)
{
    const cb_problem *p = &request->problem;
    const cb_window w = cb_window_plan(p, (cb_staging){.dtype = p->dtype}, 1, 1);
    const bool may_skip_slices = cb_meets_padding(&w.z) && p->kd > 1;
    const bool may_skip_taps = (cb_meets_padding(&w.y) || cb_meets_padding(&w.x)) && p->kh * p->kw > 1;
    const cb_skipped_padding most = may_skip_taps     ? CB_SKIPS_TAPS
                                    : may_skip_slices ? CB_SKIPS_SLICES
                                                      : CB_SKIPS_NOTHING;
    if (cb_setting_is(&request->settings, "padding", "multiply"))
        return skips == CB_SKIPS_NOTHING;
    if (cb_setting_is(&request->settings, "padding", "slices"))
        return skips == (may_skip_slices ? CB_SKIPS_SLICES : CB_SKIPS_NOTHING);
    if (cb_setting_is(&request->settings, "padding", "skip"))
        return skips == most;
    return skips <= most && (skips != CB_SKIPS_SLICES || may_skip_slices);
}

static cb_dense_blocking block_layer(const cb_request *request, const cb_multiplier *multiplier)
{
    const int64_t vectors = cb_div_up(cb_group_oc(&request->problem), multiplier->kernel->lanes);
    cb_dense_blocking best = {.cycles = INFINITY};
    cb_multiplier own = *multiplier;
    for (own.staging.skips = CB_SKIPS_NOTHING; own.staging.skips <= CB_SKIPS_TAPS; own.staging.skips++) {
        if (!is_worth_trying(request, own.staging.skips))
            continue;
        for (int64_t parts = 0; cb_next_parts(request, vectors, &parts);) {
            const cb_dense_blocking next = block_in(request, &own, parts);
            if (next.cycles < best.cycles)
                best = next;
            if (next.is_bound_by_stores) /* threads that write parts of the same pixels would cut up its streams */
                break;
        }
    }
    return best;
}

static cb_dense_blocking block_plain_or_crossed(const cb_request *request, const cb_multiplier *multiplier)
{
    const cb_dense_blocking plain = block_layer(request, multiplier);
    cb_multiplier other = *multiplier;
    other.kernel = cb_crossed_kernel(request);
    if (!other.kernel || request->problem.dtype != CB_F32)
        return plain;
    const cb_dense_blocking crossed = block_layer(request, &other);
    return crossed.cycles < (cb_asks_for_crossed(request) ? INFINITY : plain.cycles) ? crossed : plain;
}

static cb_dense_blocking block_merged_phases(const cb_request *request, const cb_multiplier *multiplier)
{
    const cb_problem *p = &request->problem;
    cb_request merged = *request;
    merged.problem = cb_merged_layer(p);
    cb_dense_blocking b = block_layer(&merged, multiplier);
    b.merges_phases = true;
    b.has_long_runs = false;
    const int64_t moved_vectors = p->n * cb_dst_pixels(p) * p->groups * cb_div_up(cb_group_oc(p), b.kernel->lanes);
    b.cycles += (double)moved_vectors * request->target.model->staged_vector_cycles / request->target.threads;
    return b;
}

cb_dense_blocking cb_dense_block(const cb_request *request, const cb_multiplier *multiplier)
{
    const cb_dense_blocking apart = block_plain_or_crossed(request, multiplier);
    if (!cb_may_merge_phases(&request->problem) || cb_setting_is(&request->settings, "phases", "apart"))
        return apart;
    const cb_dense_blocking merged = block_merged_phases(request, multiplier);
    return merged.cycles < apart.cycles || cb_setting_is(&request->settings, "phases", "merged") ? merged : apart;
}

/* How many neighbouring segments are skipped or multiplied as one. No chunk reaches from one such span into the next.
 */
static int64_t span_segments(const cb_window *w, const cb_window_phase *phase)
{
    if (w->staging.skips == CB_SKIPS_TAPS)
        return 1;
    return w->staging.skips == CB_SKIPS_SLICES ? phase->segments / phase->z.taps : phase->segments;
}

int64_t cb_dense_chunk_count(const cb_dense_blocking *b, const cb_window_phase *phase)
{
    if (!phase->segments)
        return 1;
    const int64_t span = span_segments(&b->window, phase);
    return phase->segments / span * cb_div_up(span, b->chunk_segments) * b->segment_cuts;
}

cb_chunk cb_dense_chunk(const cb_dense_blocking *b, const cb_window_phase *phase, int64_t chunk)
{
    const int64_t words = b->window.segment_words;
    if (!phase->segments)
        return (cb_chunk){.segments = {0, 1}};
    if (b->segment_cuts == 1) {
        const int64_t span = span_segments(&b->window, phase), cuts = cb_div_up(span, b->chunk_segments);
        const cb_range cut = cb_share(span, chunk % cuts, cuts);
        const cb_range segments = {chunk / cuts * span + cut.begin, chunk / cuts * span + cut.end};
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
