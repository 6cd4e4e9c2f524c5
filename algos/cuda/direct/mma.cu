/* Narrow groups and first layers, on the tensor cores. The rows of a product are 16 output channels, whose
 * weights stay in registers, with zeros where a channel belongs to another group. Its columns are 8 pixels.
 *
 * A block keeps ACROSS x CHANNELS channels, and walks over tiles of IMAGES x HEIGHT x WIDTH pixels, loading the next
 * patch of src while it works on this one. A warp takes CHANNELS channels of 8 columns of the tile, from top to bottom,
 * so that a row of the patch is read once for all the rows of dst that use it. In 3-D, the patch has KD slices for
 * each slice of dst.
 *
 * The patch is counted in quads, of 4 channels. Along a row of the filter a warp meets KW x WARP_QUADS of them, and a
 * product is 4 deep: 16 channels of one tap in a group, or 4 taps of a first layer. */
#include "algos/cuda/direct/sums.cuh"
#include "algos/cuda/direct/tile.cuh"

constexpr int WARP_QUADS = CB_WARP_QUADS, BLOCK_QUADS = CB_BLOCK_QUADS;
constexpr int STEPS = div_up(KW * WARP_QUADS, 4), PRODUCTS = CHANNELS / 16, LANE_CHANNELS = CHANNELS / 8;
constexpr int ACROSS = CB_ACROSS, BLOCK_CHANNELS = ACROSS * CHANNELS, CHANNEL_BLOCKS = div_up(OC, BLOCK_CHANNELS);
constexpr int PATCH_W = (WIDTH - 1) * STRIDE_W + (KW - 1) * DILATION_W + 1;
constexpr int PATCH_H = (HEIGHT - 1) * STRIDE_H + (KH - 1) * DILATION_H + 1;
constexpr int PATCH_QUADS = round_up(IMAGES * KD * PATCH_H * PATCH_W * BLOCK_QUADS, 2), STAGES = CB_STAGES;
constexpr int COLUMNS = IMAGES * WIDTH;
constexpr bool STAGES_Z = CB_STAGES_Z; /* a stage is the patch, and then the tile of z by column, row and channel */
constexpr int Z_COLUMN_QUADS = HEIGHT * BLOCK_CHANNELS / 4 + 2; /* padded against bank conflicts */
constexpr int STAGE_QUADS = PATCH_QUADS + (STAGES_Z ? COLUMNS * Z_COLUMN_QUADS : 0);
constexpr Count TILES = Count(X_TILES) * Y_TILES * IMAGE_TILES, WALKERS = CB_WALKERS;
constexpr bool HAS_PLANES = CB_HAS_PLANES; /* src and dst are nchw, and not nhwc */
constexpr Index SRC_PLANE = Index(ID) * IH * IW, DST_PLANE = Index(OD) * OH * OW;

using Quad = uint2;

/* Where the src of the channels from `channel` on begins, rounded down for aligned copies. */
DEVICE int first_quad(int channel, int alignment)
{
    return channel / GROUP_OC * GROUP_IC / 4 / alignment * alignment;
}

/* Where a quad of the patch's column x lies in its pixel. Half a warp reads 4 quads of each of 4 pixels, which must lie
 * in different banks. */
DEVICE int swizzled(int quad, unsigned x)
{
    if constexpr (BLOCK_QUADS % 16 == 0)
        return quad ^ x / STRIDE_W % 4 * 4;
    else if constexpr (BLOCK_QUADS % 8 == 0)
        return quad ^ x / 2 % 2 * 4;
    else
        return quad;
}

DEVICE void start_patch(const Operands &op, const Corner &corner, int block_quad, Quad *patch)
{
    constexpr int COPY_QUADS = CB_COPY_QUADS, PIXEL_COPIES = BLOCK_QUADS / COPY_QUADS;
    constexpr int COPIES = IMAGES * KD * PATCH_H * PATCH_W * PIXEL_COPIES;
    const Index top = Index(corner.y) * STRIDE_H - PAD_TOP, left = Index(corner.x) * STRIDE_W - PAD_LEFT;
    const Src *src = static_cast<const Src *>(op.src) + ((Index(corner.image) * IH + top) * IW + left) * IC;
#pragma unroll 8
    for (int first = 0; first < COPIES; first += THREADS) {
        const unsigned i = first + threadIdx.x, pixel = i / PIXEL_COPIES, quad = i % PIXEL_COPIES * COPY_QUADS;
        const int x = pixel % PATCH_W, y = pixel / PATCH_W % PATCH_H, kd = pixel / PATCH_W / PATCH_H % KD;
        const int image = IMAGES > 1 ? pixel / PATCH_W / PATCH_H / KD : 0;
        const unsigned slice = corner.image + image;
        const Index z = Index(slice % OD) * STRIDE_D + kd * DILATION_D - PAD_FRONT;
        const Index slices_on = ID == 1 && OD == 1 ? image : Index(slice / OD) * ID + z - corner.image;
        const int channel = (block_quad + quad) * 4;
        const bool is_real = i < COPIES && corner.holds(image, 0, 0) && Count(top + y) < IH && Count(left + x) < IW &&
                             (!READS_DEPTH_PADDING || Count(z) < ID);
        const Src *source = HAS_PLANES ? static_cast<const Src *>(op.src) + Index(slice / OD) * IC * SRC_PLANE +
                                             (z * IH + top + y) * IW + left + x
                                       : src + ((slices_on * IH + y) * IW + x) * IC + channel;
        Quad *target = patch + pixel * BLOCK_QUADS + swizzled(quad, x);
        if constexpr (IC % 4 == 0 && !HAS_PLANES) {
            if (i < COPIES)
                start_copy<COPY_QUADS * sizeof(Quad)>(target, source, is_real && channel < IC);
        } else {
            unsigned values[4] = {};
            UNROLL
            for (int c = 0; c < least(IC, 4); c++)
                values[c] =
                    Packed<Src, 1>::load(source + c * (HAS_PLANES ? SRC_PLANE : 1), is_real & (channel + c < IC))
                        .words[0];
            if (i < COPIES)
                *target = {values[0] | values[1] << 16, values[2] | values[3] << 16};
        }
    }
}

/* In dst, of the tile's first row. */
DEVICE Index column_offset(const Corner &corner, unsigned column)
{
    return ((Index(corner.image + column / WIDTH) * OH + corner.y) * OW + corner.x + column % WIDTH) * OC;
}

DEVICE void start_z(const Operands &op, const Corner &corner, int block_channel, Quad *staged)
{
    constexpr int PIXEL_COPIES = BLOCK_CHANNELS / 8, COPIES = COLUMNS * HEIGHT * PIXEL_COPIES;
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < COPIES; i += THREADS) {
        const unsigned channel = i % PIXEL_COPIES * 8, column = i / PIXEL_COPIES % COLUMNS,
                       y = i / PIXEL_COPIES / COLUMNS;
        const Dst *z = static_cast<const Dst *>(op.z) + column_offset(corner, column) + 1ll * y * OW * OC;
        start_copy<16>(staged + column * Z_COLUMN_QUADS + (y * BLOCK_CHANNELS + channel) / 4,
                       z + block_channel + channel,
                       corner.holds(column / WIDTH, y, column % WIDTH) && block_channel + channel < OC);
    }
}

DEVICE void start_stage(const Operands &op, Count tile, int block_channel, int block_quad, Quad *stage)
{
    const Corner corner(tile);
    start_patch(op, corner, block_quad, stage);
    if constexpr (STAGES_Z)
        start_z(op, corner, block_channel, stage + PATCH_QUADS);
    commit_copies();
}

class Warp
{
    const Operands &op;
    const int lane = threadIdx.x % 32, lane_channel, warp_quad;
    uint4 weights[KD * KH][STEPS][PRODUCTS];
    Channel channels[LANE_CHANNELS];

    /* The filter's rows are ordered so that a lane's sums are LANE_CHANNELS neighbours in dst. */
    DEVICE void finish_pixel(const MatrixSums *sums, int half, const Corner &corner, unsigned column, int y,
                             const Quad *z)
    {
        constexpr int RUN = alignment_of(OC, LANE_CHANNELS);
        if ((COLUMNS % 8 && column >= COLUMNS) || !corner.holds(column / WIDTH, y, column % WIDTH))
            return;
        float values[LANE_CHANNELS];
        UNROLL
        for (int c = 0; c < LANE_CHANNELS; c++)
            values[c] = sums[c / 2][c % 2 * 2 + half];
        UNROLL
        for (int c = 0; c < LANE_CHANNELS; c += RUN) {
            if (OC % BLOCK_CHANNELS && lane_channel + c >= OC)
                continue;
            const long long offset = column_offset(corner, column) + lane_channel + (1ll * y * OW * OC + c);
            if constexpr (STAGES_Z) {
                const auto own = load_vector<Dst, RUN>(
                    z + column * Z_COLUMN_QUADS, y * BLOCK_CHANNELS + unsigned(lane_channel) % BLOCK_CHANNELS + c);
                store_vector(op.dst, offset, finish_with<RUN>(op, values + c, channels + c, own));
            } else {
                finish_and_store<RUN>(op, values + c, channels + c, offset);
            }
        }
    }

    /* In nchw, a lane's two columns are neighbours in each of its channels. */
    DEVICE void finish_in_planes(const MatrixSums *sums, int half, const Corner &corner, unsigned column, int y)
    {
        constexpr int RUN = alignment_of(OW | WIDTH, 2);
        if (half % RUN || (COLUMNS % 8 && column >= COLUMNS) || !corner.holds(column / WIDTH, y, column % WIDTH))
            return;
        const unsigned slice = corner.image + column / WIDTH;
        const long long first = (Index(slice / OD) * OC + lane_channel) * DST_PLANE +
                                (Index(slice % OD) * OH + corner.y) * OW + corner.x + column % WIDTH;
        UNROLL
        for (int c = 0; c < LANE_CHANNELS; c++) {
            const float values[] = {sums[c / 2][c % 2 * 2 + half], sums[c / 2][c % 2 * 2 + 1]};
            if (OC % BLOCK_CHANNELS == 0 || lane_channel + c < OC)
                finish_and_store<RUN, 0>(op, values, channels + c, first + (1ll * c * DST_PLANE + 1ll * y * OW));
        }
    }

  public:
    DEVICE Warp(const Operands &op, int channel, int block_quad)
        : op(op), lane_channel(channel + lane / 4 * LANE_CHANNELS), warp_quad(first_quad(channel, 1) - block_quad)
    {
        constexpr int FRAGMENTS = KD * KH * STEPS * PRODUCTS;
        const uint4 *filter = static_cast<const uint4 *>(op.filter) + Index(channel / CHANNELS) * FRAGMENTS * 32 + lane;
        UNROLL
        for (int i = 0; i < FRAGMENTS; i++)
            weights[i / PRODUCTS / STEPS][i / PRODUCTS % STEPS][i % PRODUCTS] = __ldg(filter + i * 32);
        UNROLL
        for (int c = 0; c < LANE_CHANNELS; c++)
            channels[c] = load_channel(op, lane_channel + c);
    }

    DEVICE void run_columns(const Quad *stage, const Corner &corner, int first_column)
    {
        const unsigned column = least(first_column + lane / 4, COLUMNS - 1);
        const Quad *patch = stage + column / WIDTH * KD * PATCH_H * PATCH_W * BLOCK_QUADS;
        int step_quads[STEPS];
        UNROLL
        for (int step = 0; step < STEPS; step++) {
            const unsigned quad = least(4 * step + lane % 4, KW * WARP_QUADS - 1); /* its weights are zero beyond */
            const unsigned x = column % WIDTH * STRIDE_W + quad / WARP_QUADS * DILATION_W;
            step_quads[step] = x * BLOCK_QUADS + swizzled(warp_quad + quad % WARP_QUADS, x);
        }
        MatrixSums sums[HEIGHT][PRODUCTS];
#pragma unroll PATCH_H
        for (int row = 0; row < PATCH_H; row++) {
            UNROLL
            for (int part = 0; part < KD * STEPS; part++) {
                const int kd = part / STEPS, step = part % STEPS;
                const Quad quad = patch[(kd * PATCH_H + row) * PATCH_W * BLOCK_QUADS + step_quads[step]];
                UNROLL
                for (int i = 0; i < KH * PRODUCTS; i++) {
                    const int kh = i / PRODUCTS, top = row - kh * DILATION_H;
                    if (top >= 0 && top % STRIDE_H == 0 && top / STRIDE_H < HEIGHT)
                        sums[top / STRIDE_H][i % PRODUCTS].add(weights[kd * KH + kh][step][i % PRODUCTS], quad.x,
                                                               quad.y);
                }
            }
            const int top = row - (KH - 1) * DILATION_H;
            UNROLL
            for (int half = 0; half < 2 && top >= 0 && top % STRIDE_H == 0; half++) {
                const unsigned own_column = first_column + lane % 4 * 2 + half;
                if constexpr (HAS_PLANES)
                    finish_in_planes(sums[top / STRIDE_H], half, corner, own_column, top / STRIDE_H);
                else
                    finish_pixel(sums[top / STRIDE_H], half, corner, own_column, top / STRIDE_H, stage + PATCH_QUADS);
            }
        }
    }
};

DIRECT_KERNEL direct_mma(const __grid_constant__ Operands op)
{
    extern __shared__ uint4 shared[];
    Quad *const stages = reinterpret_cast<Quad *>(shared);

    const int block_channel = blockIdx.x % CHANNEL_BLOCKS * BLOCK_CHANNELS, warp = threadIdx.x / 32;
    const int block_quad = first_quad(block_channel, CB_COPY_QUADS), channel = block_channel + warp % ACROSS * CHANNELS;
    const bool has_channels = OC % BLOCK_CHANNELS == 0 || channel < OC;
    Count tile = blockIdx.x / CHANNEL_BLOCKS;
    start_stage(op, tile, block_channel, block_quad, stages);
    Warp product(op, has_channels ? channel : block_channel, block_quad);

#pragma unroll 1
    for (int turn = 0; tile < TILES; tile += WALKERS, turn ^= 1) {
        wait_for_copies<0>();
        __syncthreads();
        if (STAGES > 1 && tile + WALKERS < TILES)
            start_stage(op, tile + WALKERS, block_channel, block_quad, stages + (turn ^ 1) * STAGE_QUADS);
        Count number = tile;
        const Corner corner(number);
#pragma unroll 1
        for (int column = warp / ACROSS * 8; column < COLUMNS && has_channels; column += WARPS / ACROSS * 8)
            product.run_columns(stages + turn * STAGE_QUADS, corner, column);
        if constexpr (STAGES == 1)
            break;
    }
}
