/* src's side of the products: a warp loads two rows' stages at a time, and a warpgroup combines them where they lie. */
#pragma once

#include "algos/cuda/gemm/wgmma_stage.cuh"
#include "algos/cuda/pairs/notes.cuh"

enum Pass { M_AND_N, EVEN_ROW, ODD_ROW, PASSES };

constexpr int PIECES = KD * CHUNKS, CHUNK_CHANNELS = ROW_BYTES / sizeof(Src);

using PairRing = Ring<CB_SRC_STAGES, CB_SRC_STAGE_BYTES, 0, 0, true, false>;

/* Counts the warps that have combined a stage. */
DEVICE unsigned combined_barrier(const PairRing &ring)
{
    return output_barrier(2 + ring.index);
}

DEVICE void load_pairs(const Arguments &args)
{
    PairRing ring;
    for_each_tile(args.op, 0, 1, [&](int index, int) {
        const Window window = window_of(Tile(args.op, index), 0);
#pragma unroll 1
        for (unsigned pass = 0; pass < PASSES; pass++) {
            const unsigned rows[2] = {pass == EVEN_ROW ? 2U : 1U, pass == M_AND_N ? 2U : pass == EVEN_ROW ? 0U : 3U};
#pragma unroll 1
            for (unsigned piece = 0; piece < PIECES; piece++) {
                UNROLL
                for (int i = 0; i < 2; i++, ring.advance()) {
                    ring.begin_load(CB_BOX_PIXELS * ROW_BYTES);
                    load_taps<CB_AXES, false>(ring.stage(), args.src, piece % CHUNKS * CHUNK_CHANNELS, window, 0,
                                              rows[i], piece / CHUNKS * DILATION_D, ring.filled());
                }
            }
        }
    });
}

using Unit = Vector<unsigned, 4>; /* eight channels */

constexpr unsigned ONES = DTYPE == F16 ? 0x3c003c00 : 0x3f803f80, SIGNS = 0x80008000;

DEVICE Unit multiply_add(Unit a, Unit b, Unit c)
{
    UNROLL
    for (int i = 0; i < 4; i++)
        c.at[i] = fma_half_pair<DTYPE>(a.at[i], b.at[i], c.at[i]);
    return c;
}

/* A thread takes every 128th unit of a stage. Each is in another column, and all have the same channels. */
constexpr int ROW_UNITS = ROW_BYTES / 16, STAGE_UNITS = CB_BOX_PIXELS * ROW_UNITS, OWN_UNITS = div_up(STAGE_UNITS, 128);

DEVICE bool is_own(int i)
{
    return 128 * i + (STAGE_UNITS % 128 ? threadIdx.x % 128 : 0) < STAGE_UNITS;
}

DEVICE float sum_of_squares(Unit values, Unit gains, float sum)
{
    UNROLL
    for (Src value : bit_cast<Vector<Src, 8>>(multiply_add(values, gains, {})).at)
        sum = fmaf(to_float(value), to_float(value), sum);
    return sum;
}

/* The second of two stages becomes their difference, and with ADDS the first becomes their sum. `hear` sees both before
 * that. The swizzle does not matter, as results take the places of their terms. */
template <bool ADDS, class Hear> DEVICE void combine_pair(PairRing &ring, Hear hear)
{
    constexpr int AHEAD = 2;
    constexpr unsigned MINUS = ONES | SIGNS;
    const PairRing first = ring;
    ring.advance();
    Unit *const stages[] = {reinterpret_cast<Unit *>(shared + first.index * CB_SRC_STAGE_BYTES) + threadIdx.x % 128,
                            reinterpret_cast<Unit *>(shared + ring.index * CB_SRC_STAGE_BYTES) + threadIdx.x % 128};
    first.wait();
    ring.wait();
    Unit a[OWN_UNITS], b[OWN_UNITS];
    UNROLL
    for (int loaded = 0, i = 1 - AHEAD; i < OWN_UNITS; loaded++, i++) {
        if (loaded < OWN_UNITS && is_own(loaded)) {
            a[loaded] = stages[0][128 * loaded];
            b[loaded] = stages[1][128 * loaded];
        }
        if (i < 0 || !is_own(i))
            continue;
        stages[1][128 * i] = multiply_add(a[i], {MINUS, MINUS, MINUS, MINUS}, b[i]);
        if constexpr (ADDS)
            stages[0][128 * i] = multiply_add(a[i], {ONES, ONES, ONES, ONES}, b[i]);
        hear(i, a[i], b[i]);
    }
    publish_to_bulk_copies();
    __syncwarp();
    if (threadIdx.x % 32 < 2)
        barrier_arrive(threadIdx.x % 2 ? combined_barrier(ring) : combined_barrier(first));
    ring.advance();
}

template <bool ADDS> DEVICE void combine_pieces(PairRing &ring, int count)
{
#pragma unroll 1
    for (; count > 0; count--)
        combine_pair<ADDS>(ring, [](int, Unit, Unit) {});
}

/* The rows of m and n, which over all tiles are every row of src. Returns the largest of this thread's notes. */
DEVICE float combine_and_note(const Operands &op, const Tile &tile, PairRing &ring)
{
    constexpr size_t TILES_BYTES = size_t(CHANNEL_TILES) * STEPS * STEP_STAGES * FILTER_BYTES;
    const unsigned thread = threadIdx.x % 128, channel_unit = (thread ^ thread / 8) % ROW_UNITS;
    const Unit *gains = static_cast<const Unit *>(op.filter) + TILES_BYTES / sizeof(Unit) + channel_unit;
    float notes[OWN_UNITS] = {}, peak = 0;
#pragma unroll 1
    for (int piece = 0; piece < PIECES; piece++) {
        const Unit own_gains = load_input<unsigned, 4>(gains + piece * ROW_UNITS, 0);
        combine_pair<true>(ring, [&](int i, Unit a, Unit b) {
            notes[i] = sum_of_squares(a, own_gains, notes[i]) + sum_of_squares(b, own_gains, 0);
        });
    }
    UNROLL
    for (int i = 0; i < OWN_UNITS; i++) {
        const float note = sum_of_lanes<ROW_UNITS>(notes[i]);
        if (thread % ROW_UNITS == 0 && is_own(i))
            column_notes(op, tile.first_pixel / TILE_PIXELS)[(128 * i + thread) / ROW_UNITS] = note;
        peak = max_or_nan(peak, note);
    }
    return peak;
}

/* The tiles of all output channels see the same src, so they take turns with the notes. */
DEVICE Tally combine_pairs(const Operands &op)
{
    constexpr int ROUND_PIXEL_TILES = div_up(TILES_AT_ONCE, CHANNEL_TILES);
    PairRing ring;
    Tally tally = {};
    for_each_tile(op, 0, 1, [&](int index, int) {
        const Tile tile(op, index);
        const unsigned noting_tile = tile.first_pixel / TILE_PIXELS / ROUND_PIXEL_TILES % CHANNEL_TILES;
        if (tile.channel_tile == noting_tile)
            tally.add({0, 0, combine_and_note(op, tile, ring)});
        else
            combine_pieces<true>(ring, PIECES);
        combine_pieces<false>(ring, 2 * PIECES);
    });
    return tally;
}
