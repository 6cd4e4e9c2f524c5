/* What each warp that corrects f32 tells repair.cu about the src that it has seen. An energy is a sum of squares. */
#pragma once

#include "algos/cuda/runtime/numbers.cuh"

constexpr float MOST_ENERGY = 1e28F; /* any more is left out of totals, so that they stay finite */

struct alignas(8) Loudness {
    float total, peak; /* no window has more energy than the peak */

    DEVICE void add(Loudness other)
    {
        total += other.total;
        peak = max_or_nan(peak, other.peak);
    }

    DEVICE Loudness of_warp() const
    {
        return {sum_of_lanes<32>(total), max_of_warp(peak)};
    }
};

constexpr int NOTING_WARPS = 4, BLOCK_NOTES = CB_BLOCKS * NOTING_WARPS, TILE_PEAKS = CB_SPLIT * NOTING_WARPS;

/* They follow any copy of src, and the tiles' peaks follow them. */
DEVICE Loudness *block_notes(const Operands &op)
{
    return static_cast<Loudness *>(op.workspace) + CB_PADDED_BYTES / sizeof(Loudness);
}

DEVICE float *tile_peaks(const Operands &op, unsigned pixel, unsigned group)
{
    return reinterpret_cast<float *>(block_notes(op) + BLOCK_NOTES) +
           (size_t(pixel / CB_TILE_PIXELS) * GROUPS + group) * TILE_PEAKS;
}
