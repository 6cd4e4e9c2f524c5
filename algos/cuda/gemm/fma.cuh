/* A warp's product in true f32. Its lanes are 4 pixels by 8 runs of channels; each holds every fourth pixel, and two
 * runs of four channels that lie 32 apart. */
#pragma once

#include "algos/cuda/gemm/gather_tile.cuh"

struct WarpProduct : WarpShare {
    static_assert(WARP_CHANNELS == 64);
    static constexpr int DOWN = WARP_PIXELS / 4;
    using Four = Vector<float, 4>;

    /* A 16-byte load from shared memory takes half as long when lanes one or two apart read the same address. */
    int pixel = first_pixel + lane % 2 + lane / 16 * 2, channel = first_channel + lane / 2 % 8 * 4;
    Four sums[DOWN][2] = {};

    /* The filter is packed as depth, then channel. */
    DEVICE void add(const unsigned char *src, const unsigned char *filter)
    {
        const unsigned first = src_offset(pixel, slice * SLICE_BYTES);
        filter += channel * sizeof(float);
        UNROLL
        for (int depth = 0; depth < SLICE_BYTES / 4; depth += 4) {
            Four values[DOWN];
            UNROLL
            for (int i = 0; i < DOWN; i++)
                values[i] = load_vector<float, 4>(src + (first ^ depth % 16 * 4) + 4 * i * STEP_BYTES, depth / 16 * 16);
            UNROLL
            for (int k = 0; k < 4; k++) {
                const Four weights[2] = {load_vector<float, 4>(filter, (depth + k) * TILE_CHANNELS),
                                         load_vector<float, 4>(filter, (depth + k) * TILE_CHANNELS + 32)};
                UNROLL
                for (int i = 0; i < DOWN; i++) {
                    UNROLL
                    for (int turn = 0; turn < 8; turn++) {
                        const int j = i % 2 ? 7 - turn : turn; /* to and fro, so that one operand is always reused */
                        sums[i][j / 4].at[j % 4] += values[i].at[k] * weights[j / 4].at[j % 4];
                    }
                }
            }
        }
    }

    DEVICE void spill(float *tile) const
    {
        UNROLL
        for (int i = 0; i < 2 * DOWN; i++)
            store_vector(tile, (pixel + i / 2 * 4) * SUM_PITCH + channel + i % 2 * 32, sums[i / 2][i % 2]);
    }
};
