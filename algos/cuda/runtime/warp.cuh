/* What sm_80 and later give a warp: asynchronous copies to shared memory, fragment loads and matrix products. */
#pragma once

#include "algos/cuda/runtime/problem.cuh"

/* Copies BYTES to shared memory, or zeros unless `is_real`. Under 4 bytes, it is done at once. */
template <int BYTES> DEVICE void start_copy(void *target, const void *source, bool is_real)
{
    const unsigned address = __cvta_generic_to_shared(target), bytes = is_real ? BYTES : 0;
    if constexpr (BYTES == 16) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source), "r"(bytes));
    } else if constexpr (BYTES >= 4) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(address), "l"(source), "r"(bytes),
                     "n"(BYTES));
    } else {
        using Unit = Either<BYTES == 2, short, char>;
        *static_cast<Unit *>(target) = is_real ? __ldg(static_cast<const Unit *>(source)) : 0;
    }
}

DEVICE void commit_copies()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Until at most PENDING of this thread's committed groups are unfinished. */
template <int PENDING> DEVICE void wait_for_copies()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

/* A fragment of 16 rows by 32 bytes. Lane l gives the address of row l % 16, and of its second half when l >= 16. */
DEVICE uint4 load_fragment(const void *row)
{
    uint4 f;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.x), "=r"(f.y), "=r"(f.z), "=r"(f.w)
                 : "r"(unsigned(__cvta_generic_to_shared(row)))
                 : "memory");
    return f;
}

/* Adds the product of 16 rows by 8 columns, 32 bytes deep. Lane l holds the sums of rows l / 4 and l / 4 + 8, each at
 * columns l % 4 * 2 and the next. */
template <class S> DEVICE void multiply(S (&sums)[4], const uint4 &rows, unsigned columns_low, unsigned columns_high)
{
#define MMA(shape_and_types, kind)                                                                                     \
    asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"         \
        : kind(sums[0]), kind(sums[1]), kind(sums[2]), kind(sums[3])                                                   \
        : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(columns_low), "r"(columns_high))
    if constexpr (DTYPE == F16)
        MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    else if constexpr (DTYPE == BF16)
        MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    else if constexpr (DTYPE == F32)
        MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
    else
        MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
#undef MMA
}
