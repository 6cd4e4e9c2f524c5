/* A warp's product on the tensor cores of sm_80 and later. In bytes, the fragments of all types are alike: each
 * instruction takes 16 pixels by 8 channels by 32 bytes. */
#pragma once

#include "algos/cuda/gemm/gather_tile.cuh"

DEVICE uint4 load_src_fragment(const unsigned char *row)
{
    auto words = bit_cast<Vector<unsigned, 4>>(load_fragment(row));
    UNROLL
    for (int i = 0; DTYPE == F32 && i < 4; i++) /* the tensor cores would only cut off the low bits */
        asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(words.at[i]) : "f"(__uint_as_float(words.at[i])));
    return bit_cast<uint4>(words);
}

struct WarpProduct : WarpShare {
    static constexpr int DOWN = WARP_PIXELS / 16, ACROSS = WARP_CHANNELS / 8;
    Sum sums[DOWN][ACROSS][4] = {};

    /* The filter is packed in fragments: for 32 bytes of depth and 16 channels, 16 bytes for each lane. */
    DEVICE void add(const unsigned char *src, const unsigned char *filter)
    {
        const unsigned first = src_offset(first_pixel + lane % 16, slice * SLICE_BYTES + lane / 16 * 16);
        filter += first_channel * 32 + lane * 16;
        UNROLL
        for (int depth = 0; depth < SLICE_BYTES; depth += 32) {
            uint4 pixels[DOWN];
            UNROLL
            for (int i = 0; i < DOWN; i++)
                pixels[i] = load_src_fragment(src + (first ^ depth) + 16 * i * STEP_BYTES);
            UNROLL
            for (int j = 0; j < ACROSS; j += 2) {
                const uint4 weights = *reinterpret_cast<const uint4 *>(filter + depth * TILE_CHANNELS + j * 8 * 32);
                UNROLL
                for (int i = 0; i < DOWN; i++) {
                    multiply(sums[i][j], pixels[i], weights.x, weights.y);
                    multiply(sums[i][j + 1], pixels[i], weights.z, weights.w);
                }
            }
        }
    }

    DEVICE void spill(Sum *tile) const
    {
        tile += (first_pixel + lane / 4) * SUM_PITCH + first_channel + lane % 4 * 2;
        UNROLL
        for (int i = 0; i < 2 * DOWN; i++) {
            UNROLL
            for (int j = 0; j < ACROSS; j++) {
                const Sum *pair = sums[i / 2][j] + i % 2 * 2;
                store_vector(tile, 8 * i * SUM_PITCH + 8 * j, Vector<Sum, 2>{pair[0], pair[1]});
            }
        }
    }
};
