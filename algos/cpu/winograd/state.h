/* A prepared Winograd plan, and the steps that its files share. */
#ifndef CB_ALGOS_CPU_WINOGRAD_STATE_H
#define CB_ALGOS_CPU_WINOGRAD_STATE_H

#include "algos/cpu/outliers/repair.h"
#include "algos/cpu/winograd/error.h"

/* Transformed tiles in scratch: an element is at tile * tile_elems + position * position_elems + channel. */
typedef struct {
    int64_t tile_elems, position_elems;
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
    bool looks_ahead;

    bool is_watched; /* integers are exact, and need none of these */
    cb_outliers watch;
    cb_repair repair;
    cb_axis_error y_error, x_error;
    cb_corners corners;
    double column_share, tile_share; /* of one element, in the src under a column of a tile and under a tile */

    /* Scratch: each thread's has `between` and then the stores. When threads divide positions, they share one of each.
     */
    int64_t input_tiles, output_tiles; /* the most in one pair of passes */
    cb_tile_store inputs, sums;
    int64_t outputs_at_elems, between_elems, sums_at_elems, stores_elems;
} cb_winograd_state;

/* One thread's view of the scratch. `sums` is at the first channel of a block of panels. */
typedef struct {
    float *between, *inputs, *sums;
} cb_winograd_scratch;

/* Neighbouring tiles of one row and grid. */
typedef struct {
    int64_t image, y, x; /* the first output */
    int64_t count;
    int64_t tile, place; /* of the first: in its group, and in its block */
} cb_tile_run;

/* The longest run that follows `run` in the block, of at most `most` tiles. Start from an empty run at the first place.
 */
static inline bool cb_next_run(const cb_winograd_tiling *t, cb_range block, int64_t most, cb_tile_run *run)
{
    const int64_t place = run->place + run->count, tile = block.begin + place;
    const int64_t row = tile / t->x.tiles, column = tile % t->x.tiles;
    *run = (cb_tile_run){.image = row / t->y.tiles,
                         .y = cb_tile_first_output(&t->y, row % t->y.tiles),
                         .x = cb_tile_first_output(&t->x, column),
                         .count = cb_min(cb_min(most, block.end - tile), t->x.grid_tiles - column % t->x.grid_tiles),
                         .tile = tile,
                         .place = place};
    return run->count > 0;
}

static inline float *cb_block_weights(const cb_winograd_state *w, int64_t group, const cb_panel_block *block)
{
    return w->weights + (group * w->panels.padded_channels + block->first) * w->tiling.positions * w->tiling.words;
}

/* Where a thread's scratch starts. The shared stores lie ahead of all, and the own ones behind its `between`. */
static inline int64_t cb_winograd_thread_at_elems(const cb_winograd_state *w, int thread)
{
    return thread * w->between_elems + (w->tiling.divides_positions ? 1 : thread) * w->stores_elems;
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
/* `squares` is as cb_pass has it. */
void cb_winograd_input(const cb_winograd_state *w, const void *src, int64_t group, const cb_tile_run *run,
                       const cb_winograd_scratch *scratch, float *squares);
void cb_winograd_output(const cb_winograd_state *w, const cb_buffers *buffers, int64_t group,
                        const cb_panel_block *block, const cb_tile_run *run, const cb_winograd_scratch *scratch);
cb_status cb_winograd_run(const cb_plan *plan, const cb_buffers *buffers);

/* Prepares the watch and the repair, once the scratch is laid out. */
cb_status cb_winograd_guard(cb_plan *plan, const void *filter, cb_filter_energy energy);
/* Notes a run that has just been transformed into `inputs`. */
void cb_winograd_note(const cb_call *job, int thread, int64_t group, const cb_tile_run *run, const float *inputs,
                      double squares);
cb_suspects_fn cb_winograd_suspects;

#endif
