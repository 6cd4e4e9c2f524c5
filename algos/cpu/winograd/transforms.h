/* The 1-D transforms of floating-point src and sums. With the point count a constant, every coefficient folds at
 * compile time. */
#ifndef CB_ALGOS_CPU_WINOGRAD_TRANSFORMS_H
#define CB_ALGOS_CPU_WINOGRAD_TRANSFORMS_H

#include "algos/cpu/simd/vec.h"
#include "algos/cpu/winograd/points.h"

/* Every second value of `d` against the product of (y - a * a) over the first `pairs`, other than `skipped`. */
VEC_INLINE vf apply_first_pairs(int points, int pairs, int skipped, const vf *d)
{
    float terms[CB_MOST_PAIRS + 1] = {1};
    int degree = 0;
    UNROLL
    for (int pair = 0; pair < pairs; pair++) {
        if (pair == skipped)
            continue;
        const float square = cb_point_pairs[points][pair] * cb_point_pairs[points][pair];
        UNROLL
        for (int i = CB_MOST_PAIRS; i >= 0; i--)
            terms[i] = (i ? terms[i - 1] : 0) - square * terms[i];
        degree++;
    }
    vf sum = d[2 * degree];
    UNROLL
    for (int i = degree - 1; i >= 0; i--)
        sum += terms[i] * d[2 * i];
    return sum;
}

VEC_INLINE vf apply_pairs(int points, int skipped, const vf *d)
{
    return apply_first_pairs(points, (points - 1) / 2, skipped, d);
}

/* The row of a point is the polynomial that vanishes at all the other finite points. */
VEC_INLINE void transform_input(int points, const vf *d, float *out, int64_t step)
{
    const int zero = points % 2 == 0;
    if (zero)
        vf_store(out, apply_pairs(points, -1, d));
    UNROLL
    for (int pair = 0; pair < (points - 1) / 2; pair++) {
        const vf even = apply_pairs(points, pair, d + zero), odd = apply_pairs(points, pair, d + zero + 1);
        vf_store(out + (zero + 2 * pair) * step, odd + cb_point_pairs[points][pair] * even);
        vf_store(out + (zero + 2 * pair + 1) * step, odd - cb_point_pairs[points][pair] * even);
    }
    vf_store(out + (points - 1) * step, apply_pairs(points, -1, d + zero));
}

/* For the first `kept` inputs of an edge tile, on as many of an even count of points. A row vanishes at the other kept
 * points. Its factor makes up for the weights, which were divided by the distances to all. */
VEC_INLINE void transform_edge_input(int points, int kept, const vf *d, float *out, int64_t step)
{
    vf_store(out, apply_pairs(points, -1, d));
    UNROLL
    for (int pair = 0; pair < (points - 1) / 2; pair++) {
        const float a = cb_point_pairs[points][pair];
        float factor = a;
        UNROLL
        for (int other = kept / 2; other < (points - 1) / 2; other++)
            factor *= a * a - cb_point_pairs[points][other] * cb_point_pairs[points][other];
        const bool is_kept = pair < kept / 2;
        const vf even = is_kept ? factor * a * apply_first_pairs(points, kept / 2, pair, d) : (vf){0};
        const vf odd = is_kept ? apply_first_pairs(points, kept / 2, pair, d + 1) : (vf){0};
        vf_store(out + (1 + 2 * pair) * step, is_kept ? even + factor * odd : even);
        vf_store(out + (2 + 2 * pair) * step, is_kept ? even - factor * odd : even);
    }
    vf_store(out + (points - 1) * step, apply_pairs(points, -1, d + 1));
}

/* Output i weighs each point by its i-th power. */
VEC_INLINE void transform_sums(int points, int outputs, const vf *m, vf *y)
{
    const int zero = points % 2 == 0;
    UNROLL
    for (int i = 0; i < outputs; i++)
        y[i] = i == outputs - 1 ? m[points - 1] : i == 0 && zero ? m[0] : -(vf){0}; /* adding -0 folds away */
    UNROLL
    for (int pair = 0; pair < (points - 1) / 2; pair++) {
        const vf plus = m[zero + 2 * pair], minus = m[zero + 2 * pair + 1];
        float power = 1;
        UNROLL
        for (int i = 0; i < outputs; i++, power *= cb_point_pairs[points][pair])
            y[i] += power * (i % 2 ? plus - minus : plus + minus);
    }
}

#endif
