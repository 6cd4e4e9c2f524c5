/* A prepared plan of `im2col`. */
#ifndef CB_ALGOS_CPU_IM2COL_STATE_H
#define CB_ALGOS_CPU_IM2COL_STATE_H

#include "algos/algo.h"
#include "algos/cpu/im2col/finish.h"
#include "algos/cpu/im2col/phases.h"

/* [0, size) in `count` pieces of `step`, the last of which may be short. */
typedef struct {
    int64_t size, step, count;
} cb_pieces;

typedef struct {
    bool is_nhwc;
    int64_t images; /* 1 in nhwc, where the pixels run on through the batch */
    cb_pieces pixels, channels;
    int64_t depth_step;
    cb_im2col_phase *phases;
    int64_t phase_count;
    /* A thread's workspace has a tile, unless src is the column matrix already, and then the sums of a phase, where
     * they are not neighbours in dst. */
    int64_t tile_elems, sums_elems, thread_elems;
    float *filter; /* by phase */
    float *bias;
    cb_finish_in_place_fn *finish;
} cb_im2col_state;

cb_status cb_im2col_run(const cb_plan *plan, const cb_buffers *buffers);

#endif
