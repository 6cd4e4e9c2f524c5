#include "algos/strassen/scheme.h"

#include <math.h>

const char *cb_strassen_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (cb_dtype_is_integer(p->dtype))
        return "needs a floating-point type";
    if (p->kh > 1 || p->kw > 1)
        return "needs a 1x1 kernel";
    if (cb_group_ic(p) % 2 || cb_group_oc(p) % (2 * cb_lanes(request->target.isa)))
        return "needs an even count of input channels, and of whole vectors of output channels";
    return NULL;
}

static double estimate(const cb_request *request, const cb_strassen_scheme *s, int64_t channels)
{
    const double src_sum_cycles = 12, quarter_cycles = 8; /* for a vector of each quarter, out of L2 */
    const int64_t groups = request->problem.groups, lanes = s->kernel->lanes;
    const double products = CB_STRASSEN_PRODUCTS * ((double)s->words + CB_TILE_OVERHEAD_WORDS) *
                            cb_strip_cycles(s->kernel, s->pixels, channels, s->vectors);
    const double weight_bytes = (double)(CB_STRASSEN_PRODUCTS * s->words * channels * CB_WORD_BYTES);
    const double sums =
        (double)s->pixels / (double)lanes * ((double)s->words * src_sum_cycles + (double)channels * quarter_cycles);
    const double block = cb_overlap_cycles(&request->target, products, weight_bytes, s->parts * groups) + sums;
    return block * (double)cb_div_up(groups * s->parts * s->window.blocks, request->target.threads);
}

static cb_strassen_scheme cut_in(const cb_request *request, int64_t parts)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_settings *settings = &request->settings;
    cb_strassen_scheme s = {
        .kernel = CB_FOR_ISA(cb_strip_f32, target->isa), .words = cb_group_ic(p) / 2, .channels = cb_group_oc(p) / 2};
    const int64_t lanes = s.kernel->lanes, vectors = s.channels / lanes;
    s.parts = cb_min(cb_setting_int(settings, "split", parts), cb_min(target->threads, vectors));
    const int64_t pair_bytes = CB_STRASSEN_PRODUCTS * s.words * CB_WORD_BYTES;
    const int64_t pixels = cb_setting_int(settings, "pixels", 2 * cb_clamp(target->l2_bytes / 2 / pair_bytes, 50, 200));
    const cb_staging staging = {.copy = CB_FOR_ISA(cb_widen_to_f32, target->isa), .dtype = CB_F32};
    s.window =
        cb_window_plan(p, staging, pixels, p->groups % target->threads ? cb_div_up(target->threads, s.parts) : 1);
    s.pixels = cb_div_up(s.window.block_pixels, 2);

    const int64_t channels = cb_div_up(vectors, s.parts) * lanes;
    s.vectors = cb_vectors_setting(settings, s.kernel, s.pixels, channels);
    s.block_panels = cb_setting_int(settings, "panels",
                                    cb_max(1, target->l2_bytes / 16 / (s.words * s.vectors * lanes * CB_WORD_BYTES)));
    s.cycles = estimate(request, &s, channels);
    return s;
}

cb_strassen_scheme cb_strassen_cut(const cb_request *request)
{
    cb_strassen_scheme best = cut_in(request, 1);
    for (int parts = 2; parts <= request->target.threads; parts++) {
        if (request->target.threads % parts)
            continue;
        const cb_strassen_scheme next = cut_in(request, parts);
        if (next.cycles < best.cycles)
            best = next;
    }
    return best;
}
