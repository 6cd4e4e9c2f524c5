/* The order of the dense path's work: blocks of pixels, blocks of panels, then chunks of the sum. */
#include "algos/cpu/direct/dense_state.h"
#include "algos/cpu/direct/padding.h"
#include "algos/machine/team.h"

/* The last chunk of a block whose sums cannot go straight to dst. */
static void run_and_finish(const cb_call *job, cb_strip *strip, int vectors, cb_sums sums, float *scratch)
{
    const cb_dense_state *d = job->plan->state;
    for (int64_t left = sums.pixels; left; left -= sums.pixels) {
        sums.pixels = left < 2 * CB_FINISH_PIXELS ? left : CB_FINISH_PIXELS;
        const cb_tiles tiles = cb_split_pixels(d->blocking.kernel, sums.pixels, vectors);
        strip->out = scratch;
        cb_strip_run(strip, &tiles);
        d->epilogue.finish(&d->epilogue, job->buffers, &sums);
        strip->pixel_offsets += sums.pixels;
        strip->start += sums.pixels * strip->start_stride_elems;
        sums.dst_at += sums.pixels * sums.dst_stride_elems;
    }
}

/* A block of pixels times a block of panels. */
typedef struct {
    const cb_call *job;
    const cb_panel_block *panels;
    int64_t channel, dst_at; /* the first */
    float *scratch;
} piece;

/* `strip` has a chunk's inputs and weights, and moves its prefetch on. */
static void run_pixels(const piece *of, cb_strip *strip, int64_t chunk, cb_range pixels)
{
    const cb_dense_state *d = of->job->plan->state;
    const cb_dense_blocking *b = &d->blocking;
    const cb_problem *p = &of->job->plan->request.problem;
    const cb_panel_block *block = of->panels;
    const int64_t dst_at = of->dst_at + pixels.begin * p->oc;
    float *sums = b->chunks > 1 ? of->scratch + pixels.begin * block->padded_channels : of->scratch;
    strip->pixel_offsets = d->pixel_offsets + pixels.begin;
    strip->start = chunk ? sums : (const float *)d->epilogue.channel_bias + of->channel;
    strip->start_stride_elems = chunk ? block->padded_channels : 0;
    strip->out = sums;
    strip->out_stride_elems = block->padded_channels;
    const bool is_last = chunk + 1 == b->chunks;
    if (is_last && d->epilogue.is_plain) {
        strip->out = (float *)of->job->buffers->dst + dst_at;
        strip->out_stride_elems = p->oc;
        strip->out_ahead_elems = b->kernel->most_pixels[block->vectors - 1] * p->oc;
        strip->last_lanes = block->last_lanes;
        strip->clamp = d->epilogue.clamp;
    } else if (is_last && cb_strip_narrows(b->kernel, &d->epilogue, block->last_lanes)) {
        const int64_t elem_bytes = (int64_t)cb_dtype_bytes(p->dtype);
        strip->narrow.epilogue = &d->epilogue;
        strip->narrow.dst = (char *)of->job->buffers->dst + dst_at * elem_bytes;
        strip->narrow.first_channel = of->channel;
        strip->narrow.stride_bytes = p->oc * elem_bytes;
        strip->out_stride_elems = 0;
        strip->last_lanes = block->last_lanes;
    } else if (is_last) {
        const cb_sums all = {.sums = of->scratch,
                             .pixels = pixels.end - pixels.begin,
                             .channels = block->channels,
                             .sums_stride_elems = block->padded_channels,
                             .first_channel = of->channel,
                             .dst_at = dst_at,
                             .dst_stride_elems = p->oc};
        run_and_finish(of->job, strip, block->vectors, all, of->scratch);
        return;
    }
    const cb_tiles tiles = cb_split_pixels(b->kernel, pixels.end - pixels.begin, block->vectors);
    cb_strip_run(strip, &tiles);
}

static void add_padding_sums(const piece *of, int64_t chunk, cb_range pixels)
{
    const cb_dense_state *d = of->job->plan->state;
    const int64_t channels = of->panels->channels;
    const uint32_t *restrict added = d->padding_sums + chunk * of->job->plan->request.problem.oc + of->channel;
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel++) {
        uint32_t *restrict sums = (uint32_t *)of->scratch + pixel * of->panels->padded_channels;
        for (int64_t c = 0; c < channels; c++)
            sums[c] += added[c]; /* NOLINT(clang-analyzer-core.NullDereference): several chunks always have scratch */
    }
}

/* Where the tap is padding, the first chunk still starts the sums, and the last finishes them. */
static void run_tap(const piece *of, cb_strip *strip, int64_t chunk, int64_t tap, const cb_block *pixels)
{
    const cb_dense_state *d = of->job->plan->state;
    const cb_dense_blocking *b = &d->blocking;
    const int64_t words = strip->words;
    for (cb_tap_walk walk = cb_tap_walk_start(&b->window, pixels, tap); cb_tap_walk_on(&b->window, pixels, &walk);) {
        strip->words = walk.in_src ? words : 0;
        if (walk.in_src || chunk == 0)
            run_pixels(of, strip, chunk, walk.run);
        if (!walk.in_src && d->padding_sums)
            add_padding_sums(of, chunk, walk.run);
        if (!walk.in_src && chunk + 1 == b->chunks)
            run_pixels(of, strip, chunk, walk.run);
    }
}

static void run_block(const cb_call *job, const cb_block *pixels, int64_t group, const cb_panel_block *block,
                      void *scratch)
{
    const cb_dense_state *d = job->plan->state;
    const cb_dense_blocking *b = &d->blocking;
    const cb_problem *p = &job->plan->request.problem;
    const int64_t channel = group * cb_group_oc(p) + block->first;
    const piece whole = {job, block, channel, pixels->first_pixel * p->oc + channel, scratch};
    const cb_tiles tiles = cb_split_pixels(b->kernel, pixels->pixels, block->vectors);
    const float *weights = cb_dense_weights(d, group, block);
    for (int64_t i = 0; i < b->chunks; i++) {
        const cb_chunk chunk = cb_dense_chunk(b, i);
        cb_strip strip = cb_block_strip(b->kernel, block, &tiles);
        strip.src = pixels->src + chunk.words.begin % b->window.segment_words * CB_WORD_BYTES;
        strip.segment_offsets = d->segment_offsets + chunk.segments.begin;
        strip.segments = chunk.segments.end - chunk.segments.begin;
        strip.words = (chunk.words.end - chunk.words.begin) / strip.segments;
        strip.weights = weights + chunk.words.begin * block->padded_channels;
        strip.start_as = d->multiplier.sums_in_f16 ? CB_START_LAST : CB_START_FIRST;
        strip.prefetch = (const char *)(weights + chunk.words.end * block->padded_channels);
        strip.has_far_weights = b->has_far_weights;
        if (b->weights_stay) {
            const int64_t steps = tiles.count * block->panels * (chunk.words.end - chunk.words.begin);
            strip.prefetch = pixels->next;
            strip.prefetch_step_bytes = cb_min(pixels->next_bytes / steps + 1, CB_ALIGNMENT / 2);
        }
        if (b->window.staging.skips_padding)
            run_tap(&whole, &strip, i, chunk.segments.begin, pixels);
        else
            run_pixels(&whole, &strip, i, (cb_range){0, pixels->pixels});
    }
}

static void run_item(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const cb_dense_state *d = job->plan->state;
    const cb_window *w = &d->blocking.window;
    const int64_t part = item / w->blocks % d->panels.parts, group = item / w->blocks / d->panels.parts;
    char *scratch = d->thread_bytes ? (char *)job->buffers->workspace + thread * d->thread_bytes : NULL;
    const cb_block pixels = cb_window_open(w, job->buffers->src, item % w->blocks, group, scratch);
    for (int64_t i = d->panels.first_block[part]; i < d->panels.first_block[part + 1]; i++)
        run_block(job, &pixels, group, &d->panels.blocks[i], scratch ? scratch + w->staged_bytes : NULL);
}

cb_status cb_dense_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const cb_dense_state *d = plan->state;
    const int64_t items = plan->request.problem.groups * d->panels.parts * d->blocking.window.blocks;
    cb_team_each(plan->request.target.threads, items, run_item, &(cb_call){plan, buffers});
    return CB_OK;
}
