/* A layer as plain ones with the same outputs: itself, or the phases of a transposed layer. */
#ifndef CB_ALGOS_CPU_IM2COL_PHASES_H
#define CB_ALGOS_CPU_IM2COL_PHASES_H

#include "algos/cpu/im2col/columns.h"

/* Output `o` of `layer` is dst's first + o * step, where dst has that one. The layer's tap `t` is the filter's
 * first_tap + t * tap_step. */
typedef struct {
    int64_t first, step, dst_size;
    int64_t first_tap, tap_step;
} cb_spacing;

typedef struct {
    cb_plain_layer layer; /* it may have no taps */
    cb_spacing z, y, x;
} cb_im2col_phase;

int64_t cb_im2col_phase_count(const cb_problem *problem);
/* Those of one row of dst are neighbours. */
cb_im2col_phase cb_im2col_phase_of(const cb_problem *problem, int64_t index);

/* Writes for each group a matrix of channels x depth, or for nhwc of depth x channels. Returns its end. */
float *cb_im2col_pack(const cb_problem *problem, const cb_im2col_phase *phase, bool is_nhwc, const float *filter,
                      float *packed);

/* Some outputs in one row of a phase, and the pixels of dst from the first of them to the next run's first. */
typedef struct {
    int64_t outputs;
    cb_range dst_pixels;
} cb_phase_run;

/* The longest that starts `outputs`, which may run on through the batch. */
cb_phase_run cb_phase_run_at(const cb_im2col_phase *phase, cb_range outputs);

#endif
