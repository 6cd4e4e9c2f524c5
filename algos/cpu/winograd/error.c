#include "algos/cpu/winograd/error.h"

#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/split.h"
#include <math.h>

/* The sum of the squared coefficients of the polynomial that is zero at all finite points but `own`. */
static double input_energy(const double *points, int finite, int own)
{
    double terms[CB_MOST_POINTS] = {1}, energy = 0;
    for (int other = 0; other < finite; other++)
        for (int i = finite; i >= 0 && other != own; i--)
            terms[i] = (i ? terms[i - 1] : 0) - points[other] * terms[i];
    for (int i = 0; i <= finite; i++)
        energy += terms[i] * terms[i];
    return energy;
}

/* The sum of the squares in a finite point's row of the filter's transform. */
static double filter_energy(const double *points, int finite, int own, int taps)
{
    double value = 1, energy = 0;
    for (int other = 0; other < finite; other++)
        value /= other == own ? 1 : points[own] - points[other];
    for (int tap = 0; tap < taps; tap++, value *= points[own])
        energy += value * value;
    return energy;
}

cb_axis_error cb_axis_error_of(const cb_winograd_axis *a)
{
    const double least_share = 0.25; /* smooth src spreads its error more evenly than noise does */
    const int zero = a->points % 2 == 0, finite = a->points - 1;
    double points[CB_MOST_POINTS] = {0}, variances[CB_MOST_POINTS] = {0};
    for (int i = 0; zero + i < finite; i++)
        points[zero + i] = (i % 2 ? -1.0 : 1.0) * cb_point_pairs[a->points][i / 2];
    cb_axis_error error = {.end_energies = {input_energy(points, finite, 0), input_energy(points, finite, finite)}};

    variances[a->tile - 1] = error.end_energies[1] / a->taps;
    for (int point = 0; point < finite; point++) {
        double variance = input_energy(points, finite, point) * filter_energy(points, finite, point, a->taps) / a->taps;
        for (int i = 0; i < a->tile; i++, variance *= points[point] * points[point])
            variances[i] += variance;
    }
    for (int i = 0; i < a->tile; i++)
        error.variance = fmax(error.variance, variances[i]);
    double first_tap_variance = 0; /* the last tap's is about the same */
    for (int point = 0; point < finite; point++)
        first_tap_variance += input_energy(points, finite, point) * filter_energy(points, finite, point, 1);
    error.end_tap_gain = fmax(first_tap_variance / error.variance, 1);
    for (int i = 0; i < a->tile; i++)
        error.shares[i] = fmax(variances[i] / error.variance, least_share);
    return error;
}

/* A running sum has on average half of its final energy. */
static double roundings(const cb_winograd_tiling *t)
{
    const double words = (double)(cb_div_up(t->words, t->chunks) * t->turn_taps), steps = words / CB_SPLIT_STEP_WORDS;
    const double transforms = 4, others = transforms + (double)(t->chunks * t->turns) / 2;
    switch (t->kernel ? t->kernel->products : CB_PRODUCTS_PLAIN) {
    case CB_PRODUCTS_PLAIN:
        break;
    case CB_PRODUCTS_CROSSED: /* fewer roundings, of up to twice as much */
        return others + words * 1.5 / 2;
    case CB_PRODUCTS_SPLIT: /* one for each term, and a few within it */
        return (others + steps * CB_SPLIT_TERMS / 2 + 4) * CB_QUARTER_LIMIT_FACTOR;
    }
    return others + words / 2;
}

double cb_winograd_variance(const cb_winograd_tiling *t)
{
    return roundings(t) * cb_axis_error_of(&t->axes.y).variance * cb_axis_error_of(&t->axes.x).variance;
}

cb_filter_energy cb_winograd_filter(const cb_winograd_tiling *t, cb_filter_energy filter)
{
    const double gain = cb_axis_error_of(&t->axes.y).end_tap_gain * cb_axis_error_of(&t->axes.x).end_tap_gain;
    filter.largest = fmax(filter.largest, gain * fmax(filter.largest_square, filter.largest_corner));
    return filter;
}
