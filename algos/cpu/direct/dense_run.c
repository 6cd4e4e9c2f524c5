/* The order of the dense path's work: blocks of pixels, blocks of panels, phases, then chunks of the sum. */
#include "algos/cpu/direct/dense_state.h"
#include "algos/cpu/direct/merged_phases.h"
#include "algos/machine/team.h"

/* A block of pixels times a block of panels. */
typedef struct {
    const cb_dense_state *state;
    const cb_call *job;
    const cb_block *pixels;
    const cb_panel_block *panels;
    int64_t channel; /* the first */
    int64_t dst_pixel_elems;
    float *scratch;
} piece;

/* Runs the strip over `pixels` of the block, from the bias or from the sums so far. */
static void multiply(const piece *of, const cb_dense_pass *pass, cb_strip *strip, int64_t first, int64_t pixels)
{
    const cb_panel_block *block = of->panels;
    const cb_tiles tiles = cb_split_pixels(of->state->blocking.kernel, pixels, block->vectors);
    strip->pixel_offsets = of->state->pixel_offsets + first;
    strip->start = pass->bias ? pass->bias + of->channel : of->scratch + first * block->padded_channels;
    strip->start_stride_elems = pass->bias ? 0 : block->padded_channels;
    cb_strip_run(strip, &tiles);
}

static cb_dst_run dst_run_at(const piece *of, const cb_dense_pass *pass, int64_t pixel, int64_t end)
{
    return cb_dst_run_at(&of->state->blocking.window, pass->phase, of->pixels->first_pixel + pixel, end - pixel);
}

/* The sums of `pixels` lie at the start of the scratch. */
static void finish(const piece *of, const cb_dense_pass *pass, cb_range pixels)
{
    const cb_dense_state *d = of->state;
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
        const cb_dst_run run = dst_run_at(of, pass, pixel, pixels.end);
        const cb_sums sums = {.sums = of->scratch + (pixel - pixels.begin) * of->panels->padded_channels,
                              .pixels = run.kept,
                              .channels = of->panels->channels,
                              .sums_stride_elems = of->panels->padded_channels,
                              .first_channel = of->channel,
                              .dst_at = run.dst_pixel * of->dst_pixel_elems + of->channel,
                              .dst_stride_elems = d->blocking.window.x.dst_step * of->dst_pixel_elems};
        if (d->blocking.merges_phases)
            cb_finish_merged(&d->epilogue, of->job, &sums, run.dst_pixel);
        else if (run.kept)
            d->epilogue.finish(&d->epilogue, of->job->buffers, &sums);
        pixel += run.pixels;
    }
}

static int64_t pixels_to_finish(int64_t left)
{
    return left < 2 * CB_FINISH_PIXELS ? left : CB_FINISH_PIXELS;
}

/* A last pass whose sums cannot go straight to dst. */
static void run_and_finish(const piece *of, const cb_dense_pass *pass, cb_strip *strip, cb_range pixels)
{
    strip->out = of->scratch;
    strip->out_stride_elems = of->panels->padded_channels;
    while (pixels.begin < pixels.end) {
        const int64_t count = pixels_to_finish(pixels.end - pixels.begin);
        multiply(of, pass, strip, pixels.begin, count);
        finish(of, pass, (cb_range){pixels.begin, pixels.begin + count});
        pixels.begin += count;
    }
}

/* A last pass whose sums are finished where they lie in an f32 dst, so that its trip from memory overlaps the products.
 */
static void run_and_finish_in_dst(const piece *of, const cb_dense_pass *pass, cb_strip *strip, cb_range pixels)
{
    const cb_dense_state *d = of->state;
    const int64_t stride_elems = d->blocking.window.x.dst_step * of->dst_pixel_elems;
    strip->out_stride_elems = stride_elems;
    strip->out_ahead_elems = d->blocking.kernel->most_pixels[of->panels->vectors - 1] * stride_elems;
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
        const cb_dst_run run = dst_run_at(of, pass, pixel, pixel + pixels_to_finish(pixels.end - pixel));
        const int64_t dst_at = run.dst_pixel * of->dst_pixel_elems + of->channel;
        if (run.kept) {
            strip->out = (float *)of->job->buffers->dst + dst_at;
            multiply(of, pass, strip, pixel, run.kept);
            d->epilogue.finish(&d->epilogue, of->job->buffers,
                               &(cb_sums){.sums = strip->out,
                                          .pixels = run.kept,
                                          .channels = of->panels->channels,
                                          .sums_stride_elems = stride_elems,
                                          .first_channel = of->channel,
                                          .dst_at = dst_at,
                                          .dst_stride_elems = stride_elems});
        }
        pixel += run.pixels;
    }
}

/* Gives each row of the tile its own stretch of dst. Memory takes several streams of stores a third faster than one.
 * An odd count of pixels keeps them in different sets of the cache. Returns the pixels done, and moves `out` past them.
 */
static int64_t multiply_in_streams(const piece *of, const cb_dense_pass *pass, cb_strip *strip, int64_t first,
                                   int64_t pixels)
{
    enum { LEAST_STRETCH_PIXELS = 16, AHEAD_ELEMS = 64 };
    const cb_strip_kernel *kernel = of->state->blocking.kernel;
    const int vectors = of->panels->vectors, rows = kernel->most_pixels[vectors - 1];
    const int64_t stretch = (pixels / rows - 1) | 1;
    if (stretch < LEAST_STRETCH_PIXELS)
        return 0;
    int64_t offsets[CB_TILE_PIXELS];
    cb_strip tile = *strip;
    tile.pixel_offsets = offsets;
    tile.start = pass->bias + of->channel;
    tile.start_stride_elems = 0;
    tile.out_stride_elems *= stretch;
    tile.out_ahead_elems = AHEAD_ELEMS;
    for (int64_t i = 0; i < stretch; i++, tile.out += strip->out_stride_elems) {
        for (int row = 0; row < rows; row++)
            offsets[row] = of->state->pixel_offsets[first + row * stretch + i];
        kernel->run[vectors - 1][rows - 1](&tile, (cb_range){0, rows});
    }
    strip->out += rows * tile.out_stride_elems;
    return rows * stretch;
}

/* A last pass whose tiles store to dst, as f32 or narrowed. */
static void run_into_dst(const piece *of, const cb_dense_pass *pass, cb_strip *strip, cb_range pixels)
{
    const cb_dense_state *d = of->state;
    const int64_t stride_elems = d->blocking.window.x.dst_step * of->dst_pixel_elems;
    strip->last_lanes = of->panels->last_lanes;
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
        const cb_dst_run run = dst_run_at(of, pass, pixel, pixels.end);
        const int64_t dst_at = run.dst_pixel * of->dst_pixel_elems + of->channel;
        if (d->epilogue.dst_dtype == CB_F32) {
            cb_strip_aim_at_dst(strip, &d->epilogue, of->job->buffers, dst_at, stride_elems);
            strip->out_ahead_elems = d->blocking.kernel->most_pixels[of->panels->vectors - 1] * stride_elems;
        } else {
            const int64_t elem_bytes = (int64_t)cb_dtype_bytes(d->epilogue.dst_dtype);
            strip->out = of->scratch;
            strip->narrow.epilogue = &d->epilogue;
            strip->narrow.dst = (char *)of->job->buffers->dst + dst_at * elem_bytes;
            strip->narrow.first_channel = of->channel;
            strip->narrow.stride_bytes = stride_elems * elem_bytes;
        }
        const int64_t done = d->blocking.is_bound_by_stores ? multiply_in_streams(of, pass, strip, pixel, run.kept) : 0;
        if (run.kept > done)
            multiply(of, pass, strip, pixel + done, run.kept - done);
        pixel += run.pixels;
    }
}

static bool has_whole_vectors(const piece *of)
{
    return of->panels->channels == of->panels->padded_channels;
}

static bool tiles_can_finish(const piece *of)
{
    const cb_epilogue *e = &of->state->epilogue;
    return e->is_plain || (has_whole_vectors(of) && e->is_plain_but_for_z) ||
           cb_strip_narrows(of->state->blocking.kernel, e, of->panels->last_lanes);
}

/* `strip` has the pass's inputs and weights, and moves its prefetch on. */
static void run_pixels(const piece *of, const cb_dense_pass *pass, cb_strip *strip, cb_range pixels)
{
    const cb_dense_state *d = of->state;
    if (!pass->is_last) {
        strip->out = of->scratch + pixels.begin * of->panels->padded_channels;
        strip->out_stride_elems = of->panels->padded_channels;
        multiply(of, pass, strip, pixels.begin, pixels.end - pixels.begin);
    } else if (d->blocking.has_long_runs && tiles_can_finish(of)) {
        run_into_dst(of, pass, strip, pixels);
    } else if (d->blocking.has_long_runs && d->epilogue.dst_dtype == CB_F32 && has_whole_vectors(of)) {
        run_and_finish_in_dst(of, pass, strip, pixels);
    } else {
        run_and_finish(of, pass, strip, pixels);
    }
}

static void add_padding_sums(const piece *of, const cb_dense_pass *pass, cb_range pixels)
{
    const int64_t channels = of->panels->channels;
    const uint32_t *restrict added = pass->padding_sums + of->channel;
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel++) {
        uint32_t *restrict sums = (uint32_t *)of->scratch + pixel * of->panels->padded_channels;
        for (int64_t c = 0; c < channels; c++)
            sums[c] += added[c]; /* NOLINT(clang-analyzer-core.NullDereference): skipping always has scratch */
    }
}

/* Where a pass meets only padding, the first of a phase still starts the sums, and the last finishes them. */
static void run_padding(const piece *of, const cb_dense_pass *pass, const cb_strip *strip, cb_range pixels)
{
    cb_strip empty = {.src = strip->src,
                      .segment_offsets = strip->segment_offsets,
                      .segments = 1,
                      .weights = strip->weights,
                      .panels = strip->panels,
                      .last_lanes = of->state->blocking.kernel->lanes,
                      .start_as = strip->start_as};
    if (pass->bias)
        run_pixels(of, &(cb_dense_pass){.phase = pass->phase, .bias = pass->bias}, &empty, pixels);
    if (pass->padding_sums)
        add_padding_sums(of, pass, pixels);
    if (pass->is_last)
        run_pixels(of, &(cb_dense_pass){.phase = pass->phase, .is_last = true}, &empty, pixels);
}

static void run_skipping(const piece *of, const cb_dense_pass *pass, cb_strip *strip)
{
    const cb_window *w = &of->state->blocking.window;
    for (cb_tap_walk walk = cb_tap_walk_start(of->pixels, &pass->reach); cb_tap_walk_on(w, of->pixels, &walk);) {
        if (walk.in_src)
            run_pixels(of, pass, strip, walk.run);
        else if (pass->bias || pass->padding_sums || pass->is_last)
            run_padding(of, pass, strip, walk.run);
    }
}

static void run_block(const cb_call *job, const cb_block *pixels, int64_t group, const cb_panel_block *block,
                      void *scratch)
{
    const cb_dense_state *d = job->plan->state;
    const cb_dense_blocking *b = &d->blocking;
    const cb_problem *p = &b->layer;
    const piece whole = {d, job, pixels, block, group * cb_group_oc(p) + block->first, p->oc, scratch};
    const cb_tiles tiles = cb_split_pixels(b->kernel, pixels->pixels, block->vectors);
    const float *weights = cb_dense_weights(d, group, block);
    for (const cb_dense_pass *pass = d->passes; pass < d->passes + d->pass_count; pass++) {
        const cb_chunk chunk = pass->chunk;
        cb_strip strip = cb_block_strip(b->kernel, block, &tiles);
        strip.src = pixels->src + chunk.words.begin % b->window.segment_words * CB_WORD_BYTES;
        strip.segment_offsets = d->segment_offsets + chunk.segments.begin;
        strip.segments = chunk.segments.end - chunk.segments.begin;
        strip.words = (chunk.words.end - chunk.words.begin) / strip.segments;
        strip.weights = weights + pass->stored_words.begin * block->padded_channels;
        strip.start_as = d->multiplier.sums_in_f16 ? CB_START_LAST : CB_START_FIRST;
        strip.prefetch = (const char *)(weights + pass->stored_words.end * block->padded_channels);
        strip.has_far_weights = b->has_far_weights;
        if (b->weights_stay && strip.words) {
            const int64_t steps = tiles.count * block->panels * (chunk.words.end - chunk.words.begin);
            strip.prefetch = pixels->next;
            strip.prefetch_step_bytes = cb_min(pixels->next_bytes / steps + 1, CB_ALIGNMENT / 2);
        }
        if (b->window.staging.skips != CB_SKIPS_NOTHING)
            run_skipping(&whole, pass, &strip);
        else
            run_pixels(&whole, pass, &strip, (cb_range){0, pixels->pixels});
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
