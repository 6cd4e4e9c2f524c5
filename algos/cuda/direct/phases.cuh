/* How one axis of the problem that phases.h makes lies in the layer's own src and dst. */
#pragma once

#include "algos/cuda/direct/tile.cuh"

template <int OUTPUTS_, int STRIDE, int PAD> struct PlainAxis {
    static constexpr int OUTPUTS = OUTPUTS_, STEP = 1, phase = 0;

    DEVICE explicit PlainAxis(Count &)
    {
    }

    /* Under the first tap. */
    DEVICE Index input(int output) const
    {
        return Index(output) * STRIDE - PAD;
    }

    DEVICE bool holds(int) const
    {
        return true;
    }
};

/* Each phase starts at one of the layer's FIRST_TAPS, and its window of SPAN inputs ends at that tap's. */
template <int OUTPUTS_, int STRIDE, int DILATION, int PAD, int FIRST_TAPS, long long SPAN> struct PhasedAxis {
    static constexpr int OUTPUTS = OUTPUTS_, STEP = least(STRIDE, OUTPUTS); /* in dst, and so the number of phases */
    int phase;
    Index first_input = 0;

    /* Takes the phase off the image's number. */
    DEVICE explicit PhasedAxis(Count &image) : phase(take_digit<STEP>(image))
    {
        const unsigned padded = unsigned(phase) + PAD;
        if constexpr (DILATION == 1) {
            first_input = Index(padded / STRIDE) - Index(SPAN - 1);
        } else {
            for (unsigned tap = 0; tap < FIRST_TAPS; tap++) {
                if (tap * DILATION % STRIDE == padded % STRIDE)
                    first_input = Index(padded / STRIDE) - Index(tap * DILATION / STRIDE) - Index(SPAN - 1);
            }
        }
    }

    DEVICE Index input(int output) const
    {
        return first_input + output;
    }

    DEVICE bool holds(int output) const
    {
        return OUTPUTS % STEP == 0 || unsigned(output) * STEP + phase < OUTPUTS;
    }
};

#ifdef CB_OWN_STRIDE_W
constexpr bool IS_PHASED = true, MAY_LACK_SLICE = KD > 1 || OD > ID || CB_OWN_PAD_D || CB_OWN_DILATION_D > 1;
#define PHASED_AXIS(A)                                                                                                 \
    PhasedAxis<CB_OWN_OUTPUTS_##A, CB_OWN_STRIDE_##A, CB_OWN_DILATION_##A, CB_OWN_PAD_##A, CB_OWN_FIRST_TAPS_##A,      \
               (K##A - 1ll) * DILATION_##A + 1>
using AxisD = PHASED_AXIS(D);
using AxisH = PHASED_AXIS(H);
using AxisW = PHASED_AXIS(W);
#undef PHASED_AXIS
#else
constexpr bool IS_PHASED = false, MAY_LACK_SLICE = READS_DEPTH_PADDING;
using AxisD = PlainAxis<OD, STRIDE_D, PAD_FRONT>;
using AxisH = PlainAxis<OH, STRIDE_H, PAD_TOP>;
using AxisW = PlainAxis<OW, STRIDE_W, PAD_LEFT>;
#endif

/* A slice of one of the problem's images. */
struct Slice {
    int z;
    AxisW w;
    AxisH h;
    AxisD d;
    Index image; /* of the layer's own */

    DEVICE explicit Slice(Count number) : z(take_digit<OD>(number)), w(number), h(number), d(number), image(number)
    {
    }

    DEVICE Index phase() const
    {
        return (Index(d.phase) * AxisH::STEP + h.phase) * AxisW::STEP + w.phase;
    }

    DEVICE Index dst_pixel(int y, int x) const
    {
        const Index slice = image * AxisD::OUTPUTS + Index(z) * AxisD::STEP + d.phase;
        const Index row = slice * AxisH::OUTPUTS + Index(y) * AxisH::STEP + h.phase;
        return row * AxisW::OUTPUTS + Index(x) * AxisW::STEP + w.phase;
    }
};
