#include "algos/cpu/winograd/edges.h"

/* An own transform keeps the pairs nearest 0, whose error stays under a whole tile's. It never takes 0 or infinity,
 * where the watch on src finds what it does in a whole tile. */
static int edge_points(const cb_winograd_tiling *t, const cb_winograd_axis *a)
{
    const int outputs = (int)(a->outputs % a->tile);
    if (!outputs || a->dilation > 1 || t->axes.fold > 1 || cb_slab_slices(t) > 1)
        return a->points;
    const int needed = (int)cb_max(cb_round_up(outputs + a->taps - 1, 2), CB_LEAST_POINTS);
    return t->word_channels == 1 && a->points % 2 == 0 && needed < a->points ? needed : a->points - 1;
}

void cb_crop_edges(cb_winograd_tiling *t)
{
    /* Along x, it cuts runs short and changes the count of tiles twice in each row of positions. */
    enum { LEAST_WEIGHTS = 2048, LEAST_TILES = 9, MOST_COLUMNS = 24 };
    cb_winograd_axis *y = &t->axes.y, *x = &t->axes.x;
    y->edge_points = edge_points(t, y);
    const bool pays = t->words * t->channels >= LEAST_WEIGHTS && t->tiles >= LEAST_TILES && x->tiles <= MOST_COLUMNS;
    x->edge_points = pays ? edge_points(t, x) : x->points;
}

cb_slots cb_slots_for(const cb_winograd_axes *a, cb_range tiles)
{
    const cb_tiles_by_kind first = cb_tiles_before(a, tiles.begin / a->x.tiles, tiles.begin % a->x.tiles);
    const cb_tiles_by_kind end = cb_tiles_before(a, tiles.end / a->x.tiles, tiles.end % a->x.tiles);
    cb_slots slots = {0};
    for (int kind = 0; kind < CB_TILE_KINDS; kind++) {
        slots.shifts[kind] = slots.starts[kind] - first.counts[kind];
        slots.starts[kind + 1] = slots.shifts[kind] + end.counts[kind];
    }
    return slots;
}

static double share_along(const cb_winograd_axis *a)
{
    return 1 - (double)(a->points - a->edge_points) / (double)(a->points * a->tiles);
}

double cb_cropped_share(const cb_winograd_axes *a)
{
    return share_along(&a->y) * share_along(&a->x);
}
