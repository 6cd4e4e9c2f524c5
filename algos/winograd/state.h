/* A prepared Winograd plan, and the steps that its files share. */
#ifndef CB_ALGOS_WINOGRAD_STATE_H
#define CB_ALGOS_WINOGRAD_STATE_H

#include "algos/winograd/passes.h"
#include "algos/winograd/tiling.h"

/* Transformed tiles in scratch: an element is at tile * tile_elems + position * position_elems + channel. */
typedef struct {
    int64_t at_elems, tile_elems, position_elems;
} cb_tile_store;

typedef struct {
    cb_problem problem;
    cb_winograd_tiling tiling;
    cb_panels panels;
    cb_epilogue epilogue;
    /* Src is counted in words, so for integers a "channel" of it is a pair. */
    int64_t pixel_channels, group_channels, channel_bytes;
    cb_pass_integers integers;
    float *weights;        /* by group, block of panels and position */
    int64_t *tile_offsets; /* of `inputs`, in bytes */
    void *zeros;           /* stands for a row of padding */

    /* Each thread's scratch. `between` is at its start. */
    int64_t input_tiles, output_tiles; /* the most in one pair of passes */
    cb_tile_store inputs, sums;
    int64_t outputs_at_elems, thread_elems;
} cb_winograd_state;

/* Neighbouring tiles of one row and grid. */
typedef struct {
    int64_t image, y, x; /* the first output */
    int64_t count;
    int64_t place; /* of the first, in its block */
} cb_tile_run;

static inline float *cb_block_weights(const cb_winograd_state *w, int64_t group, const cb_panel_block *block)
{
    return w->weights + (group * w->panels.padded_channels + block->first) * w->tiling.positions * w->tiling.words;
}

/* Src's columns under `tiles` neighbouring tiles. */
static inline int64_t cb_input_columns(const cb_winograd_axis *x, int64_t tiles)
{
    return (tiles * x->tile + x->taps - 2) * x->stride + x->phases;
}

/* One row between the passes, with room for a vector past its end. */
static inline int64_t cb_between_row_elems(int64_t elems)
{
    const int64_t line = CB_ALIGNMENT / sizeof(float);
    return cb_round_up(elems, line) + line;
}

/* The words of a sum go by run of CB_PASS_CHANNELS channels, then phase in y, phase in x, and channel. */
void cb_winograd_pack(const cb_winograd_state *w, const void *filter);
void cb_winograd_input(const cb_winograd_state *w, const void *src, int64_t group, const cb_tile_run *run,
                       float *scratch);
void cb_winograd_output(const cb_winograd_state *w, const cb_buffers *buffers, int64_t group,
                        const cb_panel_block *block, const cb_tile_run *run, float *scratch);

#endif
