/* Every activation. CB_ACT is the name of one, so one that is missing here does not compile. NaN passes through each.
 */
#pragma once

#include "algos/cuda/runtime/numbers.cuh"

namespace activations
{

DEVICE float identity(float x)
{
    return x;
}

DEVICE float relu(float x)
{
    return max_or_nan(x, 0.0f);
}

DEVICE float relu6(float x)
{
    return min_or_nan(relu(x), 6.0f);
}

DEVICE float sigmoid(float x)
{
    return __fdividef(1.0f, 1.0f + __expf(-x));
}

DEVICE float hswish(float x)
{
    return x * __saturatef(fmaf(x, 1.0f / 6, 0.5f));
}

} // namespace activations

DEVICE float activate(float x)
{
    return activations::CB_ACT(x);
}
