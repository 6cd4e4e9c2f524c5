/* Packs the weights, and hands each block of pixels and part of the channels to the kernel. */
#include "algos/cpu/direct/amx/amx.h"

#include "algos/cpu/direct/amx/scheme.h"
#include "algos/cpu/direct/amx/split.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    cb_window_phase taps;
    cb_amx_layout layout;
    uint32_t *bias;
    int64_t channel_bytes, weights_at_bytes; /* the second is within a group's weights */
} amx_phase;

typedef struct {
    cb_amx_scheme scheme;
    cb_epilogue epilogue;
    amx_phase *phases;
    char *weights;
    int64_t group_bytes; /* of the weights */
    int64_t thread_bytes;
    bool skips_slices; /* of padding, which add nothing unless src has a zero point */
    cb_split split;    /* for f32 */
} amx_state;

static bool splits(const cb_amx_scheme *s)
{
    return s->merged.dtype == CB_F32;
}

static const char *amx_declines(const cb_request *request)
{
    enum { MOST_STRIDE = 64 }; /* each phase has tables of its own */
    const cb_problem *p = &request->problem;
    if (p->transposed && cb_max(p->stride_d, cb_max(p->stride_h, p->stride_w)) > MOST_STRIDE)
        return "needs a smaller stride";
    if (p->transposed && p->n * cb_dst_pixels(p) > INT32_MAX)
        return "needs fewer pixels";
    return request->target.isa == CB_ISA_AMX ? NULL : "needs AMX";
}

static const char *split_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (p->groups > 1 || p->ic % CB_SPLIT_CHANNELS)
        return "needs one group, with a multiple of 32 input channels";
    if (p->transposed && (cb_is_dilated(p) || p->kd < p->stride_d || p->kh < p->stride_h || p->kw < p->stride_w))
        return "needs taps in every phase";
    if (isinf(request->split_filter_cycles))
        return "needs weights further from the ends of f32's range";
    return cb_setting_is(&request->settings, "math", "f32") ? "needs math=split" : amx_declines(request);
}

/* Words that the step before has covered keep zero weights. */
static void pack_panel(const cb_amx_scheme *s, const cb_packing *packing, const cb_window_phase *phase,
                       cb_range channels, char *to)
{
    const int words = s->layout.step_words;
    for (int64_t step = 0; step < phase->segments * s->segment_steps; step++) {
        const int64_t tap = cb_segment_tap(&s->window, phase, step / s->segment_steps);
        for (int64_t first = channels.begin; first < channels.end; first += CB_AMX_LANES) {
            const cb_range tile = {first, cb_min(first + CB_AMX_LANES, channels.end)};
            for (int64_t i = 0, word = cb_amx_step_word(s, step); i < words; i++, word++) {
                if (splits(s))
                    cb_split_pack(packing->problem, packing->filter, tap, word, tile, to);
                else if (word >= step % s->segment_steps * words)
                    cb_multiplier_pack(packing, tap, word, tile, to);
                to += CB_AMX_LANES * CB_WORD_BYTES;
            }
        }
    }
}

/* `channel` counts within the group. */
static char *weights_of(const amx_state *a, const amx_phase *phase, int64_t group, int64_t channel)
{
    return a->weights + group * a->group_bytes + phase->weights_at_bytes + channel * phase->channel_bytes;
}

static void pack_groups(amx_state *a, const cb_multiplier *multiplier, const void *filter)
{
    const cb_amx_scheme *s = &a->scheme;
    const int64_t oc = cb_group_oc(&s->merged);
    for (const amx_phase *phase = a->phases; phase < a->phases + s->window.phases; phase++) {
        const cb_packing packing = {multiplier, &s->window, &s->merged, filter, phase->bias};
        for (int64_t group = 0; group < s->merged.groups; group++)
            for (int64_t c = 0; c < oc; c += CB_AMX_PANEL)
                pack_panel(s, &packing, &phase->taps,
                           (cb_range){group * oc + c, group * oc + cb_min(c + CB_AMX_PANEL, oc)},
                           weights_of(a, phase, group, c));
    }
}

/* The filter has a row for each output channel, or if transposed for each input channel. */
static cb_status pack_merged_groups(amx_state *a, const cb_multiplier *multiplier, const cb_problem *p,
                                    const char *filter)
{
    const int64_t together = p->groups / a->scheme.merged.groups, rows = p->transposed ? p->ic : p->oc;
    const int64_t row_bytes = cb_filter_elems(p) / rows * (int64_t)cb_dtype_bytes(cb_filter_dtype(p));
    char *merged = cb_alloc(rows * together * row_bytes);
    if (!merged)
        return CB_NO_MEMORY;
    for (int64_t row = 0; row < rows; row++)
        memcpy(merged + (row * together + row / (rows / p->groups) % together) * row_bytes, filter + row * row_bytes,
               row_bytes);
    pack_groups(a, multiplier, merged);
    free(merged);
    return CB_OK;
}

/* Turns the pixels of the first block into those of dst. */
static void aim_pairs(const cb_amx_scheme *s, const amx_phase *phase)
{
    for (cb_amx_pair *pair = phase->layout.pairs; pair < phase->layout.pairs + cb_div_up(s->tiles, 2); pair++) {
        for (int32_t *pixel = pair->pixels; pixel < pair->pixels + CB_COUNT(pair->pixels); pixel++) {
            if (*pixel < 0)
                continue;
            const cb_dst_run run = cb_dst_run_at(&s->window, &phase->taps, *pixel, 1);
            *pixel = run.kept ? (int32_t)run.dst_pixel : -1;
        }
    }
}

static int64_t step_offset(const cb_amx_scheme *s, const cb_window_phase *phase, int64_t step)
{
    const int64_t tap = cb_segment_tap(&s->window, phase, step / s->segment_steps);
    return cb_window_tap_offset(&s->window, tap) + cb_amx_step_word(s, step) * CB_WORD_BYTES;
}

/* A phase without taps takes one step, whose weights are zero. */
static cb_status prepare_phase(const amx_state *a, int64_t index, amx_phase *phase)
{
    const cb_amx_scheme *s = &a->scheme;
    cb_amx_layout *l = &phase->layout;
    phase->taps = cb_window_phase_of(&s->window, index);
    *l = s->layout;
    l->steps = cb_max(1, phase->taps.segments * s->segment_steps);
    l->step_offsets = cb_alloc(l->steps * sizeof *l->step_offsets);
    l->pairs = cb_alloc(cb_div_up(s->tiles, 2) * sizeof *l->pairs);
    phase->bias = cb_alloc((s->merged.oc + CB_CHANNEL_SLACK) * sizeof *phase->bias);
    if (!l->step_offsets || !l->pairs || !phase->bias)
        return CB_NO_MEMORY;
    l->bias = memcpy(phase->bias, a->epilogue.channel_bias, s->merged.oc * sizeof *phase->bias);
    phase->channel_bytes = l->steps * l->step_words * CB_WORD_BYTES;
    for (int64_t step = 0; step < phase->taps.segments * s->segment_steps; step++)
        l->step_offsets[step] = step_offset(s, &phase->taps, step);
    cb_amx_lay_tiles(&s->window, l);
    aim_pairs(s, phase);
    return CB_OK;
}

static cb_status prepare_phases(amx_state *a)
{
    const cb_amx_scheme *s = &a->scheme;
    a->phases = cb_alloc(s->window.phases * sizeof *a->phases);
    if (!a->phases)
        return CB_NO_MEMORY;
    for (int64_t i = 0; i < s->window.phases; i++) {
        if (prepare_phase(a, i, &a->phases[i]) != CB_OK)
            return CB_NO_MEMORY;
        a->phases[i].weights_at_bytes = a->group_bytes;
        a->group_bytes += cb_round_up(cb_group_oc(&s->merged), CB_AMX_LANES) * a->phases[i].channel_bytes;
    }
    for (amx_phase *phase = a->phases; phase < a->phases + s->window.phases; phase++)
        phase->layout.panel_weight_bytes = s->bundle > 1 ? a->group_bytes : CB_AMX_PANEL * phase->channel_bytes;
    a->weights = cb_alloc(s->merged.groups * a->group_bytes);
    return a->weights ? CB_OK : CB_NO_MEMORY;
}

static cb_status amx_prepare(cb_plan *plan, const cb_weights *weights)
{
    const cb_problem *p = &plan->request.problem;
    if (!cb_amx_is_granted())
        return cb_fail(CB_DECLINED, "Linux refuses AMX to this process, so it needs isa=avx512");
    amx_state *a = plan->state = cb_alloc(sizeof *a);
    if (!a)
        return CB_NO_MEMORY;
    cb_plan_set_format(plan, CB_NHWC);
    const cb_multiplier multiplier = cb_amx_multiplier(&plan->request, weights->src_zero_point);
    const cb_amx_scheme *s = &a->scheme;
    a->scheme = cb_amx_scheme_for(&plan->request, multiplier.staging);
    a->skips_slices = s->window.z.taps > 1 && !multiplier.word_format.zero;
    if (cb_epilogue_prepare(&a->epilogue, plan, weights) != CB_OK || prepare_phases(a) != CB_OK)
        return CB_NO_MEMORY;
    a->thread_bytes = cb_spaced_scratch(s->bundle * s->window.staged_bytes, 1, plan->request.target.threads);
    plan->workspace_bytes = a->thread_bytes * plan->request.target.threads;
    if (splits(s) &&
        cb_split_prepare(&a->split, plan, &s->window, &a->epilogue, weights->filter, &a->thread_bytes) != CB_OK)
        return CB_NO_MEMORY;
    cb_plan_set_variant(plan, "amx %s%dx%d pixels=%" PRId64 " panels=%" PRId64 " split=%" PRId64,
                        splits(s) ? "3xbf16 " : "", s->layout.rows, s->layout.step_words, s->window.block_pixels,
                        cb_min(s->block_panels, s->bundle * s->panels), s->parts);
    return pack_merged_groups(a, &multiplier, p, weights->filter);
}

/* Leaves out the first and last taps of depth where they are padding for the whole block. */
static cb_range steps_to_take(const amx_state *a, const amx_phase *phase, const cb_block *block)
{
    const cb_window_axis *z = &a->scheme.window.z;
    const cb_phase_axis *own = &phase->taps.z;
    if (!a->skips_slices || !phase->taps.segments)
        return (cb_range){0, phase->layout.steps};
    const int64_t first = block->slices.begin * z->stride, last = (block->slices.end - 1) * z->stride;
    int64_t begin = 0, end = own->taps;
    while (end - begin > 1 && last + cb_tap_input(z, own->first_tap + begin * own->tap_step) < 0)
        begin++;
    while (end - begin > 1 && first + cb_tap_input(z, own->first_tap + (end - 1) * own->tap_step) >= z->inputs)
        end--;
    const int64_t tap_steps = phase->layout.steps / own->taps;
    return (cb_range){begin * tap_steps, end * tap_steps};
}

/* From the first pixel of dst that a block has in a phase to its last. It may be empty. */
static cb_range dst_pixels(const cb_window *w, const cb_window_phase *phase, const cb_block *block)
{
    const int64_t first = cb_dst_run_at(w, phase, block->first_pixel, 1).dst_pixel;
    const int64_t columns = block->columns.end - block->columns.begin;
    for (int64_t row = block->pixels - columns; row >= 0; row -= columns) {
        const cb_dst_run run = cb_dst_run_at(w, phase, block->first_pixel + row, columns);
        if (run.kept)
            return (cb_range){first, run.dst_pixel + (run.kept - 1) * w->x.dst_step + 1};
    }
    return (cb_range){first, first};
}

/* `args` has all that the phases share. */
static void run_phase(const amx_state *a, const amx_phase *phase, const cb_block *block, cb_amx_args args)
{
    const cb_window *w = &a->scheme.window;
    const cb_range kept = dst_pixels(w, &phase->taps, block);
    if (kept.begin == kept.end)
        return;
    /* The tiles cover a whole block. In src itself a shorter one starts early, so as not to read past its end. */
    const int64_t early = w->in_place && !splits(&a->scheme) ? w->block_pixels - block->pixels : 0;
    const int64_t origin =
        cb_dst_run_at(w, &phase->taps, block->first_pixel - early, 1).dst_pixel - phase->taps.dst_pixel;
    args.layout = &phase->layout;
    args.src = block->src - early * phase->layout.row_stride_bytes;
    args.steps = steps_to_take(a, phase, block);
    args.pixels = (cb_range){kept.begin - origin, kept.end - origin};
    args.dst_at = origin * args.dst_stride_elems;
    while (phase->layout.pairs[args.pairs - 1].pixels[0] >= args.pixels.end)
        args.pairs--;
    cb_amx_run_block(&args);
}

static void run_item(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const amx_state *a = job->plan->state;
    const cb_amx_scheme *s = &a->scheme;
    const cb_window *w = &s->window;
    const cb_problem *p = &s->merged;
    const cb_range groups = cb_share(p->groups, item / w->blocks / s->parts, s->bundles);
    const int64_t group = groups.begin, oc = cb_group_oc(p);
    const cb_range panels = cb_share(s->panels, item / w->blocks % s->parts, s->parts);
    const int64_t channel = panels.begin * CB_AMX_PANEL;
    char *staged = a->thread_bytes ? (char *)job->buffers->workspace + thread * a->thread_bytes : NULL;
    cb_block block = cb_window_open_groups(w, job->buffers->src, item % w->blocks, groups, staged);
    const cb_range channels = {group * oc + channel, (groups.end - 1) * oc + cb_min(panels.end * CB_AMX_PANEL, oc)};
    float *loud_sums = splits(s) ? (float *)(staged + cb_split_scratch_bytes(w)) : NULL;
    if (splits(s)) {
        cb_loud_multiply(&a->split.loud, w, &block, channels, loud_sums);
        cb_split_block(&a->split, w, &block, staged);
    }
    if (splits(s) && !channel)
        cb_split_note(&a->split, w, job, thread, &block, staged);
    const bool block_follows = p->groups == 1 && (item + 1) % w->blocks;
    cb_amx_args args = {
        .epilogue = &a->epilogue,
        .buffers = job->buffers,
        .pairs = cb_div_up(s->tiles, 2),
        .channels = channels,
        .panels = (groups.end - groups.begin) * (panels.end - panels.begin),
        .block_panels = s->block_panels,
        .dst_stride_elems = p->oc,
        .next_src_bytes = block_follows ? block.next_bytes / w->phases : 0,
    };
    for (int64_t i = 0; i < w->phases; i++) {
        const bool is_last = i + 1 == w->phases;
        args.weights = weights_of(a, &a->phases[i], group, channel);
        args.next_weights =
            is_last && !block_follows ? NULL : weights_of(a, &a->phases[is_last ? 0 : i + 1], group, channel);
        args.next_src = block.next + i * args.next_src_bytes;
        run_phase(a, &a->phases[i], &block, args);
    }
    if (splits(s))
        cb_loud_finish(&a->split.loud, w, job, &a->epilogue, &block, channels, loud_sums);
}

/* A region of the split's watch is a pixel of the window. */
static void suspect_pixels(const cb_plan *plan, cb_region region, double excess, cb_repair_queue *queue)
{
    (void)excess;
    const amx_state *a = plan->state;
    const cb_window *w = &a->scheme.window;
    for (const amx_phase *phase = a->phases; phase < a->phases + w->phases; phase++) {
        const cb_dst_run run = cb_dst_run_at(w, &phase->taps, region.image * a->split.watch.regions + region.index, 1);
        if (run.kept)
            cb_repair_pixel(queue, run.dst_pixel);
    }
}

static cb_status amx_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const amx_state *a = plan->state;
    const cb_amx_scheme *s = &a->scheme;
    const cb_call call = {plan, buffers};
    if (splits(s))
        cb_outliers_start(&a->split.watch, buffers->workspace);
    cb_team_each(plan->request.target.threads, cb_amx_items(s), run_item, &call);
    if (splits(s))
        cb_repair_run(&a->split.repair, &a->split.watch, &call, suspect_pixels);
    return CB_OK;
}

static void amx_release(cb_plan *plan)
{
    amx_state *a = plan->state;
    if (!a)
        return;
    cb_epilogue_release(&a->epilogue);
    cb_split_release(&a->split);
    for (int64_t i = 0; a->phases && i < a->scheme.window.phases; i++) {
        free(a->phases[i].layout.step_offsets);
        free(a->phases[i].layout.pairs);
        free(a->phases[i].bias);
    }
    free(a->phases);
    free(a->weights);
    free(a);
}

const cb_path cb_amx_path = {
    .name = "amx",
    .takes = "dtype=bf16 " CB_TAKES_INTEGERS CB_TAKES_CPU_EPILOGUE "depth transposed ",
    .declines = amx_declines,
    .prepare = amx_prepare,
    .run = amx_run,
    .release = amx_release,
    .cycles = cb_amx_cycles,
};

const cb_path cb_split_path = {
    .name = "split",
    .takes = CB_TAKES_CPU_EPILOGUE "depth transposed ",
    .declines = split_declines,
    .prepare = amx_prepare,
    .run = amx_run,
    .release = amx_release,
    .cycles = cb_split_cycles,
};
