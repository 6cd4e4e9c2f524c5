#include "algos/cpu/winograd/tiling.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/kernels.h"
#include "algos/cpu/winograd/error.h"
#include <math.h>

/* A longer running sum rounds enough to take F(6,3) near the error limit. */
enum { CHUNK_WORDS = 128 };

static cb_winograd_axis make_axis(int64_t inputs, int64_t outputs, int64_t pad, int64_t kernel, int64_t stride,
                                  int64_t dilation)
{
    return (cb_winograd_axis){.inputs = inputs,
                              .outputs = outputs,
                              .pad = pad,
                              .stride = stride,
                              .dilation = kernel > 1 ? dilation : 1,
                              .phases = (int)cb_min(stride, kernel),
                              .taps = (int)cb_div_up(kernel, stride)};
}

static cb_winograd_tiling untiled(const cb_problem *p)
{
    return (cb_winograd_tiling){.y = make_axis(p->ih, cb_oh(p), p->pad_top, p->kh, p->stride_h, p->dilation_h),
                                .x = make_axis(p->iw, cb_ow(p), p->pad_left, p->kw, p->stride_w, p->dilation_w)};
}

/* False where there is no such transform, or the user wants another. */
static bool set_tile(cb_winograd_axis *a, int tile, int64_t wanted)
{
    const int64_t points = (int64_t)a->taps + tile - 1, grids = cb_min(a->dilation, a->outputs);
    if (a->taps == 1 ? tile != 1
                     : tile < 2 || points < CB_LEAST_POINTS || points > CB_MOST_POINTS || (wanted && tile != wanted))
        return false;
    a->tile = tile;
    a->points = (int)points;
    a->grid_tiles = cb_div_up(cb_div_up(a->outputs, a->dilation), tile);
    a->tiles = grids * a->grid_tiles;
    return true;
}

static bool has_tile(cb_winograd_axis a, int64_t wanted)
{
    for (int tile = 1; tile < CB_MOST_POINTS; tile++)
        if (set_tile(&a, tile, wanted))
            return true;
    return false;
}

static bool has_integer_points(const cb_winograd_axis *a)
{
    return a->taps == 1 || ((a->points == 4 || a->points == 6) && a->taps <= CB_MOST_INTEGER_TAPS);
}

/* The scale's twos push a sum's top bits out of the 32, so the largest sum that any data can give must not need them.
 */
static bool is_exact(const cb_problem *p, const cb_winograd_tiling *t)
{
    const int scale = cb_integer_scale(t->y.points) * cb_integer_scale(t->x.points);
    const double largest = (double)cb_products(p) * 128 * (p->dtype == CB_U8 ? 255 : 128);
    return has_integer_points(&t->y) && has_integer_points(&t->x) && largest * (scale & -scale) <= INT32_MAX;
}

/* Sets the next pair of tile sizes that the request allows. Start from 0. */
static bool next_tiles(const cb_request *request, cb_winograd_tiling *t, int *turn)
{
    const cb_problem *p = &request->problem;
    const int64_t wanted = cb_setting_int(&request->settings, "tile", 0);
    while (++*turn < CB_MOST_POINTS * CB_MOST_POINTS)
        if (set_tile(&t->y, *turn / CB_MOST_POINTS, wanted) && set_tile(&t->x, *turn % CB_MOST_POINTS, wanted) &&
            (!cb_dtype_is_integer(p->dtype) || is_exact(p, t)))
            return true;
    return false;
}

static const char *integer_declines(const cb_request *request, cb_winograd_tiling t)
{
    if (request->target.isa < CB_ISA_AVX2)
        return "needs AVX2 for an integer type";
    if (cb_group_ic(&request->problem) % 2)
        return "needs an even count of input channels for an integer type";
    return next_tiles(request, &t, &(int){0}) ? NULL : "needs a smaller tile, kernel or channel count to stay exact";
}

const char *cb_winograd_declines(const cb_request *request)
{
    enum { MOST_STRIDE = 4, LEAST_GROUP_CHANNELS = 4 };
    const cb_problem *p = &request->problem;
    const cb_winograd_tiling t = untiled(p);
    if (t.y.taps == 1 && t.x.taps == 1)
        return "needs a kernel larger than the stride";
    if (p->stride_h > MOST_STRIDE || p->stride_w > MOST_STRIDE)
        return "needs strides of at most 4";
    if ((t.y.stride > 1 && t.y.dilation > 1) || (t.x.stride > 1 && t.x.dilation > 1))
        return "needs stride 1 where it is dilated";
    if (p->groups > 1 && cb_group_ic(p) < LEAST_GROUP_CHANNELS)
        return "needs groups of at least 4 input channels";
    if (!has_tile(t.y, 0) || !has_tile(t.x, 0))
        return "needs a kernel of at most 7 times the stride";
    const int64_t wanted = cb_setting_int(&request->settings, "tile", 0);
    if (!has_tile(t.y, wanted) || !has_tile(t.x, wanted))
        return "needs tile + kernel / stride - 1 to be from 4 to 8";
    return cb_dtype_is_integer(p->dtype) ? integer_declines(request, t) : NULL;
}

/* Each block of panels reads all transformed inputs again. Once those are far past the L2, that can cost more
 * than the larger sums of wider blocks do. */
static void widen_blocks(const cb_request *request, cb_winograd_tiling *t, int64_t tiles)
{
    enum { WIDENING = 4 };
    const int64_t input_bytes = tiles * t->positions * t->words * CB_WORD_BYTES;
    if (!t->divides_positions && !cb_setting(&request->settings, "panels") &&
        (double)input_bytes > request->target.model->far_inputs_l2s * (double)request->target.l2_bytes)
        t->block_panels *= WIDENING;
}

static cb_winograd_tiling with_blocks(const cb_request *request, cb_winograd_tiling t, int64_t block_tiles)
{
    const int64_t lanes = t.kernel->lanes, channels = cb_part_channels(cb_group_oc(&request->problem), lanes, t.parts);
    const int64_t sharers = t.divides_positions ? 1 : cb_pixel_sharers(request, t.parts);
    t.blocks = cb_min(cb_round_up(cb_div_up(t.tiles, block_tiles), sharers), t.tiles);
    const int64_t tiles = cb_div_up(t.tiles, t.blocks);
    t.vectors = cb_choose_vectors(request, t.kernel, tiles, channels);
    t.block_panels = cb_setting_int(&request->settings, "panels", cb_div_up(CB_PASS_CHANNELS, t.vectors * lanes));
    t.cycles = cb_winograd_estimate(request, &t, tiles, channels);
    widen_blocks(request, &t, tiles);
    return t;
}

static void try_blockings(const cb_request *request, cb_winograd_tiling t, cb_winograd_tiling *best)
{
    static const int64_t block_tiles[] = {12, 18, 24, 36, 54, 72, 108};
    const int64_t wanted = cb_setting_int(&request->settings, "block", 0);
    for (size_t i = 0; i < (wanted ? 1 : CB_COUNT(block_tiles)); i++) {
        const cb_winograd_tiling next = with_blocks(request, t, wanted ? wanted : block_tiles[i]);
        if (next.cycles < best->cycles)
            *best = next;
    }
}

static void try_divisions(const cb_request *request, cb_winograd_tiling t, cb_winograd_tiling *best)
{
    const cb_settings *settings = &request->settings;
    const int64_t vectors = cb_div_up(cb_group_oc(&request->problem), t.kernel->lanes);
    const bool wants_positions = cb_setting_is(settings, "divide", "positions");
    t.positions = t.y.points * t.x.points;
    t.tiles = request->problem.n * t.y.tiles * t.x.tiles;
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
    return cb_most_level_ratio(request->problem.dtype, *filter, cb_winograd_variance(t)) >= loudest_tile_of_noise;
}

cb_winograd_tiling cb_winograd_tile(const cb_request *request, const cb_filter_energy *filter)
{
    cb_winograd_tiling t = untiled(&request->problem), best = {.cycles = INFINITY};
    choose_kernels(request, &t);
    t.words = cb_group_ic(&request->problem) / t.word_channels * t.y.phases * t.x.phases;
    t.chunks = cb_dtype_is_integer(request->problem.dtype) ? 1 : cb_div_up(t.words, CHUNK_WORDS);
    for (int turn = 0; next_tiles(request, &t, &turn);)
        if (!filter || suits_filter(request, &t, filter))
            try_divisions(request, t, &best);
    const bool none_suits = best.cycles == INFINITY;
    for (int turn = 0; none_suits && next_tiles(request, &t, &turn);)
        try_divisions(request, t, &best);
    return best;
}
