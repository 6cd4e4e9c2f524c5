/* Any convolution in nhwc, on the FMA units. A thread sums HEIGHT x WIDTH pixels of CHANNELS channels in registers and
 * reads through the L1, with no barrier. LANES neighbouring threads take neighbouring channels of the same pixels.
 *
 * A step is unrolled: STEP_KH x STEP_KW taps of STEP_IC channels. It loads each row of src once, for all the outputs
 * that use it. The filter is KH, KW, GROUP_IC, OC. */
#include "algos/cuda/direct/tile.cuh"

constexpr int STEP_KH = CB_STEP_KH, STEP_KW = CB_STEP_KW, STEP_IC = CB_STEP_IC, UNROLLED_STEPS = CB_UNROLLED_STEPS;
constexpr bool IS_ONE_STEP = STEP_KH == KH && STEP_KW == KW && STEP_IC == GROUP_IC;
constexpr bool IS_DEPTHWISE = GROUP_IC == 1 && GROUP_OC == 1;
constexpr int SRC_CHANNELS = IS_DEPTHWISE ? CHANNELS : STEP_IC; /* in one load */
constexpr int LANES = CB_CHANNEL_LANES;

using Weight = Either<IS_INTEGER, signed char, Src>;
using Weights = Packed<Weight, CHANNELS>;
using Pixel = Packed<Src, SRC_CHANNELS>;

/* The places along one axis of src that a step reads. Where the taps of neighbouring outputs overlap, a slot is a
 * place; where they lie far apart, each tap of each output has its own. */
template <int OUTPUTS, int TILES, int TAPS, bool HAS_ALL_TAPS, int STRIDE, int DILATION, int PAD, int SIZE>
struct Axis {
    static constexpr long long SPAN = (OUTPUTS - 1ll) * STRIDE + (TAPS - 1ll) * DILATION + 1;
    static constexpr bool OVERLAPS = SPAN <= 2 * OUTPUTS * TAPS;
    static constexpr int SLOTS = OVERLAPS ? SPAN : OUTPUTS * TAPS;

    static constexpr DEVICE int slot(int output, int tap)
    {
        return OVERLAPS ? output * STRIDE + tap * DILATION : output * TAPS + tap;
    }

    /* The output that uses a slot at this tap, or -1. */
    static constexpr DEVICE int output(int in_slot, int tap)
    {
        const int nearest = OVERLAPS ? (in_slot - tap * DILATION) / STRIDE : in_slot / TAPS;
        return nearest >= 0 && nearest < OUTPUTS && slot(nearest, tap) == in_slot ? nearest : -1;
    }

    static constexpr DEVICE Index place(int slot)
    {
        return OVERLAPS ? slot : Index(slot / TAPS) * STRIDE + slot % TAPS * DILATION;
    }

    /* These two are known when compiling, and remove most tests and all the products of padding in a small image. */
    static constexpr DEVICE bool is_never_inside(int slot)
    {
        return HAS_ALL_TAPS && TILES == 1 && (place(slot) < PAD || place(slot) - PAD >= SIZE);
    }

    static DEVICE bool is_inside(int slot, Index first)
    {
        const bool is_past_start = (HAS_ALL_TAPS && place(slot) >= PAD) || first + place(slot) >= 0;
        const bool is_before_end =
            (HAS_ALL_TAPS && (TILES - 1ll) * OUTPUTS * STRIDE + place(slot) - PAD < SIZE) || first + place(slot) < SIZE;
        return is_past_start & is_before_end;
    }
};

using Rows = Axis<HEIGHT, Y_TILES, STEP_KH, STEP_KH == KH, STRIDE_H, DILATION_H, PAD_TOP, IH>;
using Columns = Axis<WIDTH, X_TILES, STEP_KW, STEP_KW == KW, STRIDE_W, DILATION_W, PAD_LEFT, IW>;

/* The arithmetic on one pixel's channels: in f32, or int32 for integer types. */
struct WideChannels {
    Sum at[CHANNELS] = {};

    template <class T> static DEVICE Sum widen(T value)
    {
        if constexpr (IS_INTEGER)
            return value;
        else
            return to_float(value);
    }

    DEVICE void add(const Pixel &src, int c, const Weights &weights, int zero)
    {
        UNROLL
        for (int i = 0; i < CHANNELS; i++)
            at[i] += (widen(src[IS_DEPTHWISE ? i : c]) - (DTYPE == U8 ? zero : 0)) * widen(weights[i]);
    }

    DEVICE Sum operator[](int i) const
    {
        return at[i];
    }
};

/* The same in f16, two channels an instruction. */
struct HalfChannels {
    unsigned pairs[div_up(CHANNELS, 2)] = {};

    DEVICE void add(const Pixel &src, int c, const Weights &weights, int)
    {
        UNROLL
        for (int i = 0; i < Weights::WORDS; i++) {
            const unsigned pair =
                IS_DEPTHWISE ? src.words[i] : __byte_perm(src.words[c / 2], 0, c % 2 ? 0x3232 : 0x1010);
            pairs[i] = fma_half_pair(pair, weights.words[i], pairs[i]);
        }
    }

    DEVICE float operator[](int i) const
    {
        return to_float(bit_cast<Vector<Half, 2>>(pairs[i / 2]).at[i % 2]);
    }
};

class Tile
{
    const Operands &op;
    const Corner corner;
    const int channel;
    Channel channels[CHANNELS];
    Either<CB_SUMS_IN_F16, HalfChannels, WideChannels> sums[HEIGHT][WIDTH];
    Weights weights[STEP_KH][STEP_KW][STEP_IC];

    DEVICE void load_weights(int kh, int kw, int ic)
    {
        const Weight *first = static_cast<const Weight *>(op.filter) + ((Index(kh) * KW + kw) * GROUP_IC + ic) * OC;
        UNROLL
        for (int tap = 0; tap < STEP_KH * STEP_KW; tap++) {
            UNROLL
            for (int c = 0; c < STEP_IC; c++) {
                const Index row = Index(tap / STEP_KW * KW + tap % STEP_KW) * GROUP_IC + c;
                weights[tap / STEP_KW][tap % STEP_KW][c] = Weights::load(first + channel + row * OC);
            }
        }
    }

    template <int Y, int TAP> DEVICE void add_row(const Pixel *row)
    {
        repeat<STEP_KW>([&](auto kw) INLINED {
            UNROLL
            for (int i = 0; i < STEP_IC * WIDTH; i++) {
                const int c = i / WIDTH, x = i % WIDTH, slot = Columns::slot(x, kw.value);
                if (!Columns::is_never_inside(slot))
                    sums[Y][x].add(row[slot], c, weights[TAP][kw.value][c], op.src_zero_point);
            }
        });
    }

  public:
    DEVICE Tile(const Operands &op, Corner corner, int channel) : op(op), corner(corner), channel(channel)
    {
        UNROLL
        for (int i = 0; i < CHANNELS; i++)
            channels[i] = load_channel(op, channel + i);
    }

    DEVICE Index top(int kh) const
    {
        return Index(corner.y) * STRIDE_H + kh * DILATION_H - PAD_TOP;
    }

    DEVICE void step(int first_kh, int first_kw, int ic)
    {
        const Index left = Index(corner.x) * STRIDE_W + first_kw * DILATION_W - PAD_LEFT;
        const Src *src = static_cast<const Src *>(op.src) +
                         ((Index(corner.image) * IH + top(first_kh)) * IW + left) * IC + channel / GROUP_OC * GROUP_IC +
                         ic;
        load_weights(first_kh, first_kw, ic);
        const unsigned padding = DTYPE == U8 ? op.src_zero_point * 0x01010101u : 0;
        repeat<Rows::SLOTS>([&](auto slot) INLINED {
            constexpr int R = slot.value;
            Pixel row[Columns::SLOTS];
            UNROLL
            for (int s = 0; s < Columns::SLOTS; s++)
                row[s] = Pixel::load(src + (Rows::place(R) * IW + Columns::place(s)) * IC,
                                     Rows::is_inside(R, top(first_kh)) & Columns::is_inside(s, left), padding);
            repeat<STEP_KH>([&](auto kh) INLINED {
                constexpr int Y = Rows::output(R, kh.value);
                if constexpr (Y >= 0 && !Rows::is_never_inside(R))
                    add_row<Y, kh.value>(row);
                if constexpr (Y >= 0 && IS_ONE_STEP && kh.value == KH - 1) /* at once, which frees its registers */
                    store_row(Y);
            });
        });
    }

    DEVICE void store_row(int y) const
    {
        const long long first = ((Index(corner.image) * OH + corner.y + y) * OW + corner.x) * OC + channel;
        UNROLL
        for (int x = 0; x < WIDTH; x++) {
            Sum values[CHANNELS];
            UNROLL
            for (int i = 0; i < CHANNELS; i++)
                values[i] = sums[y][x][i];
            if (corner.holds(0, y, x))
                finish_and_store<CHANNELS>(op, values, channels, first + Index(x) * OC);
        }
    }
};

DIRECT_KERNEL direct_fma(const __grid_constant__ Operands op)
{
    /* The images are the outermost digit, so that dst is written in order. */
    Count number = Count(blockIdx.x) * THREADS + threadIdx.x;
    const int lane = take_digit<LANES>(number);
    Count pixels = take_digit<1ll * X_TILES * Y_TILES>(number);
    const int channel_thread = take_digit<OC / CHANNELS / LANES>(number) * LANES + lane;
    if (number >= N)
        return;
    Corner corner(pixels);
    corner.image = number;

    Tile tile(op, corner, channel_thread * CHANNELS);
#pragma unroll 1
    for (int kh = 0; kh < KH; kh += STEP_KH) {
        if (STEP_KH < KH && (tile.top(kh) >= IH || tile.top(kh) + Rows::SPAN <= 0))
            continue;
#pragma unroll 1
        for (int kw = 0; kw < KW; kw += STEP_KW) {
#pragma unroll UNROLLED_STEPS
            for (int ic = 0; ic < GROUP_IC; ic += STEP_IC)
                tile.step(kh, kw, ic);
        }
    }
    UNROLL
    for (int y = 0; y < HEIGHT && !IS_ONE_STEP; y++)
        tile.store_row(y);
}
