#include "bench/check/random.h"

#include "bench/check/sizes.h"
#include "layouts/support/hash.h"
#include <math.h>

enum { MOST_FLOPS = 12000000, MOST_ELEMS = 300000, MOST_WIDE_ELEMS = 1000000 };

typedef struct {
    uint64_t seed, draws;
} dice;

static int64_t between(dice *d, int64_t least, int64_t most)
{
    return least + (int64_t)(cb_hash(d->seed, d->draws++) % (uint64_t)(most - least + 1));
}

static bool one_in(dice *d, int chances)
{
    return between(d, 1, chances) == 1;
}

/* Small, or within one of a multiple of a vector's or a tile's length. */
static int64_t near_an_edge(dice *d, int64_t most)
{
    static const int edges[] = {4, 6, 8, 12, 14, 16, 24, 28, 32, 48, 64, 96, 128, 192, 256};
    if (one_in(d, 3))
        return between(d, 1, cb_min(most, 20));
    int last = CB_COUNT(edges) - 1;
    while (edges[last] > most)
        last--;
    const int64_t edge = edges[between(d, 0, last)];
    return one_in(d, 3) ? edge : edge + between(d, -1, 1);
}

static void draw_channels(dice *d, cb_problem *p)
{
    const int64_t kind = between(d, 0, 9);
    if (kind < 2) { /* depthwise, at times with a multiplier */
        p->groups = p->ic = near_an_edge(d, 128);
        p->oc = p->groups * (one_in(d, 5) ? between(d, 2, 4) : 1);
    } else if (kind < 4) {
        p->groups = one_in(d, 3) ? near_an_edge(d, 32) : between(d, 2, 5);
        p->ic = p->groups * near_an_edge(d, 32);
        p->oc = one_in(d, 2) ? p->ic : p->groups * near_an_edge(d, 32);
    } else { /* dense, at times a first layer */
        p->ic = kind == 4 ? between(d, 1, 4) : near_an_edge(d, 256);
        p->oc = near_an_edge(d, 256);
    }
}

static void draw_kernel(dice *d, cb_problem *p)
{
    static const int common[][2] = {{3, 3}, {3, 3}, {3, 3}, {3, 3}, {3, 3}, {1, 1}, {1, 1}, {1, 1},
                                    {5, 5}, {7, 7}, {1, 7}, {7, 1}, {2, 2}, {1, 3}, {3, 1}};
    const int *kernel = common[between(d, 0, CB_COUNT(common) - 1)];
    const bool is_odd = one_in(d, 6);
    p->kh = is_odd ? between(d, 1, 13) : kernel[0];
    p->kw = is_odd ? between(d, 1, 13) : kernel[1];

    if (one_in(d, 3)) {
        p->stride_h = one_in(d, 3) ? between(d, 1, 4) : 2;
        p->stride_w = one_in(d, 3) ? between(d, 1, 4) : p->stride_h;
    }
    if (one_in(d, 6)) {
        p->dilation_h = between(d, 1, 4);
        p->dilation_w = one_in(d, 2) ? between(d, 1, 4) : p->dilation_h;
    }
}

static void pad_to_same_size(cb_problem *p)
{
    p->pad_front = (cb_span_d(p) - 1) / 2;
    p->pad_back = cb_span_d(p) / 2;
    p->pad_top = (cb_span_h(p) - 1) / 2;
    p->pad_left = (cb_span_w(p) - 1) / 2;
    p->pad_bottom = cb_span_h(p) / 2;
    p->pad_right = cb_span_w(p) / 2;
}

static void draw_image(dice *d, cb_problem *p)
{
    const int64_t padding = between(d, 0, 3);
    if (padding == 1) { /* four of their own, which may pass the kernel's span */
        p->pad_top = between(d, 0, cb_span_h(p));
        p->pad_bottom = between(d, 0, cb_span_h(p));
        p->pad_left = between(d, 0, cb_span_w(p));
        p->pad_right = between(d, 0, cb_span_w(p));
    } else if (padding > 1) {
        pad_to_same_size(p);
    }
    p->n = one_in(d, 3) ? between(d, 2, 5) : 1;
    p->ih = near_an_edge(d, 32);
    p->iw = one_in(d, 3) ? p->ih : near_an_edge(d, 128);
}

static void draw_paddings(dice *d, cb_axis *a)
{
    const int64_t span = cb_axis_span(a), kind = between(d, 0, 5); /* none, causal, their own, or else the same size */
    a->pad_before = kind == 0 ? 0 : kind == 1 ? span - 1 : kind == 2 ? between(d, 0, span) : (span - 1) / 2;
    a->pad_after = kind <= 1 ? 0 : kind == 2 ? between(d, 0, span) : span / 2;
}

/* Audio has long rows, long kernels and wide dilations. */
static void make_1d(dice *d, cb_problem *p)
{
    cb_axis w = cb_axis_of(p, CB_AXIS_W);
    w.inputs = near_an_edge(d, 256) * (one_in(d, 2) ? between(d, 2, 9) : 1);
    w.taps = one_in(d, 2) ? between(d, 1, one_in(d, 3) ? 33 : 11) : w.taps;
    w.dilation = one_in(d, 4) ? between(d, 2, 9) : 1;
    draw_paddings(d, &w);
    cb_axis_set(p, CB_AXIS_H, &absent_axis);
    cb_axis_set(p, CB_AXIS_W, &w);
}

static void make_3d(dice *d, cb_problem *p)
{
    cb_axis depth = cb_axis_of(p, CB_AXIS_H);
    depth.inputs = between(d, 1, one_in(d, 4) ? 17 : 6);
    if (one_in(d, 2) || depth.taps > 5) {
        depth.taps = between(d, 1, 5);
        depth.stride = one_in(d, 3) ? between(d, 2, 3) : 1;
        depth.dilation = one_in(d, 6) ? between(d, 2, 3) : 1;
        draw_paddings(d, &depth);
    }
    cb_axis_set(p, CB_AXIS_D, &depth);
    p->ih = near_an_edge(d, 16);
    p->iw = one_in(d, 3) ? p->ih : near_an_edge(d, 32);
}

/* Half are what networks have: a kernel of one or two strides, and an output of a whole number of strides. */
static void make_transposed(dice *d, cb_problem *p)
{
    const int first_axis = cb_is_3d(p) ? CB_AXIS_D : cb_is_1d(p) ? CB_AXIS_W : CB_AXIS_H;
    const bool is_usual = one_in(d, 2);
    const int64_t stride = one_in(d, 2) ? 2 : between(d, 1, first_axis == CB_AXIS_W ? 8 : 4);
    const int64_t taps = one_in(d, 3) ? 3 : stride * between(d, 1, 2);
    for (int axis = first_axis; axis < CB_SPATIAL_AXES; axis++) {
        cb_axis a = cb_axis_of(p, axis);
        a.stride = is_usual || one_in(d, 2) ? stride : a.stride;
        a.inputs = one_in(d, 2) ? a.inputs : cb_div_up(a.inputs, a.stride);
        a.output_pad = between(d, 0, cb_max(a.stride, a.dilation) - 1);
        if (is_usual) {
            a.taps = taps;
            a.dilation = 1;
            a.pad_before = a.pad_after = cb_div_up(cb_max(0, taps - stride), 2);
            a.output_pad = cb_min(stride - 1, stride + 2 * a.pad_before - taps);
        }
        cb_axis_set(p, axis, &a);
    }
    p->transposed = true;
}

static void draw_operator(dice *d, cb_problem *p)
{
    static const float slopes[] = {0.01F, 0.1F, 0.2F, 1.5F, -0.25F}; /* max(x, slope * x) is wrong above 1 */
    p->dtype = one_in(d, 2) ? CB_F32 : (cb_dtype)between(d, CB_F16, CB_U8);
    p->bias = one_in(d, 2) ? CB_BIAS_CHANNEL : (cb_bias)between(d, CB_BIAS_NONE, CB_BIAS_FULL);
    p->act = (cb_act)between(d, 0, CB_ACT_COUNT - 1);
    p->act_alpha = slopes[between(d, 0, CB_COUNT(slopes) - 1)];
    p->mode = one_in(d, 5) ? CB_MODE_CONV : CB_MODE_XCORR;
    p->z = one_in(d, 3);
    p->z_after = p->z && one_in(d, 3);
    p->dst_s32 = cb_dtype_is_integer(p->dtype) && one_in(d, 3);
    if (p->dst_s32) {
        p->act = one_in(d, 2) ? CB_ACT_RELU : CB_ACT_IDENTITY;
        p->z = p->z_after = false;
    }
}

/* Chosen once for a problem, or else the kinds that are often too large would be rare. */
typedef struct {
    int axes;
    bool transposed;
} kind;

static kind draw_kind(dice *d)
{
    static const int axes[] = {1, 2, 2, 2, 3};
    const int count = axes[between(d, 0, CB_COUNT(axes) - 1)];
    return (kind){.axes = count, .transposed = one_in(d, 4)};
}

static cb_problem draw(dice *d, kind wanted)
{
    cb_problem p = CB_PROBLEM_INIT;
    draw_channels(d, &p);
    draw_kernel(d, &p);
    draw_image(d, &p);
    draw_operator(d, &p);
    if (wanted.axes == 1)
        make_1d(d, &p);
    if (wanted.axes == 3)
        make_3d(d, &p);
    if (wanted.transposed)
        make_transposed(d, &p);
    return p;
}

cb_problem cb_random_problem(uint64_t seed, int64_t index)
{
    dice d = {.seed = cb_hash(seed, index)};
    for (const kind wanted = draw_kind(&d);;) {
        const cb_problem p = draw(&d, wanted);
        if (cb_problem_check(&p) == CB_OK && cb_flops(&p) <= MOST_FLOPS &&
            cb_src_elems(&p) + cb_dst_elems(&p) <= MOST_ELEMS)
            return p;
    }
}

double cb_random_oversize(const cb_problem *p)
{
    return fmax((double)cb_flops(p) / MOST_FLOPS, (double)(cb_src_elems(p) + cb_dst_elems(p)) / MOST_WIDE_ELEMS);
}

static cb_problem draw_wide(dice *d, kind wanted)
{
    cb_problem p = draw(d, wanted);
    if (wanted.axes == 1)
        return p;
    if (one_in(d, 3)) { /* paddings of their own, half of the time with the stride that gives a network such ones */
        p.pad_top = between(d, 0, cb_span_h(&p) - 1);
        p.pad_bottom = between(d, 0, cb_span_h(&p) - 1);
        p.pad_left = between(d, 0, cb_span_w(&p) - 1);
        p.pad_right = between(d, 0, cb_span_w(&p) - 1);
        if (one_in(d, 2))
            p.stride_h = p.stride_w = 2;
    }
    if (one_in(d, 3)) { /* several blocks of rows and of columns */
        p.ih = between(d, 64, 160);
        p.iw = one_in(d, 3) ? p.ih : between(d, 64, 160);
    }
    return p;
}

cb_problem cb_random_wide_problem(uint64_t seed)
{
    dice d = {.seed = seed};
    for (const kind wanted = draw_kind(&d);;) {
        const cb_problem p = draw_wide(&d, wanted);
        if (cb_problem_check(&p) == CB_OK && cb_random_oversize(&p) <= 1)
            return p;
    }
}

static void redraw_sizes(dice *d, cb_problem *p, const cb_problem *fresh)
{
    const unsigned set = size_set((int)between(d, 0, SIZE_SETS - 1));
    const int size = __builtin_ctz(set);
    const int64_t old = size_of(p, size), step = old & -old; /* keeps a multiple of any power of two one */
    const int64_t near[] = {2 * old, old / 2, old + step, old - step, old + 1, old - 1, old + old / 2, old - old / 3};
    const bool stays_near = size >= GROUPS && size <= IW && one_in(d, 2);
    set_sizes(p, set, stays_near ? cb_max(1, near[between(d, 0, CB_COUNT(near) - 1)]) : size_of(fresh, size));
}

static void redraw_operator(dice *d, cb_problem *p, const cb_problem *fresh)
{
    const int64_t field = between(d, 0, 4);
    p->z = field == 0 ? fresh->z : p->z;
    p->z_after = field == 0 ? fresh->z_after : p->z_after;
    p->act_alpha = field == 2 ? fresh->act_alpha : p->act_alpha;
    p->mode = field == 1 ? fresh->mode : p->mode;
    p->act = field == 2 ? fresh->act : p->act;
    p->bias = field == 3 ? fresh->bias : p->bias;
    p->dtype = field == 4 ? fresh->dtype : p->dtype;
    p->dst_s32 = field == 4 ? fresh->dst_s32 : p->dst_s32;
}

cb_problem cb_random_neighbour(const cb_problem *problem, uint64_t seed)
{
    dice d = {.seed = seed};
    const kind same = {.axes = cb_is_3d(problem) ? 3 : cb_is_1d(problem) ? 1 : 2, .transposed = problem->transposed};
    const cb_problem fresh = draw_wide(&d, one_in(&d, 4) ? draw_kind(&d) : same);
    cb_problem p = *problem;
    const int64_t change = between(&d, 0, 22);
    if (change < 16) {
        redraw_sizes(&d, &p, &fresh);
    } else if (change < 20) {
        redraw_operator(&d, &p, &fresh);
    } else if (change == 20) { /* the way to another kind of layer */
        const cb_axis depth = cb_axis_of(&fresh, CB_AXIS_D);
        cb_axis_set(&p, CB_AXIS_D, &depth);
        p.transposed = fresh.transposed;
        set_sizes(&p, PAIR(OUTPUT_PAD_H, OUTPUT_PAD_W), 0);
    } else if (change == 21) {
        p.groups = fresh.groups;
        p.ic = fresh.ic;
        p.oc = fresh.oc;
    } else {
        p.kh = fresh.kh;
        p.kw = fresh.kw;
        pad_to_same_size(&p);
    }
    return p;
}

cb_problem cb_random_tidied(const cb_problem *problem, uint64_t seed)
{
    dice d = {.seed = seed};
    cb_problem p = *problem;
    const int64_t channel_step = INT64_C(1) << between(&d, 0, 8), pixel_step = INT64_C(1) << between(&d, 0, 5);
    for (int size = GROUPS; size <= OC; size++)
        if (size_of(&p, size) > 4)
            set_sizes(&p, 1u << size, cb_round_up(size_of(&p, size), channel_step));
    if (cb_is_1d(&p)) {
        p.iw = cb_round_up(p.iw, pixel_step);
    } else {
        p.ih = p.iw = cb_round_up(p.ih, pixel_step);
        p.kw = one_in(&d, 4) ? p.kw : p.kh;
        p.stride_w = p.stride_h;
        p.dilation_w = p.dilation_h;
        p.output_pad_w = p.output_pad_h;
    }
    pad_to_same_size(&p);
    if (one_in(&d, 3))
        set_sizes(&p, PADDINGS | PAIR(FRONT, BACK), 0);
    draw_operator(&d, &p);
    p.z &= one_in(&d, 2);
    p.z_after &= p.z;
    p.act = one_in(&d, 2) ? p.act : (cb_act)between(&d, CB_ACT_RELU, CB_ACT_IDENTITY);
    return p;
}

cb_problem cb_problem_in_dtype(const cb_problem *problem, cb_dtype dtype)
{
    cb_problem typed = *problem;
    typed.dtype = dtype;
    typed.dst_s32 &= cb_dtype_is_integer(dtype);
    return typed;
}
