#include "algos/cpu/direct/dense.h"

#include "algos/cpu/direct/dense_state.h"
#include "algos/cpu/direct/merged_phases.h"
#include "algos/cpu/gemm/crossed.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <stdlib.h>

/* `first_segment` is where the pass's phase starts. */
static void pack_block(const cb_dense_state *d, const cb_packing *packing, const cb_dense_pass *pass,
                       int64_t first_segment, int64_t group, const cb_panel_block *block)
{
    const cb_window *w = &d->blocking.window;
    const int64_t width = block->padded_channels / block->panels;
    const int64_t first = group * cb_group_oc(packing->problem) + block->first;
    const cb_range words = pass->chunk.words, stored = pass->stored_words;
    float *weights = cb_dense_weights(d, group, block);
    for (int64_t word = words.begin; word < words.end; word++) {
        const int64_t tap = cb_segment_tap(w, pass->phase, word / w->segment_words - first_segment);
        for (int64_t panel = 0; panel < block->panels; panel++) {
            const cb_range channels = {first + panel * width, first + cb_min((panel + 1) * width, block->channels)};
            cb_multiplier_pack(packing, tap, word % w->segment_words, channels,
                               weights + cb_panel_place(block, stored, panel, stored.begin + word - words.begin));
        }
    }
    cb_cross_weights(d->blocking.kernel, weights + stored.begin * block->padded_channels, block->panels, block->vectors,
                     words.end - words.begin);
}

/* `of_phase` has the bias of the pass's phase. */
static void pack_pass(const cb_dense_state *d, const cb_packing *of_phase, const cb_dense_pass *pass,
                      int64_t first_segment)
{
    const cb_problem *p = of_phase->problem;
    cb_packing packing = *of_phase;
    packing.bias = pass->padding_sums ? pass->padding_sums : of_phase->bias;
    for (int64_t group = 0; group < p->groups; group++)
        for (int64_t i = 0; i < d->panels.first_block[d->panels.parts]; i++)
            pack_block(d, &packing, pass, first_segment, group, &d->panels.blocks[i]);
    for (int64_t c = 0; pass->padding_sums && c < p->oc; c++) {
        of_phase->bias[c] += pass->padding_sums[c];
        pass->padding_sums[c] = -pass->padding_sums[c];
    }
}

static cb_range shifted(cb_range range, int64_t by)
{
    return (cb_range){range.begin + by, range.end + by};
}

static void fill_passes(cb_dense_state *d, const void *filter)
{
    const cb_problem *p = &d->blocking.layer;
    const cb_window *w = &d->blocking.window;
    cb_dense_pass *pass = d->passes;
    for (int64_t i = 0, first_segment = 0; i < w->phases; first_segment += d->phases[i++].segments) {
        const cb_window_phase *phase = &d->phases[i];
        const cb_packing packing = {&d->multiplier, w, p, filter, d->biases + i * p->oc};
        for (int64_t segment = 0; segment < phase->segments; segment++)
            d->segment_offsets[first_segment + segment] = cb_window_tap_offset(w, cb_segment_tap(w, phase, segment));
        for (int64_t j = 0, chunks = cb_dense_chunk_count(&d->blocking, phase); j < chunks; j++, pass++) {
            const cb_chunk own = cb_dense_chunk(&d->blocking, phase, j);
            *pass = (cb_dense_pass){
                .phase = phase,
                .chunk = {shifted(own.segments, first_segment), shifted(own.words, first_segment * w->segment_words)},
                .reach = cb_reach_of(w, phase->segments ? cb_segment_tap(w, phase, own.segments.begin) : 0),
                .bias = j ? NULL : (const float *)packing.bias,
                .is_last = j + 1 == chunks,
                .padding_sums = d->padding_sums ? d->padding_sums + (pass - d->passes) * p->oc : NULL};
            pass->stored_words = cb_stored_words(d->blocking.kernel, pass->chunk.words, pass - d->passes);
            pack_pass(d, &packing, pass, first_segment);
        }
    }
}

static cb_status allocate_passes(cb_dense_state *d)
{
    const cb_problem *p = &d->blocking.layer;
    const cb_window *w = &d->blocking.window;
    d->phases = cb_alloc(w->phases * sizeof *d->phases);
    if (!d->phases)
        return CB_NO_MEMORY;
    for (int64_t i = 0; i < w->phases; i++) {
        d->phases[i] = cb_window_phase_of(w, i);
        d->pass_count += cb_dense_chunk_count(&d->blocking, &d->phases[i]);
    }
    d->words = w->segments * w->segment_words + d->pass_count * d->blocking.kernel->trailer_words;
    d->passes = cb_alloc(d->pass_count * sizeof *d->passes);
    d->weights = cb_alloc(p->groups * d->panels.padded_channels * d->words * CB_WORD_BYTES);
    d->biases = cb_alloc((w->phases * p->oc + CB_CHANNEL_SLACK) * sizeof *d->biases);
    d->segment_offsets = cb_alloc((w->segments + 1) * sizeof *d->segment_offsets); /* a phase without taps reads one */
    const bool sums_padding = w->staging.skips != CB_SKIPS_NOTHING && d->multiplier.word_format.zero;
    d->padding_sums = sums_padding ? cb_alloc(d->pass_count * p->oc * sizeof *d->padding_sums) : NULL;
    if (!d->passes || !d->weights || !d->biases || !d->segment_offsets || (sums_padding && !d->padding_sums))
        return CB_NO_MEMORY;
    return CB_OK;
}

static cb_status prepare_passes(cb_dense_state *d, const cb_problem *p, const void *filter)
{
    const cb_dense_blocking *b = &d->blocking;
    if (allocate_passes(d) != CB_OK)
        return CB_NO_MEMORY;
    const uint32_t *channel_bias = d->epilogue.channel_bias;
    for (int64_t i = 0; i < b->window.phases * b->layer.oc; i++)
        d->biases[i] = channel_bias[b->merges_phases ? cb_unmerged_channel(p, i) : i % p->oc];
    void *merged = b->merges_phases ? cb_merged_filter(p, filter) : NULL;
    if (b->merges_phases && !merged)
        return CB_NO_MEMORY;
    fill_passes(d, merged ? merged : filter);
    free(merged);
    return CB_OK;
}

static void name_variant(cb_plan *plan, const cb_dense_state *d)
{
    static const char *const skipped[] = {
        [CB_SKIPS_NOTHING] = "", [CB_SKIPS_SLICES] = " padding=slices", [CB_SKIPS_TAPS] = " padding=skip"};
    const cb_dense_blocking *b = &d->blocking;
    const char *phases = b->merges_phases ? " phases=merged" : b->window.spreads ? " phases=apart" : "";
    cb_plan_set_variant(plan,
                        "%s %s %dx%d pixels=%" PRId64 " panels=%" PRId64 " chunks=%" PRId64 " split=%" PRId64 "%s%s%s",
                        d->multiplier.name, b->kernel->name, b->kernel->most_pixels[b->vectors - 1],
                        b->vectors * b->kernel->lanes, b->window.block_pixels, d->panels.blocks[0].panels, b->chunks,
                        b->parts, skipped[b->window.staging.skips], phases, cb_crossed_suffix(b->kernel));
}

static cb_status dense_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    cb_dense_state *d = plan->state = cb_alloc(sizeof *d);
    if (!d)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NHWC);
    d->multiplier = cb_vector_multiplier(&plan->request, weights->src_zero_point);
    d->blocking = cb_dense_block(&plan->request, &d->multiplier);
    const cb_dense_blocking *b = &d->blocking;
    const cb_window *w = &b->window;
    if (cb_panels_cut(&d->panels, b->kernel->lanes, cb_group_oc(&b->layer), b->parts, b->vectors, b->block_panels) !=
            CB_OK ||
        cb_epilogue_prepare(&d->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    d->pixel_offsets = cb_alloc(w->block_pixels * sizeof *d->pixel_offsets);
    if (!d->pixel_offsets || prepare_passes(d, p, weights->filter) != CB_OK)
        return CB_NO_MEMORY;
    for (int64_t pixel = 0; pixel < w->block_pixels; pixel++)
        d->pixel_offsets[pixel] = cb_window_pixel_offset(w, pixel);

    const bool keeps_sums = b->chunks > 1 || w->staging.skips != CB_SKIPS_NOTHING;
    const bool stores_all = d->epilogue.is_plain && b->has_long_runs;
    const int64_t kept_pixels = keeps_sums ? w->block_pixels : stores_all ? 0 : 2 * CB_FINISH_PIXELS;
    const int64_t overread = b->merges_phases ? CB_CHANNEL_SLACK : 0; /* a phase may start inside a vector */
    d->thread_bytes =
        w->staged_bytes + cb_round_up((kept_pixels * d->panels.widest_block + overread) * CB_WORD_BYTES, CB_ALIGNMENT);
    d->thread_bytes = cb_spaced_scratch(d->thread_bytes, 1, plan->request.target.threads);
    plan->workspace_bytes = d->thread_bytes * plan->request.target.threads;
    name_variant(plan, d);
    return CB_OK;
}

static void dense_release(cb_plan *plan)
{
    cb_dense_state *d = plan->state;
    if (!d)
        return;
    cb_panels_release(&d->panels);
    cb_epilogue_release(&d->epilogue);
    free(d->pixel_offsets);
    free(d->segment_offsets);
    free(d->phases);
    free(d->passes);
    free(d->weights);
    free(d->biases);
    free(d->padding_sums);
    free(d);
}

const cb_path cb_dense_path = {
    .name = "dense",
    .takes = CB_DENSE_TAKES,
    .prepare = dense_prepare,
    .run = cb_dense_run,
    .release = dense_release,
    .cycles = cb_dense_cycles,
};
