/* Packs the weights, and hands each block of pixels and part of the channels to the kernel. */
#include "algos/cpu/direct/amx/amx.h"

#include "algos/cpu/direct/amx/scheme.h"
#include "algos/machine/team.h"
#include "algos/plan.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    cb_amx_scheme scheme;
    cb_epilogue epilogue;
    char *weights;
    int64_t channel_bytes, group_bytes; /* of the weights */
    int64_t thread_bytes;
} amx_state;

static const char *amx_declines(const cb_request *request)
{
    return request->target.isa == CB_ISA_AMX ? NULL : "needs AMX";
}

/* Words that the step before has covered keep zero weights. */
static void pack_panel(amx_state *a, const cb_multiplier *multiplier, const void *filter, cb_range channels, char *to)
{
    const cb_amx_scheme *s = &a->scheme;
    const int words = s->layout.step_words;
    for (int64_t step = 0; step < s->layout.steps; step++) {
        for (int64_t first = channels.begin; first < channels.end; first += CB_AMX_LANES) {
            const cb_range tile = {first, cb_min(first + CB_AMX_LANES, channels.end)};
            for (int64_t i = 0, word = cb_amx_step_word(s, step); i < words; i++, word++) {
                if (word >= step % s->segment_steps * words)
                    cb_multiplier_pack(multiplier, &s->window, filter, step / s->segment_steps, word, tile, to,
                                       a->epilogue.channel_bias);
                to += CB_AMX_LANES * CB_WORD_BYTES;
            }
        }
    }
}

static void pack_groups(amx_state *a, const cb_multiplier *multiplier, const void *filter)
{
    const int64_t oc = cb_group_oc(&a->scheme.merged);
    for (int64_t group = 0; group < a->scheme.merged.groups; group++)
        for (int64_t c = 0; c < oc; c += CB_AMX_PANEL)
            pack_panel(a, multiplier, filter, (cb_range){group * oc + c, group * oc + cb_min(c + CB_AMX_PANEL, oc)},
                       a->weights + group * a->group_bytes + c * a->channel_bytes);
}

static cb_status pack_merged_groups(amx_state *a, const cb_multiplier *multiplier, const cb_problem *p,
                                    const char *filter)
{
    const int64_t together = p->groups / a->scheme.merged.groups;
    const int64_t channel_bytes = cb_products(p) * (int64_t)cb_dtype_bytes(cb_filter_dtype(p));
    char *merged = cb_alloc(p->oc * together * channel_bytes);
    if (!merged)
        return CB_NO_MEMORY;
    for (int64_t c = 0; c < p->oc; c++)
        memcpy(merged + (c * together + c / cb_group_oc(p) % together) * channel_bytes, filter + c * channel_bytes,
               channel_bytes);
    pack_groups(a, multiplier, merged);
    free(merged);
    return CB_OK;
}

static cb_status fill_tables(cb_amx_scheme *s)
{
    cb_amx_layout *l = &s->layout;
    l->step_offsets = cb_alloc(l->steps * sizeof *l->step_offsets);
    l->pairs = cb_alloc(cb_div_up(s->tiles, 2) * sizeof *l->pairs);
    if (!l->step_offsets || !l->pairs)
        return CB_NO_MEMORY;
    for (int64_t step = 0; step < l->steps; step++)
        l->step_offsets[step] =
            cb_window_segment_offset(&s->window, step / s->segment_steps) + cb_amx_step_word(s, step) * CB_WORD_BYTES;
    cb_amx_lay_tiles(&s->window, l);
    return CB_OK;
}

bool cb_amx_is_granted(void)
{
    enum { ARCH_REQ_XCOMP_PERM = 0x1023, TILE_DATA_STATE = 18 };
    return syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, TILE_DATA_STATE) == 0;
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
    a->channel_bytes = s->layout.steps * s->layout.step_words * CB_WORD_BYTES;
    a->group_bytes = cb_round_up(cb_group_oc(&s->merged), CB_AMX_LANES) * a->channel_bytes;
    a->weights = cb_alloc(s->merged.groups * a->group_bytes);
    if (!a->weights || fill_tables(&a->scheme) != CB_OK || cb_epilogue_prepare(&a->epilogue, plan, weights) != CB_OK)
        return CB_NO_MEMORY;
    a->thread_bytes = cb_spaced_scratch(s->window.staged_bytes, 1, plan->request.target.threads);
    plan->workspace_bytes = a->thread_bytes * plan->request.target.threads;
    cb_plan_set_variant(plan, "amx %dx%d pixels=%" PRId64 " panels=%" PRId64 " split=%" PRId64, s->layout.rows,
                        s->layout.step_words, s->window.block_pixels, cb_min(s->block_panels, s->panels), s->parts);
    return pack_merged_groups(a, &multiplier, p, weights->filter);
}

static void run_item(const void *context, int thread, int64_t item)
{
    const cb_call *job = context;
    const amx_state *a = job->plan->state;
    const cb_amx_scheme *s = &a->scheme;
    const cb_window *w = &s->window;
    const cb_problem *p = &s->merged;
    const int64_t group = item / w->blocks / s->parts, oc = cb_group_oc(p);
    const cb_range panels = cb_share(s->panels, item / w->blocks % s->parts, s->parts);
    char *staged = w->in_place ? NULL : (char *)job->buffers->workspace + thread * a->thread_bytes;
    const cb_block block = cb_window_open(w, job->buffers->src, item % w->blocks, group, staged);

    /* The tiles cover a whole block. In src itself a shorter one starts early, so as not to read past its end. */
    const int64_t early = w->in_place ? w->block_pixels - block.pixels : 0;
    cb_amx_args args = {
        .layout = &s->layout,
        .epilogue = &a->epilogue,
        .buffers = job->buffers,
        .src = block.src - early * s->layout.row_stride_bytes,
        .pairs = cb_div_up(s->tiles, 2),
        .pixels = {early, early + block.pixels},
        .channels = {group * oc + panels.begin * CB_AMX_PANEL, group * oc + cb_min(panels.end * CB_AMX_PANEL, oc)},
        .weights = a->weights + group * a->group_bytes + panels.begin * CB_AMX_PANEL * a->channel_bytes,
        .block_panels = s->block_panels,
        .dst_at = (block.first_pixel - early) * p->oc,
        .dst_stride_elems = p->oc,
        .next_src = block.next,
        .next_src_bytes = p->groups == 1 && (item + 1) % w->blocks ? block.next_bytes : 0,
    };
    while (s->layout.pairs[args.pairs - 1].pixels[0] >= args.pixels.end)
        args.pairs--;
    cb_amx_run_block(&args);
}

static cb_status amx_run(const cb_plan *plan, const cb_buffers *buffers)
{
    const cb_amx_scheme *s = &((const amx_state *)plan->state)->scheme;
    const int64_t items = s->merged.groups * s->parts * s->window.blocks;
    cb_team_each(plan->request.target.threads, items, run_item, &(cb_call){plan, buffers});
    return CB_OK;
}

static void amx_release(cb_plan *plan)
{
    amx_state *a = plan->state;
    if (!a)
        return;
    cb_epilogue_release(&a->epilogue);
    free(a->scheme.layout.step_offsets);
    free(a->scheme.layout.pairs);
    free(a->weights);
    free(a);
}

const cb_path cb_amx_path = {
    .name = "amx",
    .takes = "dtype=bf16 " CB_TAKES_INTEGERS CB_TAKES_CPU_EPILOGUE,
    .declines = amx_declines,
    .prepare = amx_prepare,
    .run = amx_run,
    .release = amx_release,
    .cycles = cb_amx_cycles,
};
