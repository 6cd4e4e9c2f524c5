/* Lists the tiles of dst in which the errors of products.cu may pass the limit. It usually finds from the tallies that
 * there are none. */
#include "algos/cuda/pairs/limit.h"
#include "algos/cuda/pairs/notes.cuh"

struct Selection {
    Operands op;
    cb_pairs_limit limit;
};

constexpr unsigned WARPS = CB_THREADS / 32, PLANE = OD * OH * OW, PITCH = OW + CB_GAP;
constexpr unsigned LISTED_PIXELS = CB_LISTED_PIXELS, IMAGE_TILES = div_up(PLANE, LISTED_PIXELS);

/* Those under a pixel of the products, from its first tap on. */
DEVICE const float *notes_of(const Operands &op, unsigned pair)
{
    const unsigned tile = pair / CB_TILE_PIXELS, first = tile * CB_TILE_PIXELS;
    return column_notes(op, tile) + ((pair / OW - first / OW) * PITCH + pair % OW - first % OW);
}

/* A pixel of dst reads its own pair of rows, and one row of the pair above or below. */
DEVICE float level_of(const Selection &args, unsigned pixel)
{
    const unsigned row = pixel / OW, pair = row / 2 * OW + pixel % OW;
    const bool is_outermost = row % OH == 0 || row % OH == OH - 1;
    const float *own = notes_of(args.op, pair);
    const float *other = notes_of(args.op, is_outermost ? pair : row % 2 ? pair + OW : pair - OW);
    float level = 0;
    UNROLL
    for (int tap = 0; tap < KW; tap++) {
        const float note = __ldcg(own + tap * DILATION_W), louder = max_or_nan(note, __ldcg(other + tap * DILATION_W));
        level += args.limit.tap_shares[tap] * (note + args.limit.outer_share * (louder - note));
    }
    return level;
}

DEVICE Tally total_of(const Operands &op)
{
    __shared__ Tally heard[WARPS];
    Tally own = {};
    UNROLL
    for (int first = 0; first < CB_BLOCKS * TALLYING_WARPS; first += CB_THREADS) {
        if (first + threadIdx.x < CB_BLOCKS * TALLYING_WARPS)
            own.add(tallies(op)[first + threadIdx.x]);
    }
    heard[threadIdx.x / 32] = own.of_warp();
    __syncthreads();
    return (threadIdx.x % 32 < WARPS ? heard[threadIdx.x % 32] : Tally{}).of_warp();
}

extern "C" __global__ void __launch_bounds__(CB_THREADS) pairs_selection(const __grid_constant__ Selection args)
{
    let_next_kernel_start();
    wait_for_previous_kernel();
    const Tally all = total_of(args.op);
    const float limit = fminf(all.energy / fmaxf(all.outputs, 1) * args.limit.most_level, 1e38F);
    if (all.peak <= limit)
        return;

    unsigned *list = static_cast<unsigned *>(args.op.workspace);
    for (unsigned tile = blockIdx.x * WARPS + threadIdx.x / 32; tile < N * IMAGE_TILES; tile += gridDim.x * WARPS) {
        /* An image's last tile overlaps the one before, so that it leaves the next image alone. */
        const unsigned first =
            tile / IMAGE_TILES * PLANE + min(tile % IMAGE_TILES * LISTED_PIXELS, PLANE - LISTED_PIXELS);
        bool has_loud = false;
        for (unsigned pixel = threadIdx.x % 32; pixel < LISTED_PIXELS; pixel += 32)
            has_loud |= !(level_of(args, first + pixel) <= limit);
        if (__any_sync(~0U, has_loud) && threadIdx.x % 32 == 0)
            list[1 + atomicAdd(list, 1)] = first;
    }
}
