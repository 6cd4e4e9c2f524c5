/* Kernels that do no convolution: they empty a device's caches, or find its limits. */
#ifndef CB_ALGOS_PORTABLE_PROBES_H
#define CB_ALGOS_PORTABLE_PROBES_H

#include "algos/device.h"
#include "algos/portable/pipeline.h"

/* Builds the pipeline's `evict`, with its memory. */
cb_status cb_build_eviction(cb_pipeline *pipeline);

/* For f32 arithmetic only. */
cb_status cb_gpu_ceilings(const cb_request *request, cb_ceilings *ceilings);

#endif
