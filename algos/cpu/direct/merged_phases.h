/* A transposed layer as one plain layer that has a channel for each output channel of each phase. That fills the
 * vectors where a phase's own channels are too few. Where the stride does not divide the kernel, some weights are zero.
 */
#ifndef CB_ALGOS_CPU_DIRECT_MERGED_PHASES_H
#define CB_ALGOS_CPU_DIRECT_MERGED_PHASES_H

#include "algos/cpu/epilogue/epilogue.h"
#include "layouts/axis.h"

bool cb_may_merge_phases(const cb_problem *p);

/* Its channels go by group, phase and then channel. Its paddings may be negative. */
cb_problem cb_merged_layer(const cb_problem *p);

/* The channel of dst that a merged channel belongs to. */
int64_t cb_unmerged_channel(const cb_problem *p, int64_t channel);

/* The caller frees it. NULL without memory. */
void *cb_merged_filter(const cb_problem *p, const void *filter);

/* `sums` are neighbouring pixels of the merged layer from `first_pixel`, and channels of one group. */
void cb_finish_merged(const cb_epilogue *epilogue, const cb_call *call, const cb_sums *sums, int64_t first_pixel);

#endif
