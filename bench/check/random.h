/* Seeded problems that vary every field of the operator, and smaller versions of one that fails. */
#ifndef CB_BENCH_CHECK_RANDOM_H
#define CB_BENCH_CHECK_RANDOM_H

#include "layouts/problem.h"

/* Problem number `index` of the seed's sequence: valid, a few milliseconds of reference at most, and with sizes on
 * either side of the usual tile edges. Half are f32, a fifth 1-D, a fifth 3-D, and a quarter transposed. */
cb_problem cb_random_problem(uint64_t seed, int64_t index);

/* The like, but more often with unequal paddings or a large image. */
cb_problem cb_random_wide_problem(uint64_t seed);
/* How many times the size of the largest of those it is. */
double cb_random_oversize(const cb_problem *problem);

/* Draws again one field, or a few that kernels often need alike. The result may be invalid, as may the next. */
cb_problem cb_random_neighbour(const cb_problem *problem, uint64_t seed);
/* The nearest to what networks have and special kernels take: square, with round channels and a plain operator. */
cb_problem cb_random_tidied(const cb_problem *problem, uint64_t seed);

/* The same in another type. dst stays s32 only if the type is an integer. */
cb_problem cb_problem_in_dtype(const cb_problem *problem, cb_dtype dtype);

enum { CB_SHRINK_MOVES = 171 };

/* Tries move number `move`. False when it gives no valid, simpler problem. Any chain of moves ends. */
bool cb_shrink_problem(const cb_problem *problem, int move, cb_problem *simpler);

#endif
