/* The moves that make a failing problem smaller. */
#include "bench/check/random.h"

#include "bench/check/sizes.h"
#include "layouts/fields.h"

enum { OPERATOR_MOVES = 11, WAYS_TO_SHRINK = 4 };
_Static_assert(CB_SHRINK_MOVES == OPERATOR_MOVES + SIZE_SETS * WAYS_TO_SHRINK, "every move has a number");

static void simplify_operator(cb_problem *p, int move)
{
    p->z = move == 0 ? false : p->z;
    p->z_after = move == 0 || move == 6 ? false : p->z_after;
    p->mode = move == 1 ? CB_MODE_XCORR : p->mode;
    p->act = move == 2 ? CB_ACT_IDENTITY : p->act;
    p->bias = move == 3 ? CB_BIAS_NONE : p->bias;
    p->bias = move == 4 && p->bias == CB_BIAS_FULL ? CB_BIAS_CHANNEL : p->bias;
    p->groups = move == 10 ? 1 : p->groups;
    if (move == 5)
        *p = cb_problem_in_dtype(p, CB_F32);
    if (move == 7)
        cb_field_set(p, CB_FIELD_ACT_ALPHA, "");
    if (move == 8)
        cb_axis_set(p, CB_AXIS_D, &absent_axis);
    if (move == 9) {
        p->transposed = false;
        p->output_pad_d = p->output_pad_h = p->output_pad_w = 0;
    }
}

/* Sizes are tried at their least, then halved, then without their lowest bit, which keeps a multiple of a power of two
 * one, then one less. Linked sizes shrink only when they are alike, so that none grows. */
static void shrink_size(cb_problem *p, int move)
{
    const unsigned set = size_set(move % SIZE_SETS);
    const int64_t old = size_of(p, __builtin_ctz(set)), least = __builtin_ctz(set) < N ? 0 : 1;
    for (int size = 0; size < SIZES; size++)
        if (set & 1u << size && size_of(p, size) != old)
            return;
    const int64_t ways[WAYS_TO_SHRINK] = {least, old / 2, old & (old - 1), old - 1};
    set_sizes(p, set, cb_max(least, ways[move / SIZE_SETS]));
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
