/* How the dense path cuts a problem for the registers, the caches and the threads. */
#ifndef CB_ALGOS_CPU_DIRECT_BLOCKING_H
#define CB_ALGOS_CPU_DIRECT_BLOCKING_H

#include "algos/cpu/gemm/multiplier.h"
#include "algos/cpu/gemm/panels.h"

typedef struct {
    const cb_strip_kernel *kernel;
    cb_window window;
    int vectors;          /* in a panel */
    int64_t parts;        /* of a group's channels, for the threads */
    int64_t block_panels; /* those that a tile meets before the next tile starts */
    /* Each output's words are summed in `chunks`: whole segments, or where `segment_cuts` is above 1, parts of one. */
    int64_t chunks, segment_cuts;
    bool weights_stay; /* in L2, so that what is prefetched is the next block's src */
    bool has_far_weights;
    double cycles; /* an estimate, for the slowest thread */
} cb_dense_blocking;

cb_dense_blocking cb_dense_block(const cb_request *request, const cb_multiplier *multiplier);

typedef struct {
    cb_range segments;
    cb_range words; /* counted through all segments */
} cb_chunk;

cb_chunk cb_dense_chunk(const cb_dense_blocking *blocking, int64_t chunk);

double cb_dense_cycles(const cb_request *request);

#endif
