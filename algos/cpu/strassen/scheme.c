#include "algos/cpu/strassen/scheme.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/strassen/view.h"
#include <math.h>

const char *cb_strassen_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if ((p->transposed || cb_kernel_taps(p) > 1) && !cb_has_patches(p))
        return "needs a 1x1 kernel, or an unpadded one that equals the stride";
    return NULL;
}

/* For a pair of pixels. Each tap's channels take whole vectors, and each row of patches a call. */
static double scatter_cycles(const cb_model *m, const cb_problem *layer, const cb_strassen_scheme *s, int64_t channels)
{
    if (!layer->transposed)
        return 0;
    const int64_t oc = cb_group_oc(layer), lanes = s->kernel->lanes,
                  at_once = cb_min(oc, s->block_panels * s->vectors * lanes);
    const double vectors = (double)cb_div_up(oc, lanes) / (double)oc,
                 calls = 1 / (double)(at_once * cb_min(layer->iw, s->pixels));
    return 4 * (double)channels * (vectors * m->winograd_finish_cycles + calls * m->winograd_part_vector_cycles);
}

/* `request` is for the view of `layer`. */
static double estimate(const cb_request *request, const cb_problem *layer, const cb_strassen_scheme *s,
                       int64_t channels)
{
    const cb_model *m = request->target.model;
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const double images = (double)s->window.n.block_outputs, pixels = images * (double)s->pixels;
    const double chunk_words = (double)s->words / (double)s->chunks;
    const double chunk =
        (chunk_words + m->tile_overhead_words) * cb_strip_cycles(m, s->kernel, s->pixels, channels, s->vectors) +
        (double)s->pixels * cb_scaling_cycles(s->kernel, chunk_words, channels, s->block_panels * s->vectors);
    const double products = images * CB_STRASSEN_PRODUCTS * (double)s->chunks * chunk;
    const double sums = pixels / s->kernel->lanes *
                            ((double)s->words * m->strassen_src_cycles + (double)channels * m->strassen_dst_cycles) +
                        cb_staging_cycles(m, s->kernel, s->staged_bytes) +
                        pixels * scatter_cycles(m, layer, s, channels);

    const double weight_bytes = (double)(CB_STRASSEN_PRODUCTS * s->words * channels * CB_WORD_BYTES);
    const double all_weight_bytes = weight_bytes * (double)(s->parts * p->groups), image_bytes = cb_image_bytes(p);
    const double block_bytes = cb_block_image_bytes(p, 2 * pixels, 2 * channels);
    const double weights =
        cb_weight_cycles(target, weight_bytes, 2 * block_bytes, p->groups * s->parts, s->window.blocks);
    const double image = cb_fetch_cycles(target, block_bytes, image_bytes / target->threads + weight_bytes,
                                         image_bytes + all_weight_bytes);
    /* With one block a thread, no weight that was fetched is used for a second. */
    const bool is_spread = target->threads > 1 && p->groups * s->parts * s->window.blocks <= target->threads;
    const double block = (cb_overlap_cycles(products, weights) + sums + m->strassen_image_stalls * image) *
                         (is_spread ? m->strassen_spread_factor : 1);
    return cb_team_cycles(target, block, p->groups * s->parts, s->window.blocks, s->window.block_pixels,
                          p->n * cb_dst_pixels(p));
}

static int64_t half_vectors(const cb_request *request)
{
    return cb_div_up(cb_group_oc(&request->problem), 2 * cb_lanes(request->target.isa));
}

static cb_strassen_scheme cut_in(const cb_request *request, const cb_problem *layer, const cb_strip_kernel *kernel,
                                 int64_t parts)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_settings *settings = &request->settings;
    cb_strassen_scheme s = {.kernel = kernel,
                            .words = cb_div_up(cb_group_ic(p), 2),
                            .channels = half_vectors(request) * cb_lanes(target->isa),
                            .parts = parts};
    const int64_t lanes = s.kernel->lanes, channels = cb_part_channels(s.channels, lanes, parts);
    s.chunks = cb_is_crossed(kernel) ? cb_crossed_chunks(kernel, s.words, cb_crossed_depth(target, channels)) : 1;
    const int64_t pair_bytes = CB_STRASSEN_PRODUCTS * s.words * CB_WORD_BYTES;
    /* Large blocks only pay for weights that pass through L2. */
    const bool weights_stay = p->groups == 1 && pair_bytes * channels <= target->l2_bytes / 4;
    const int64_t pixels =
        2 * (weights_stay ? 48 : cb_clamp(target->l2_bytes / 2 / pair_bytes, target->model->least_block_pairs, 200));
    const cb_staging staging = {
        .copy = CB_FOR_ISA(cb_widen_to_f32, target->isa), .dtype = CB_F32, .keeps_images = true};
    cb_problem seen = *p;
    if (cb_gathers_patches(layer)) { /* the window then has them in place */
        seen.dtype = CB_F32;
        seen.ic = cb_group_ic(p);
        seen.groups = 1;
    }
    s.window = cb_window_plan(&seen, staging, cb_setting_int(settings, "pixels", pixels),
                              cb_pixel_sharers(request, p->groups, parts));
    s.staged_bytes =
        cb_gathers_patches(layer)
            ? cb_round_up(s.window.block_pixels * cb_group_ic(p) * CB_WORD_BYTES, CB_ALIGNMENT) + CB_ALIGNMENT
            : s.window.staged_bytes;
    s.pixels = cb_div_up(s.window.block_pixels / s.window.n.block_outputs, 2);
    s.vectors = cb_choose_vectors(request, s.kernel, s.pixels, channels);
    const int64_t panel_bytes = s.words * s.vectors * lanes * CB_WORD_BYTES;
    const int64_t panels = cb_is_crossed(kernel)
                               ? CB_CROSSED_CHANNELS / (s.vectors * lanes)
                               : cb_clamp(target->l2_bytes / 8 / panel_bytes, 1, 128 / (s.vectors * lanes));
    s.block_panels = cb_setting_int(settings, "panels", panels);
    s.cycles = estimate(request, layer, &s, channels);
    return s;
}

static cb_strassen_scheme cut_for(const cb_request *view, const cb_problem *layer, const cb_strip_kernel *kernel)
{
    cb_strassen_scheme best = {.cycles = INFINITY};
    for (int64_t parts = 0; cb_next_parts(view, half_vectors(view), &parts);) {
        const cb_strassen_scheme next = cut_in(view, layer, kernel, parts);
        if (next.cycles * 1.03 < best.cycles) /* threads that write neighbouring parts of a pixel slow each other */
            best = next;
    }
    return best;
}

cb_strassen_scheme cb_strassen_cut(const cb_request *request)
{
    cb_request view = *request;
    view.problem = cb_view_of(&request->problem);
    const cb_strassen_scheme plain = cut_for(&view, &request->problem, CB_FOR_ISA(cb_strip_f32, view.target.isa));
    const cb_strip_kernel *kernel = cb_crossed_kernel(request);
    if (!kernel || !cb_crossed_takes(kernel, plain.words))
        return plain;
    const cb_strassen_scheme crossed = cut_for(&view, &request->problem, kernel);
    return crossed.cycles < plain.cycles || cb_asks_for_crossed(request) ? crossed : plain;
}
