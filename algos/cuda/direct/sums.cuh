/* A lane's share of a 16 x 8 matrix product of 16-bit types, summed in f32 or, with acc=f16, in f16. */
#pragma once

#include "algos/cuda/runtime/numbers.cuh"
#include "algos/cuda/runtime/warp.cuh"

struct WideSums {
    float at[4] = {};

    DEVICE void add(const uint4 &rows, unsigned low, unsigned high)
    {
        multiply(at, rows, low, high);
    }

    /* Half as deep. */
    DEVICE void add(unsigned upper_rows, unsigned lower_rows, unsigned columns)
    {
#define MMA(types)                                                                                                     \
    asm("mma.sync.aligned.m16n8k8.row.col." types " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"               \
        : "+f"(at[0]), "+f"(at[1]), "+f"(at[2]), "+f"(at[3])                                                           \
        : "r"(upper_rows), "r"(lower_rows), "r"(columns))
        if constexpr (DTYPE == F16)
            MMA("f32.f16.f16.f32");
        else
            MMA("f32.bf16.bf16.f32");
#undef MMA
    }

    DEVICE float operator[](int i) const
    {
        return at[i];
    }
};

struct HalfSums {
    unsigned pairs[2] = {};

    DEVICE void add(const uint4 &rows, unsigned low, unsigned high)
    {
        asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
            : "+r"(pairs[0]), "+r"(pairs[1])
            : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(low), "r"(high));
    }

    DEVICE void add(unsigned upper_rows, unsigned lower_rows, unsigned columns)
    {
        asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
            : "+r"(pairs[0]), "+r"(pairs[1])
            : "r"(upper_rows), "r"(lower_rows), "r"(columns));
    }

    DEVICE float operator[](int i) const
    {
        return to_float(bit_cast<Vector<Half, 2>>(pairs[i / 2]).at[i % 2]);
    }
};

using MatrixSums = Either<CB_SUMS_IN_F16, HalfSums, WideSums>;
