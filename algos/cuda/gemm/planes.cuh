/* nchw for the wgmma kernel, where each channel of an image is a plane. The copy engine needs planes of a multiple of
 * 16 bytes and cannot go on into the next image, so threads move the data, in runs of neighbouring pixels. */
#pragma once

#include "algos/cuda/gemm/wgmma_tile.cuh"

constexpr int PLANE = OD * OH * OW, PLANE_RUN = CB_PLANE_RUN;

/* Of the pixel in the first of an image's `channels` planes. */
DEVICE Index plane_offset(unsigned pixel, int channels)
{
    return Index(pixel / PLANE) * channels * PLANE + pixel % PLANE;
}

/* A warpgroup loads the src of a pointwise layer, as describe_transposed has it. A warp takes every fourth channel. */
#if CB_READS_PLANES
DEVICE void load_planes(const Arguments &args)
{
    constexpr int CHUNK_CHANNELS = ROW_BYTES / 2, RUNS = div_up(COLUMNS, 32 * PLANE_RUN);
    const unsigned warp = threadIdx.x % 128 / 32, column = threadIdx.x % 32 * PLANE_RUN;
    const unsigned first_target = column / 64 * CHUNK_CHANNELS * 128 + warp * 128 + (column % 64 * 2 ^ warp * 16);
    SrcRing ring;
    for_each_tile(args.op, 0, 1, [&](int index, int) {
        const Tile tile(args.op, index);
        int channel = first_step(split_rank()) * CHUNK_CHANNELS + warp;
        Index offsets[RUNS];
        UNROLL
        for (int run = 0; run < RUNS; run++) /* columns past the last pixel repeat the last run */
            offsets[run] =
                plane_offset(min(tile.first_pixel + run * 32 * PLANE_RUN + column, unsigned(PIXELS - PLANE_RUN)), IC);
#pragma unroll 1
        for (int left = own_steps(); left > 0; left--, channel += CHUNK_CHANNELS, ring.advance()) {
            const Src *planes =
                static_cast<const Src *>(args.op.src) + Index(tile.group() * GROUP_IC + channel) * PLANE;
            ring.wait_for_room();
            UNROLL
            for (int run = 0; run < RUNS; run++) {
                if (run * 32 * PLANE_RUN + column >= COLUMNS)
                    break;
                const Src *source = planes + offsets[run];
                UNROLL
                for (int row = 0; row < CHUNK_CHANNELS; row += 4) {
                    const unsigned target =
                        (first_target ^ row % 8 * 16) + (run * PLANE_RUN / 2 * CHUNK_CHANNELS + row) * 128;
                    load_run<2 * PLANE_RUN>(ring.stage() + target, source + Index(row) * PLANE,
                                            GROUP_IC % CHUNK_CHANNELS == 0 || channel + row < GROUP_IC);
                }
            }
            barrier_arrive_after_runs(ring.filled());
        }
    });
    wait_for_runs();
}
#endif
