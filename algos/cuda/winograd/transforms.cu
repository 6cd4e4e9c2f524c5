/* The transforms on either side of Winograd's products. A thread takes one tile of RUN neighbouring channels. In the
 * workspace a tile is SIDE x SIDE points, each with all of its channels. */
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

/* This thread's share of a tensor of CHANNELS. */
template <int CHANNELS> struct Share {
    long long index = 1LL * blockIdx.x * blockDim.x + threadIdx.x, tile = index / (CHANNELS / RUN);
    int channel = index % (CHANNELS / RUN) * RUN, image = unsigned(tile) / (TILES_DOWN * TILES_ACROSS);
    int y = unsigned(tile) / TILES_ACROSS % TILES_DOWN * TILE, x = unsigned(tile) % TILES_ACROSS * TILE;

    DEVICE float *points(void *workspace) const
    {
        return static_cast<float *>(workspace) + tile * SIDE * SIDE * CHANNELS + channel;
    }
};

#if CB_IS_SRC
extern "C" __global__ void __launch_bounds__(CB_THREADS) winograd_src(const __grid_constant__ Operands op)
{
    const Share<IC> share;
    if (share.tile >= TILES)
        return;
    Run patch[SIDE][SIDE] = {}, points[SIDE][SIDE];
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++) {
        const int y = share.y + i / SIDE - PAD_TOP, x = share.x + i % SIDE - PAD_LEFT;
        if (unsigned(y) < IH && unsigned(x) < IW)
            patch[i / SIDE][i % SIDE] =
                load_vector<float, RUN>(op.src, ((Index(share.image) * IH + y) * IW + x) * IC + share.channel);
    }
    transform_square(patch, points);
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++)
        store_vector(share.points(op.workspace) + 1LL * i * IC, 0, points[i / SIDE][i % SIDE]);
}
#else
extern "C" __global__ void __launch_bounds__(CB_THREADS) winograd_dst(const __grid_constant__ Operands op)
{
    const Share<OC> share;
    if (share.tile >= TILES)
        return;
    Channel channels[RUN];
    UNROLL
    for (int c = 0; c < RUN; c++)
        channels[c] = load_channel(op, share.channel + c);
    Run points[SIDE][SIDE], sums[TILE][TILE];
    UNROLL
    for (int i = 0; i < SIDE * SIDE; i++)
        points[i / SIDE][i % SIDE] = load_vector<float, RUN>(share.points(op.workspace) + 1LL * i * OC, 0);
    transform_square(points, sums);
    UNROLL
    for (int i = 0; i < TILE * TILE; i++) {
        const int y = share.y + i / TILE, x = share.x + i % TILE;
        if (y < OH && x < OW)
            finish_and_store<RUN>(op, sums[i / TILE][i % TILE].at, channels,
                                  ((Index(share.image) * OH + y) * OW + x) * OC + share.channel);
    }
}
#endif
