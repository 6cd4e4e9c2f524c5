#include "algos/direct/blocking.h"

#include <math.h>

static int64_t choose_parts(const cb_problem *p, const cb_strip_kernel *kernel, int threads)
{
    const int64_t pixels = p->n * cb_oh(p) * cb_ow(p), vectors = cb_div_up(cb_group_oc(p), kernel->lanes);
    int64_t best = 1;
    double least = INFINITY;
    for (int64_t parts = 1; parts <= cb_min(threads, vectors) && p->groups % threads; parts++) {
        if (threads % parts)
            continue;
        const int64_t own_pixels = cb_div_up(pixels, threads / parts);
        const int64_t own_channels = cb_div_up(vectors, parts) * kernel->lanes;
        const double own_inputs = (double)own_pixels * (double)(p->ih * p->iw) / (double)(cb_oh(p) * cb_ow(p));
        const double fetched = (double)cb_group_ic(p) * own_inputs + (double)(cb_products(p) * own_channels);
        const double cycles =
            cb_strip_cycles(kernel, own_pixels, own_channels, cb_best_vectors(kernel, own_pixels, own_channels)) *
                (double)cb_products(p) +
            fetched * 0.2;
        if (cycles < least) {
            least = cycles;
            best = parts;
        }
    }
    return best;
}

cb_dense_blocking cb_dense_block(const cb_request *request, const cb_unit *unit)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_settings *settings = &request->settings;
    const cb_staging staging = unit->staging;
    cb_dense_blocking b = {.kernel = unit->kernel};
    const int lanes = b.kernel->lanes;

    b.parts = cb_clamp(cb_setting_int(settings, "split", choose_parts(p, b.kernel, target->threads)), 1,
                       cb_min(target->threads, cb_div_up(cb_group_oc(p), lanes)));
    const int64_t part_channels = cb_div_up(cb_div_up(cb_group_oc(p), lanes), b.parts) * lanes;

    const int64_t pixel_bytes = cb_group_ic(p) * cb_min(p->stride_h, p->kh) * cb_min(p->stride_w, p->kw) *
                                (int64_t)cb_dtype_bytes(staging.dtype);
    const int64_t pixels = cb_setting_int(settings, "pixels", cb_clamp(target->l2_bytes / 2 / pixel_bytes, 200, 1024));
    const int64_t sharers = p->groups % target->threads ? cb_div_up(target->threads, b.parts) : 1;
    b.window = cb_window_plan(p, staging, pixels, sharers);

    b.vectors = cb_vectors_setting(settings, b.kernel, b.window.block_pixels, part_channels);
    const int64_t panel_word_bytes = b.vectors * lanes * CB_WORD_BYTES;
    const int64_t depth = cb_setting_int(settings, "depth", target->l2_bytes / 8 / panel_word_bytes);
    const cb_window *w = &b.window;
    b.segment_cuts = cb_div_up(w->segment_words, depth);
    b.chunks = b.segment_cuts > 1 ? w->segments * b.segment_cuts : cb_div_up(w->segments, depth / w->segment_words);
    const int64_t chunk_words = cb_div_up(w->segments * w->segment_words, b.chunks);
    b.block_panels =
        cb_setting_int(settings, "panels", cb_max(1, target->l2_bytes / 8 / (chunk_words * panel_word_bytes)));
    return b;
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
    const cb_problem *p = &request->problem;
    const cb_unit unit = cb_vector_unit(request, 0);
    const cb_dense_blocking b = cb_dense_block(request, &unit);
    const cb_window *w = &b.window;
    const int64_t channels = cb_div_up(cb_div_up(cb_group_oc(p), b.kernel->lanes), b.parts) * b.kernel->lanes;
    const double words = (double)(w->segments * w->segment_words);
    const double products = (words * unit.cycles + CB_TILE_OVERHEAD_WORDS * (double)b.chunks) *
                            cb_strip_cycles(b.kernel, w->block_pixels, channels, b.vectors);
    const double weight_bytes = words * (double)channels * CB_WORD_BYTES;
    const double block = cb_overlap_cycles(&request->target, products, weight_bytes, b.parts * p->groups);
    return block * (double)cb_div_up(p->groups * b.parts * w->blocks, request->target.threads);
}
