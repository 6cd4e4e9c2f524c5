/* A prepared Winograd plan, and the steps that its files share. */
#ifndef CB_ALGOS_CPU_WINOGRAD_STATE_H
#define CB_ALGOS_CPU_WINOGRAD_STATE_H

#include "algos/cpu/epilogue/planes.h"
#include "algos/cpu/outliers/repair.h"
#include "algos/cpu/winograd/edges.h"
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
    bool writes_planes;
    cb_planes planes;
    /* Src is counted in words, so for integers a "channel" of it is a pair. */
    int64_t pixel_channels, group_channels, channel_bytes;
    cb_pass_integers integers;
    float *weights;        /* by group, block of panels and position */
    int64_t *live_words;   /* as cb_live_words has them */
    int64_t *tile_offsets; /* of `inputs`, in bytes */
    void *zeros;           /* stands for a row of padding */
    bool looks_ahead;

    bool is_watched; /* integers are exact, and need none of these */
    cb_outliers watch;
    cb_repair repair;
    cb_axis_error y_error, x_error;
    cb_corners corners;
    double column_share, tile_share; /* of one element, in the src under a column of a tile and under a tile */

    /* Scratch: each thread's has `between` and then the stores, which end with the loudness of `inputs`. When threads
     * divide positions, they share one of each.
     */
    int64_t input_places;                               /* the most tiles in `inputs` */
    int64_t input_tiles, output_tiles, output_channels; /* the most in one pair of passes */
    cb_tile_store inputs, sums;
    int64_t outputs_at_elems, between_elems, sums_at_elems, loudness_at_elems, stores_elems;
} cb_winograd_state;

/* One thread's view of the scratch. `sums` is at the first channel of a block of panels. */
typedef struct {
    float *between, *inputs, *sums;
    float *levels, *energies; /* of each tile of `inputs`, by its number and not its slot */
} cb_winograd_scratch;

/* A tile's place in `sums` is its slice of the slab, or in `inputs` its layer, times `tiles`, plus its slot. */
typedef struct {
    int64_t group;
    int64_t first_tile, tiles, first_slice, slices;
    cb_slots slots;
} cb_winograd_block;

/* `index` counts through the blocks of each slab. */
cb_winograd_block cb_winograd_block_at(const cb_winograd_tiling *t, int64_t group, int64_t index);

/* The tiles of one slice that lie among `places`. */
static inline cb_range cb_tiles_among(const cb_winograd_block *block, int64_t slice, cb_range places)
{
    const int64_t first = slice * block->tiles;
    return (cb_range){cb_clamp(places.begin - first, 0, block->tiles), cb_clamp(places.end - first, 0, block->tiles)};
}

/* In place of a slice of src: padding that a turn multiplies, and a layer that no turn reads. */
enum { CB_ZEROS = -1, CB_UNREAD = -2 };

static inline int64_t cb_block_layers(const cb_winograd_tiling *t, const cb_winograd_block *block)
{
    return t->axes.z.phases * cb_phase_layers(&t->axes.z, block->slices, t->axes.z.taps);
}

int64_t cb_layer_slice(const cb_winograd_tiling *t, const cb_winograd_block *block, int64_t layer);

/* One pass over a block's sums. Its taps are the strip's segments. */
typedef struct {
    int64_t first_place, places, first_word;
    int64_t tap_offsets[CB_MOST_DEPTH_TAPS]; /* in `inputs`, in bytes */
} cb_turn;

/* Leaves out those that lie wholly in the padding, and returns the count of the rest. */
int cb_block_turns(const cb_winograd_state *w, const cb_winograd_block *block, cb_turn *turns);

/* Neighbouring tiles of one row, grid and kind. */
typedef struct {
    int64_t image, y, x; /* the first output */
    int64_t count;
    int64_t tile, slot; /* of the first, in its block */
    cb_tile_kind kind;
} cb_tile_run;

/* The longest run that follows `run` before tile `end` of the block, of at most `most` tiles. Start from an empty run.
 */
static inline bool cb_next_run(const cb_winograd_tiling *t, const cb_winograd_block *block, int64_t end, int64_t most,
                               cb_tile_run *run)
{
    const cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    const int64_t own = run->tile + run->count, tile = block->first_tile + own;
    if (own >= end)
        return false;
    const int64_t row = tile / x->tiles, column = tile % x->tiles;
    const cb_tile_spot spot = cb_find_tile(x, column);
    const cb_tile_kind kind = cb_kind_of_tile(&t->axes, row, column);
    *run = (cb_tile_run){.image = row / y->tiles,
                         .y = cb_find_tile(y, row % y->tiles).first_output,
                         .x = spot.first_output,
                         .count = cb_min(cb_min(most, end - own), cb_max(spot.neighbours - cb_has_edge(x), 1)),
                         .tile = own,
                         .slot = block->slots.shifts[kind] + cb_tiles_before(&t->axes, row, column).counts[kind],
                         .kind = kind};
    return true;
}

/* From one column under a run to the next, in pixels of src. */
static inline int64_t cb_column_step(const cb_winograd_axes *a)
{
    return a->x.dilation * (a->fold > 1 ? a->y.stride : 1);
}

static inline float *cb_block_weights(const cb_winograd_state *w, int64_t group, const cb_panel_block *block)
{
    return w->weights +
           (group * w->panels.padded_channels + block->first) * w->tiling.positions * cb_position_words(&w->tiling);
}

/* An axis's last point takes only the last tap, which some phases and pieces lack, so their weights are zero there.
 * By chunk, these are the words before such zeros. The chunk's panels hold no others, and close up. */
static inline int64_t *cb_live_words(const cb_winograd_state *w, int64_t position)
{
    return w->live_words + position * w->tiling.chunks;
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

typedef struct {
    double rows[CB_MOST_POINTS][CB_MOST_POINTS]; /* by point and tap */
} cb_filter_transform;

cb_filter_transform cb_filter_transform_of(const cb_winograd_axis *axis, bool integer);

/* A depth tap's words go by run of CB_PASS_CHANNELS channels, then piece, phase in y, phase in x, and channel.
 * It also fills `live_words`. */
void cb_winograd_pack(const cb_winograd_state *w, const void *filter);
/* Both take a run of one slice, whose first tile in the store is at `tiles`. `squares` is as cb_pass has it. */
void cb_winograd_input(const cb_winograd_state *w, const void *src, int64_t group, int64_t slice,
                       const cb_tile_run *run, float *between, float *tiles, float *squares);
void cb_winograd_output(const cb_winograd_state *w, const cb_buffers *buffers, int64_t group, int64_t slice,
                        const cb_panel_block *block, const cb_tile_run *run, float *between, const float *tiles);
cb_status cb_winograd_run(const cb_plan *plan, const cb_buffers *buffers);

/* What src's own squares count for in a level, beside the corners of its transform. */
#define CB_SMOOTH_SHARE 0.3

/* Prepares the watch and the repair, once the scratch is laid out. */
cb_status cb_winograd_guard(cb_plan *plan, const void *filter, cb_filter_energy energy);
/* Gauges a run that has just been transformed into the layer of `inputs` that starts at `first_place`. */
void cb_winograd_gauge(const cb_winograd_state *w, const cb_winograd_scratch *scratch, int64_t first_place,
                       const cb_tile_run *run, double squares);
/* Notes these places of the sums, once all of the block's inputs are gauged. */
void cb_winograd_note(const cb_call *job, int thread, const cb_winograd_block *block, cb_range places,
                      const cb_winograd_scratch *scratch);
cb_suspects_fn cb_winograd_suspects;

#endif
