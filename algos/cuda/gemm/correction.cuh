/* f32 on the tensor cores; correction.h has the arithmetic. A warpgroup turns each stage of src into its correction. */
#pragma once

#include "algos/cuda/gemm/loudness.cuh"
#include "algos/cuda/gemm/wgmma_tile.cuh"

DEVICE unsigned correction_of(float value, float2 scales)
{
    const float high = __uint_as_float(bit_cast<unsigned>(value) & 0xffffe000); /* what a tf32 product sees */
    return round_pair<BF16>((value - high) * scales.x, value * scales.y);
}

/* A thread takes every 128th unit of 16 bytes in a stage, each in another column, and keeps their energies apart for as
 * many as it has registers. */
constexpr int STAGE_UNITS = CB_BOX_PIXELS * (MULTICAST == MULTICAST_SRC ? 2 : 1) * ROW_BYTES / 16;
constexpr int OWN_UNITS = div_up(STAGE_UNITS, 128), ENERGIES = OWN_UNITS < 6 ? OWN_UNITS : 6;

/* A correction has the size and the place of its value, so the swizzle does not matter. */
DEVICE void correct_stage(const unsigned char *src, unsigned char *corrections, float2 scales,
                          float (&energies)[ENERGIES])
{
    constexpr int AT_ONCE = 3;
    const int thread = threadIdx.x % 128;
    const auto exists = [&](int i) { return 128 * i + (STAGE_UNITS % 128 ? thread : 0) < STAGE_UNITS; };
    UNROLL
    for (int first = 0; first < OWN_UNITS; first += AT_ONCE) {
        Vector<float, 4> units[AT_ONCE];
        UNROLL
        for (int i = first; i < first + AT_ONCE; i++) {
            if (exists(i))
                units[i - first] = reinterpret_cast<const Vector<float, 4> *>(src)[128 * i + thread];
        }
        UNROLL
        for (int i = first; i < first + AT_ONCE; i++) {
            if (!exists(i))
                continue;
            Vector<unsigned, 4> pairs;
            UNROLL
            for (int j = 0; j < 4; j++) {
                const float value = units[i - first].at[j];
                pairs.at[j] = correction_of(value, scales);
                energies[i % ENERGIES] = fmaf(value, value, energies[i % ENERGIES]);
            }
            reinterpret_cast<Vector<unsigned, 4> *>(corrections)[128 * i + thread] = pairs;
        }
    }
}

/* Neighbouring lanes share a column. A window is a column for each shared tap, in each block of a split. */
DEVICE Loudness loudness_of(const float (&energies)[ENERGIES])
{
    Loudness loudness = {};
    UNROLL
    for (int i = 0; i < ENERGIES; i++)
        loudness.add({energies[i], sum_of_lanes<ROW_BYTES / 16>(energies[i])});
    return {loudness.total < MOST_ENERGY ? loudness.total : 0, loudness.peak * (SHARED_TAPS * SPLIT)};
}

/* It need not release src: a team does so only after it has waited for the correction. */
DEVICE void correct_src(const Arguments &args)
{
    constexpr size_t PACKED_BYTES = size_t(CHANNEL_TILES) * STEPS * STEP_STAGES * FILTER_BYTES;
    const float2 scales = __ldg(static_cast<const float2 *>(args.op.filter) + PACKED_BYTES / sizeof(float2));
    const bool is_first_lane = threadIdx.x % 32 == 0;
    SrcRing src;
    CorrectionRing corrections;
    Loudness of_block = {};
    for_each_tile(args.op, 0, 1, [&](int index, int) {
        float energies[ENERGIES] = {};
#pragma unroll 1
        for (int left = own_steps(); left > 0; left--, src.advance(), corrections.advance()) {
            corrections.wait_for_room();
            src.wait();
            correct_stage(shared + (src.stage() - shared_address(0)),
                          shared + (corrections.stage() - shared_address(0)), scales, energies);
            publish_to_bulk_copies();
            __syncwarp();
            if (is_first_lane)
                barrier_arrive(corrections.filled());
        }
        const Tile tile(args.op, index);
        if (IS_WATCHED && tile.channel_in_group() == 0 && tile.first_pixel < PIXELS) { /* the others see the same */
            const Loudness of_tile = loudness_of(energies).of_warp();
            of_block.add(of_tile);
            if (is_first_lane)
                tile_peaks(args.op, tile.first_pixel,
                           tile.group())[split_rank() * NOTING_WARPS + threadIdx.x / 32 % 4] = of_tile.peak;
        }
    });
    if (IS_WATCHED && is_first_lane)
        block_notes(args.op)[blockIdx.x * NOTING_WARPS + threadIdx.x / 32 % 4] = of_block;
}
