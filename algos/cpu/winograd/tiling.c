#include "algos/cpu/winograd/tiling.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/gemm/kernels.h"
#include "algos/cpu/gemm/split.h"
#include "algos/cpu/winograd/edges.h"
#include "algos/cpu/winograd/error.h"
#include <math.h>

/* A longer running sum rounds enough to take F(6,3) near the error limit. */
enum { CHUNK_WORDS = 128 };
_Static_assert((int)CHUNK_WORDS <= CB_CROSSED_WORDS, "a turn of several taps must fit the crossed kernel");

/* False where there is no such transform, or the user wants another. */
static bool set_tile(cb_winograd_axis *a, int tile, int64_t wanted)
{
    const int64_t points = (int64_t)a->taps + tile - 1;
    if (a->taps == 1 ? tile != 1
                     : tile < 2 || points < CB_LEAST_POINTS || points > CB_MOST_POINTS || (wanted && tile != wanted))
        return false;
    a->tile = tile;
    a->points = (int)points;
    a->grid_tiles = a->stretch_tiles = cb_div_up(cb_div_up(a->outputs, a->dilation), tile);
    a->tiles = a->grids * a->grid_tiles;
    return true;
}

/* Pieces have 3 to 6 taps, as even as can be, and 0 stands for the whole kernel. One that short stays whole, and so
 * does one that has room for the tile that the user wants. */
static bool cut_in_pieces(cb_winograd_axis *x, int taps, int64_t tile)
{
    enum { LEAST_TAPS = 3, MOST_TAPS = 6 };
    if (!taps)
        return x->taps < CB_MOST_POINTS;
    const int whole = x->taps;
    if (whole <= MOST_TAPS || (tile && whole + tile - 1 <= CB_MOST_POINTS))
        return false;
    x->pieces = (int)cb_div_up(whole, taps);
    x->taps = taps;
    return taps >= LEAST_TAPS && taps <= MOST_TAPS && cb_div_up(whole, x->pieces) == taps;
}

/* Sets the next fold and count of pieces that the request allows. Start from 0. */
static bool next_cut(const cb_request *request, cb_winograd_axes *axes, int *turn)
{
    static const int folds[] = {1, 3, 4};
    const int64_t wanted = cb_setting_int(&request->settings, "fold", 0);
    const cb_winograd_axes whole = cb_winograd_axes_of(&request->problem);
    while (*turn < (int)CB_COUNT(folds) * CB_MOST_POINTS) {
        const int fold = folds[*turn / CB_MOST_POINTS], taps = (*turn)++ % CB_MOST_POINTS;
        if ((wanted && fold != wanted) || (fold > 1 && (!cb_is_1d(&request->problem) || whole.x.taps <= fold)))
            continue;
        *axes = whole;
        if (fold > 1)
            cb_winograd_fold(axes, fold);
        if (cut_in_pieces(&axes->x, taps, cb_setting_int(&request->settings, "tile", 0)))
            return true;
    }
    return false;
}

static bool has_integer_points(const cb_winograd_axis *a)
{
    return a->taps == 1 || ((a->points == 4 || a->points == 6) && a->taps <= CB_MOST_INTEGER_TAPS);
}

/* The scale's twos push a sum's top bits out of the 32, so the largest sum that any data can give must not need them.
 */
static bool is_exact(const cb_problem *p, const cb_winograd_axes *t)
{
    const int scale = cb_integer_scale(t->y.points) * cb_integer_scale(t->x.points);
    const double largest = (double)cb_products(p) * 128 * (p->dtype == CB_U8 ? 255 : 128);
    return has_integer_points(&t->y) && has_integer_points(&t->x) && largest * (scale & -scale) <= INT32_MAX;
}

/* Sets the next pair of tile sizes that the request allows. Start from 0. */
static bool next_tiles(const cb_request *request, cb_winograd_axes *a, int *turn)
{
    const cb_problem *p = &request->problem;
    const int64_t wanted = cb_setting_int(&request->settings, "tile", 0);
    while (++*turn < CB_MOST_POINTS * CB_MOST_POINTS)
        if (set_tile(&a->y, *turn / CB_MOST_POINTS, a->fold > 1 ? a->fold : wanted) &&
            set_tile(&a->x, *turn % CB_MOST_POINTS, wanted) && (!cb_dtype_is_integer(p->dtype) || is_exact(p, a)))
            return true;
    return false;
}

static bool has_tiles(const cb_request *request)
{
    cb_winograd_axes axes;
    for (int turn = 0; next_cut(request, &axes, &turn);)
        if (next_tiles(request, &axes, &(int){0}))
            return true;
    return false;
}

static const char *integer_declines(const cb_request *request)
{
    if (request->target.isa < CB_ISA_AVX2)
        return "needs AVX2 for an integer type";
    if (cb_group_ic(&request->problem) % 2)
        return "needs an even count of input channels for an integer type";
    return has_tiles(request) ? NULL : "needs a smaller tile, kernel or channel count to stay exact";
}

static const char *axis_declines(const cb_winograd_axis *a)
{
    enum { MOST_STRIDE = 4 };
    if (a->stride > MOST_STRIDE || a->spread > cb_max(a->kernel, MOST_STRIDE))
        return "needs strides of at most 4";
    return a->stride * a->spread > 1 && a->dilation > 1 ? "needs stride 1 where it is dilated" : NULL;
}

static const char *shape_declines(const cb_problem *p)
{
    enum { LEAST_GROUP_CHANNELS = 4 };
    const cb_winograd_axes a = cb_winograd_axes_of(p);
    if (a.y.taps == 1 && a.x.taps == 1)
        return "needs a kernel larger than the stride";
    const cb_winograd_axis *each[] = {&a.z, &a.y, &a.x};
    for (size_t i = 0; i < CB_COUNT(each); i++)
        if (axis_declines(each[i]))
            return axis_declines(each[i]);
    if (p->groups > 1 && cb_group_ic(p) < LEAST_GROUP_CHANNELS)
        return "needs groups of at least 4 input channels";
    if (a.y.taps >= CB_MOST_POINTS)
        return "needs a kernel at most 7 times as high as the stride";
    return cb_depth_taps(&a.z) > CB_MOST_DEPTH_TAPS ? "needs a kernel at most 16 deep" : NULL;
}

const char *cb_winograd_declines(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    const char *reason = shape_declines(p);
    if (reason)
        return reason;
    if (cb_setting(&request->settings, "fold") &&
        !(cb_is_1d(p) && next_cut(request, &(cb_winograd_axes){0}, &(int){0})))
        return "needs a 1-D layer whose kernel / stride is over the fold";
    cb_request in_f32 = *request;
    in_f32.problem.dtype = CB_F32;
    if (!has_tiles(&in_f32))
        return "needs tile + kernel / stride - 1 to be from 4 to 8";
    return cb_dtype_is_integer(p->dtype) ? integer_declines(request) : NULL;
}

/* Each block of panels reads all transformed inputs again. Once those are far past the L2, that can cost more
 * than the larger sums of wider blocks do. */
static void widen_blocks(const cb_request *request, cb_winograd_tiling *t)
{
    enum { WIDENING = 4 };
    const int64_t input_bytes = cb_slice_tiles(t) * cb_slab_layers(t) * t->positions * t->words * CB_WORD_BYTES;
    if (!t->divides_positions && !cb_is_split(t->kernel) && !cb_setting(&request->settings, "panels") &&
        (double)input_bytes > request->target.model->far_inputs_l2s * (double)request->target.l2_bytes)
        t->block_panels *= WIDENING;
}

static cb_winograd_tiling with_blocks(const cb_request *request, cb_winograd_tiling t, int64_t block_tiles)
{
    const int64_t lanes = t.kernel->lanes, channels = cb_part_channels(t.channels, lanes, t.parts);
    const int64_t sharers = t.divides_positions ? 1 : cb_pixel_sharers(request, request->problem.groups, t.parts);
    cb_crop_edges(&t);
    t.blocks = cb_div_up(t.tiles, cb_div_up(block_tiles, cb_slab_slices(&t)));
    t.blocks = cb_min(cb_round_up(t.blocks * t.slabs, sharers) / t.slabs, t.tiles);
    t.vectors = cb_is_split(t.kernel)
                    ? 2
                    : cb_choose_vectors(request, t.kernel, cb_slice_tiles(&t) * cb_slab_slices(&t), channels);
    const int64_t block_channels = t.kernel->products == CB_PRODUCTS_PLAIN ? CB_PASS_CHANNELS : CB_CROSSED_CHANNELS;
    t.block_panels = cb_setting_int(&request->settings, "panels", cb_div_up(block_channels, t.vectors * lanes));
    t.cycles = cb_winograd_estimate(request, &t, channels);
    widen_blocks(request, &t);
    return t;
}

static void try_blockings(const cb_request *request, cb_winograd_tiling t, cb_winograd_tiling *best)
{
    enum { MOST_SLICES = 16 };
    enum { SIZES = 7 };
    static const int64_t sizes[][SIZES] = {{12, 18, 24, 36, 54, 72, 108}, {16, 32, 64, 96, 128, 192, 256}};
    const int64_t *block_tiles = sizes[cb_is_split(t.kernel)];
    const int64_t wanted = cb_setting_int(&request->settings, "block", 0);
    for (int64_t slices = 1; slices < 2 * t.axes.z.outputs && slices <= MOST_SLICES; slices *= 2) {
        t.slabs = cb_div_up(t.axes.z.outputs, slices);
        for (int i = 0; i < (wanted ? 1 : SIZES); i++) {
            const cb_winograd_tiling next = with_blocks(request, t, wanted ? wanted : block_tiles[i]);
            if (next.cycles < best->cycles)
                *best = next;
        }
    }
}

static void try_divisions(const cb_request *request, cb_winograd_tiling t, cb_winograd_tiling *best)
{
    const cb_settings *settings = &request->settings;
    const int64_t vectors = cb_div_up(t.channels, t.kernel->lanes);
    const bool wants_positions = cb_setting_is(settings, "divide", "positions");
    t.positions = t.axes.y.points * t.axes.x.points;
    t.tiles = request->problem.n * t.axes.y.tiles * t.axes.x.tiles;
    for (t.parts = 0; !wants_positions && cb_next_parts(request, vectors, &t.parts);)
        try_blockings(request, t, best);
    t.parts = 1;
    t.divides_positions = true;
    if (wants_positions ||
        (request->target.threads > 1 && !cb_setting(settings, "divide") && !cb_setting(settings, "split")))
        try_blockings(request, t, best);
}

static void choose_kernels(const cb_request *request, cb_winograd_tiling *t)
{
    const cb_isa isa = request->target.isa;
    t->kernel = CB_FOR_ISA(cb_strip_f32, isa);
    t->passes = CB_FOR_ISA(cb_passes, isa);
    t->word_channels = 1;
    t->word_cycles = 1;
#if defined(__x86_64__)
    if (cb_dtype_is_integer(request->problem.dtype)) {
        t->kernel = cb_has_byte_dot(isa) ? &cb_strip_s16 : CB_FOR_ISA(cb_strip_integer, isa);
        t->passes = isa == CB_ISA_AVX2 ? &cb_integer_passes_avx2 : &cb_integer_passes_avx512;
        t->word_channels = 2;
        t->word_cycles = cb_integer_cycles(isa);
    }
#endif
}

static bool suits_filter(const cb_request *request, const cb_winograd_tiling *t, const cb_filter_energy *filter)
{
    const double loudest_tile_of_noise = 2;
    return cb_most_level_ratio(request->problem.dtype, cb_winograd_filter(t, *filter), cb_winograd_variance(t)) >=
           loudest_tile_of_noise;
}

/* The tap that meets the least padding. */
static int fullest_tap(const cb_winograd_axis *z)
{
    int best = 0;
    int64_t most = 0;
    for (int tap = 0; tap < cb_depth_taps(z); tap++) {
        const cb_range slices = cb_slices_of_tap(z, 0, z->outputs, tap);
        if (slices.end - slices.begin > most) {
            most = slices.end - slices.begin;
            best = tap;
        }
    }
    return best;
}

static void arrange_sums(const cb_problem *p, cb_winograd_tiling *t)
{
    const cb_winograd_axes *a = &t->axes;
    const int taps = (int)cb_depth_taps(&a->z);
    t->channels = cb_group_oc(p) * cb_copies(a);
    t->words = cb_group_ic(p) / t->word_channels * a->y.phases * a->x.phases * a->x.pieces;
    t->chunks = cb_dtype_is_integer(p->dtype) ? 1 : cb_div_up(t->words, CHUNK_WORDS);
    if (cb_is_crossed(t->kernel) && cb_crossed_takes(t->kernel, t->words))
        t->chunks = cb_crossed_chunks(t->kernel, t->words, CHUNK_WORDS);
    if (cb_is_split(t->kernel) && t->words % CB_SPLIT_STEP_WORDS == 0)
        t->chunks = cb_split_chunks(t->words);
    t->turns = t->words * taps <= CHUNK_WORDS ? 1 : taps;
    t->turn_taps = taps / t->turns;
    t->first_tap = t->turns > 1 ? fullest_tap(&a->z) : 0;
}

/* One grid after the other would walk a long row many times, each for a part of its cache lines. */
static void interleave_grids(const cb_problem *p, cb_winograd_axes *a)
{
    if (cb_is_1d(p) && a->x.grids > 1)
        a->x.stretch_tiles = cb_min(a->x.grid_tiles, a->fold > 1 ? 1 : 4);
}

/* `t` has its kernels. */
static cb_winograd_tiling cheapest_for(const cb_request *request, const cb_filter_energy *filter, cb_winograd_tiling t)
{
    cb_winograd_tiling best = {.cycles = INFINITY};
    for (int cut = 0; next_cut(request, &t.axes, &cut);) {
        arrange_sums(&request->problem, &t);
        if (t.words % cb_max(t.kernel->word_multiple, 1))
            continue;
        for (int turn = 0; next_tiles(request, &t.axes, &turn);) {
            interleave_grids(&request->problem, &t.axes);
            if (!filter || suits_filter(request, &t, filter))
                try_divisions(request, t, &best);
        }
    }
    return best;
}

static cb_winograd_tiling cheapest(const cb_request *request, const cb_filter_energy *filter)
{
    cb_winograd_tiling t = {0};
    choose_kernels(request, &t);
    const cb_winograd_tiling plain = cheapest_for(request, filter, t);
    t.kernel = cb_split_kernel(request) ? cb_split_kernel(request) : cb_crossed_kernel(request);
    if (!t.kernel)
        return plain;
    const cb_winograd_tiling other = cheapest_for(request, filter, t);
    return other.cycles < (cb_setting(&request->settings, "products") ? INFINITY : plain.cycles) ? other : plain;
}

cb_winograd_tiling cb_winograd_tile(const cb_request *request, const cb_filter_energy *filter)
{
    const cb_winograd_tiling best = cheapest(request, filter);
    return best.cycles < INFINITY ? best : cheapest(request, NULL);
}
