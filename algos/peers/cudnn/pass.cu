/* Bias, z and activation after a bare convolution, in one pass of 16-byte accesses. It starts while the convolution
 * ends, and goes backwards, so that it meets first what the L2 still holds. */
#include "algos/cuda/runtime/epilogue.cuh"

constexpr int RUN = CB_RUN;
constexpr Index PIXELS = Index(OD) * OH * OW, RUNS = N * PIXELS * OC / RUN;
using Convolved = Either<IS_REQUANTISED, float, Dst>;

DEVICE void load_channels(const Operands &op, Index offset, Channel *channels)
{
    if constexpr (CB_IS_NHWC && OC % RUN == 0) {
        Vector<Sum, RUN> biases = {};
        Vector<float, RUN> scales = {};
        if constexpr (BIAS == BIAS_CHANNEL)
            biases = load_vector<Sum, RUN>(op.bias, offset % OC);
        if constexpr (IS_REQUANTISED)
            scales = load_vector<float, RUN>(op.scales, offset % OC);
        UNROLL
        for (int i = 0; i < RUN; i++)
            channels[i] = {biases.at[i], scales.at[i]};
    } else {
        UNROLL
        for (int i = 0; i < RUN; i++)
            channels[i] = load_channel(op, (CB_IS_NHWC ? offset + i : (offset + (PIXELS % RUN ? i : 0)) / PIXELS) % OC);
    }
}

extern "C" __global__ void __launch_bounds__(CB_THREADS) finish_pass(const __grid_constant__ Operands op)
{
    const Index run = Index(gridDim.x - 1 - blockIdx.x) * CB_THREADS + threadIdx.x;
    if (run >= RUNS)
        return;
    Channel channels[RUN];
    load_channels(op, run * RUN, channels);
    wait_for_previous_kernel();

    const Vector<Convolved, RUN> convolved =
        load_vector<Convolved, RUN>(IS_REQUANTISED ? op.workspace : op.dst, run * RUN);
    Sum sums[RUN];
    UNROLL
    for (int i = 0; i < RUN; i++)
        sums[i] = widen(convolved.at[i]);
    finish_and_store<RUN>(op, sums, channels, run * RUN);
}
