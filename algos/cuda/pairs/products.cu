/* The products of pairs.h, in the manner of wgmma.cu: two warpgroups multiply, a third transforms src, and two warps
 * load. The problem's constants are those of a layer with four rows of taps and a stride of 2 down the image. */
#include "algos/cuda/pairs/transform.cuh"

/* Of the even rows of z and dst, and of the odd ones. */
struct PairArguments {
    Arguments common;
    TensorMap z[2], dst[2];
};

constexpr int HELPER_WARP = TEAM_WARPS, SRC_WARP = HELPER_WARP + 4, FILTER_WARP = SRC_WARP + 1;

/* A warpgroup's way through the rings. It releases a stage once the products of the next are under way. */
class Multiplier
{
    PairRing src, last_src;
    FilterRing filter, last_filter;

  public:
    /* One combined stage. `follows` says whether the products of another are still under way. */
    DEVICE void multiply_step(Fragments &sums, bool starts_sums, bool follows)
    {
        barrier_wait(combined_barrier(src), src.parity);
        UNROLL
        for (int tap = 0; tap < KW; tap++, last_filter = filter, filter.advance()) {
            filter.wait();
            multiply_stage<DTYPE>(&sums,
                                  filter.matrix() + __shfl_sync(~0U, threadIdx.x / 128, 0) * (64 * ROW_BYTES / 16),
                                  src.matrix() + tap * DILATION_W * ROW_BYTES / 16, starts_sums && tap == 0);
            wait_for_products<1>();
            if (follows || tap > 0)
                last_filter.release();
            if (follows && tap == 0)
                last_src.release();
        }
        last_src = src;
        src.advance();
    }

    /* The first stage of a pair that only gave a difference. */
    DEVICE void skip_step()
    {
        barrier_wait(combined_barrier(src), src.parity);
        src.release();
        src.advance();
    }

    DEVICE void finish()
    {
        wait_for_products<0>();
        last_src.release();
        last_filter.release();
    }
};

DEVICE void add_energy(const Slab &slab, const Fragments &sums, Tally &tally)
{
    float energies[2] = {};
    UNROLL
    for (int i = 0; i < COLUMNS / 2; i++)
        energies[i % 2] = fmaf(sums[i / 4].at[i % 4], sums[i / 4].at[i % 4], energies[i % 2]);
    const float energy = energies[0] + energies[1];
    if (energy < 1e30F && slab.channel < OC) /* so that the sum of all stays finite */
        tally.add({energy, COLUMNS / 2, 0});
}

/* z arrives while the row's last products run, and dst leaves during the next ones. */
DEVICE void finish_row(const PairArguments &args, int row, const Tile &tile, const Slab &slab, Multiplier &multiplier,
                       Fragments &sums, Tally &tally)
{
    const int warpgroup = threadIdx.x / 128;
    const unsigned staging = shared_address(staging_offset());
    const bool is_storer = threadIdx.x % 128 == 0;
    const auto first = [&] { return Window{int(tile.first_pixel % OW), 0, 0, int(tile.first_pixel / OW)}; };
#pragma unroll 1
    for (int piece = 0; piece < PIECES; piece++) {
        multiplier.skip_step();
        multiplier.multiply_step(sums, false, piece > 0);
        if (piece == 0 && is_storer)
            wait_for_store_reads();
        if (piece == 0 && is_storer && HAS_Z) {
            barrier_expect(output_barrier(warpgroup), TILE_PIXELS * STAGED_ROW_BYTES);
            load_taps<1, false>(staging, args.z[row], slab.first_channel, first(), 0, 0, 0, output_barrier(warpgroup));
        }
    }
    multiplier.finish();
    pin_sums(sums);
    add_energy(slab, sums, tally);
    if constexpr (HAS_Z)
        barrier_wait(output_barrier(warpgroup), row);
    stage_slab(args.common.op, tile, slab, sums);
    if (is_storer && slab.first_channel < OC)
        store_pixels(args.dst[row], staging, slab.first_channel, first());
}

DEVICE Tally compute(const PairArguments &args)
{
    const Operands &op = args.common.op;
    Multiplier multiplier;
    Tally tally = {};
    Fragments sums[2];
    for_each_tile(op, 0, 1, [&](int index, int) {
        const Tile tile(op, index);
#pragma unroll 1
        for (int piece = 0; piece < PIECES; piece++) {
            multiplier.multiply_step(sums[0], piece == 0, piece > 0);
            multiplier.multiply_step(sums[1], piece == 0, true);
        }
        Slab slab;
        slab.begin(op, tile, threadIdx.x / 128);
        multiplier.finish();
        pin_sums(sums[0]);
        pin_sums(sums[1]);
        UNROLL
        for (int i = 0; i < COLUMNS / 2; i++) {
            float &even = sums[0][i / 4].at[i % 4], &odd = sums[1][i / 4].at[i % 4];
            even = fmaf(0.5F, even + odd, slab.channels[i % 4 / 2].bias);
            odd = even - odd;
        }
        slab.channels[0].bias = slab.channels[1].bias = -0.0F; /* which costs nothing to add */
        pin_sums(sums[0]);
        pin_sums(sums[1]);
        UNROLL
        for (int row = 0; row < 2; row++)
            finish_row(args, row, tile, slab, multiplier, sums[row], tally);
    });
    if (threadIdx.x % 128 == 0)
        wait_for_store_reads();
    return tally;
}

DEVICE void set_up_barriers()
{
    PairRing::init();
    FilterRing::init();
    barrier_init(output_barrier(0), 1);
    barrier_init(output_barrier(1), 1);
    UNROLL
    for (int i = 0; i < CB_SRC_STAGES; i++)
        barrier_init(combined_barrier(PairRing(i)), 4);
    publish_barriers();
}

DEVICE void report(const Operands &op, Tally own)
{
    const Tally all = own.of_warp();
    if (threadIdx.x % 32 == 0)
        tallies(op)[blockIdx.x * TALLYING_WARPS + threadIdx.x / 32] = all;
}

extern "C" __global__ void __launch_bounds__(CB_THREADS, 1) pairs_products(const __grid_constant__ PairArguments args)
{
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    const Operands &op = args.common.op;
    let_next_kernel_start();
    if (warp == SRC_WARP && elect_lane()) {
        prefetch_map(args.common.src);
        set_up_barriers();
    }
    if (threadIdx.x == 0 && blockIdx.x == 0)
        *static_cast<unsigned *>(op.workspace) = 0; /* the list's count */
    __syncthreads();

    if (warp >= SRC_WARP) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (warp == SRC_WARP && elect_lane())
            load_pairs(args.common);
        if (warp == FILTER_WARP && elect_lane())
            load_filter(args.common);
    } else if (warp >= HELPER_WARP) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
        report(op, combine_pairs(op));
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 216;");
        report(op, compute(args));
    }
}
