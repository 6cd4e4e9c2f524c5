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

int64_t cb_lanes_window_rows(const cb_problem *p, const cb_lanes_scheme *s, int64_t rows)
{
    return ((rows - 1) * p->stride_h + (s->line_rows - 1) * s->rows_a_word * p->dilation_h) / s->y_step + 1;
}

int64_t cb_lanes_window_columns(const cb_problem *p, const cb_lanes_scheme *s, int64_t columns)
{
    return (cb_max(columns, s->kernel->tile) - 1) * p->stride_w + (s->chunks * s->kernel->taps - 1) * p->dilation_w + 1;
}

/* In issue slots of multiply-adds, for one line of one row. Under 8 sums, their latency shows. */
static double row_cost(const cb_problem *p, const cb_lanes_rows_kernel *k, int64_t width)
{
    const double loads = (k->stride ? (k->tile - 1) * k->stride : k->tile - 1) + (1 + k->gap) * k->taps;
    const double chunk = k->taps * fmax(k->tile, (k->tile + 8) / 2.0) + 0.4 * loads + 2;
    return (double)(cb_div_up(width, k->tile) * cb_div_up(p->kw, k->taps)) * chunk;
}

static void choose_kernel(const cb_request *request, cb_lanes_scheme *s, int64_t width)
{
    const cb_problem *p = &request->problem;
    const int64_t widest = cb_setting_int(&request->settings, "lanes_tile", INT64_MAX);
    s->kernel = s->kernels->rows;
    for (const cb_lanes_rows_kernel *k = s->kernel; k->run; k++) {
        /* A zero weight would turn an infinity in the next column into NaN, which only wide kernels risk for speed. */
        const bool fits = k->stride == p->stride_w && p->dilation_w == k->gap && (p->kw % k->taps == 0 || p->kw > 7);
        if ((fits || !k->stride) && k->tile <= widest && row_cost(p, k, width) < row_cost(p, s->kernel, width))
            s->kernel = k;
    }
    s->chunks = cb_div_up(p->kw, s->kernel->taps);
}

static void choose_channels(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &request->problem;
    const int64_t ic = cb_group_ic(p), oc = cb_group_oc(p), groups = s->lanes / cb_max(ic, s->group_lanes);
    s->vector_ic = groups * ic;
    s->vector_oc = groups * oc;
    s->vectors = cb_div_up(p->groups, groups);
    s->moves_inputs = s->word_elems > 1 || ic != s->group_lanes;
    const bool fills_blocks = s->vector_oc == s->lanes && s->lanes % s->vector_ic == 0;
    s->format = fills_blocks && request->format != CB_NHWC ? cb_vector_format(request->target.isa) : CB_NHWC;

    s->rows_a_word = ic == 1 ? cb_div_up(p->kh, cb_div_up(p->kh, s->word_elems)) : 1;
    s->line_rows = cb_div_up(p->kh, s->rows_a_word);
    s->y_step = s->line_rows == 1 ? p->stride_h : gcd(p->stride_h, s->rows_a_word * p->dilation_h);
}

static bool can_read_in_place(const cb_problem *p, const cb_lanes_scheme *s, int64_t strip_columns)
{
    const int64_t last_strip = (cb_ow(p) - 1) / strip_columns * strip_columns,
                  edge = s->kernel->taps / 2 * s->kernel->gap;
    const int64_t past =
        last_strip * p->stride_w + cb_lanes_window_columns(p, s, cb_ow(p) - last_strip) - p->pad_left - p->iw;
    return p->dtype == s->kernel->dtype && !s->moves_inputs && s->format != CB_NHWC &&
           ((s->chunks == 1 && p->pad_left <= edge && past <= edge) || (!p->pad_left && past <= 0));
}

/* Swaps in the same kernel for a half type, if there is one and it can do everything. */
static bool goes_straight_to_dst(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &request->problem;
    cb_lanes_scheme own = *s;
    for (const cb_lanes_rows_kernel *k = CB_FOR_BF16(cb_lanes_halves, request->target.isa)->rows; k->run; k++)
        if (k->dtype == p->dtype && k->taps == s->kernel->taps && k->gap == s->kernel->gap &&
            k->stride == s->kernel->stride && k->tile == s->kernel->tile && s->depth == 1)
            own.kernel = k;
    if (!cb_epilogue_only_clamps(p) || cb_ow(p) < own.kernel->tile || !can_read_in_place(p, &own, cb_ow(p)))
        return false;
    s->kernel = own.kernel;
    return true;
}

/* The window aims for half of L1, but never so small that most of it is rim. */
static void choose_pieces(const cb_request *request, cb_lanes_scheme *s)
{
    enum { LEAST_INPUT_COLUMNS = 64, FINISH_PIXELS = 64 };
    const cb_problem *p = &request->problem;
    const int64_t oh = cb_oh(p), ow = cb_ow(p), budget = request->target.l1_bytes / 2 / (s->lanes * CB_WORD_BYTES);
    const int64_t rim_rows = cb_lanes_window_rows(p, s, 1) - 1, row_step = p->stride_h / s->y_step;
    const int64_t least_rows = cb_min(oh, 1 + 3 * rim_rows / row_step);
    const int64_t fitting =
        cb_max(budget / cb_lanes_window_rows(p, s, least_rows), cb_max(LEAST_INPUT_COLUMNS, 3 * cb_span_w(p)));
    s->strips = cb_div_up(ow, cb_setting_int(&request->settings, "lanes_columns", cb_div_up(fitting, p->stride_w)));
    choose_kernel(request, s, cb_div_up(ow, s->strips));
    s->strip_columns = cb_min(ow, cb_round_up(cb_div_up(ow, s->strips), s->kernel->tile));
    s->is_unbuffered = goes_straight_to_dst(request, s);
    s->reads_in_place = s->is_unbuffered || can_read_in_place(p, s, s->strip_columns);
    s->pitch = cb_lanes_window_columns(p, s, s->strip_columns);

    int64_t rows = cb_max(least_rows, (budget / s->pitch - rim_rows) / row_step);
    if (s->is_unbuffered) {
        s->strip_columns = ow;
        rows = oh;
    }
    s->strips = cb_div_up(ow, s->strip_columns);
    const int64_t threads = request->target.threads, planes = p->n * s->vectors * s->strips;
    const int64_t bands_for_threads = planes < 8 * threads ? threads / gcd(threads, planes) : 1;
    rows = cb_setting_int(&request->settings, "lanes_rows", rows);
    s->band_rows = cb_div_up(oh, cb_round_up(cb_div_up(oh, rows), bands_for_threads));
    s->bands = cb_div_up(oh, s->band_rows);
    s->finish_rows = cb_min(s->band_rows, cb_div_up(FINISH_PIXELS, s->strip_columns));
    s->window_rows = s->reads_in_place ? 0 : cb_lanes_window_rows(p, s, s->band_rows);
}

static void choose_multiplier(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &request->problem;
    const cb_isa isa = request->target.isa;
    const bool integer = cb_dtype_is_integer(p->dtype);
    s->kernels = integer ? CB_FOR_INTEGER(cb_lanes_integer, isa) : CB_FOR_ISA(cb_lanes_real, isa);
    s->word_elems = integer ? cb_word_format_for(isa, p->dtype, 0).elems : 1;
    s->multiplier_name = integer ? cb_integer_isa_name(isa) : cb_vector_isa_name(isa);
    s->multiplier_cycles = integer ? cb_integer_cycles(isa) : 1;
#if defined(__x86_64__)
    const cb_multiplier dense = cb_vector_multiplier(request, 0);
    if (dense.staging.dtype == CB_BF16 && cb_group_ic(p) % 2 == 0) {
        s->kernels = &cb_lanes_pairs;
        s->word_elems = 2;
        s->multiplier_name = dense.name;
        s->multiplier_cycles = dense.cycles;
    }
#endif
}

const char *cb_lanes_scheme_for(const cb_request *request, cb_lanes_scheme *s)
{
    const cb_problem *p = &request->problem;
    *s = (cb_lanes_scheme){.lanes = cb_lanes(request->target.isa)};
    choose_multiplier(request, s);
    s->depth = cb_div_up(cb_group_ic(p), s->word_elems);
    s->group_lanes = cb_round_up(cb_group_oc(p), s->depth);
    if (p->groups == 1 || cb_max(cb_group_ic(p), s->group_lanes) > s->lanes)
        return "needs groups that are no wider than a vector";
    choose_channels(request, s);
    choose_pieces(request, s);
    if ((double)s->window_rows * (double)s->pitch * (double)(s->lanes * CB_WORD_BYTES) > MOST_WINDOW_BYTES)
        return "needs a smaller kernel, stride or dilation";
    return NULL;
}

static double share_along(int64_t inputs, int64_t taps, int64_t pad, int64_t dilation)
{
    const double lost = (double)pad * (double)(pad + dilation) / (double)dilation / (double)(inputs * taps);
    return 1 - fmin(lost, 0.7);
}

double cb_share_of_taps_in_src(const cb_problem *p)
{
    return share_along(p->ih, p->kh, p->pad_top, p->dilation_h) * share_along(p->iw, p->kw, p->pad_left, p->dilation_w);
}

double cb_lanes_cycles(const cb_request *request)
{
    const cb_model *m = request->target.model;
    const cb_problem *p = &request->problem;
    cb_lanes_scheme s;
    if (cb_lanes_scheme_for(request, &s))
        return INFINITY;
    /* Floats skip the rows of the padding, and some of its columns. */
    const double slots = s.multiplier_cycles * (cb_dtype_is_integer(p->dtype) ? 1 : sqrt(cb_share_of_taps_in_src(p)));
    const double sums = slots * (double)(s.line_rows * s.depth) * row_cost(p, s.kernel, cb_ow(p));
    const double strided = s.format == CB_NHWC ? m->lanes_strided_slots : 0;
    const double piece =
        (double)s.window_rows * ((double)s.pitch * (m->lanes_stage_slots + strided) + m->lanes_row_slots) +
        m->lanes_piece_slots * (s.is_unbuffered ? 1 : 3);
    const double output = (s.is_unbuffered ? 1 : m->lanes_finish_slots) + strided + (double)(s.depth - 1);
    const double plane = (double)cb_oh(p) * (sums + output * (double)cb_ow(p)) + (double)(s.strips * s.bands) * piece;
    return (double)(p->n * s.vectors) * plane / 2 / request->target.threads;
}
