/* Tiles that reach past the image. One with r outputs along an axis needs only r + taps - 1 of the points, and any will
 * do with the same weights, if src is transformed to suit them. So the other points' products are left out. */
#ifndef CB_ALGOS_CPU_WINOGRAD_EDGES_H
#define CB_ALGOS_CPU_WINOGRAD_EDGES_H

#include "algos/cpu/winograd/tiling.h"

/* A block keeps its tiles in scratch by kind, in this order, so that those of any position lie together. */
typedef enum { CB_RIGHT_TILE, CB_INNER_TILE, CB_BOTTOM_TILE, CB_CORNER_TILE, CB_TILE_KINDS } cb_tile_kind;

typedef struct {
    int64_t counts[CB_TILE_KINDS];
} cb_tiles_by_kind;

/* A tile's slot in scratch is the number of its kind before it, plus that kind's shift. */
typedef struct {
    int64_t starts[CB_TILE_KINDS + 1], shifts[CB_TILE_KINDS];
} cb_slots;

/* Sets the `edge_points` of y and x, once the tiling has its slabs. */
void cb_crop_edges(cb_winograd_tiling *t);

static inline bool cb_has_edge(const cb_winograd_axis *a)
{
    return a->edge_points < a->points;
}

/* Leaving out infinity changes only the last output, so it needs no transform of its own. */
static inline bool cb_edge_has_own_transform(const cb_winograd_axis *a)
{
    return a->edge_points < a->points - 1;
}

static inline bool cb_edge_leaves_out(const cb_winograd_axis *a, int point)
{
    return cb_edge_has_own_transform(a) ? point == 0 || point > a->edge_points : point >= a->edge_points;
}

/* `row` counts through the images. */
static inline cb_tile_kind cb_kind_of_tile(const cb_winograd_axes *a, int64_t row, int64_t column)
{
    const bool is_right = cb_has_edge(&a->x) && column == a->x.tiles - 1;
    if (cb_has_edge(&a->y) && row % a->y.tiles == a->y.tiles - 1)
        return is_right ? CB_CORNER_TILE : CB_BOTTOM_TILE;
    return is_right ? CB_RIGHT_TILE : CB_INNER_TILE;
}

static inline cb_tiles_by_kind cb_tiles_before(const cb_winograd_axes *a, int64_t row, int64_t column)
{
    const int64_t rights = cb_has_edge(&a->x), others = a->x.tiles - rights;
    const int64_t bottom_rows = cb_has_edge(&a->y) ? row / a->y.tiles : 0, upper_rows = row - bottom_rows;
    cb_tiles_by_kind before = {{[CB_RIGHT_TILE] = upper_rows * rights,
                                [CB_INNER_TILE] = upper_rows * others,
                                [CB_BOTTOM_TILE] = bottom_rows * others,
                                [CB_CORNER_TILE] = bottom_rows * rights}};
    before.counts[cb_kind_of_tile(a, row, 0)] += column;
    return before;
}

cb_slots cb_slots_for(const cb_winograd_axes *a, cb_range tiles);

/* The slots that a position multiplies, where it is left out for the bottom tiles, the right ones, both or neither. */
static inline cb_range cb_slots_without(const cb_slots *slots, bool bottom, bool right)
{
    const cb_tile_kind end = bottom ? CB_BOTTOM_TILE : right ? CB_CORNER_TILE : CB_TILE_KINDS;
    return (cb_range){slots->starts[right ? CB_INNER_TILE : CB_RIGHT_TILE], slots->starts[end]};
}

/* Of the products that whole tiles would take. */
double cb_cropped_share(const cb_winograd_axes *a);

#endif
