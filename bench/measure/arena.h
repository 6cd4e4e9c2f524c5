/* The memory that contestants take turns in. Each buffer starts on a page, between guard bands that show a small
 * overrun, and fences that turn a large one into a fault. */
#ifndef CB_BENCH_MEASURE_ARENA_H
#define CB_BENCH_MEASURE_ARENA_H

#include "layouts/support/base.h"

typedef enum { CB_REGION_SRC, CB_REGION_Z, CB_REGION_DST, CB_REGION_WORKSPACE, CB_REGIONS } cb_arena_region;

extern const char *const cb_region_names[CB_REGIONS];

/* All zero is empty. */
typedef struct {
    struct cb_mapping {
        char *fences, *open, *buffer; /* the whole mapping, the part that may be touched, and the buffer in it */
        size_t fences_bytes, open_bytes, capacity, slid_bytes;
    } regions[CB_REGIONS];
} cb_arena;

/* A buffer that has to grow moves, and loses what it held. */
cb_status cb_arena_reserve(cb_arena *arena, cb_arena_region region, size_t bytes);
void cb_arena_release(cb_arena *arena);

/* Starts every buffer this far, in whole pages, after its first place. The caller has reserved that much more.
 * What the buffers held is lost. */
void cb_arena_slide(cb_arena *arena, size_t bytes);

/* Moves a buffer of `bytes` up against its fence, as far as its alignment allows, so that even a read past its end is a
 * fault. Sliding by 0 undoes it. */
void cb_arena_move_to_fence(cb_arena *arena, cb_arena_region region, size_t bytes);

/* Fills the bands around the buffer's first `bytes`. Those of the inputs read as NaN. */
void cb_arena_guard(cb_arena *arena, cb_arena_region region, size_t bytes);
/* Follows each cb_arena_guard. CB_FAILED says where a band was written. */
cb_status cb_arena_inspect(cb_arena *arena, cb_arena_region region, size_t bytes);

#endif
