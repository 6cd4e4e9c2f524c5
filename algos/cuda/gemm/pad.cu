/* Copies src to the workspace with each group's channels padded by zeros, for when the copy engine cannot address
 * them as they are. A thread writes 16 bytes. */
#include "algos/cuda/runtime/epilogue.cuh"

constexpr int RUN = 16 / sizeof(Src), GROUP_RUNS = CB_GROUP_PITCH / RUN;

extern "C" __global__ void __launch_bounds__(CB_THREADS) gemm_pad(const __grid_constant__ Operands op)
{
    let_next_kernel_start();
    const long long index = 1LL * blockIdx.x * CB_THREADS + threadIdx.x, row = index / GROUP_RUNS;
    const int channel = index % GROUP_RUNS * RUN;
    if (row >= 1LL * N * IH * IW * GROUPS)
        return;
    Vector<Src, RUN> run = {};
    UNROLL
    for (int i = 0; i < RUN; i++) {
        if (channel + i < GROUP_IC)
            run.at[i] = static_cast<const Src *>(op.src)[row * GROUP_IC + channel + i];
    }
    static_cast<Vector<Src, RUN> *>(op.workspace)[index] = run;
}
