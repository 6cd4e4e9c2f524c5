#include "algos/direct/dense.h"

#include "algos/direct/blocking.h"
#include "algos/plan.h"
#include "algos/team.h"
#include <inttypes.h>
#include <stdlib.h>

/* Pixels between two calls of the finishing pass: their sums stay in L1, and every tile size divides them. */
enum { FINISH_PIXELS = 24 };

typedef struct {
    cb_unit unit;
    cb_dense_blocking blocking;
    cb_panels panels;
    cb_epilogue epilogue;
    int64_t *pixel_offsets, *segment_offsets;
    int64_t words; /* of one output */
    float *weights;
    int64_t thread_bytes; /* of workspace: the staged window, then sums */
} dense;

static float *block_weights(const dense *d, int64_t group, const cb_panel_block *block)
{
    return d->weights + (group * d->panels.padded_channels + block->first) * d->words;
}

static void pack_block(const dense *d, const cb_problem *p, const void *filter, int64_t group,
                       const cb_panel_block *block)
{
    const cb_window *w = &d->blocking.window;
    const int64_t width = block->padded_channels / block->panels, first = group * cb_group_oc(p) + block->first;
    for (int64_t i = 0; i < d->blocking.chunks; i++) {
        const cb_range words = cb_dense_chunk(&d->blocking, i).words;
        for (int64_t panel = 0; panel < block->panels; panel++) {
            const cb_range channels = {first + panel * width, first + cb_min((panel + 1) * width, block->channels)};
            for (int64_t word = words.begin; word < words.end; word++)
                cb_unit_pack(&d->unit, w, filter, word / w->segment_words, word % w->segment_words, channels,
                             block_weights(d, group, block) + cb_panel_place(block, words, panel, word),
                             d->epilogue.channel_bias);
        }
    }
}

static cb_status dense_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    dense *d = plan->state = cb_alloc(sizeof *d);
    if (!d)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NHWC);
    d->unit = cb_vector_unit(&plan->request, weights->src_zero_point);
    d->blocking = cb_dense_block(&plan->request, &d->unit);
    const cb_dense_blocking *b = &d->blocking;
    const cb_window *w = &b->window;
    if (cb_panels_cut(&d->panels, b->kernel->lanes, cb_group_oc(p), b->parts, b->vectors, b->block_panels) != CB_OK ||
        cb_epilogue_prepare(&d->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    d->words = w->segments * w->segment_words;
    d->weights = cb_alloc(p->groups * d->panels.padded_channels * d->words * CB_WORD_BYTES);
    d->pixel_offsets = cb_alloc(w->block_pixels * sizeof *d->pixel_offsets);
    d->segment_offsets = cb_alloc(w->segments * sizeof *d->segment_offsets);
    if (!d->weights || !d->pixel_offsets || !d->segment_offsets)
        return CB_NO_MEMORY;

    for (int64_t pixel = 0; pixel < w->block_pixels; pixel++)
        d->pixel_offsets[pixel] = cb_window_pixel_offset(w, pixel);
    for (int64_t segment = 0; segment < w->segments; segment++)
        d->segment_offsets[segment] = cb_window_segment_offset(w, segment);
    for (int64_t group = 0; group < p->groups; group++)
        for (int64_t i = 0; i < d->panels.first_block[b->parts]; i++)
            pack_block(d, p, weights->filter, group, &d->panels.blocks[i]);

    const int64_t kept_pixels = b->chunks > 1 ? w->block_pixels : d->epilogue.is_plain ? 0 : 2 * FINISH_PIXELS;
    d->thread_bytes = w->staged_bytes + cb_round_up(kept_pixels * d->panels.widest_block * CB_WORD_BYTES, CB_ALIGNMENT);
    plan->workspace_bytes = d->thread_bytes * plan->request.target.threads;
    cb_plan_set_variant(plan, "%s %s %dx%d pixels=%" PRId64 " panels=%" PRId64 " chunks=%" PRId64 " split=%" PRId64,
                        d->unit.name, b->kernel->name, b->kernel->most_pixels[b->vectors - 1],
                        b->vectors * b->kernel->lanes, w->block_pixels, d->panels.blocks[0].panels, b->chunks,
                        b->parts);
    return CB_OK;
}

/* The last chunk of a block whose sums cannot go straight to dst. */
static void run_and_finish(const cb_call *job, cb_strip *strip, int vectors, cb_sums sums, float *scratch)
{
    const dense *d = job->plan->state;
    for (int64_t left = sums.pixels; left; left -= sums.pixels) {
        sums.pixels = left < 2 * FINISH_PIXELS ? left : FINISH_PIXELS;
        const cb_tiles tiles = cb_split_pixels(d->blocking.kernel, sums.pixels, vectors);
        strip->out = scratch;
        cb_strip_run(strip, &tiles);
        d->epilogue.finish(&d->epilogue, job->buffers, &sums);
        strip->pixel_offsets += sums.pixels;
        strip->start += sums.pixels * strip->start_stride_elems;
        sums.dst_at += sums.pixels * sums.dst_stride_elems;
    }
}

static void run_block(const cb_call *job, const cb_block *pixels, int64_t group, const cb_panel_block *block,
                      float *scratch)
{
    const dense *d = job->plan->state;
    const cb_dense_blocking *b = &d->blocking;
    const cb_problem *p = &job->plan->request.problem;
    const int64_t channel = group * cb_group_oc(p) + block->first, dst_at = pixels->first_pixel * p->oc + channel;
    const cb_tiles tiles = cb_split_pixels(b->kernel, pixels->pixels, block->vectors);
    for (int64_t i = 0; i < b->chunks; i++) {
        const cb_chunk chunk = cb_dense_chunk(b, i);
        const int64_t segments = chunk.segments.end - chunk.segments.begin;
        const float *weights = block_weights(d, group, block);
        cb_strip strip = cb_block_strip(b->kernel, block, &tiles);
        strip.src = pixels->src + chunk.words.begin % b->window.segment_words * CB_WORD_BYTES;
        strip.pixel_offsets = d->pixel_offsets;
        strip.segment_offsets = d->segment_offsets + chunk.segments.begin;
        strip.segments = segments;
        strip.words = (chunk.words.end - chunk.words.begin) / segments;
        strip.weights = weights + chunk.words.begin * block->padded_channels;
        strip.start = i ? scratch : (const float *)d->epilogue.channel_bias + channel;
        strip.start_stride_elems = i ? block->padded_channels : 0;
        strip.start_as = d->unit.sums_in_f16 ? CB_START_LAST : CB_START_FIRST;
        strip.out = scratch;
        strip.out_stride_elems = block->padded_channels;
        strip.prefetch = (const char *)(weights + chunk.words.end * block->padded_channels);
        if (b->weights_stay) {
            const int64_t steps = tiles.count * block->panels * (chunk.words.end - chunk.words.begin);
            strip.prefetch = pixels->next;
            strip.prefetch_step_bytes = cb_min(pixels->next_bytes / steps + 1, CB_ALIGNMENT / 2);
        }
        if (i + 1 < b->chunks) {
            cb_strip_run(&strip, &tiles);
        } else if (d->epilogue.is_plain) {
            strip.out = (float *)job->buffers->dst + dst_at;
            strip.out_stride_elems = p->oc;
            strip.out_ahead_elems = b->kernel->most_pixels[block->vectors - 1] * p->oc;
            strip.last_lanes = block->last_lanes;
            strip.clamp = d->epilogue.clamp;
            cb_strip_run(&strip, &tiles);
        } else if (block->channels == block->padded_channels &&
                   cb_strip_narrows(b->kernel, &d->epilogue, block->vectors)) {
            const int64_t elem_bytes = (int64_t)cb_dtype_bytes(p->dtype);
            strip.narrow.epilogue = &d->epilogue;
            strip.narrow.dst = (char *)job->buffers->dst + dst_at * elem_bytes;
            strip.narrow.first_channel = channel;
            strip.narrow.stride_bytes = p->oc * elem_bytes;
            strip.out_stride_elems = 0;
            cb_strip_run(&strip, &tiles);
        } else {
            const cb_sums sums = {.sums = scratch,
                                  .pixels = pixels->pixels,
                                  .channels = block->channels,
                                  .sums_stride_elems = block->padded_channels,
                                  .first_channel = channel,
                                  .dst_at = dst_at,
                                  .dst_stride_elems = p->oc};
            run_and_finish(job, &strip, block->vectors, sums, scratch);
        }
    }
}

static void run_item(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const dense *d = job->plan->state;
    const cb_window *w = &d->blocking.window;
    const int64_t part = item / w->blocks % d->panels.parts, group = item / w->blocks / d->panels.parts;
    char *scratch = d->thread_bytes ? (char *)job->buffers->workspace + thread * d->thread_bytes : NULL;
    const cb_block pixels = cb_window_open(w, job->buffers->src, item % w->blocks, group, scratch);
    for (int64_t i = d->panels.first_block[part]; i < d->panels.first_block[part + 1]; i++)
        run_block(job, &pixels, group, &d->panels.blocks[i], scratch ? (float *)(scratch + w->staged_bytes) : NULL);
}

static cb_status dense_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const dense *d = plan->state;
    const int64_t items = plan->request.problem.groups * d->panels.parts * d->blocking.window.blocks;
    cb_team_each(plan->request.target.threads, items, run_item, &(cb_call){plan, buffers});
    return CB_OK;
}

static void dense_release(cb_plan *plan)
{
    dense *d = plan->state;
    if (!d)
        return;
    cb_panels_release(&d->panels);
    cb_epilogue_release(&d->epilogue);
    free(d->pixel_offsets);
    free(d->segment_offsets);
    free(d->weights);
    free(d);
}

const cb_algo cb_dense_path = {
    .name = "dense", .prepare = dense_prepare, .run = dense_run, .release = dense_release, .cycles = cb_dense_cycles};
