/* A warp's product in true f32. Its lanes are 4 pixels by 8 runs of channels; each holds every fourth pixel, and four
 * channels of every 32. */
#pragma once

#include "algos/cuda/gemm/gather_tile.cuh"

struct WarpProduct : WarpShare {
    static constexpr int DOWN = WARP_PIXELS / 4, RUNS = WARP_CHANNELS / 32;
    using Four = Vector<float, 4>;

    /* A 16-byte load from shared memory takes half as long when lanes one or two apart read the same address. */
    int pixel = first_pixel + lane % 2 + lane / 16 * 2, channel = first_channel + lane / 2 % 8 * 4;
    Four sums[DOWN][RUNS] = {};

    /* Adds element k of each pixel's values, times one row of the filter. */
    DEVICE void add_row(const Four (&values)[DOWN], int k, const float *row)
    {
        Four weights[RUNS];
        UNROLL
        for (int run = 0; run < RUNS; run++)
            weights[run] = load_vector<float, 4>(row, 32 * run);
        UNROLL
        for (int i = 0; i < DOWN; i++) {
            UNROLL
            for (int turn = 0; turn < 4 * RUNS; turn++) {
                const int j = i % 2 ? 4 * RUNS - 1 - turn : turn; /* to and fro, so that one operand is always reused */
                sums[i][j / 4].at[j % 4] += values[i].at[k] * weights[j / 4].at[j % 4];
            }
        }
    }

    /* The filter is packed as depth, then channel. */
    DEVICE void add(const unsigned char *src, const unsigned char *filter)
    {
        const unsigned first = src_offset(pixel, slice * SLICE_BYTES);
        UNROLL
        for (int depth = 0; depth < SLICE_BYTES / 4; depth += 4) {
            Four values[DOWN];
            UNROLL
            for (int i = 0; i < DOWN; i++) /* the permutation stays within 64 bytes */
                values[i] = load_vector<float, 4>(src + (first ^ depth % 16 * 4) + 4 * i * STEP_BYTES, depth / 16 * 16);
            UNROLL
            for (int k = 0; k < 4; k++)
                add_row(values, k, reinterpret_cast<const float *>(filter) + (depth + k) * TILE_CHANNELS + channel);
        }
    }

    DEVICE void spill(float *tile) const
    {
        UNROLL
        for (int i = 0; i < RUNS * DOWN; i++)
            store_vector(tile, (pixel + i / RUNS * 4) * SUM_PITCH + channel + i % RUNS * 32, sums[i / RUNS][i % RUNS]);
    }
};
