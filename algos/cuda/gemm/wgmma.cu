/* Implicit GEMM for Hopper. A block stays on its multiprocessor and walks over tiles. One warp loads src and another
 * the filter, each into a ring of its own, and one or two teams of warpgroups multiply. Two teams take turns, so that
 * one's epilogue hides behind the other's products. */
#include "algos/cuda/gemm/correction.cuh"
#include "algos/cuda/gemm/wgmma_stage.cuh"

/* A warpgroup of helpers may lie between the teams and the loaders, to correct f32 or to load nchw. */
constexpr bool HAS_HELPERS = CORRECTS || READS_PLANES;
constexpr int HELPER_WARP = TEAMS * TEAM_WARPS, SRC_WARP = HELPER_WARP + 4 * HAS_HELPERS, FILTER_WARP = SRC_WARP + 1;

/* Whole loader warpgroups are launched only when the teams need their registers. */
constexpr bool LENDS_REGISTERS = CB_THREADS == 32 * SRC_WARP + 128;

/* A step's chunk of channels, and its first tap's place in the window. */
struct Step {
    static constexpr int CHUNK_CHANNELS = ROW_BYTES / sizeof(Src), TAPS_ACROSS = KW / SHARED_TAPS;
    unsigned channel, dx, dy, dz;

    DEVICE explicit Step(unsigned index)
        : channel(index % CHUNKS * CHUNK_CHANNELS), dx(index / CHUNKS % TAPS_ACROSS * DILATION_W),
          dz(KD > 1 ? index / CHUNKS / TAPS_ACROSS / KH * DILATION_D : 0)
    {
        const unsigned row = index / CHUNKS / TAPS_ACROSS;
        dy = (KD > 1 ? row % KH : row) * DILATION_H;
    }

    DEVICE void advance()
    {
        const bool ends_tap = channel == (CHUNKS - 1) * CHUNK_CHANNELS;
        const bool ends_row = ends_tap && dx == (TAPS_ACROSS - 1) * DILATION_W;
        const bool ends_slice = KD > 1 && ends_row && dy == (KH - 1) * DILATION_H;
        channel = ends_tap ? 0 : channel + CHUNK_CHANNELS;
        dx = ends_row ? 0 : ends_tap ? dx + DILATION_W : dx;
        dy = ends_slice ? 0 : ends_row ? dy + DILATION_H : dy;
        dz = ends_slice ? dz + DILATION_D : dz;
    }
};

DEVICE void load_src(const Arguments &args)
{
    constexpr bool IS_SHARED = MULTICAST == MULTICAST_SRC;
    const int column = IS_SHARED ? blockIdx.x % 2 * CB_BOX_PIXELS : 0;
    if constexpr (CB_PADDED_BYTES > 0)
        wait_for_previous_kernel();
    SrcRing ring;
    for_each_tile(args.op, 0, 1, [&](int index, int) {
        const Tile tile(args.op, index);
        const Window window = window_of(tile, column);
        Step step(first_step(split_rank()));
#pragma unroll 1
        for (int left = own_steps(); left > 0; left--, step.advance(), ring.advance()) {
            const unsigned channel = tile.group() * CB_GROUP_PITCH + step.channel;
            const unsigned target = ring.stage() + column * ROW_BYTES;
            ring.begin_load(CB_BOX_PIXELS * ROW_BYTES * (IS_SHARED ? 2 : 1));
            if constexpr (CB_IS_POINTWISE)
                load_box<IS_SHARED>(target, args.src, channel, tile.first_pixel + column, ring.filled());
            else
                load_taps<CB_AXES, IS_SHARED>(target, args.src, channel, window, step.dx, step.dy, step.dz,
                                              ring.filled());
        }
    });
}

/* A team's way through the rings. It releases a stage once the products of the next are under way. */
class Multiplier
{
    SrcRing src, last_src;
    CorrectionRing corrections, last_corrections;
    FilterRing filter, last_filter;
    int first_slab;

    template <Dtype TYPE, class Columns, class Last>
    DEVICE void multiply_taps(Fragments (&sums)[SLABS], const Columns &columns, const Last &last, bool starts)
    {
        columns.wait();
        if constexpr (READS_PLANES)
            publish_to_bulk_copies();
#if CB_SHARED_TAPS > 16 /* a whole row of 128 would take a minute to compile */
#pragma unroll 4
#else
        UNROLL
#endif
        for (int tap = 0; tap < SHARED_TAPS; tap++, last_filter = filter, filter.advance()) {
            const bool is_first = starts && tap == 0;
            filter.wait();
            multiply_stage<TYPE>(sums, filter.matrix() + first_slab * (64 * ROW_BYTES / 16),
                                 columns.matrix() + tap * DILATION_W * ROW_BYTES / 16, is_first);
            if (!KEEPS_FILTER || ((REFILLS_SRC || CORRECTS) && tap == 0))
                wait_for_products<1>();
            if (!is_first)
                last_filter.release();
            if (!is_first && tap == 0)
                last.release();
        }
    }

  public:
    /* For the block's tile number `round`. */
    DEVICE Multiplier(int first_slab, unsigned round)
        : src(round * own_steps()), corrections(round * own_steps()),
          filter(KEEPS_FILTER ? 0 : round * own_steps() * STEP_STAGES), first_slab(first_slab)
    {
    }

    /* The sums of the next steps. It calls `started` once the last products are under way. */
    template <class Started> DEVICE void multiply_steps(Fragments (&sums)[SLABS], int steps, Started started)
    {
#pragma unroll 1
        for (int step = 0; step < steps; step++, last_src = src, src.advance()) {
            if constexpr (CORRECTS) {
                multiply_taps<F32>(sums, src, last_corrections, step == 0);
                multiply_taps<BF16>(sums, corrections, src, false);
                last_corrections = corrections;
                corrections.advance();
            } else {
                multiply_taps<DTYPE>(sums, src, last_src, step == 0);
            }
        }
        started();
        wait_for_products<0>();
        if constexpr (CORRECTS)
            last_corrections.release();
        else
            last_src.release();
        last_filter.release();
    }
};

/* The tensor cores round each sum towards zero. For f32, they therefore add up only short stretches of the depth. */
template <class Started> DEVICE void multiply_tile(Fragments (&sums)[SLABS], Multiplier multiplier, Started started)
{
    constexpr int STRETCH_STEPS = CB_STRETCH_STEPS;
    if constexpr (STRETCH_STEPS >= div_up(STEPS, SPLIT)) {
        multiplier.multiply_steps(sums, own_steps(), started);
    } else {
        UNROLL
        for (int i = 0; i < SLABS * FRAGMENTS; i++)
            sums[i / FRAGMENTS][i % FRAGMENTS] = {};
#pragma unroll 1
        for (int left = own_steps(); left > 0; left -= STRETCH_STEPS) {
            Fragments parts[SLABS];
            multiplier.multiply_steps(parts, min(left, STRETCH_STEPS), [&] {
                if (left <= STRETCH_STEPS)
                    started();
            });
            UNROLL
            for (int slab = 0; slab < SLABS; slab++) {
                pin_sums(parts[slab]);
                UNROLL
                for (int i = 0; i < COLUMNS / 2; i++)
                    sums[slab][i / 4].at[i % 4] += parts[slab][i / 4].at[i % 4];
            }
        }
    }
}

DEVICE void compute(const Arguments &args, int warpgroup)
{
    const int team = TEAMS > 1 ? warpgroup : 0, first_slab = TEAM_WARPS > 4 ? warpgroup * SLABS : 0;
    Fragments sums[SLABS];
    for_each_tile(args.op, team, TEAMS, [&](int index, int round) {
        const Tile tile(args.op, index);
        Slab slabs[SLABS];
        UNROLL
        for (int i = 0; i < SLABS; i++)
            slabs[i].begin(args.op, tile, first_slab + i);
        if (HAS_Z && IS_STAGED && !SCATTERS && !WRITES_PLANES && threadIdx.x % 128 == 0) {
            UNROLL
            for (const Slab &slab : slabs)
                prefetch_box(args.z, tile.group() * GROUP_OC + slab.first_channel, tile.first_pixel);
        }

        if (TEAMS > 1 && round > 0)
            sync_threads(TURN_BARRIERS + team, 256);
        multiply_tile(sums, Multiplier(first_slab, round), [&] {
            if (TEAMS > 1 && index + TILES_AT_ONCE < TILES)
                signal_threads(TURN_BARRIERS + 1 - team, 256);
        });

        if (IS_STAGED && HAS_ONE_TILE) /* it is staged over the rings */
            sync_threads(TEAM_BARRIER, 32 * TEAM_WARPS);
        UNROLL
        for (int i = 0; i < SLABS; i++) {
            pin_sums(sums[i]);
            store_slab(args, tile, slabs[i], sums[i], round / TEAMS * SLABS + i);
        }
    });
    if (IS_STAGED && threadIdx.x % 128 == 0)
        wait_for_store_reads();
}

/* A loader goes ahead of the teams, unless its loads also land in another block. */
template <class Ring> DEVICE void set_up_loader()
{
    if (elect_lane())
        Ring::init();
    publish_barriers();
    if constexpr (IS_CLUSTERED)
        cluster_arrive();
    __syncwarp();
    signal_threads(START_BARRIER, 32 * (FILTER_WARP + 1));
    if constexpr (MULTICAST != MULTICAST_NONE)
        cluster_wait();
}

DEVICE void set_up_teams(const Arguments &args, int warp)
{
    if (warp == 0 && elect_lane())
        set_up_output(args);
    if (CORRECTS && warp == HELPER_WARP && elect_lane())
        CorrectionRing::init();
    publish_barriers();
    if constexpr (IS_CLUSTERED)
        cluster_arrive();
    __syncwarp();
    sync_threads(START_BARRIER, 32 * (FILTER_WARP + 1));
    if constexpr (MULTICAST != MULTICAST_NONE)
        cluster_wait();
}

extern "C" __global__ void __launch_bounds__(CB_THREADS, 1) gemm_wgmma(const __grid_constant__ Arguments args)
{
    /* The shuffle shows the compiler that this is the same in all lanes, so descriptors stay in uniform registers. */
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    if constexpr (IS_WATCHED)
        let_next_kernel_start();
    if constexpr (IS_LISTED) {
        wait_for_previous_kernel();
        if (blockIdx.x >= tile_count(args.op))
            return;
    }

    if (warp >= SRC_WARP) {
        if constexpr (LENDS_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (warp == SRC_WARP) {
            if constexpr (!READS_PLANES)
                prefetch_map(args.src);
            set_up_loader<SrcRing>();
            if (!READS_PLANES && elect_lane())
                load_src(args);
        } else if (warp == FILTER_WARP) {
            set_up_loader<FilterRing>();
            if (elect_lane())
                load_filter(args);
        } else {
            return;
        }
    } else if (warp >= HELPER_WARP) {
        if constexpr (LENDS_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        set_up_teams(args, warp);
        if constexpr (CORRECTS)
            correct_src(args);
#if CB_READS_PLANES
        load_planes(args);
#endif
    } else {
        if constexpr (LENDS_REGISTERS)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(HAS_HELPERS ? 224 : 240));
        set_up_teams(args, warp);
        compute(args, warp / 4);
    }

    if constexpr (MULTICAST != MULTICAST_NONE) { /* the other block may still signal this one's barriers */
        cluster_arrive();
        cluster_wait();
    }
}
