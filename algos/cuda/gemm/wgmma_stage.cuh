/* What the wgmma kernels share: where a stage of src comes from, the filter's loader, and one stage's products. */
#pragma once

#include "algos/cuda/gemm/wgmma_output.cuh"

DEVICE Window window_of(const Tile &tile, int column)
{
    const unsigned along = tile.first_pixel % OW + column, row = tile.first_pixel / OW + along / PITCH;
    return {int(along % PITCH) * STRIDE_W - PAD_LEFT, int(row % OH) * STRIDE_H - PAD_TOP,
            int(row / OH % OD) * STRIDE_D - PAD_FRONT, int(row / OH / OD)};
}

DEVICE void load_filter(const Arguments &args)
{
    constexpr bool IS_SHARED = MULTICAST == MULTICAST_FILTER;
    constexpr int BYTES = FILTER_BYTES / (IS_SHARED ? 2 : 1);
    const int part = IS_SHARED ? blockIdx.x % 2 * BYTES : 0;
    FilterRing ring;
    for_each_tile(args.op, 0, KEEPS_FILTER ? TILES / TILES_AT_ONCE + 1 : 1, [&](int index, int) {
        const size_t first =
            (size_t(Tile(args.op, index).channel_tile) * STEPS + first_step(split_rank())) * STEP_STAGES;
        const char *source = static_cast<const char *>(args.op.filter) + first * FILTER_BYTES + part;
#pragma unroll 1
        for (int left = own_steps() * STEP_STAGES; left > 0; left--, source += FILTER_BYTES, ring.advance()) {
            ring.begin_load(FILTER_BYTES);
            load_bytes<IS_SHARED>(ring.stage() + part, source, BYTES, ring.filled());
        }
    });
}

/* One tap of one chunk of channels. */
template <Dtype TYPE> DEVICE void multiply_stage(Fragments *sums, unsigned filter, unsigned src, bool is_first)
{
    begin_products();
    UNROLL
    for (int depth = 0; depth < ROW_BYTES; depth += 32) {
        UNROLL
        for (int slab = 0; slab < SLABS; slab++)
            multiply<TYPE, READS_PLANES>(sums[slab], filter + (slab * 64 * ROW_BYTES + depth) / 16,
                                         src + depth * (READS_PLANES ? 64 : 1) / 16, depth > 0 || !is_first);
    }
    commit_products();
}
