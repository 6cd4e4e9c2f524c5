/* The problem as compile-time constants, and its element types. No CUDA header is needed. */
#pragma once

#include "algos/cuda/runtime/operands.h"

#define DEVICE __device__ __forceinline__
#define UNROLL _Pragma("unroll")

using Operands = cb_cuda_operands;

/* These mirror <convbias/problem.h>. */
enum Dtype { F32, F16, BF16, S8, U8, S32 };
enum BiasKind { BIAS_CHANNEL, BIAS_NONE, BIAS_FULL };

constexpr int N = CB_N, IC = CB_IC, IH = CB_IH, IW = CB_IW, OC = CB_OC, OH = CB_OH, OW = CB_OW;
constexpr int KH = CB_KH, KW = CB_KW, GROUPS = CB_GROUPS, GROUP_IC = IC / GROUPS, GROUP_OC = OC / GROUPS;
constexpr int STRIDE_H = CB_STRIDE_H, STRIDE_W = CB_STRIDE_W, PAD_TOP = CB_PAD_TOP, PAD_LEFT = CB_PAD_LEFT;
constexpr int DILATION_H = CB_DILATION_H, DILATION_W = CB_DILATION_W;
constexpr int ID = CB_ID, OD = CB_OD, KD = CB_KD, STRIDE_D = CB_STRIDE_D, PAD_FRONT = CB_PAD_FRONT;
constexpr int DILATION_D = CB_DILATION_D;
constexpr bool READS_DEPTH_PADDING = PAD_FRONT || (OD - 1ll) * STRIDE_D + (KD - 1ll) * DILATION_D >= ID;
constexpr Dtype DTYPE = Dtype(CB_DTYPE), DST_DTYPE = Dtype(CB_DST_DTYPE);
constexpr BiasKind BIAS = BiasKind(CB_BIAS);
constexpr bool HAS_Z = CB_Z, Z_AFTER = CB_Z_AFTER, Z_BEFORE = HAS_Z && !Z_AFTER;
constexpr bool IS_RELU = CB_IS_RELU, IS_INTEGER = DTYPE == S8 || DTYPE == U8;

template <bool CONDITION, class A, class B> struct Choose {
    using Type = A;
};
template <class A, class B> struct Choose<false, A, B> {
    using Type = B;
};
template <bool CONDITION, class A, class B> using Either = typename Choose<CONDITION, A, B>::Type;

struct Half {
    unsigned short bits;
};
struct Bfloat {
    unsigned short bits;
};

template <Dtype D>
using TypeOf =
    Either<D == F32, float,
           Either<D == F16, Half,
                  Either<D == BF16, Bfloat, Either<D == S8, signed char, Either<D == U8, unsigned char, int>>>>>;

using Src = TypeOf<DTYPE>;
using Dst = TypeOf<DST_DTYPE>;
using Sum = Either<IS_INTEGER, int, float>;
/* Holds twice the offset of any element of src, dst or the filter. */
using Index = Either<CB_LARGE, long long, int>;

/* COUNT is a power of two. Loads and stores are 16 bytes wide at most. */
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Vector {
    T at[COUNT];
};

template <class T> __host__ __device__ constexpr T div_up(T value, T step)
{
    return (value + step - 1) / step;
}

template <class T> __host__ __device__ constexpr T round_up(T value, T step)
{
    return div_up(value, step) * step;
}

template <class To, class From> DEVICE To bit_cast(const From &from)
{
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}
