/* Where the product's outputs lie in dst; see folding.h. OD, OH, OW and OC are the product's. */
#pragma once

#include "algos/cuda/runtime/epilogue.cuh"

template <unsigned PRODUCT_OUTPUTS, unsigned PHASES_, unsigned SHIFT, unsigned OUTPUTS> struct FoldedAxis {
    static constexpr unsigned PHASES = PHASES_;
    unsigned output;
    bool is_inside;

    /* Takes this axis's digit off both numbers. */
    DEVICE FoldedAxis(unsigned &pixel, unsigned &phase)
        : output(pixel % PRODUCT_OUTPUTS * PHASES + phase % PHASES - SHIFT),
          is_inside(1ull * PRODUCT_OUTPUTS * PHASES == OUTPUTS || output < OUTPUTS)
    {
        pixel /= PRODUCT_OUTPUTS;
        phase /= PHASES;
    }

    DEVICE Index within(Index outer) const
    {
        return outer * Index(OUTPUTS) + Index(output);
    }
};

#ifdef CB_PHASES_W
using FoldedD = FoldedAxis<OD, CB_PHASES_D, CB_SHIFT_D, CB_DST_D>;
using FoldedH = FoldedAxis<OH, CB_PHASES_H, CB_SHIFT_H, CB_DST_H>;
using FoldedW = FoldedAxis<OW, CB_PHASES_W, CB_SHIFT_W, CB_DST_W>;
#else
using FoldedD = FoldedAxis<OD, 1, 0, OD>;
using FoldedH = FoldedAxis<OH, 1, 0, OH>;
using FoldedW = FoldedAxis<OW, 1, 0, OW>;
#endif

constexpr int PHASES = FoldedD::PHASES * FoldedH::PHASES * FoldedW::PHASES, DST_GROUP_OC = GROUP_OC / PHASES;
constexpr bool IS_FOLDED = PHASES > 1;

/* dst's channel, for one of the product's within a group. */
DEVICE int dst_channel(int group, int channel)
{
    return group * DST_GROUP_OC + (IS_FOLDED ? unsigned(channel) % DST_GROUP_OC : channel);
}

/* The first and last pixels along an axis may have phases that lie outside dst. */
struct Output {
    Index offset;
    bool is_inside;
};

DEVICE Output output_of(unsigned pixel, int group, int channel)
{
    if constexpr (!IS_FOLDED)
        return {Index(pixel) * OC + group * GROUP_OC + channel, true};
    unsigned phase = unsigned(channel) / DST_GROUP_OC;
    const FoldedW x(pixel, phase);
    const FoldedH y(pixel, phase);
    const FoldedD z(pixel, phase);
    return {x.within(y.within(z.within(pixel))) * (OC / PHASES) + dst_channel(group, channel),
            x.is_inside && y.is_inside && z.is_inside};
}
