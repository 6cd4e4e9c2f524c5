/* How the gathering kernel cuts up the problem; gather.h says what each constant means. */
#pragma once

#include "algos/cuda/gemm/folding.cuh"
#include "algos/cuda/runtime/warp.cuh"

constexpr int TILE_PIXELS = CB_TILE_PIXELS, TILE_CHANNELS = CB_TILE_CHANNELS, TILE_WARPS = CB_TILE_WARPS;
constexpr int SPLIT = CB_SPLIT, SLICE_BYTES = CB_SLICE_BYTES, THREADS = 32 * TILE_WARPS * SPLIT;
constexpr int STEP_BYTES = SPLIT * SLICE_BYTES, SUM_PITCH = CB_SUM_PITCH;

constexpr int WARP_CHANNELS = TILE_CHANNELS < 64 ? TILE_CHANNELS : 64, WARPS_ACROSS = TILE_CHANNELS / WARP_CHANNELS;
constexpr int WARP_PIXELS = TILE_PIXELS / (TILE_WARPS / WARPS_ACROSS);

/* Where a byte of a pixel's step lies in a stage. The rows that a warp reads together have their 16-byte units
 * permuted into different banks. Padding would do that too, but cp.async is slow into rows that straddle lines. */
DEVICE unsigned src_offset(unsigned row, unsigned byte)
{
    constexpr int ROWS_TOGETHER = CB_USES_TENSOR_CORES ? 8 : 4, ROWS_IN_LINE = div_up(128, STEP_BYTES);
    return row * STEP_BYTES + (byte ^ row % ROWS_TOGETHER / ROWS_IN_LINE * 16);
}

/* The part of a tile, and of each step's depth, that this warp computes. */
struct WarpShare {
    int lane = threadIdx.x % 32, slice = SPLIT > 1 ? threadIdx.x / (32 * TILE_WARPS) : 0;
    int first_pixel = threadIdx.x / 32 % TILE_WARPS / WARPS_ACROSS * WARP_PIXELS;
    int first_channel = threadIdx.x / 32 % WARPS_ACROSS * WARP_CHANNELS;
};

/* mma.cuh and fma.cuh each define a WarpProduct, with
 *   add(src, filter): adds the products of the warp's slice, given a stage's src and the slice's filter;
 *   spill(sums):      writes the warp's part of a tile whose pixels are SUM_PITCH sums apart. */
