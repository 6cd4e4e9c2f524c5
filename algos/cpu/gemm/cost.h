/* What the cost models share. Their rates come from the target's model. */
#ifndef CB_ALGOS_CPU_GEMM_COST_H
#define CB_ALGOS_CPU_GEMM_COST_H

#include "algos/cpu/gemm/strip.h"
#include "algos/machine/model.h"

/* For one word of a register tile. */
double cb_tile_cycles(const cb_model *m, int64_t pixels, int64_t vectors);
/* For one word of `pixels` x `channels`. */
double cb_strip_cycles(const cb_model *m, const cb_strip_kernel *kernel, int64_t pixels, int64_t channels, int vectors);
/* The panel width with the fewest of those, unless the `vectors` setting gives another. */
int cb_choose_vectors(const cb_request *request, const cb_strip_kernel *kernel, int64_t pixels, int64_t channels);

/* To copy a window of src. */
static inline double cb_staging_cycles(const cb_model *m, const cb_strip_kernel *kernel, int64_t staged_bytes)
{
    return (double)staged_bytes / (kernel->lanes * CB_WORD_BYTES) * m->staged_vector_cycles;
}

/* Other cores and programs share L3, and the C library may give the sum of a socket's separate ones. */
static inline int64_t cb_usable_l3_bytes(const cb_target *target)
{
    return cb_min(target->l3_bytes, target->model->most_l3_bytes);
}

/* To bring `bytes` into L2, when between two uses of them one thread touches `own_bytes` and all touch `all_bytes`. */
double cb_fetch_cycles(const cb_target *target, double bytes, double own_bytes, double all_bytes);
/* The mean over a thread's blocks, to fetch one of `shares` of weights. Each share meets `blocks` blocks in a row, and
 * `other_bytes` pass through L2 with it. */
double cb_weight_cycles(const cb_target *target, double bytes, double other_bytes, int64_t shares, int64_t blocks);
/* For work that goes on side by side: the longer, and a little more where they are close. */
double cb_overlap_cycles(double first, double second);

/* The slowest thread's, for `shares` times `blocks` items whose largest takes `block_cycles` and holds `block_size` of
 * `size`. */
double cb_team_cycles(const cb_target *target, double block_cycles, int64_t shares, int64_t blocks, int64_t block_size,
                      int64_t size);

/* The passes that plan.c puts around a plan that runs in `native`, if the request names another format. */
double cb_conversion_cycles(const cb_request *request, cb_format native);
/* Likewise for one that reads nhwc and writes the request's nchw itself, which costs as much as a pass but spares z's.
 */
double cb_plane_writing_cycles(const cb_request *request);

/* The bytes of src and dst together. */
double cb_image_bytes(const cb_problem *problem);
/* The elements of one group's src that each pixel adds to a block inside one slice. A transposed layer's pixel stands
 * for one of each phase. */
int64_t cb_pixel_inputs(const cb_problem *problem);
/* The bytes that belong to `pixels` of dst, for one group's src and `channels` of dst. */
double cb_block_image_bytes(const cb_problem *problem, double pixels, int64_t channels);

#endif
