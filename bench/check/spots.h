/* A few outputs of one run, read the moment that it returns and judged against whatever its src held. */
#ifndef CB_BENCH_CHECK_SPOTS_H
#define CB_BENCH_CHECK_SPOTS_H

#include "bench/check/oracle.h"

enum { CB_LEAST_SPOTS = 4, CB_MOST_SPOTS = 256 };

typedef struct {
    int count;
    struct cb_spot {
        int64_t at[CB_AXES], offset;
        double before, after;
    } items[CB_MOST_SPOTS];
} cb_spots;

/* Before the run. One coordinate in four lies on a border, where kernels differ most. */
void cb_spots_choose(cb_spots *spots, int count, const cb_tensor *layout, const void *dst, uint64_t key);
void cb_spots_read(cb_spots *spots, cb_dtype dtype, const void *dst);

/* `unwritten` counts the wrong ones that hold what they held before the run. */
cb_errors cb_spots_judge(const cb_spots *spots, const cb_oracle *oracle, const cb_tensor *layout, const void *src,
                         double limit);

/* Changes one element of src in each spot's window. */
void cb_spots_disturb(const cb_spots *spots, const cb_problem *problem, const cb_tensor *layout, void *src);

#endif
