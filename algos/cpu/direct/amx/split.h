/* f32 on AMX. Each value is the sum of a high and a low bf16, and a product is taken as low x high + high x high +
 * high x low. That errs by a share of the window's own RMS, so the outputs of loud windows are computed again. */
#ifndef CB_ALGOS_CPU_DIRECT_AMX_SPLIT_H
#define CB_ALGOS_CPU_DIRECT_AMX_SPLIT_H

#include "algos/cpu/direct/amx/loud.h"
#include "algos/cpu/outliers/repair.h"

/* So many channels fill two steps. src has their low parts first, and the weights their high parts. */
enum { CB_SPLIT_CHANNELS = 32 };

typedef struct {
    cb_outliers watch;
    cb_repair repair;
    cb_loud loud;
    int64_t *pixel_places, *tap_places; /* a pixel's tap reads the window's place of that sum */
    int64_t *phase_taps;                /* how many each has; tap_places has theirs in turn */
    int64_t squares_at_bytes;           /* in a thread's scratch, after the window */
} cb_split;

/* Sets split_filter_cycles: what the loud channels take, or infinity for weights too near the ends of f32's range. */
void cb_split_weigh(cb_request *request, const void *filter);

/* A thread's, which the loud channels' sums follow. */
int64_t cb_split_scratch_bytes(const cb_window *window);

/* Makes the plan's workspace, which starts with each thread's `thread_bytes`. Release follows even when this fails. */
cb_status cb_split_prepare(cb_split *split, cb_plan *plan, const cb_window *window, const cb_epilogue *epilogue,
                           const void *filter, int64_t *thread_bytes);
void cb_split_release(cb_split *split);

/* As cb_multiplier_pack, where `word` counts from the first channel of `tap`. */
void cb_split_pack(const cb_problem *problem, const float *filter, int64_t tap, int64_t word, cb_range channels,
                   void *to);

/* Moves an open block to `scratch`, where it may already be, and splits it there. */
void cb_split_block(const cb_split *split, const cb_window *window, cb_block *block, char *scratch);
/* After that, once for each block: tells the watch how loud its windows are. */
void cb_split_note(const cb_split *split, const cb_window *window, const cb_call *call, int thread,
                   const cb_block *block, const char *scratch);

/* Splits `places` runs of `channels`, and gives the sum of each run's squares. That is not finite where the run has a
 * value that is too large to split, or only values that are too small. */
void cb_split_places(const float *from, void *to, int64_t places, int64_t channels, float *squares);

#endif
