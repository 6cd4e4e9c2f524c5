/* How much Winograd's transforms magnify rounding errors. */
#ifndef CB_ALGOS_CPU_WINOGRAD_ERROR_H
#define CB_ALGOS_CPU_WINOGRAD_ERROR_H

#include "algos/cpu/winograd/tiling.h"

/* Along one axis, where src and the filter are noise. */
typedef struct {
    double variance;               /* of the worst output's error, where a direct sum's is 1 */
    double shares[CB_MOST_POINTS]; /* of that, for each output of a tile: the two at its ends have the most */
    double end_tap_gain;           /* what that grows by, where all the weight is in the first or last tap */
    double end_energies[2];        /* of the first and the last point, where src's is 1 */
} cb_axis_error;

cb_axis_error cb_axis_error_of(const cb_winograd_axis *axis);

/* Of a tile's worst output, as cb_most_level_ratio takes it. */
double cb_winograd_variance(const cb_winograd_tiling *tiling);

/* Energy in a corner tap counts as an output channel that is so much louder. So does any lone large weight, which may
 * lie in the corner of a phase or a piece. */
cb_filter_energy cb_winograd_filter(const cb_winograd_tiling *tiling, cb_filter_energy filter);

#endif
