#include "algos/cpu/direct/lanes/scheme.h"

#include "algos/cpu/gemm/multiplier.h"
#include "algos/machine/model.h"
#include <math.h>

enum { MOST_WINDOW_BYTES = 8 << 20 }; /* only a vast stride or dilation needs more */

static int64_t gcd(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

int64_t cb_lanes_window_rows(const cb_lanes_scheme *s, int64_t rows)
{
    const cb_problem *p = &s->phases.plain;
    return ((rows - 1) * p->stride_h + (s->line_rows - 1) * s->rows_a_word * p->dilation_h) / s->y_step + 1;
}

int64_t cb_lanes_window_columns(const cb_lanes_scheme *s, int64_t columns)
{
    return (cb_max(columns, s->kernel->tile) - 1) * s->phases.plain.stride_w +
           (s->chunks * s->kernel->taps - 1) * s->word_gap + s->columns_a_word;
}

/* In issue slots of multiply-adds, for one line of one row. Under 8 sums, their latency shows. */
static double row_cost(const cb_lanes_scheme *s, const cb_lanes_rows_kernel *k, int64_t width)
{
    const double loads = (k->stride ? (k->tile - 1) * k->stride : k->tile - 1) + (1 + k->gap) * k->taps;
    const double chunk = k->taps * fmax(k->tile, (k->tile + 8) / 2.0) + 0.4 * loads + 2;
    return (double)(cb_div_up(width, k->tile) * cb_div_up(s->row_words, k->taps)) * chunk;
}

static void choose_kernel(const cb_request *request, cb_lanes_scheme *s, int64_t width)
{
    const cb_problem *p = &s->phases.plain;
    const int64_t widest = cb_setting_int(&request->settings, "lanes_tile", INT64_MAX);
    s->kernel = s->kernels->rows;
    for (const cb_lanes_rows_kernel *k = s->kernel; k->run; k++) {
        /* A zero weight would turn an infinity in the next column into NaN, which only wide kernels risk for speed. */
        const bool fits =
            k->stride == p->stride_w && s->word_gap == k->gap && (s->row_words % k->taps == 0 || p->kw > 7);
        if ((fits || !k->stride) && k->tile <= widest && row_cost(s, k, width) < row_cost(s, s->kernel, width))
            s->kernel = k;
    }
    s->chunks = cb_div_up(s->row_words, s->kernel->taps);
}

static void choose_channels(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &s->phases.plain;
    const int64_t ic = cb_group_ic(p), oc = cb_group_oc(p), groups = s->lanes / cb_max(ic, s->group_lanes);
    s->vector_ic = groups * ic;
    s->vector_oc = groups * oc;
    s->vectors = cb_div_up(p->groups, groups);
    s->moves_inputs = s->word_elems > 1 || ic != s->group_lanes;
    const bool fills_blocks = s->vector_oc == s->lanes && s->lanes % s->vector_ic == 0;
    const bool transposes = request->format == CB_NCHW && p->dtype == CB_F32;
    s->is_blocked = fills_blocks && request->format != CB_NHWC && !transposes;
    s->format = s->is_blocked ? cb_vector_format(request->target.isa) : transposes ? CB_NCHW : CB_NHWC;

    const bool has_spare_row = ic == 1 && p->kh > 1 && p->kh % s->word_elems != 0;
    s->rows_sharing = has_spare_row && p->stride_h * p->dilation_h * s->phases.h.count == 1 ? 2 : 1;
    s->rows_a_word = s->rows_sharing > 1 ? s->word_elems
                     : ic == 1           ? cb_div_up(p->kh, cb_div_up(p->kh, s->word_elems))
                                         : 1;
    const bool is_one_run = ic == 1 && p->kh == 1 && p->kw > 1 && p->dilation_w == 1;
    s->columns_a_word = is_one_run ? s->word_elems : 1;
    s->row_words = cb_div_up(p->kw, s->columns_a_word);
    s->word_gap = p->dilation_w * s->columns_a_word;
    s->line_rows = cb_div_up(p->kh, s->rows_a_word);
    s->y_step = s->rows_sharing * (s->line_rows == 1 ? p->stride_h : gcd(p->stride_h, s->rows_a_word * p->dilation_h));
}

static bool kernel_reads_src(const cb_lanes_scheme *s)
{
    return s->phases.plain.dtype == s->kernel->dtype && !s->moves_inputs && s->is_blocked;
}

static bool can_read_in_place(const cb_lanes_scheme *s, int64_t strip_columns)
{
    const cb_problem *p = &s->phases.plain;
    const int64_t last_strip = (cb_ow(p) - 1) / strip_columns * strip_columns,
                  edge = s->kernel->taps / 2 * s->kernel->gap;
    const int64_t past =
        last_strip * p->stride_w + cb_lanes_window_columns(s, cb_ow(p) - last_strip) - p->pad_left - p->iw;
    return kernel_reads_src(s) &&
           ((s->chunks == 1 && p->pad_left <= edge + (s->kernel->taps == CB_LANES_CAUSAL_TAPS) && past <= edge) ||
            (p->pad_left <= 0 && past <= 0));
}

/* Swaps in the same kernel for a half type, if there is one and it can do everything. */
static bool goes_straight_to_dst(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &s->phases.plain;
    cb_lanes_scheme own = *s;
    for (const cb_lanes_rows_kernel *k = CB_FOR_BF16(cb_lanes_halves, request->target.isa)->rows; k->run; k++)
        if (k->dtype == p->dtype && k->taps == s->kernel->taps && k->gap == s->kernel->gap &&
            k->stride == s->kernel->stride && k->tile == s->kernel->tile && s->depth == 1)
            own.kernel = k;
    if (request->problem.transposed || !cb_epilogue_fits_registers(p) || cb_ow(p) < own.kernel->tile ||
        !can_read_in_place(&own, cb_ow(p)))
        return false;
    s->kernel = own.kernel;
    return true;
}

/* The parts into which each of `planes` is cut so that all threads have the same count. */
static int64_t parts_for_threads(const cb_request *request, int64_t planes)
{
    const int64_t threads = request->target.threads;
    return planes < 8 * threads ? threads / gcd(threads, planes) : 1;
}

/* The window aims for half of L1, or a span of slices for a part of L2, but never so small that most of it is rim. */
static int64_t slice_budget(const cb_request *request, const cb_lanes_scheme *s)
{
    const int64_t slices = cb_span_d(&s->phases.plain);
    return cb_max(request->target.l1_bytes / 2, slices > 1 ? request->target.l2_bytes / 4 / slices : 0) /
           (s->lanes * CB_WORD_BYTES);
}

static int64_t least_rows(const cb_lanes_scheme *s)
{
    const cb_problem *p = &s->phases.plain;
    return cb_min(cb_oh(p), 1 + 3 * (cb_lanes_window_rows(s, 1) - 1) * s->y_step / p->stride_h);
}

/* Each end keeps a tile or more. A short row is cheaper to stage whole. */
static cb_range inside_of_row(const cb_lanes_scheme *s)
{
    enum { LEAST_COLUMNS = 384 };
    const cb_problem *p = &s->phases.plain;
    const int64_t tile = s->kernel->tile, spare = p->iw + p->pad_left - cb_lanes_window_columns(s, tile);
    const int64_t begin = cb_round_up(cb_div_up(cb_max(p->pad_left, 0), p->stride_w), tile);
    const int64_t clear = spare / p->stride_w + tile,
                  end = clear >= cb_ow(p) ? cb_ow(p) : cb_min(clear, cb_ow(p) - tile);
    return end - begin < LEAST_COLUMNS ? (cb_range){0} : (cb_range){begin, end};
}

static void choose_strips(const cb_request *request, cb_lanes_scheme *s)
{
    enum { LEAST_INPUT_COLUMNS = 64 };
    const cb_problem *p = &s->phases.plain;
    const int64_t ow = cb_ow(p), least = cb_max(LEAST_INPUT_COLUMNS, 3 * cb_span_w(p));
    const int64_t parts = s->is_one_row ? cb_min(parts_for_threads(request, p->n * s->vectors), p->iw / least) : 1;
    const int64_t fitting = cb_max(slice_budget(request, s) / cb_lanes_window_rows(s, least_rows(s)), least);
    s->strips = cb_div_up(ow, cb_setting_int(&request->settings, "lanes_columns", cb_div_up(fitting, p->stride_w)));
    s->strips = cb_round_up(s->strips, cb_max(parts, 1));
    choose_kernel(request, s, cb_div_up(ow, s->strips));
    s->strip_columns = cb_min(ow, cb_round_up(cb_div_up(ow, s->strips), s->kernel->tile));
    s->is_unbuffered = parts <= 1 && goes_straight_to_dst(request, s);
    s->reads_in_place = s->is_unbuffered || can_read_in_place(s, s->strip_columns);
    if (s->is_one_row && s->chunks == 1 && !s->reads_in_place && kernel_reads_src(s))
        s->inside = inside_of_row(s);
    if (s->is_unbuffered)
        s->strip_columns = ow;
    s->pitch = cb_round_up(cb_lanes_window_columns(s, s->strip_columns), s->rows_sharing);
    s->strips = cb_div_up(ow, s->strip_columns);
}

static void choose_bands(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &s->phases.plain;
    const int64_t oh = cb_oh(p), rim_rows = cb_lanes_window_rows(s, 1) - 1;
    int64_t rows = cb_max(least_rows(s), (slice_budget(request, s) / s->pitch - rim_rows) * s->y_step / p->stride_h);
    if (s->is_unbuffered && p->kd == 1)
        rows = oh;
    rows = cb_setting_int(&request->settings, "lanes_rows", rows);
    const int64_t planes = p->n * s->vectors * s->strips;
    s->slabs = s->has_slices ? cb_min(cb_od(p), parts_for_threads(request, planes * cb_div_up(oh, rows))) : 1;
    const int64_t parts = parts_for_threads(request, planes * s->slabs * (s->has_slices ? cb_div_up(oh, rows) : 1));
    s->band_rows = cb_round_up(cb_div_up(oh, cb_round_up(cb_div_up(oh, rows), parts)), s->rows_sharing);
    s->bands = cb_div_up(oh, s->band_rows);
    s->window_rows = s->reads_in_place ? 0 : cb_lanes_window_rows(s, s->band_rows);
}

static void choose_blocks(cb_lanes_scheme *s)
{
    enum { FINISH_PIXELS = 128, FINISH_COLUMNS = 64 /* few enough that prefetches stay in flight */ };
    const int64_t tiles = cb_div_up(FINISH_COLUMNS, s->kernel->tile);
    s->finish_columns = s->is_one_row ? cb_min(s->strip_columns, tiles * s->kernel->tile) : s->strip_columns;
    s->finish_rows = cb_min(s->band_rows, cb_div_up(FINISH_PIXELS, s->finish_columns));
}

static void choose_multiplier(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &s->phases.plain;
    const cb_isa isa = request->target.isa;
    const bool integer = cb_dtype_is_integer(p->dtype);
    s->kernels = integer ? CB_FOR_INTEGER(cb_lanes_integer, isa) : CB_FOR_ISA(cb_lanes_real, isa);
    s->word_elems = integer ? cb_word_format_for(isa, p->dtype, 0).elems : 1;
    s->multiplier_name = integer ? cb_integer_isa_name(isa) : cb_vector_isa_name(isa);
    s->multiplier_cycles = integer ? cb_integer_cycles(isa) : 1;
#if defined(__x86_64__)
    const cb_multiplier dense = cb_vector_multiplier(request, 0);
    const int64_t dense_elems = CB_WORD_BYTES / (int64_t)cb_dtype_bytes(dense.staging.dtype);
    if ((dense.staging.dtype == CB_BF16 || request->has_7_bit_weights) && cb_group_ic(p) % dense_elems == 0) {
        s->kernels = integer ? &cb_lanes_integer_int7 : &cb_lanes_pairs;
        s->word_elems = dense_elems;
        s->multiplier_name = integer ? "avx2 int7" : dense.name;
        s->multiplier_cycles = dense.cycles;
    }
#endif
}

const char *cb_lanes_scheme_for(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &s->phases.plain;
    *s = (cb_lanes_scheme){.phases = cb_subpixel_of(&request->problem),
                           .has_slices = cb_is_3d(&request->problem),
                           .lanes = cb_lanes(request->target.isa)};
    s->is_one_row = !s->has_slices && cb_is_1d(p);
    choose_multiplier(request, s);
    s->depth = cb_div_up(cb_group_ic(p), s->word_elems);
    s->group_lanes = cb_round_up(cb_group_oc(p), s->depth);
    if (p->groups == 1 || cb_max(cb_group_ic(p), s->group_lanes) > s->lanes)
        return "needs groups that are no wider than a vector";
    const char *reason = cb_subpixel_declines(&s->phases);
    if (reason)
        return reason;
    choose_channels(request, s);
    choose_strips(request, s);
    choose_bands(request, s);
    choose_blocks(s);
    if ((double)cb_span_d(p) * (double)s->window_rows * (double)s->pitch * (double)(s->lanes * CB_WORD_BYTES) >
        MOST_WINDOW_BYTES)
        return "needs a smaller kernel, stride or dilation";
    return NULL;
}

static double share_along(int64_t inputs, int64_t taps, int64_t pad, int64_t dilation)
{
    const double lost = (double)cb_max(pad, 0) * (double)(pad + dilation) / (double)dilation / (double)(inputs * taps);
    return 1 - fmin(lost, 0.7);
}

double cb_share_of_taps_in_src(const cb_problem *p)
{
    return share_along(p->ih, p->kh, p->pad_top, p->dilation_h) * share_along(p->iw, p->kw, p->pad_left, p->dilation_w);
}

double cb_lanes_cycles(const cb_request *request)
{
    const cb_model *m = request->target.model;
    cb_lanes_scheme s;
    const cb_problem *p = &s.phases.plain;
    if (cb_lanes_scheme_for(request, &s))
        return INFINITY;
    /* Floats skip the rows of the padding, and some of its columns. */
    const double slots = s.multiplier_cycles * (cb_dtype_is_integer(p->dtype) ? 1 : sqrt(cb_share_of_taps_in_src(p)));
    const double sums = slots * (double)(p->kd * s.line_rows * s.depth) * row_cost(&s, s.kernel, cb_ow(p));
    const double strided = s.is_blocked ? 0 : m->lanes_strided_slots;
    const double piece =
        (double)s.window_rows * ((double)s.pitch * (m->lanes_stage_slots + strided) + m->lanes_row_slots) +
        m->lanes_piece_slots * (s.is_unbuffered && !s.is_one_row ? 1 : 3);
    const double output = (s.is_unbuffered ? 1 : m->lanes_finish_slots) + strided + (double)(p->kd * (s.depth - 1));
    const double plane = (double)(s.phases.count * cb_oh(p)) * (sums + output * (double)cb_ow(p)) +
                         (double)(s.strips * s.bands * cb_min(p->stride_d, cb_span_d(p))) * piece;
    return (double)(p->n * s.vectors * cb_od(p)) * plane / 2 / request->target.threads;
}
