#include "bench/check/random.h"

#include "layouts/fields.h"
#include "layouts/hash.h"

enum { MOST_FLOPS = 12000000, MOST_ELEMS = 300000 };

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

static void draw_image(dice *d, cb_problem *p)
{
    const int64_t padding = between(d, 0, 3);
    if (padding == 1) { /* four of their own, which may pass the kernel's span */
        p->pad_top = between(d, 0, cb_span_h(p));
        p->pad_bottom = between(d, 0, cb_span_h(p));
        p->pad_left = between(d, 0, cb_span_w(p));
        p->pad_right = between(d, 0, cb_span_w(p));
    } else if (padding > 1) {
        p->pad_top = (cb_span_h(p) - 1) / 2;
        p->pad_left = (cb_span_w(p) - 1) / 2;
        p->pad_bottom = cb_span_h(p) / 2;
        p->pad_right = cb_span_w(p) / 2;
    }
    p->n = one_in(d, 3) ? between(d, 2, 5) : 1;
    p->ih = near_an_edge(d, 32);
    p->iw = one_in(d, 3) ? p->ih : near_an_edge(d, 128);
}

static void draw_operator(dice *d, cb_problem *p)
{
    p->dtype = one_in(d, 2) ? CB_F32 : (cb_dtype)between(d, CB_F16, CB_U8);
    p->bias = one_in(d, 2) ? CB_BIAS_CHANNEL : (cb_bias)between(d, CB_BIAS_NONE, CB_BIAS_FULL);
    p->act = (cb_act)between(d, CB_ACT_RELU, CB_ACT_HSWISH);
    p->mode = one_in(d, 5) ? CB_MODE_CONV : CB_MODE_XCORR;
    p->z = one_in(d, 4);
    p->dst_s32 = cb_dtype_is_integer(p->dtype) && one_in(d, 3);
    if (p->dst_s32) {
        p->act = one_in(d, 2) ? CB_ACT_RELU : CB_ACT_IDENTITY;
        p->z = false;
    }
}

cb_problem cb_random_problem(uint64_t seed, int64_t index)
{
    dice d = {.seed = cb_hash(seed, index)};
    for (;;) {
        cb_problem p = CB_PROBLEM_INIT;
        draw_channels(&d, &p);
        draw_kernel(&d, &p);
        draw_image(&d, &p);
        draw_operator(&d, &p);
        if (cb_problem_check(&p) == CB_OK && cb_flops(&p) <= MOST_FLOPS &&
            cb_src_elems(&p) + cb_dst_elems(&p) <= MOST_ELEMS)
            return p;
    }
}

cb_problem cb_problem_in_dtype(const cb_problem *problem, cb_dtype dtype)
{
    cb_problem typed = *problem;
    typed.dtype = dtype;
    typed.dst_s32 &= cb_dtype_is_integer(dtype);
    return typed;
}

enum { OPERATOR_MOVES = 6, SIZES = 16, WAYS_TO_SHRINK = 3 };
_Static_assert(CB_SHRINK_MOVES == OPERATOR_MOVES + SIZES * WAYS_TO_SHRINK, "every move has a number");

static void simplify_operator(cb_problem *p, int move)
{
    p->z = move == 0 ? false : p->z;
    p->mode = move == 1 ? CB_MODE_XCORR : p->mode;
    p->act = move == 2 ? CB_ACT_IDENTITY : p->act;
    p->bias = move == 3 ? CB_BIAS_NONE : p->bias;
    p->bias = move == 4 && p->bias == CB_BIAS_FULL ? CB_BIAS_CHANNEL : p->bias;
    if (move == 5)
        *p = cb_problem_in_dtype(p, CB_F32);
}

/* Every size is tried at its least, then halved, then one less. Channels shrink within their groups. */
static void shrink_size(cb_problem *p, int move)
{
    int64_t group_ic = cb_group_ic(p), group_oc = cb_group_oc(p);
    int64_t *const sizes[SIZES] = {&p->pad_top,    &p->pad_left,   &p->pad_bottom, &p->pad_right, &p->n,  &p->groups,
                                   &group_ic,      &group_oc,      &p->ih,         &p->iw,        &p->kh, &p->kw,
                                   &p->dilation_h, &p->dilation_w, &p->stride_h,   &p->stride_w};
    int64_t *size = sizes[move % SIZES];
    const int64_t least = move % SIZES < 4 ? 0 : 1, ways[WAYS_TO_SHRINK] = {least, *size / 2, *size - 1};
    *size = cb_max(least, ways[move / SIZES]);
    p->ic = group_ic * p->groups;
    p->oc = group_oc * p->groups;
}

bool cb_shrink_problem(const cb_problem *problem, int move, cb_problem *simpler)
{
    *simpler = *problem;
    if (move < OPERATOR_MOVES)
        simplify_operator(simpler, move);
    else
        shrink_size(simpler, move - OPERATOR_MOVES);
    return cb_problem_compare(problem, simpler) != 0 && cb_problem_check(simpler) == CB_OK;
}
