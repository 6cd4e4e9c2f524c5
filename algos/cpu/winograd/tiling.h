/* How Winograd cuts a problem into tiles, and the tiles into blocks for the caches and the threads. */
#ifndef CB_ALGOS_CPU_WINOGRAD_TILING_H
#define CB_ALGOS_CPU_WINOGRAD_TILING_H

#include "algos/cpu/gemm/panels.h"
#include "algos/cpu/outliers/outliers.h"
#include "algos/cpu/winograd/axes.h"
#include "algos/cpu/winograd/passes.h"

enum { CB_MOST_DEPTH_TAPS = 16 };

/* A block is some tiles of a slice, in each of a slab's neighbouring output slices. It transforms the input slices
 * under them once. Its sums then take the depth taps in turns: the first turn multiplies the padding, and the others
 * skip it. */
typedef struct {
    cb_winograd_axes axes;
    const cb_strip_kernel *kernel;
    const cb_winograd_passes *passes;
    int word_channels;     /* 1, or 2 for integers */
    double word_cycles;    /* of a multiply-add, where f32's is 1 */
    int64_t positions;     /* in a transformed tile: each is a matrix product of its own */
    int64_t words, chunks; /* the length of its sums for one depth tap, and the pieces that they are added up in */
    int64_t channels;      /* of a group's outputs, with their copies */
    int64_t tiles, blocks; /* of one group, and one slice of each image */
    int64_t slabs;
    int turns, turn_taps, first_tap; /* a turn has one tap, or all where they fit one chunk */
    int64_t parts, block_panels;     /* of a group's output channels: for the threads, and in the cache at once */
    int vectors;
    /* All threads work on one block, and divide its positions. Then no weight is read twice and no tile transformed
     * twice, but the transformed tiles travel between cores. */
    bool divides_positions;
    double cycles; /* an estimate, for the slowest thread */
} cb_winograd_tiling;

/* NULL, or what the request lacks. */
const char *cb_winograd_declines(const cb_request *request);
/* The cheapest tiling that the settings allow. Given a filter, it shuns tiles that would need repair on even noise. */
cb_winograd_tiling cb_winograd_tile(const cb_request *request, const cb_filter_energy *filter);
/* Its cycles, where a part has at most `channels`. */
double cb_winograd_estimate(const cb_request *request, const cb_winograd_tiling *t, int64_t channels);

/* The most in a block: tiles of one slice, output slices, and layers of input slices. */
static inline int64_t cb_slice_tiles(const cb_winograd_tiling *t)
{
    return cb_div_up(t->tiles, t->blocks);
}

static inline int64_t cb_slab_slices(const cb_winograd_tiling *t)
{
    return cb_div_up(t->axes.z.outputs, t->slabs);
}

static inline int64_t cb_slab_layers(const cb_winograd_tiling *t)
{
    return t->axes.z.phases * cb_phase_layers(&t->axes.z, cb_slab_slices(t), t->axes.z.taps);
}

/* The stored words of one turn and of one position, for one output channel. */
static inline int64_t cb_turn_words(const cb_winograd_tiling *t)
{
    return cb_weight_words(t->kernel, t->words * t->turn_taps) + t->chunks * t->kernel->trailer_words;
}

static inline int64_t cb_position_words(const cb_winograd_tiling *t)
{
    return t->turns * cb_turn_words(t);
}

#endif
