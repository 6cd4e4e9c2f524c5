#include "algos/cpu/direct/amx/scheme.h"

#include "algos/cpu/direct/amx/split.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/panels.h"
#include <math.h>
#include <string.h>

int64_t cb_amx_lay_tiles(const cb_window *w, const cb_amx_layout *l)
{
    int64_t tiles = 0, start = 0;
    for (int64_t pixel = 0; pixel < w->block_pixels; pixel++) {
        const int64_t offset = cb_window_pixel_offset(w, pixel);
        if (!tiles || (offset - start) % l->row_stride_bytes || (offset - start) / l->row_stride_bytes >= l->rows) {
            /* In src itself the last tile starts early, so as not to read past the end. */
            start = w->in_place ? cb_min(pixel, w->block_pixels - l->rows) * l->row_stride_bytes : offset;
            tiles++;
        }
        if (!l->pairs)
            continue;
        cb_amx_pair *pair = &l->pairs[(tiles - 1) / 2];
        const int second = (int)(tiles - 1) % 2;
        if (!pair->tiles)
            memset(pair->pixels, 0xff, sizeof pair->pixels);
        pair->tiles = 1 + second;
        pair->offsets_bytes[second] = start;
        pair->pixels[second * l->rows + (offset - start) / l->row_stride_bytes] = (int32_t)pixel;
    }
    return tiles;
}

/* For one step of one panel. A multiplication takes a cycle a row, unless it waits for the weights to load. */
static double step_cycles(const cb_model *m, int64_t tiles, int rows)
{
    return (double)cb_div_up(tiles, 2) * m->amx_pair_cycles + (double)tiles * (rows + m->amx_tile_cycles);
}

static void choose_rows(const cb_model *m, cb_amx_scheme *s)
{
    cb_amx_layout trial = s->layout;
    double least = INFINITY;
    for (trial.rows = (int)cb_min(CB_AMX_ROWS, s->window.block_pixels); trial.rows; trial.rows--) {
        const int64_t tiles = cb_amx_lay_tiles(&s->window, &trial);
        if (step_cycles(m, tiles, trial.rows) < least) {
            least = step_cycles(m, tiles, trial.rows);
            s->layout.rows = trial.rows;
            s->tiles = tiles;
        }
    }
}

/* The matrix unit outruns the caches, so threads split whatever leaves each the least to fetch. */
static int64_t choose_parts(const cb_problem *p, int64_t panels, int threads)
{
    int64_t best = 1;
    double least = INFINITY;
    for (int64_t parts = 1; parts <= cb_min(threads, panels) && p->groups % threads; parts++) {
        const double fetched = (double)cb_src_elems(p) / (double)threads * (double)parts +
                               (double)cb_filter_elems(p) / (double)panels * (double)cb_div_up(panels, parts);
        if (threads % parts == 0 && fetched < least) {
            least = fetched;
            best = parts;
        }
    }
    return best;
}

/* Up to a tile; or up to a panel, where that takes no more steps. */
static cb_problem merge_narrow_groups(cb_problem p)
{
    const int64_t in_panel = CB_AMX_PANEL / cb_group_oc(&p), row_taps = p.transposed || p.dilation_w > 1 ? 1 : p.kw;
    const int64_t row_bytes = in_panel * row_taps * cb_group_ic(&p) * (int64_t)cb_dtype_bytes(p.dtype);
    int64_t together = cb_max(1, row_bytes <= CB_AMX_ROWS * CB_WORD_BYTES ? in_panel : in_panel / 2);
    while (p.groups % together)
        together--;
    p.groups /= together;
    return p;
}

/* Threads that wrote the same pair of dst's lines would take it from each other, so they keep such groups together. */
static int64_t group_runs(const cb_problem *p)
{
    const int64_t group_bytes = cb_group_oc(p) * (int64_t)cb_dtype_bytes(cb_dst_dtype(p));
    return cb_group_oc(p) > CB_AMX_PANEL ? p->groups : cb_div_up(p->groups, cb_div_up(2 * CB_ALIGNMENT, group_bytes));
}

static int64_t choose_bundles(const cb_amx_scheme *s, const cb_target *target)
{
    enum { MOST_GROUPS = 16, MOST_L1S = 4 }; /* more gain nothing */
    const cb_window *w = &s->window;
    const int64_t groups = s->merged.groups;
    const int64_t most = cb_clamp(MOST_L1S * target->l1_bytes / cb_max(w->staged_bytes, 1), 1, MOST_GROUPS);
    return s->panels > 1 ? groups
                         : cb_min(groups, cb_filling_factor(cb_div_up(groups, most), w->blocks, target->threads));
}

static int64_t choose_pixels(const cb_request *request, const cb_problem *p, int64_t parts, int64_t sharers)
{
    const int64_t l2_bytes = request->target.l2_bytes, elem_bytes = (int64_t)cb_dtype_bytes(p->dtype);
    const int64_t pixels = cb_clamp(l2_bytes / 4 / (cb_pixel_inputs(p) * elem_bytes), 200, 1024);
    const bool weights_stay = p->groups == 1 && cb_filter_elems(p) * elem_bytes / parts <= l2_bytes / 4;
    return weights_stay ? cb_pixels_among_threads(request, sharers, pixels) : pixels;
}

cb_amx_scheme cb_amx_scheme_for(const cb_request *request, cb_staging staging)
{
    cb_amx_scheme s = {.merged = merge_narrow_groups(request->problem)};
    const cb_target *target = &request->target;
    const cb_settings *settings = &request->settings;
    const cb_problem *p = &s.merged;
    s.panels = cb_div_up(cb_group_oc(p), CB_AMX_PANEL);
    s.parts = cb_setting_int(settings, "split", choose_parts(p, s.panels, target->threads));
    s.parts = cb_min(s.parts, cb_min(target->threads, s.panels));

    const int64_t sharers = cb_pixel_sharers(request, group_runs(p), s.parts);
    const int64_t pixels = cb_setting_int(settings, "pixels", choose_pixels(request, p, s.parts, sharers));
    s.window = cb_window_plan(p, staging, pixels, sharers);
    const cb_window *w = &s.window;

    s.segment_steps = cb_div_up(w->segment_words, CB_AMX_ROWS);
    s.layout = (cb_amx_layout){.dtype = p->dtype,
                               .step_words = (int)cb_div_up(w->segment_words, s.segment_steps),
                               .row_stride_bytes = w->x.output_step * w->x.place_bytes,
                               .steps = w->segments * s.segment_steps,
                               .pixel_step = w->x.dst_step};
    choose_rows(target->model, &s);
    if (!w->in_place) /* for the rows of the last tile */
        s.window.staged_bytes += cb_round_up(s.layout.rows * s.layout.row_stride_bytes, CB_ALIGNMENT);
    s.bundles = choose_bundles(&s, target);
    s.bundle = cb_div_up(p->groups, s.bundles);
    s.layout.panel_channels = cb_min(cb_group_oc(p), CB_AMX_PANEL);
    s.layout.panel_src_bytes = s.bundle > 1 ? cb_window_group_bytes(w) : 0;

    const int64_t step_bytes = s.layout.step_words * CB_WORD_BYTES * CB_AMX_PANEL;
    s.panel_bytes = cb_window_fullest_phase(w).segments * s.segment_steps * step_bytes;
    /* Under many taps src stays in L1 by itself, so a panel that fits beside it is worth keeping there. */
    const bool keeps_panel = s.panel_bytes <= target->l1_bytes / 2 && cb_kernel_taps(p) >= 7 * w->phases;
    const int64_t block_bytes = s.bundle > 1 || keeps_panel ? target->l1_bytes / 2 : target->l2_bytes / 8;
    s.block_panels = cb_setting_int(settings, "panels", cb_max(1, block_bytes / s.panel_bytes));
    const int64_t weight_bytes = cb_div_up(s.panels, s.parts) * s.layout.steps * step_bytes;
    s.layout.streams_weights = cb_min(s.block_panels, s.bundle * s.panels) * s.panel_bytes > target->l1_bytes / 2;
    s.layout.prefetches_weights = weight_bytes > target->l2_bytes * 3 / 4;
    s.layout.prefetches_image =
        target->threads > 1 || (int64_t)cb_image_bytes(p) + weight_bytes > target->l2_bytes * 3 / 4;
    return s;
}

/* For one block and all the channels of a bundle. */
static double product_cycles(const cb_model *m, const cb_amx_scheme *s)
{
    const cb_window *w = &s->window;
    const double vectors = (double)cb_div_up(cb_group_oc(&s->merged), CB_AMX_LANES);
    const double share = w->z.block_outputs == 1 ? cb_mean_taps_in_src(&w->z) / (double)w->z.taps : 1;
    const double steps = share * (double)s->layout.steps + (double)w->phases;
    return (double)s->bundle * steps * step_cycles(m, s->tiles, s->layout.rows) * fmax(vectors / 2, 0.7);
}

static double other_cycles(const cb_model *m, const cb_amx_scheme *s)
{
    const cb_window *w = &s->window;
    const double vectors = (double)(s->bundle * cb_div_up(cb_group_oc(&s->merged), CB_AMX_LANES));
    return (double)w->phases * (vectors * (double)w->block_pixels * m->amx_finish_cycles + m->amx_block_cycles) +
           (double)(s->bundle * w->staged_bytes) * m->amx_staged_byte_cycles;
}

/* Every path pays for an activation's curve. Unlike `planar`, this one also does on the lanes that have no channel. */
static double empty_lane_cycles(const cb_model *m, const cb_amx_scheme *s)
{
    const cb_window *w = &s->window;
    const double empty_lanes = (double)(cb_round_up(cb_group_oc(&s->merged), CB_AMX_LANES) - cb_group_oc(&s->merged));
    return cb_act_only_clamps(s->merged.act)
               ? 0
               : (double)(s->bundle * w->phases * w->block_pixels) * empty_lanes / CB_AMX_LANES * m->loud_finish_cycles;
}

double cb_amx_cycles(const cb_request *request)
{
    const cb_model *m = request->target.model;
    const cb_amx_scheme s = cb_amx_scheme_for(request, cb_amx_multiplier(request, 0).staging);
    return (double)cb_div_up(cb_amx_items(&s), request->target.threads) *
           (product_cycles(m, &s) + other_cycles(m, &s) + empty_lane_cycles(m, &s)) / (double)s.parts;
}

/* Its rivals are vector kernels, whose estimates count what comes from beyond L2. */
double cb_split_cycles(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    const cb_amx_scheme s = cb_amx_scheme_for(request, cb_amx_multiplier(request, 0).staging);
    const cb_window *w = &s.window;
    const double parts = (double)s.parts, pixels = (double)w->block_pixels, image_bytes = cb_image_bytes(p);
    const double weight_bytes = (double)cb_filter_elems(p) * sizeof(float) / parts;
    const double block_bytes = cb_block_image_bytes(p, pixels * (double)w->phases, p->oc / s.parts);
    const double fetch = cb_weight_cycles(target, weight_bytes, block_bytes, s.parts, w->blocks) +
                         cb_fetch_cycles(target, block_bytes, image_bytes / target->threads + weight_bytes,
                                         image_bytes + weight_bytes * parts);
    /* A sum is never cut, so a very deep one loses its window from L2 while the next panel is fetched. */
    const double overflow = fmax(1, (double)(w->staged_bytes + 2 * s.panel_bytes) / (0.7 * (double)target->l2_bytes));
    const double work = (overflow * m->split_step_factor * product_cycles(m, &s) + other_cycles(m, &s)) / parts;
    const double splitting = (double)cb_split_scratch_bytes(w) * m->split_byte_cycles +
                             pixels * (m->split_pixel_cycles + (double)(cb_kernel_taps(p) + 4 * (w->phases - 1)));
    return (double)cb_div_up(s.parts * w->blocks, target->threads) * (cb_overlap_cycles(work, fetch) + splitting) +
           request->split_filter_cycles;
}
