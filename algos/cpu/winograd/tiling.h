/* How Winograd cuts a problem into tiles, and the tiles into blocks for the caches and the threads. */
#ifndef CB_ALGOS_CPU_WINOGRAD_TILING_H
#define CB_ALGOS_CPU_WINOGRAD_TILING_H

#include "algos/cpu/gemm/panels.h"
#include "algos/cpu/outliers/outliers.h"
#include "algos/cpu/winograd/passes.h"

/* F(tile, taps) along one axis. A stride splits the kernel into `phases`, which are summed like further channels.
 * A dilation splits the outputs into as many interleaved grids, each an undilated problem. No axis has both. */
typedef struct {
    int64_t inputs, outputs, pad, stride, dilation;
    int phases, taps, tile, points;
    int64_t grid_tiles, tiles;
} cb_winograd_axis;

typedef struct {
    cb_winograd_axis y, x;
    const cb_strip_kernel *kernel;
    const cb_winograd_passes *passes;
    int word_channels;           /* 1, or 2 for integers */
    double word_cycles;          /* of a multiply-add, where f32's is 1 */
    int64_t positions;           /* in a transformed tile: each is a matrix product of its own */
    int64_t words, chunks;       /* the length of that product's sums, and the pieces that they are added up in */
    int64_t tiles, blocks;       /* of one group */
    int64_t parts, block_panels; /* of a group's output channels: for the threads, and in the cache at once */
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
/* Its cycles, where a block has at most `tiles` and a part `channels`. */
double cb_winograd_estimate(const cb_request *request, const cb_winograd_tiling *t, int64_t tiles, int64_t channels);

static inline int64_t cb_tile_first_output(const cb_winograd_axis *a, int64_t tile)
{
    return tile / a->grid_tiles + tile % a->grid_tiles * a->tile * a->dilation;
}

#endif
