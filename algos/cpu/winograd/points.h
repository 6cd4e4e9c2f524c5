/* The interpolation points of a 1-D transform with n points, in the order of its rows: 0 when n is even, then pairs
 * +a and -a, then infinity. Pairs let a transform share the even and odd halves of its work. */
#ifndef CB_ALGOS_CPU_WINOGRAD_POINTS_H
#define CB_ALGOS_CPU_WINOGRAD_POINTS_H

/* Past 8 points, f32 rounding leaves the error limit. An axis with one tap has one point: a copy. */
enum { CB_LEAST_POINTS = 4, CB_MOST_POINTS = 8, CB_MOST_PAIRS = 3 };

/* Short binary fractions, so that the transforms' constants are exact, with the least error in a numerical search. */
static const float cb_point_pairs[CB_MOST_POINTS + 1][CB_MOST_PAIRS] = {
    [4] = {1},          [5] = {7.F / 16, 5.F / 4}, [6] = {11.F / 16, 23.F / 16}, [7] = {5.F / 16, 7.F / 8, 13.F / 8},
    [8] = {0.5F, 1, 2},
};

/* Integers take 4 or 6 points, with the pairs 1 and 2. Scaling an axis's weights by this clears their fractions. */
static inline int cb_integer_scale(int points)
{
    return points == 6 ? 24 : points == 4 ? 2 : 1;
}

/* Of that 24, infinity's weights leave this to the sums' transform. So with up to 4 taps, weights fit 16 bits. */
enum { CB_INFINITY_SHARE = 4, CB_MOST_INTEGER_TAPS = 4 };

#endif
