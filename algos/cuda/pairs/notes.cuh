/* What products.cu tells selection.cu. The workspace begins with the list that selection.cu makes of them. */
#pragma once

#include "algos/cuda/runtime/numbers.cuh"

/* A warp's findings in all its tiles. */
struct alignas(16) Tally {
    float energy, outputs; /* the sum of squares of finite outputs before z and the activation, and their number */
    float peak;            /* the largest note of a column */

    DEVICE void add(Tally other)
    {
        energy += other.energy;
        outputs += other.outputs;
        peak = max_or_nan(peak, other.peak);
    }

    DEVICE Tally of_warp() const
    {
        return {sum_of_lanes<32>(energy), sum_of_lanes<32>(outputs), max_of_warp(peak)};
    }
};

constexpr int TALLYING_WARPS = 12;

DEVICE Tally *tallies(const Operands &op)
{
    return static_cast<Tally *>(op.workspace) + CB_TALLIES_AT_BYTES / sizeof(Tally);
}

/* A column's note is the sum of squares of its two rows of src, with each channel times its gain. */
DEVICE float *column_notes(const Operands &op, unsigned pixel_tile)
{
    return reinterpret_cast<float *>(tallies(op) + CB_BLOCKS * TALLYING_WARPS) + size_t(pixel_tile) * CB_BOX_PIXELS;
}
