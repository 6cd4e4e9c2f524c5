/* The most arithmetic and the most memory traffic that a kernel can get from the device. */
#include "algos/cuda/runtime/warp.cuh"
#if CB_ON_WARPGROUPS
#define CB_ROW_BYTES 128
#include "algos/cuda/runtime/wgmma.cuh"
#endif

/* Small numbers in every type. On zeros a GPU draws less power, and runs faster than it can on data. */
DEVICE unsigned operand(unsigned seed)
{
    return (seed * 2654435761u & 0x83ff83ff) | 0x38003800;
}

/* Never true, but the compiler must compute the sums to know it. */
DEVICE void keep(const Operands &op, Sum sum)
{
    if (op.dst_zero_point && sum)
        *static_cast<Sum *>(op.workspace) = sum;
}

extern "C" __global__ void __launch_bounds__(CB_THREADS) arithmetic(const __grid_constant__ Operands op)
{
#if CB_ON_WARPGROUPS
    alignas(1024) __shared__ unsigned matrix[CB_COLUMNS * CB_ROW_BYTES / 4];
    for (int i = threadIdx.x; i < CB_COLUMNS * CB_ROW_BYTES / 4; i += CB_THREADS)
        matrix[i] = operand(i);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    const unsigned first = matrix_at(__cvta_generic_to_shared(matrix));
    Fragments sums = {};
    for (int step = 0; step < CB_STEPS; step += 16) {
        pin_sums(sums);
        begin_products();
        UNROLL
        for (int i = 0; i < 16; i++)
            multiply(sums, first + i % 4 * 2, first + i % 4 * 2, 1);
        commit_products();
    }
    wait_for_products<0>();
    pin_sums(sums);
    keep(op, sums[0].at[0]);
#else
    const uint4 a = {operand(threadIdx.x), operand(threadIdx.x + 1), operand(threadIdx.x + 2), operand(blockIdx.x)};
    Sum sums[CB_COLUMNS / 8][4] = {};
#pragma unroll 16
    for (int i = 0; i < CB_STEPS; i++) {
        UNROLL
        for (int j = 0; j < CB_COLUMNS / 8; j++) {
            if constexpr (CB_ON_TENSOR_CORES)
                multiply(sums[j], a, a.x + j, a.y);
            else
                for (int k = 0; k < 4; k++)
                    sums[j][k] = fmaf(sums[j][k], __uint_as_float(a.x), 4 * j + k + 1);
        }
    }
    for (int j = 0; j < CB_COLUMNS / 2; j++)
        keep(op, sums[j / 4][j % 4]);
#endif
}

extern "C" __global__ void __launch_bounds__(CB_THREADS) copy(const __grid_constant__ Operands op)
{
    uint4 *words = static_cast<uint4 *>(op.workspace) + blockIdx.x * CB_THREADS + threadIdx.x;
    words[gridDim.x * CB_THREADS] = *words;
}
