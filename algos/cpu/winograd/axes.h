/* Any layer as Winograd sees it: a plain one, with transforms along y and x, and taps along z that are only summed. */
#ifndef CB_ALGOS_CPU_WINOGRAD_AXES_H
#define CB_ALGOS_CPU_WINOGRAD_AXES_H

#include "layouts/axis.h"

/* F(tile, taps) along one axis. A stride splits the kernel into `phases`, and a long kernel is cut into `pieces`: both
 * are summed like further channels. A dilation splits the outputs into interleaved `grids`, each an undilated problem.
 * No axis has both a stride and a dilation.
 *
 * A transposed axis is a plain one of stride 1 with `spread` times the output channels. Copy r of its output j goes to
 * j * spread + r - crop of dst. */
typedef struct {
    int64_t inputs, outputs, kernel, pad, stride, dilation, grids;
    int64_t spread, crop, dst_outputs;
    bool transposed;
    int phases, pieces, taps, tile, points;
    int edge_points; /* of the last tile: see edges.h */
    int64_t grid_tiles, tiles;
    int64_t stretch_tiles; /* the grids take turns with so many tiles each */
} cb_winograd_axis;

/* A 1-D layer may be folded, so that both transforms save products: each `fold` neighbours of its row become a column.
 * Then y is one tile of F(fold, fold) that has the stride, and x is dilated `fold` times as much as y. */
typedef struct {
    cb_winograd_axis z, y, x;
    int fold; /* or 1 */
} cb_winograd_axes;

/* Unfolded, in one piece, and without tiles. */
cb_winograd_axes cb_winograd_axes_of(const cb_problem *problem);
void cb_winograd_fold(cb_winograd_axes *axes, int fold);

/* The tap of the caller's filter behind a plain layer's `tap`, for one copy of the outputs. -1 stands for a zero. */
static inline int64_t cb_filter_tap(const cb_winograd_axis *a, int64_t tap, int64_t copy)
{
    const int64_t own = a->transposed ? copy + (cb_div_up(a->kernel, a->spread) - 1 - tap) * a->spread : tap;
    return own >= 0 && own < a->kernel ? own : -1;
}

static inline int64_t cb_copies(const cb_winograd_axes *a)
{
    return a->z.spread * a->y.spread * a->x.spread;
}

/* The plain layer's output channels go by copy along z, y and x, and then by the caller's channel. */
typedef struct {
    int64_t z, y, x, channel;
} cb_copy;

static inline cb_copy cb_copy_of(const cb_winograd_axes *a, int64_t group_oc, int64_t channel)
{
    if (channel < group_oc)
        return (cb_copy){.channel = channel};
    const int64_t copy = channel / group_oc, row = copy / a->x.spread;
    return (cb_copy){row / a->y.spread, row % a->y.spread, copy % a->x.spread, channel % group_oc};
}

/* Those i below `count` for which first + i * step lies in [0, size). */
static inline cb_range cb_inside(int64_t first, int64_t step, int64_t count, int64_t size)
{
    const int64_t begin = first < 0 ? cb_min(cb_div_up(-first, step), count) : 0;
    const bool ends_inside = first + (count - 1) * step < size;
    return (cb_range){begin, ends_inside ? count : cb_clamp(cb_div_up(size - first, step), begin, count)};
}

typedef struct {
    int64_t first_output;
    int64_t neighbours; /* tiles from this one that lie side by side in its grid */
} cb_tile_spot;

static inline cb_tile_spot cb_find_tile(const cb_winograd_axis *a, int64_t tile)
{
    if (a->grids == 1)
        return (cb_tile_spot){tile * a->tile * a->dilation, a->tiles - tile};
    const int64_t before = tile / (a->stretch_tiles * a->grids) * a->stretch_tiles, own = tile - before * a->grids;
    const int64_t stretch = cb_min(a->stretch_tiles, a->grid_tiles - before);
    return (cb_tile_spot){own / stretch + (before + own % stretch) * a->tile * a->dilation, stretch - own % stretch};
}

static inline int64_t cb_depth_taps(const cb_winograd_axis *z)
{
    return cb_div_up(z->kernel, z->spread);
}

/* Of so many output slices, counted from `first`, those for which `tap` is not in the padding. */
static inline cb_range cb_slices_of_tap(const cb_winograd_axis *z, int64_t first, int64_t slices, int64_t tap)
{
    return cb_inside(first * z->stride + tap * z->dilation - z->pad, z->stride, slices, z->inputs);
}

/* The input slices under so many output slices lie in layers, by phase, so that each tap finds its own in a row. These
 * are the layers of one phase. */
static inline int64_t cb_phase_layers(const cb_winograd_axis *z, int64_t slices, int64_t taps)
{
    return slices + (taps - 1) * cb_min(z->dilation, slices);
}

static inline int64_t cb_first_layer(const cb_winograd_axis *z, int64_t slices, int64_t tap)
{
    return tap % z->stride * cb_phase_layers(z, slices, z->taps) + tap / z->stride * cb_min(z->dilation, slices);
}

#endif
