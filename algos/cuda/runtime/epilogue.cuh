/* From sums to dst: bias, z, dequantisation, activation and rounding. */
#pragma once

#include "algos/cuda/runtime/activation.cuh"

constexpr bool IS_REQUANTISED = IS_INTEGER && DST_DTYPE != S32;

template <class T, int COUNT> DEVICE Vector<T, COUNT> load_vector(const void *array, long long offset)
{
    return *reinterpret_cast<const Vector<T, COUNT> *>(static_cast<const T *>(array) + offset);
}

template <class T, int COUNT> DEVICE void store_vector(void *array, long long offset, const Vector<T, COUNT> &value)
{
    *reinterpret_cast<Vector<T, COUNT> *>(static_cast<T *>(array) + offset) = value;
}

/* What an output channel adds and multiplies by. Load it early, and once for many pixels. */
struct Channel {
    Sum bias;
    float scale;
};

DEVICE Channel load_channel(const Operands &op, int channel)
{
    Channel result = {};
    if constexpr (BIAS == BIAS_CHANNEL)
        result.bias = __ldg(static_cast<const Sum *>(op.bias) + channel);
    if constexpr (IS_REQUANTISED)
        result.scale = __ldg(static_cast<const float *>(op.scales) + channel);
    return result;
}

/* Activates, adds a z that comes after, and rounds to a floating-point dst. */
template <int COUNT, class T> DEVICE Vector<Dst, COUNT> activate_and_round(const T *values, Vector<Dst, COUNT> z)
{
    float active[COUNT];
    UNROLL
    for (int i = 0; i < COUNT; i++)
        active[i] = Z_AFTER ? activate(values[i]) + to_float(z.at[i]) : activate(values[i]);
    if constexpr (DST_DTYPE == F32) {
        return bit_cast<Vector<Dst, COUNT>>(active);
    } else if constexpr (COUNT == 1) {
        return bit_cast<Vector<Dst, COUNT>>((unsigned short)round_pair<DST_DTYPE>(active[0], 0.0f));
    } else {
        Vector<unsigned, COUNT / 2> pairs;
        UNROLL
        for (int i = 0; i < COUNT; i += 2)
            pairs.at[i / 2] = IS_RELU && !Z_AFTER ? round_pair<DST_DTYPE, true>(values[i], values[i + 1])
                                                  : round_pair<DST_DTYPE>(active[i], active[i + 1]);
        return bit_cast<Vector<Dst, COUNT>>(pairs);
    }
}

template <class T> DEVICE T finish_integer(const Operands &op, int sum, float scale, T z)
{
    if constexpr (DST_DTYPE == S32) {
        if constexpr (IS_RELU && Z_AFTER)
            sum = max(sum, 0);
        if constexpr (HAS_Z)
            asm("add.sat.s32 %0, %0, %1;" : "+r"(sum) : "r"(z));
        return IS_RELU && !Z_AFTER ? max(sum, 0) : sum;
    } else {
        const float z_steps = float(z - op.dst_zero_point);
        float value = float(sum) * scale;
        if constexpr (Z_BEFORE)
            value = fmaf(z_steps, op.dst_scale, value);
        value = activate(value) * op.inverse_dst_scale;
        constexpr int LEAST = DST_DTYPE == S8 ? -128 : 0;
        const int zero_point = DST_DTYPE == S8 ? 0 : op.dst_zero_point;
        const int steps = __float2int_rn(Z_AFTER ? value + z_steps : value);
        return T(min(max(steps, LEAST - zero_point), LEAST + 255 - zero_point) + zero_point);
    }
}

using FullBias = Either<IS_INTEGER, int, Src>;

/* COUNT neighbours in dst. Element i belongs to channels[i * CHANNEL_STEP]: the step is 1 in nhwc and 0 along a row of
 * nchw. A u8 sum has src's zero point already taken out. */
template <int COUNT, int CHANNEL_STEP = 1>
DEVICE Vector<Dst, COUNT> finish_with(const Operands &op, const Sum *sums, const Channel *channels,
                                      Vector<Dst, COUNT> z, Vector<FullBias, COUNT> full = {})
{
    Sum values[COUNT];
    UNROLL
    for (int i = 0; i < COUNT; i++)
        values[i] = BIAS == BIAS_CHANNEL ? sums[i] + channels[i * CHANNEL_STEP].bias : sums[i];
    if constexpr (IS_INTEGER) {
        UNROLL
        for (int i = 0; i < COUNT; i++)
            z.at[i] = finish_integer(op, values[i] + full.at[i], channels[i * CHANNEL_STEP].scale, z.at[i]);
        return z;
    } else {
        UNROLL
        for (int i = 0; i < COUNT; i++) {
            if constexpr (BIAS == BIAS_FULL)
                values[i] += to_float(full.at[i]);
            if constexpr (Z_BEFORE)
                values[i] += to_float(z.at[i]);
        }
        return activate_and_round<COUNT>(values, z);
    }
}

/* Through the read-only path, so that it need not wait for the stores to dst that come before it. */
template <class T, int COUNT> DEVICE Vector<T, COUNT> load_input(const void *array, long long offset)
{
    constexpr int BYTES = sizeof(T) * COUNT;
    using Unit =
        Either<BYTES == 1, char, Either<BYTES == 2, short, Either<BYTES == 4, int, Either<BYTES == 8, int2, int4>>>>;
    Unit units[BYTES / sizeof(Unit)];
    UNROLL
    for (int i = 0; i < BYTES / sizeof(Unit); i++)
        units[i] = __ldg(reinterpret_cast<const Unit *>(static_cast<const T *>(array) + offset) + i);
    return bit_cast<Vector<T, COUNT>>(units);
}

/* The same, with z and a full bias read from element `offset` on, which is a multiple of COUNT. */
template <int COUNT, int CHANNEL_STEP = 1>
DEVICE Vector<Dst, COUNT> finish(const Operands &op, const Sum *sums, const Channel *channels, long long offset)
{
    Vector<FullBias, COUNT> full = {};
    Vector<Dst, COUNT> z = {};
    if constexpr (BIAS == BIAS_FULL)
        full = load_input<FullBias, COUNT>(op.bias, offset);
    if constexpr (HAS_Z)
        z = load_input<Dst, COUNT>(op.z, offset);
    return finish_with<COUNT, CHANNEL_STEP>(op, sums, channels, z, full);
}

template <int COUNT, int CHANNEL_STEP = 1>
DEVICE void finish_and_store(const Operands &op, const Sum *sums, const Channel *channels, long long offset)
{
    store_vector(op.dst, offset, finish<COUNT, CHANNEL_STEP>(op, sums, channels, offset));
}
