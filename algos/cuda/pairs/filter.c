#include "algos/cuda/pairs/filter.h"

#include "algos/cpu/outliers/outliers.h"
#include "algos/cuda/gemm/wgmma.h"
#include <math.h>
#include <stdlib.h>

enum { FACTORS = 4, HALF_BYTES = 2 };

/* A piece is a chunk of channels at one tap of depth. The steps are m's and n's of each piece in turn, then all the
 * even row's, then all the odd row's. */
static int64_t step_of(const cb_wgmma_layout *l, int factor, int64_t piece)
{
    return factor < 2 ? 2 * piece + factor : factor * (l->steps / FACTORS) + piece;
}

static int64_t step_channels(const cb_wgmma_layout *l)
{
    return l->row_bytes / HALF_BYTES;
}

/* The tiles are followed by the gains, one for each channel of each piece. */
int64_t cb_pairs_filter_bytes(const cb_wgmma_layout *l)
{
    return cb_wgmma_filter_bytes(l) + l->steps / FACTORS * l->row_bytes;
}

/* An input channel's sums of squares, by factor. */
typedef double factor_energies[FACTORS];

static void pack_channel(const cb_wgmma_layout *l, const void *filter, int64_t oc, char *packed,
                         factor_energies *energies)
{
    const cb_problem *p = &l->product;
    const int64_t row = oc % l->tiling.channels, swizzle = cb_wgmma_swizzle(l, row);
    char *rows = packed + oc / l->tiling.channels * l->steps * p->kw * l->filter_stage_bytes + row * l->row_bytes;
    for (int64_t plane = 0; plane < p->ic * p->kd; plane++) {
        const int64_t ic = plane / p->kd, in_step = ic % step_channels(l);
        const int64_t piece = plane % p->kd * l->chunks + ic / step_channels(l);
        for (int64_t tap = 0; tap < p->kw; tap++) {
            double g[3];
            for (int i = 0; i < 3; i++)
                g[i] = cb_load(p->dtype, filter, ((oc * p->ic * p->kd + plane) * 3 + i) * p->kw + tap);
            const double factors[FACTORS] = {g[0] + g[1] + g[2], g[0] - g[1] + g[2], g[0], g[2]};
            for (int i = 0; i < FACTORS; i++) {
                const int64_t step = step_of(l, i, piece);
                char *target = rows + (step * p->kw + tap) * l->filter_stage_bytes + (in_step * HALF_BYTES ^ swizzle);
                cb_store(p->dtype, target, 0, factors[i]);
                const double rounded = cb_load(p->dtype, target, 0);
                energies[piece * step_channels(l) + in_step][i] += rounded * rounded;
            }
        }
    }
}

static double outer_energy_of(const factor_energies energies)
{
    return fmax(energies[2], energies[3]);
}

/* What the squares of a pair of rows are multiplied by in an output's squared terms. m's and n's inputs have twice
 * those squares between them, and their sums are halved. */
static double energy_of(const factor_energies energies)
{
    return fmax(energies[0], energies[1]) / 2 + outer_energy_of(energies);
}

/* How many times dst's mean square the squared terms of an output may add up to. A term's two roundings give it an
 * error whose deviation is 0.6 of the type's unit, and six deviations must fit the limit beside dst's own rounding. */
static double most_terms(cb_dtype dtype)
{
    const double unit = dtype == CB_F16 ? 0x1p-11 : 0x1p-8, limit = dtype == CB_F16 ? 4e-3 : 3e-2;
    return pow((limit - unit) / (6 * 0.6 * unit), 2);
}

static double unevenness(const cb_problem *p, const void *filter)
{
    const cb_filter_energy channels = cb_filter_energy_of(p, filter);
    return channels.largest / channels.mean;
}

bool cb_pairs_suit(const cb_problem *p, const void *filter)
{
    const double terms_of_noise = 5.0 / 3 * 1.1; /* F(2,3)'s terms over a direct sum's, and their spread */
    return terms_of_noise * unevenness(p, filter) <= most_terms(p->dtype);
}

static void share_out_taps(const cb_problem *p, const void *filter, float *shares)
{
    double energies[CB_PAIRS_MOST_TAPS] = {0}, total = DBL_MIN;
    for (int64_t i = 0, count = cb_filter_elems(p); i < count; i++) {
        const double weight = cb_load(p->dtype, filter, i);
        energies[i % p->kw] += weight * weight;
        total += weight * weight;
    }
    for (int64_t tap = 0; tap < p->kw; tap++)
        shares[tap] = (float)(energies[tap] / total);
}

cb_status cb_pairs_pack(const cb_problem *p, const cb_wgmma_layout *l, const void *filter, char *packed,
                        cb_pairs_limit *limit)
{
    const int64_t gains = l->steps / FACTORS * step_channels(l);
    factor_energies *energies = cb_alloc((size_t)gains * sizeof *energies);
    if (!energies)
        return CB_NO_MEMORY;
    for (int64_t oc = 0; oc < p->oc; oc++)
        pack_channel(l, filter, oc, packed, energies);
    double most = DBL_MIN, total = DBL_MIN, outer = 0;
    for (int64_t i = 0; i < gains; i++) {
        most = fmax(most, energy_of(energies[i]));
        total += energy_of(energies[i]);
        outer += outer_energy_of(energies[i]);
    }
    for (int64_t i = 0; i < gains; i++) /* a factor that overflowed leaves a NaN, and so all is loud */
        cb_store(p->dtype, packed + cb_wgmma_filter_bytes(l), i, sqrt(energy_of(energies[i]) / most));
    free(energies);

    const double terms_a_level = most / (double)p->oc * unevenness(p, filter);
    limit->most_level = (float)fmin(most_terms(p->dtype) / terms_a_level, FLT_MAX);
    limit->outer_share = (float)(outer / total);
    share_out_taps(p, filter, limit->tap_shares);
    return CB_OK;
}
