/* Depthwise convolution in nchw, on the tensor cores. A row of the filter acts on rows of src as a banded Toeplitz
 * matrix does, so a product takes 16 rows of src by 16 of its columns to 8 columns of dst.
 *
 * A block takes IMAGES x HEIGHT x WIDTH pixels of one channel, and a warp 16 x STRIPS of their rows at a time. Columns
 * are counted in blocks of 8: block j of dst needs blocks j to j + BAND - 1 of src, which begins LEFT columns before
 * dst. Of those, the patch holds FIRST_BLOCK onward: where the tile is as wide as the image, it leaves out the padding.
 */
#include "algos/cuda/direct/sums.cuh"
#include "algos/cuda/direct/tile.cuh"

constexpr int BAND = CB_BAND, FIRST_BLOCK = CB_FIRST_BLOCK, PATCH_BLOCKS = CB_PATCH_BLOCKS, STRIPS = CB_STRIPS;
constexpr int LEFT = round_up(PAD_LEFT, 8), DST_BLOCKS = div_up(WIDTH, 8), ROWS = IMAGES * HEIGHT;
constexpr int PATCH_H = (HEIGHT - 1) * STRIDE_H + (KH - 1) * DILATION_H + 1;
/* Odd numbers of blocks keep 8 rows in different banks. */
constexpr int PITCH = (PATCH_BLOCKS | 1) * 8, SUM_PITCH = (DST_BLOCKS | 1) * 8;
/* For each row of the filter, word i holds the weights of the columns i - 7 and i - 6 to the right of the band's start.
 */
constexpr int TABLE_PITCH = 8 * BAND + 8;

struct Shared {
    Src patch[IMAGES * PATCH_H * PITCH];
    unsigned table[KH * TABLE_PITCH];
    float sums[WARPS][16 * SUM_PITCH];
};

DEVICE void load(const Operands &op, const Corner &corner, int channel, Shared &shared)
{
    const unsigned *table = static_cast<const unsigned *>(op.filter) + Index(channel) * KH * TABLE_PITCH;
    for (int i = 4 * threadIdx.x; i < KH * TABLE_PITCH; i += 4 * THREADS)
        start_copy<16>(shared.table + i, table + i, true);

    constexpr int RUN = alignment_of(IW, 8), ROW_RUNS = PATCH_BLOCKS * 8 / RUN;
    const Index top = Index(corner.y) * STRIDE_H - PAD_TOP, left = corner.x + 8 * FIRST_BLOCK - LEFT;
    const Src *src = static_cast<const Src *>(op.src) + ((Index(corner.image) * IC + channel) * IH + top) * IW + left;
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < IMAGES * PATCH_H * ROW_RUNS; i += THREADS) {
        const int x = i % ROW_RUNS * RUN, row = i / ROW_RUNS, y = i / ROW_RUNS % PATCH_H,
                  image = i / ROW_RUNS / PATCH_H;
        start_copy<RUN * sizeof(Src)>(shared.patch + row * PITCH + x, src + (Index(image) * IC * IH + y) * IW + x,
                                      corner.holds(image, 0, 0) && Count(top + y) < IH && Count(left + x) < IW);
    }
    commit_copies();
}

DEVICE void add_filter_row(MatrixSums (&sums)[DST_BLOCKS], const Src *row, const unsigned (&band)[BAND])
{
    UNROLL
    for (int block = 0; block < PATCH_BLOCKS; block += 2) {
        const uint4 src = load_fragment(row + 8 * block);
        UNROLL
        for (int j = 0; j < DST_BLOCKS; j++) {
            const int b = FIRST_BLOCK + block - j;
            const bool has_low = b >= 0 && b < BAND, has_high = b + 1 >= 0 && b + 1 < BAND && block + 1 < PATCH_BLOCKS;
            if (has_low && has_high)
                sums[j].add(src, band[b], band[b + 1]);
            else if (has_low)
                sums[j].add(src.x, src.y, band[b]);
            else if (has_high)
                sums[j].add(src.z, src.w, band[b + 1]);
        }
    }
}

/* Through shared memory, because a lane's own sums are only two neighbours. */
DEVICE void store_strip(const Operands &op, const Corner &corner, int channel, const Channel &constants, int first_row,
                        const MatrixSums (&sums)[DST_BLOCKS], float *stage)
{
    constexpr int RUN = alignment_of(OW | WIDTH, 4), ROW_RUNS = WIDTH / RUN;
    const unsigned lane = threadIdx.x % 32;
    __syncwarp();
    UNROLL
    for (int i = 0; i < 2 * DST_BLOCKS; i++)
        store_vector(stage, (lane / 4 + i % 2 * 8) * SUM_PITCH + i / 2 * 8 + lane % 4 * 2,
                     Vector<float, 2>{sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]});
    __syncwarp();
    UNROLL
    for (int first = 0; first < 16 * ROW_RUNS; first += 32) {
        const unsigned i = first + lane, x = i % ROW_RUNS * RUN, row = first_row + i / ROW_RUNS;
        const int image = IMAGES > 1 ? row / HEIGHT : 0, y = row - image * HEIGHT;
        if (i >= 16 * ROW_RUNS || row >= ROWS || !corner.holds(image, y, x))
            continue;
        const Vector<float, RUN> run = load_vector<float, RUN>(stage, i / ROW_RUNS * SUM_PITCH + x);
        finish_and_store<RUN, 0>(op, run.at, &constants,
                                 ((Index(corner.image + image) * OC + channel) * OH + corner.y + y) * OW + corner.x +
                                     x);
    }
}

DIRECT_KERNEL direct_toeplitz(const __grid_constant__ Operands op)
{
    extern __shared__ uint4 memory[];
    Shared &shared = *reinterpret_cast<Shared *>(memory);
    Count number = blockIdx.x;
    const int channel = take_digit<OC>(number), lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const Corner corner(number);
    load(op, corner, channel, shared);
    const Channel constants = load_channel(op, channel);
    wait_for_copies<0>();
    __syncthreads();

#pragma unroll 1
    for (int first_row = warp * 16 * STRIPS; first_row < ROWS; first_row += WARPS * 16 * STRIPS) {
        const Src *rows[STRIPS];
        UNROLL
        for (int s = 0; s < STRIPS; s++) {
            const unsigned row = least(first_row + 16 * s + lane % 16, ROWS - 1);
            rows[s] = shared.patch + (row / HEIGHT * PATCH_H + row % HEIGHT * STRIDE_H) * PITCH + lane / 16 * 8;
        }
        MatrixSums sums[STRIPS][DST_BLOCKS];
#pragma unroll 4
        for (int kh = 0; kh < KH; kh++) {
            unsigned band[BAND];
            UNROLL
            for (int b = 0; b < BAND; b++)
                band[b] = shared.table[kh * TABLE_PITCH + 8 * b + lane % 4 * 2 - lane / 4 + 7];
            UNROLL
            for (int s = 0; s < STRIPS; s++)
                add_filter_row(sums[s], rows[s] + kh * DILATION_H * PITCH, band);
        }
        UNROLL
        for (int s = 0; s < STRIPS; s++)
            store_strip(op, corner, channel, constants, first_row + 16 * s, sums[s], shared.sums[warp]);
    }
}
