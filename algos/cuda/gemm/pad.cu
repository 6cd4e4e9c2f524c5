/* Copies src to the workspace with each group's channels padded by zeros, for when the copy engine cannot address it as
 * it is. To unfold, it writes each output's whole window in place of each pixel. A thread writes 16 bytes. */
#include "algos/cuda/runtime/numbers.cuh"

constexpr int RUN = 16 / sizeof(Src), GROUP_RUNS = CB_GROUP_PITCH / RUN;
constexpr long long PIXELS = CB_UNFOLDS ? 1LL * N * OD * OH * OW : 1LL * N * ID * IH * IW;

/* A window is in the filter's order: channel, slice, row, column. */
DEVICE Src element_of(const Src *src, long long row, unsigned index)
{
    if constexpr (!CB_UNFOLDS)
        return index < GROUP_IC ? src[row * GROUP_IC + index] : Src();
    const unsigned pixel = row / GROUPS, channel = index / (KD * KH * KW);
    const unsigned z = pixel / (OH * OW) % OD * STRIDE_D + index / (KH * KW) % KD * DILATION_D - PAD_FRONT;
    const unsigned y = pixel / OW % OH * STRIDE_H + index / KW % KH * DILATION_H - PAD_TOP;
    const unsigned x = pixel % OW * STRIDE_W + index % KW * DILATION_W - PAD_LEFT;
    if (channel >= GROUP_IC || z >= ID || y >= IH || x >= IW)
        return Src();
    const Index slice = Index(pixel / (OD * OH * OW)) * ID + z;
    return src[((slice * IH + y) * IW + x) * IC + int(row % GROUPS) * GROUP_IC + channel];
}

extern "C" __global__ void __launch_bounds__(CB_THREADS) gemm_pad(const __grid_constant__ Operands op)
{
    let_next_kernel_start();
    const long long index = 1LL * blockIdx.x * CB_THREADS + threadIdx.x, row = index / GROUP_RUNS;
    if (row >= PIXELS * GROUPS)
        return;
    Vector<Src, RUN> run;
    UNROLL
    for (int i = 0; i < RUN; i++)
        run.at[i] = element_of(static_cast<const Src *>(op.src), row, index % GROUP_RUNS * RUN + i);
    static_cast<Vector<Src, RUN> *>(op.workspace)[index] = run;
}
