/* Computes single pixels of an nhwc dst again, directly, where a watch has found src too loud for a faster method. */
#ifndef CB_ALGOS_CPU_OUTLIERS_REPAIR_H
#define CB_ALGOS_CPU_OUTLIERS_REPAIR_H

#include "algos/cpu/gemm/panels.h"
#include "algos/cpu/gemm/widen.h"
#include "algos/cpu/outliers/outliers.h"

enum { CB_REPAIR_PIXELS = 24 }; /* in one pass over the weights; every tile size divides them */

typedef struct {
    const cb_epilogue *epilogue;
    const cb_strip_kernel *kernel;
    cb_copy_fn *copy;
    cb_panels panels;
    float *weights;
    int64_t window_offsets[CB_REPAIR_PIXELS];
    int64_t sums_at_bytes, thread_bytes; /* a thread's scratch has its pixels' windows, and then their sums */
} cb_repair;

/* It reuses the workspace that the plan has so far, and may lengthen it. Release follows even when this fails. */
cb_status cb_repair_prepare(cb_repair *repair, cb_plan *plan, const cb_epilogue *epilogue, const void *filter);
void cb_repair_release(cb_repair *repair);

typedef struct cb_repair_queue cb_repair_queue;

/* `pixel` counts through all of dst's images. */
void cb_repair_pixel(cb_repair_queue *queue, int64_t pixel);

/* Passes those pixels of a loud region that may be wrong to cb_repair_pixel. `excess` is cb_outliers_excess. */
typedef void cb_suspects_fn(const cb_plan *plan, cb_region region, double excess, cb_repair_queue *queue);

/* After a run: judges the watch, and repairs what it finds. */
void cb_repair_run(const cb_repair *repair, const cb_outliers *watch, const cb_call *call, cb_suspects_fn *suspects);

#endif
