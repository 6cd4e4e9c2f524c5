/* The transforms on either side of Winograd's products. A thread takes one tile of RUN neighbouring channels. In the
 * workspace a tile is SIDE x SIDE points, each with all of its channels.
 *
 * A tile's outputs all get the rounding errors of its largest points. So the first kernel adds up each image's squares,
 * and the last computes directly whatever is too loud for that image, or not finite. */
#include "algos/cuda/runtime/epilogue.cuh"
#include "algos/cuda/winograd/points.h"

constexpr int TILE = CB_TILE, SIDE = TILE + 2, RUN = CB_RUN;
constexpr int TILES_DOWN = div_up(OH, TILE), TILES_ACROSS = div_up(OW, TILE), TILES = N * TILES_DOWN * TILES_ACROSS;
constexpr float A = CB_WINOGRAD_A, B = CB_WINOGRAD_B;

using Run = Vector<float, RUN>;

/* From src to points. Each point's row holds the coefficients of the polynomial that is zero at all the other finite
 * points. */
DEVICE void transform(const float (&d)[6], float (&v)[6])
{
    const float even_a = d[4] - B * B * d[2], odd_a = d[3] - B * B * d[1];
    const float even_b = d[4] - A * A * d[2], odd_b = d[3] - A * A * d[1];
    v[0] = A * A * B * B * d[0] + (d[4] - (A * A + B * B) * d[2]);
    v[1] = even_a + A * odd_a;
    v[2] = even_a - A * odd_a;
    v[3] = even_b + B * odd_b;
    v[4] = even_b - B * odd_b;
    v[5] = A * A * B * B * d[1] + (d[5] - (A * A + B * B) * d[3]);
}

DEVICE void transform(const float (&d)[4], float (&v)[4])
{
    v[0] = d[2] - d[0];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
}

/* From points to dst. Output i weighs each finite point by its i-th power. */
DEVICE void transform(const float (&m)[6], float (&y)[4])
{
    const float sum_a = m[1] + m[2], difference_a = m[1] - m[2], sum_b = m[3] + m[4], difference_b = m[3] - m[4];
    y[0] = m[0] + sum_a + sum_b;
    y[1] = A * difference_a + B * difference_b;
    y[2] = A * A * sum_a + B * B * sum_b;
    y[3] = A * A * A * difference_a + B * B * B * difference_b + m[5];
}

DEVICE void transform(const float (&m)[4], float (&y)[2])
{
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
}

/* Applies `transform` down the columns of a square, then along its rows, for each channel of the run. */
template <int TO> DEVICE void transform_square(const Run (&from)[SIDE][SIDE], Run (&to)[TO][TO])
{
    UNROLL
    for (int c = 0; c < RUN; c++) {
        float columns[SIDE][TO], line[SIDE], row[TO];
        UNROLL
        for (int x = 0; x < SIDE; x++) {
            UNROLL
            for (int y = 0; y < SIDE; y++)
                line[y] = from[y][x].at[c];
            transform(line, columns[x]);
        }
        UNROLL
        for (int y = 0; y < TO; y++) {
            UNROLL
            for (int x = 0; x < SIDE; x++)
                line[x] = columns[x][y];
            transform(line, row);
            UNROLL
            for (int x = 0; x < TO; x++)
                to[y][x].at[c] = row[x];
        }
    }
}

/* A share of a tensor of CHANNELS. Threads past the last repeat it, so that warps stay whole. */
template <int CHANNELS> struct Share {
    static constexpr long long COUNT = 1LL * TILES * (CHANNELS / RUN);

    long long wanted = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
    bool exists = COUNT % CB_THREADS == 0 || wanted < COUNT;
    long long index = exists ? wanted : COUNT - 1, tile = index / (CHANNELS / RUN);
    int channel = index % (CHANNELS / RUN) * RUN, image = unsigned(tile) / (TILES_DOWN * TILES_ACROSS);
    int y = unsigned(tile) / TILES_ACROSS % TILES_DOWN * TILE, x = unsigned(tile) % TILES_ACROSS * TILE;

    DEVICE float *points(void *workspace) const
    {
        return static_cast<float *>(workspace) + CB_POINTS_AT_ELEMS + tile * SIDE * SIDE * CHANNELS + channel;
    }
};

/* The workspace starts with it. Runs take turns with two sums an image: each adds to one and clears the other. */
struct Watch {
    Vector<float, 2> squares[N];
    int turn;
};

constexpr unsigned ALL_LANES = ~0U;

DEVICE float warp_sum(float value)
{
    UNROLL
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

#if CB_IS_SRC
/* Of the pixels that no other tile counts. Leaving some out only makes the watch stricter. */
DEVICE float own_squares(const Run (&patch)[SIDE][SIDE])
{
    constexpr float MOST = 1e28F; /* so that no image's sum overflows */
    float squares = 0;
    UNROLL
    for (int i = 0; i < TILE * TILE * RUN; i++) {
        const float value = patch[1 + i / RUN / TILE][1 + i / RUN % TILE].at[i % RUN];
        squares = fmaf(value, value, squares);
    }
    return squares < MOST ? squares : 0;
}

DEVICE void note(Watch &watch, int turn, const Share<IC> &share, float squares)
{
    const bool is_one_image = N == 1 || __all_sync(ALL_LANES, share.image == __shfl_sync(ALL_LANES, share.image, 0));
    if (is_one_image)
        squares = warp_sum(squares);
    if (!is_one_image || threadIdx.x % 32 == 0)
        atomicAdd(&watch.squares[share.image].at[turn], squares);
    if (share.wanted < N)
        watch.squares[share.wanted].at[turn ^ 1] = 0;
}

extern "C" __global__ void __launch_bounds__(CB_THREADS) winograd_src(const __grid_constant__ Operands op)
{
    const Share<IC> share;
    Watch &watch = *static_cast<Watch *>(op.workspace);
    const int turn = watch.turn;
    Run patch[SIDE][SIDE] = {}, points[SIDE][SIDE];
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++) {
        const int y = share.y + i / SIDE - PAD_TOP, x = share.x + i % SIDE - PAD_LEFT;
        if (unsigned(y) < IH && unsigned(x) < IW)
            patch[i / SIDE][i % SIDE] =
                load_vector<float, RUN>(op.src, ((Index(share.image) * IH + y) * IW + x) * IC + share.channel);
    }
    const float squares = share.exists ? own_squares(patch) : 0;
    transform_square(patch, points);
    UNROLL
    for (int i = 0; i < SIDE * SIDE && share.exists; i++)
        store_vector(share.points(op.workspace) + 1LL * i * IC, 0, points[i / SIDE][i % SIDE]);
    note(watch, turn, share, squares);
}
#else
/* Here `filter` is the caller's own, followed by the factor from an image's sum of squares to its limit. */
constexpr long long FILTER_ELEMS = 9LL * OC * GROUP_IC;

/* An image is held to its own squares, so that the others change none of its bits. Only one that is far louder than its
 * batch is held to the batch's, which is what the error limit goes by. */
DEVICE float limit_of(const Operands &op, int image)
{
    const auto squares_of = [&](int n) {
        const Vector<float, 2> turns = static_cast<const Watch *>(op.workspace)->squares[n];
        return turns.at[0] + turns.at[1];
    };
    float own = squares_of(image), batch = 0;
    if constexpr (N > 2) {
        for (int n = threadIdx.x % 32; n < N; n += 32)
            batch += squares_of(n);
        batch = warp_sum(batch) / N;
        own = own > 2 * batch ? batch : own;
    }
    return fminf(own * __ldg(static_cast<const float *>(op.filter) + FILTER_ELEMS), 1e38F);
}

/* The sums of the squared terms of a line's first and last outputs. Those between have less. */
DEVICE float2 end_squares(const float (&squares)[SIDE])
{
    constexpr float A6 = A * A * A * A * A * A, B6 = B * B * B * B * B * B;
    const float near = squares[1] + squares[2], far = squares[SIDE - 3] + squares[SIDE - 2];
    if constexpr (TILE == 2)
        return {squares[0] + near, near + squares[SIDE - 1]};
    else
        return {squares[0] + near + far, A6 * near + B6 * far + squares[SIDE - 1]};
}

DEVICE bool is_within(const Run (&points)[SIDE][SIDE], float limit)
{
    float loudest = 0;
    UNROLL
    for (int c = 0; c < RUN; c++) {
        float left[SIDE], right[SIDE], row[SIDE];
        UNROLL
        for (int y = 0; y < SIDE; y++) {
            UNROLL
            for (int x = 0; x < SIDE; x++)
                row[x] = points[y][x].at[c] * points[y][x].at[c];
            const float2 ends = end_squares(row);
            left[y] = ends.x;
            right[y] = ends.y;
        }
        const float2 lefts = end_squares(left), rights = end_squares(right);
        loudest = max_or_nan(loudest, max_or_nan(max_or_nan(lefts.x, lefts.y), max_or_nan(rights.x, rights.y)));
    }
    return loudest <= limit;
}

/* The whole warp computes the sums of its lane `owner`, and divides the input channels. */
DEVICE void sum_directly(const Operands &op, const Share<OC> &share, int owner, Run (&sums)[TILE][TILE])
{
    const int image = __shfl_sync(ALL_LANES, share.image, owner), first = __shfl_sync(ALL_LANES, share.channel, owner);
    const int top = __shfl_sync(ALL_LANES, share.y, owner) - PAD_TOP;
    const int left = __shfl_sync(ALL_LANES, share.x, owner) - PAD_LEFT;
    UNROLL
    for (int c = 0; c < RUN; c++) {
        const float *src = static_cast<const float *>(op.src) + (first + c) / GROUP_OC * GROUP_IC;
        const float *taps = static_cast<const float *>(op.filter) + Index(first + c) * GROUP_IC * 9;
        float parts[TILE * TILE] = {};
#pragma unroll 1
        for (Index term = threadIdx.x % 32; term < Index(GROUP_IC) * 9; term += 32) {
            const float weight = __ldg(taps + term);
            UNROLL
            for (int i = 0; i < TILE * TILE; i++) {
                const int y = top + i / TILE + term % 9 / 3, x = left + i % TILE + term % 3;
                if (unsigned(y) < IH && unsigned(x) < IW)
                    parts[i] = fmaf(__ldg(src + ((Index(image) * IH + y) * IW + x) * IC + term / 9), weight, parts[i]);
            }
        }
        UNROLL
        for (int i = 0; i < TILE * TILE; i++) {
            const float sum = warp_sum(parts[i]);
            if (threadIdx.x % 32 == owner)
                sums[i / TILE][i % TILE].at[c] = sum;
        }
    }
}

DEVICE void store(const Operands &op, const Share<OC> &share, const Run (&sums)[TILE][TILE], const Channel *channels)
{
    UNROLL
    for (int i = 0; i < TILE * TILE; i++) {
        const int y = share.y + i / TILE, x = share.x + i % TILE;
        if (y < OH && x < OW)
            finish_and_store<RUN>(op, sums[i / TILE][i % TILE].at, channels,
                                  ((Index(share.image) * OH + y) * OW + x) * OC + share.channel);
    }
}

/* Out of line, so that it takes no registers from the usual path. */
__device__ __noinline__ void repair(const Operands &op, unsigned loud_lanes)
{
    const Share<OC> share;
    Run sums[TILE][TILE] = {};
    for (unsigned left = loud_lanes; left; left &= left - 1)
        sum_directly(op, share, __ffs(left) - 1, sums);
    Channel channels[RUN];
    UNROLL
    for (int c = 0; c < RUN; c++)
        channels[c] = load_channel(op, share.channel + c);
    if (loud_lanes >> threadIdx.x % 32 & 1)
        store(op, share, sums, channels);
}

extern "C" __global__ void __launch_bounds__(CB_THREADS) winograd_dst(const __grid_constant__ Operands op)
{
    const Share<OC> share;
    Channel channels[RUN];
    UNROLL
    for (int c = 0; c < RUN; c++)
        channels[c] = load_channel(op, share.channel + c);
    wait_for_previous_kernel();
    Run points[SIDE][SIDE], sums[TILE][TILE];
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++)
        points[i / SIDE][i % SIDE] = load_vector<float, RUN>(share.points(op.workspace) + 1LL * i * OC, 0);
    const float limit = limit_of(op, share.image);
    transform_square(points, sums);
    if (share.exists)
        store(op, share, sums, channels);
    if (share.wanted == 0)
        atomicXor(&static_cast<Watch *>(op.workspace)->turn, 1);
    if (const unsigned loud_lanes = __ballot_sync(ALL_LANES, !is_within(points, limit) && share.exists))
        repair(op, loud_lanes);
}
#endif
