/* How the wgmma kernel cuts up the problem; wgmma_layout.h says what each constant means.
 *
 * Channels are the product's rows and pixels its columns, because the instruction takes any multiple of 8 columns: a
 * tile can be as wide as fills the last wave of blocks. */
#pragma once

#include "algos/cuda/gemm/hopper.cuh"
#include "algos/cuda/runtime/wgmma.cuh"

struct Arguments {
    TensorMap src, z, dst;
    Operands op;
};

enum Multicast { MULTICAST_NONE, MULTICAST_SRC, MULTICAST_FILTER };

constexpr int COLUMNS = CB_COLUMNS, TILE_PIXELS = CB_TILE_PIXELS, TILE_CHANNELS = CB_TILE_CHANNELS;
constexpr int TEAMS = CB_TEAMS, TEAM_WARPS = CB_TEAM_WARPS, SPLIT = CB_SPLIT;
constexpr int ROW_BYTES = CB_ROW_BYTES, CHUNKS = CB_CHUNKS, SHARED_TAPS = CB_SHARED_TAPS, GAP = CB_GAP;
constexpr Multicast MULTICAST = Multicast(CB_MULTICAST);
constexpr bool IS_STAGED = CB_IS_STAGED, KEEPS_FILTER = CB_KEEPS_FILTER;
constexpr bool IS_WATCHED = CB_IS_WATCHED, IS_LISTED = CB_IS_LISTED;
constexpr bool CORRECTS = CB_CORRECTION_STAGES > 0, READS_PLANES = CB_READS_PLANES, WRITES_PLANES = CB_WRITES_PLANES;

constexpr int PIXELS = N * OD * OH * OW, PITCH = OW + GAP;
constexpr int SLABS = div_up(TILE_CHANNELS, 16 * TEAM_WARPS); /* products of 64 channels that one warpgroup holds */
constexpr int STEPS = KD * KH * KW / SHARED_TAPS * CHUNKS;
constexpr int STEP_STAGES = SHARED_TAPS * (CORRECTS ? 2 : 1); /* of the filter */
constexpr int GROUP_TILES = div_up(GROUP_OC, TILE_CHANNELS), CHANNEL_TILES = GROUPS * GROUP_TILES;
constexpr int TILES = CB_TILES, TILES_AT_ONCE = CB_BLOCKS / SPLIT;
constexpr bool HAS_ONE_TILE = TILES == TILES_AT_ONCE, IS_CLUSTERED = SPLIT > 1 || MULTICAST != MULTICAST_NONE;

/* Named barriers. */
constexpr int START_BARRIER = 0, TURN_BARRIERS = 1, WARPGROUP_BARRIERS = 3, TEAM_BARRIER = 5;

extern __shared__ __align__(1024) unsigned char shared[];

DEVICE unsigned shared_address(int offset)
{
    return unsigned(__cvta_generic_to_shared(shared)) + offset;
}

/* A listed product's workspace has a count, and then the first pixels of that many tiles. */
DEVICE unsigned listed(const Operands &op, unsigned place)
{
    return __ldcg(static_cast<const unsigned *>(op.workspace) + place);
}

DEVICE unsigned tile_count(const Operands &op)
{
    return IS_LISTED ? listed(op, 0) * CHANNEL_TILES : TILES;
}

struct Tile {
    unsigned channel_tile, first_pixel;

    /* Neighbours share their pixels, which are then read from memory once; or, in pairs, their filter. */
    DEVICE Tile(const Operands &op, unsigned index)
    {
        constexpr unsigned RUN = MULTICAST == MULTICAST_FILTER ? 2 : 1;
        channel_tile = index / RUN % CHANNEL_TILES;
        first_pixel = IS_LISTED ? listed(op, 1 + index / CHANNEL_TILES)
                                : (index / RUN / CHANNEL_TILES * RUN + index % RUN) * TILE_PIXELS;
    }

    DEVICE int group() const
    {
        return channel_tile / GROUP_TILES;
    }

    DEVICE int channel_in_group() const
    {
        return channel_tile % GROUP_TILES * TILE_CHANNELS;
    }

    /* Which of the tile's pixels a column is. A column in the gap between two rows of dst gives -1 for the tile's
     * first such column, -2 for the next, and so on. */
    DEVICE int pixel_of(int column) const
    {
        if constexpr (GAP == 0)
            return column;
        const unsigned along = first_pixel % OW + column;
        const int gaps = along / PITCH * GAP, past_end = int(along % PITCH) - OW;
        return past_end < 0 ? column - gaps : -1 - gaps - past_end;
    }
};

/* The loop over this block's tiles, of which the compiler can then see whether it has one round. */
template <class Body> DEVICE void for_each_tile(const Operands &op, int first_round, int round_step, Body body)
{
    if constexpr (HAS_ONE_TILE) {
        body(blockIdx.x / SPLIT, 0);
    } else {
        const unsigned tiles = tile_count(op);
        for (int round = first_round; blockIdx.x + round * TILES_AT_ONCE < tiles; round += round_step)
            body(blockIdx.x + round * TILES_AT_ONCE, round);
    }
}

DEVICE int split_rank()
{
    return blockIdx.x % SPLIT;
}

DEVICE int first_step(int rank)
{
    return SPLIT == 1 ? rank * STEPS : unsigned(rank * STEPS) / SPLIT;
}

DEVICE int own_steps()
{
    return STEPS % SPLIT ? first_step(split_rank() + 1) - first_step(split_rank()) : STEPS / SPLIT;
}

/* A place in a ring of stages that a loader fills and a team drains. It steps without dividing: a lone warp runs a
 * chain of instructions slowly, and that of one step must not take longer than the step's products. */
template <int STAGES, int STAGE_BYTES, int OFFSET, int FIRST_BARRIER, bool IS_REFILLED, bool IS_MULTICAST,
          int FILLERS = 1>
struct Ring {
    static constexpr int END_BARRIER = FIRST_BARRIER + 2 * STAGES;

    unsigned index, parity;

    /* Loads are counted since the kernel began. */
    DEVICE explicit Ring(unsigned load = 0)
        : index(IS_REFILLED ? load % STAGES : load), parity(IS_REFILLED ? load / STAGES % 2 : 0)
    {
    }

    DEVICE void advance()
    {
        const bool wraps = IS_REFILLED && index == STAGES - 1;
        index = wraps ? 0 : index + 1;
        parity ^= wraps;
    }

    DEVICE unsigned stage() const
    {
        return shared_address(OFFSET) + index * STAGE_BYTES;
    }

    /* In wgmma's units. */
    DEVICE unsigned matrix() const
    {
        return matrix_at(shared_address(0)) + OFFSET / 16 + index * (STAGE_BYTES / 16);
    }

    DEVICE unsigned filled() const
    {
        return shared_address(CB_BARRIER_OFFSET + 8 * FIRST_BARRIER) + 8 * index;
    }

    DEVICE unsigned drained() const
    {
        return filled() + 8 * STAGES;
    }

    static DEVICE void init()
    {
        UNROLL
        for (int i = 0; i < STAGES; i++) {
            barrier_init(Ring(i).filled(), FILLERS);
            if constexpr (IS_REFILLED)
                barrier_init(Ring(i).drained(), TEAM_WARPS * (IS_MULTICAST ? 2 : 1));
        }
    }

    /* On the first lap this passes at once, as a new barrier counts the phase before its first as complete. */
    DEVICE void wait_for_room() const
    {
        if constexpr (IS_REFILLED)
            barrier_wait(drained(), parity ^ 1);
    }

    DEVICE void begin_load(int bytes) const
    {
        wait_for_room();
        barrier_expect(filled(), bytes);
    }

    DEVICE void wait() const
    {
        barrier_wait(filled(), parity);
    }

    DEVICE void release() const
    {
        const int lane = threadIdx.x % 32;
        if (IS_REFILLED && IS_MULTICAST && lane < 2)
            barrier_arrive_in(drained(), lane);
        if (IS_REFILLED && !IS_MULTICAST && lane == 0)
            barrier_arrive(drained());
    }
};

constexpr int FILTER_BYTES = TILE_CHANNELS * ROW_BYTES;
constexpr long long MOST_SRC_LOADS = 1LL * div_up(TILES, TILES_AT_ONCE) * div_up(STEPS, SPLIT);
constexpr bool REFILLS_SRC = MOST_SRC_LOADS > CB_SRC_STAGES;

using SrcRing =
    Ring<CB_SRC_STAGES, CB_SRC_STAGE_BYTES, 0, 0, REFILLS_SRC, MULTICAST == MULTICAST_SRC, READS_PLANES ? 128 : 1>;
using FilterRing = Ring<CB_FILTER_STAGES, FILTER_BYTES, CB_FILTER_OFFSET, SrcRing::END_BARRIER, !KEEPS_FILTER,
                        MULTICAST == MULTICAST_FILTER>;
using CorrectionRing = Ring<CB_CORRECTION_STAGES, CB_SRC_STAGE_BYTES, CB_SRC_STAGES * CB_SRC_STAGE_BYTES,
                            FilterRing::END_BARRIER, CORRECTS, false, 4>;

/* Counts what the output waits for: a warpgroup's z, or the other blocks' sums. */
DEVICE unsigned output_barrier(int warpgroup = 0)
{
    return shared_address(CB_BARRIER_OFFSET + 8 * CorrectionRing::END_BARRIER) + 8 * warpgroup;
}
