/* A transposed layer as a plain one of stride 1 with more images: one for each phase (layouts/axis.h) of each of its
 * own. The phases have filters of one size, in which those with fewer taps have zeros. See phases.cuh. */
#ifndef CB_ALGOS_CUDA_DIRECT_PHASES_H
#define CB_ALGOS_CUDA_DIRECT_PHASES_H

#include "algos/cuda/runtime/design.h"

/* These take any layer: a plain one has one phase, which is itself. */
int64_t cb_phase_count(const cb_problem *problem);
cb_problem cb_phased_problem(const cb_problem *problem);
/* The tap of that problem which `tap` becomes in `phase`, or -1. Both are counted over depth, height and width. */
int64_t cb_phased_tap(const cb_problem *problem, int64_t phase, int64_t tap);
void cb_phases_define(const cb_problem *problem, cb_cuda_kernel *kernel);

#endif
