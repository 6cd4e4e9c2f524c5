#include "algos/cpu/direct/dense.h"

#include "algos/cpu/direct/dense_state.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <stdlib.h>

static void pack_block(const cb_dense_state *d, const cb_problem *p, const void *filter, int64_t group,
                       const cb_panel_block *block)
{
    const cb_window *w = &d->blocking.window;
    const int64_t width = block->padded_channels / block->panels, first = group * cb_group_oc(p) + block->first;
    for (int64_t i = 0; i < d->blocking.chunks; i++) {
        const cb_range words = cb_dense_chunk(&d->blocking, i).words;
        uint32_t *corrections = d->padding_sums ? d->padding_sums + i * p->oc : d->epilogue.channel_bias;
        for (int64_t panel = 0; panel < block->panels; panel++) {
            const cb_range channels = {first + panel * width, first + cb_min((panel + 1) * width, block->channels)};
            for (int64_t word = words.begin; word < words.end; word++)
                cb_multiplier_pack(
                    &d->multiplier, w, filter, word / w->segment_words, word % w->segment_words, channels,
                    cb_dense_weights(d, group, block) + cb_panel_place(block, words, panel, word), corrections);
        }
        for (int64_t c = first; d->padding_sums && c < first + block->channels; c++) {
            ((uint32_t *)d->epilogue.channel_bias)[c] += corrections[c];
            corrections[c] = -corrections[c];
        }
    }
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
    if (cb_panels_cut(&d->panels, b->kernel->lanes, cb_group_oc(p), b->parts, b->vectors, b->block_panels) != CB_OK ||
        cb_epilogue_prepare(&d->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    d->words = w->segments * w->segment_words;
    d->weights = cb_alloc(p->groups * d->panels.padded_channels * d->words * CB_WORD_BYTES);
    d->pixel_offsets = cb_alloc(w->block_pixels * sizeof *d->pixel_offsets);
    d->segment_offsets = cb_alloc(w->segments * sizeof *d->segment_offsets);
    const bool sums_padding = w->staging.skips_padding && d->multiplier.word_format.zero;
    d->padding_sums = sums_padding ? cb_alloc(b->chunks * p->oc * sizeof *d->padding_sums) : NULL;
    if (!d->weights || !d->pixel_offsets || !d->segment_offsets || (sums_padding && !d->padding_sums))
        return CB_NO_MEMORY;

    for (int64_t pixel = 0; pixel < w->block_pixels; pixel++)
        d->pixel_offsets[pixel] = cb_window_pixel_offset(w, pixel);
    for (int64_t segment = 0; segment < w->segments; segment++)
        d->segment_offsets[segment] = cb_window_segment_offset(w, segment);
    for (int64_t group = 0; group < p->groups; group++)
        for (int64_t i = 0; i < d->panels.first_block[b->parts]; i++)
            pack_block(d, p, weights->filter, group, &d->panels.blocks[i]);

    const int64_t kept_pixels = b->chunks > 1 ? w->block_pixels : d->epilogue.is_plain ? 0 : 2 * CB_FINISH_PIXELS;
    d->thread_bytes = w->staged_bytes + cb_round_up(kept_pixels * d->panels.widest_block * CB_WORD_BYTES, CB_ALIGNMENT);
    d->thread_bytes = cb_spaced_scratch(d->thread_bytes, 1, plan->request.target.threads);
    plan->workspace_bytes = d->thread_bytes * plan->request.target.threads;
    cb_plan_set_variant(plan, "%s %s %dx%d pixels=%" PRId64 " panels=%" PRId64 " chunks=%" PRId64 " split=%" PRId64,
                        d->multiplier.name, b->kernel->name, b->kernel->most_pixels[b->vectors - 1],
                        b->vectors * b->kernel->lanes, w->block_pixels, d->panels.blocks[0].panels, b->chunks,
                        b->parts);
    if (w->staging.skips_padding)
        cb_plan_set_variant(plan, "%s padding=skip", plan->variant);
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
    free(d->weights);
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
