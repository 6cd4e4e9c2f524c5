#include "layouts/dtype.h"

#include <math.h>
#include <string.h>

const char *const cb_dtype_names[] = {"f32", "f16", "bf16", "s8", "u8", "s32", NULL};

/* A 16-bit float: a sign, 15 - mantissa_bits of exponent, and the mantissa. */
enum { F16_MANTISSA_BITS = 10, BF16_MANTISSA_BITS = 7, HALF_SIGN = 0x8000, HALF_MAGNITUDE = 0x7fff };

size_t cb_dtype_bytes(cb_dtype dtype)
{
    static const size_t bytes[] = {[CB_F32] = 4, [CB_F16] = 2, [CB_BF16] = 2, [CB_S8] = 1, [CB_U8] = 1, [CB_S32] = 4};
    return bytes[dtype];
}

bool cb_dtype_is_integer(cb_dtype dtype)
{
    return dtype == CB_S8 || dtype == CB_U8 || dtype == CB_S32;
}

static inline double power_of_two(int exponent)
{
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static inline double half_to_double(uint16_t half, int mantissa_bits)
{
    const int one = 1 << mantissa_bits, top_exponent = HALF_MAGNITUDE >> mantissa_bits;
    const int exponent = (half & HALF_MAGNITUDE) >> mantissa_bits, mantissa = half & (one - 1);
    const double sign = 1 - 2 * (half >> 15);
    if (exponent == top_exponent)
        return mantissa ? NAN : sign * INFINITY;
    if (exponent == 0)
        return sign * mantissa * power_of_two(1 - top_exponent / 2 - mantissa_bits);
    return sign * (one + mantissa) * power_of_two(exponent - top_exponent / 2 - mantissa_bits);
}

static inline uint16_t double_to_half(double value, int mantissa_bits)
{
    const int top_exponent = HALF_MAGNITUDE >> mantissa_bits, bias = top_exponent / 2;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int sign = (int)(bits >> 48) & HALF_SIGN;
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    if (exponent > bias)
        return sign | top_exponent << mantissa_bits | (isnan(value) ? 1 << (mantissa_bits - 1) : 0);
    if (exponent < 1 - bias)
        exponent = 1 - bias;
    /* The leading one, and any carry out of the rounding, add to the exponent's field. */
    const int significand = (int)rint(fabs(value) * power_of_two(mantissa_bits - exponent));
    return sign | (((exponent + bias - 1) << mantissa_bits) + significand);
}

double cb_load(cb_dtype dtype, const void *array, int64_t index)
{
    switch (dtype) {
    case CB_F16:
        return half_to_double(((const uint16_t *)array)[index], F16_MANTISSA_BITS);
    case CB_BF16:
        return half_to_double(((const uint16_t *)array)[index], BF16_MANTISSA_BITS);
    case CB_S8:
        return ((const int8_t *)array)[index];
    case CB_U8:
        return ((const uint8_t *)array)[index];
    case CB_S32:
        return ((const int32_t *)array)[index];
    case CB_F32:
        break;
    }
    return ((const float *)array)[index];
}

static inline int32_t saturate(double value, double least, double most)
{
    return (int32_t)rint(value > most ? most : value > least ? value : least);
}

void cb_store(cb_dtype dtype, void *array, int64_t index, double value)
{
    switch (dtype) {
    case CB_F16:
        ((uint16_t *)array)[index] = double_to_half(value, F16_MANTISSA_BITS);
        break;
    case CB_BF16:
        ((uint16_t *)array)[index] = double_to_half(value, BF16_MANTISSA_BITS);
        break;
    case CB_S8:
        ((int8_t *)array)[index] = (int8_t)saturate(value, INT8_MIN, INT8_MAX);
        break;
    case CB_U8:
        ((uint8_t *)array)[index] = (uint8_t)saturate(value, 0, UINT8_MAX);
        break;
    case CB_S32:
        ((int32_t *)array)[index] = saturate(value, INT32_MIN, INT32_MAX);
        break;
    case CB_F32:
        ((float *)array)[index] = (float)value;
    }
}
