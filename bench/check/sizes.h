/* A problem's sizes by number, alone and in the sets that change together. For random.c and simplify.c only. */
#ifndef CB_BENCH_CHECK_SIZES_H
#define CB_BENCH_CHECK_SIZES_H

#include "layouts/axis.h"

static const cb_axis absent_axis = {.inputs = 1, .taps = 1, .stride = 1, .dilation = 1};

/* Channels are counted within their groups. Those before N may be 0. */
/* clang-format off */
enum {
    TOP, LEFT, BOTTOM, RIGHT, FRONT, BACK, OUTPUT_PAD_D, OUTPUT_PAD_H, OUTPUT_PAD_W,
    N, GROUPS, IC, OC, ID, IH, IW, KD, KH, KW, DILATION_D, DILATION_H, DILATION_W, STRIDE_D, STRIDE_H, STRIDE_W, SIZES
};

#define SIZES_OF(p, ic, oc) { \
    &(p)->pad_top, &(p)->pad_left, &(p)->pad_bottom, &(p)->pad_right, &(p)->pad_front, &(p)->pad_back, \
    &(p)->output_pad_d, &(p)->output_pad_h, &(p)->output_pad_w, \
    &(p)->n, &(p)->groups, ic, oc, &(p)->id, &(p)->ih, &(p)->iw, &(p)->kd, &(p)->kh, &(p)->kw, \
    &(p)->dilation_d, &(p)->dilation_h, &(p)->dilation_w, &(p)->stride_d, &(p)->stride_h, &(p)->stride_w}
/* clang-format on */

static inline int64_t size_of(const cb_problem *p, int size)
{
    const int64_t group_ic = cb_group_ic(p), group_oc = cb_group_oc(p);
    const int64_t *const sizes[SIZES] = SIZES_OF(p, &group_ic, &group_oc);
    return *sizes[size];
}

/* A set has a bit for each size. */
static inline void set_sizes(cb_problem *p, unsigned set, int64_t value)
{
    int64_t group_ic = cb_group_ic(p), group_oc = cb_group_oc(p);
    int64_t *const sizes[SIZES] = SIZES_OF(p, &group_ic, &group_oc);
    for (int size = 0; size < SIZES; size++)
        if (set & 1u << size)
            *sizes[size] = value;
    p->ic = group_ic * p->groups;
    p->oc = group_oc * p->groups;
}

#define PAIR(a, b) (1u << (a) | 1u << (b))
#define PADDINGS (PAIR(TOP, LEFT) | PAIR(BOTTOM, RIGHT))

/* A kernel that needs these alike takes no change to one alone. */
static const unsigned linked_sizes[] = {
    PADDINGS,
    PAIR(TOP, BOTTOM),
    PAIR(LEFT, RIGHT),
    PAIR(TOP, LEFT),
    PAIR(BOTTOM, RIGHT),
    PAIR(IC, OC),
    PAIR(IH, IW),
    PAIR(KH, KW),
    PAIR(DILATION_H, DILATION_W),
    PAIR(STRIDE_H, STRIDE_W),
    PAIR(OUTPUT_PAD_H, OUTPUT_PAD_W),
    PAIR(FRONT, BACK),
    PAIR(FRONT, BACK) | PADDINGS,
    1u << KD | PAIR(KH, KW),
    1u << STRIDE_D | PAIR(STRIDE_H, STRIDE_W),
};

enum { SIZE_SETS = SIZES + CB_COUNT(linked_sizes) };

static inline unsigned size_set(int number)
{
    return number < SIZES ? 1u << number : linked_sizes[number - SIZES];
}

#endif
