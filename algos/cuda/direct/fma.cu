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

/* The places along one axis of src that a step reads. Where the taps of neighbouring outputs overlap, a slot is a
 * place; where they lie far apart, each tap of each output has its own. */
template <int OUTPUTS, int TILES, int TAPS, bool HAS_ALL_TAPS, int STRIDE, int DILATION, int PAD, int SIZE>
struct Axis {
    static constexpr long long SPAN = (OUTPUTS - 1ll) * STRIDE + (TAPS - 1ll) * DILATION + 1;
    static constexpr bool OVERLAPS = SPAN <= 2 * OUTPUTS * TAPS;
    static constexpr int SLOTS = OVERLAPS ? SPAN : OUTPUTS * TAPS;

    static DEVICE int slot(int output, int tap)
    {
        return OVERLAPS ? output * STRIDE + tap * DILATION : output * TAPS + tap;
    }

    static DEVICE Index place(int slot)
    {
        return OVERLAPS ? slot : Index(slot / TAPS) * STRIDE + slot % TAPS * DILATION;
    }

    /* These two are known when compiling, and remove most tests and all the products of padding in a small image. */
    static DEVICE bool is_never_inside(int slot)
    {
        return HAS_ALL_TAPS && TILES == 1 && (place(slot) < PAD || place(slot) - PAD >= SIZE);
    }

    static DEVICE bool is_inside(int slot, Index first)
    {
        const bool is_past_start = (HAS_ALL_TAPS && place(slot) >= PAD) || first + place(slot) >= 0;
        const bool is_before_end =
            (HAS_ALL_TAPS && (TILES - 1ll) * OUTPUTS * STRIDE + place(slot) - PAD < SIZE) || first + place(slot) < SIZE;
        return is_past_start && is_before_end;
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

    DEVICE void add(const Vector<Src, SRC_CHANNELS> &src, int c, const Vector<Weight, CHANNELS> &weights, int zero)
    {
        UNROLL
        for (int i = 0; i < CHANNELS; i++)
            at[i] += (widen(src.at[IS_DEPTHWISE ? i : c]) - (DTYPE == U8 ? zero : 0)) * widen(weights.at[i]);
    }

    DEVICE Sum operator[](int i) const
    {
        return at[i];
    }
};

/* The same in f16, two channels an instruction. */
struct HalfChannels {
    unsigned pairs[div_up(CHANNELS, 2)] = {};

    template <class V> static DEVICE unsigned pair_of(const V &values, int low, int high)
    {
        return bit_cast<unsigned>(Vector<Half, 2>{values.at[low], values.at[high]});
    }

    template <class S, class W> DEVICE void add(const S &src, int c, const W &weights, int)
    {
        UNROLL
        for (int low = 0; low < CHANNELS; low += 2) {
            const int high = low + (CHANNELS > 1);
            const unsigned values = IS_DEPTHWISE ? pair_of(src, low, high) : pair_of(src, c, c);
            pairs[low / 2] = fma_half_pair(values, pair_of(weights, low, high), pairs[low / 2]);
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
    Vector<Weight, CHANNELS> weights[STEP_KH][STEP_KW][STEP_IC];

    DEVICE void load_weights(int kh, int kw, int ic)
    {
        const Weight *first = static_cast<const Weight *>(op.filter) + ((Index(kh) * KW + kw) * GROUP_IC + ic) * OC;
        UNROLL
        for (int tap = 0; tap < STEP_KH * STEP_KW; tap++) {
            UNROLL
            for (int c = 0; c < STEP_IC; c++) {
                const Index row = Index(tap / STEP_KW * KW + tap % STEP_KW) * GROUP_IC + c;
                weights[tap / STEP_KW][tap % STEP_KW][c] = fetch<CHANNELS>(first + channel + row * OC);
            }
        }
    }

    DEVICE void add_row(const Vector<Src, SRC_CHANNELS> *row, int y, int kh)
    {
        UNROLL
        for (int i = 0; i < STEP_KW * STEP_IC; i++) {
            const int kw = i / STEP_IC, c = i % STEP_IC;
            UNROLL
            for (int x = 0; x < WIDTH; x++)
                if (!Columns::is_never_inside(Columns::slot(x, kw)))
                    sums[y][x].add(row[Columns::slot(x, kw)], c, weights[kh][kw][c], op.src_zero_point);
        }
    }

    DEVICE Vector<Src, SRC_CHANNELS> padding() const
    {
        Vector<Src, SRC_CHANNELS> pixel = {};
        if constexpr (DTYPE == U8)
            memset(&pixel, op.src_zero_point, sizeof pixel);
        return pixel;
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
        UNROLL
        for (int r = 0; r < Rows::SLOTS; r++) {
            Vector<Src, SRC_CHANNELS> row[Columns::SLOTS];
            UNROLL
            for (int s = 0; s < Columns::SLOTS; s++) {
                row[s] = padding();
                if (Rows::is_inside(r, top(first_kh)) && Columns::is_inside(s, left))
                    row[s] = fetch<SRC_CHANNELS>(src + (Rows::place(r) * IW + Columns::place(s)) * IC);
            }
            UNROLL
            for (int i = 0; i < HEIGHT * STEP_KH; i++) {
                const int y = i / STEP_KH, kh = i % STEP_KH;
                if (Rows::slot(y, kh) == r && !Rows::is_never_inside(r))
                    add_row(row, y, kh);
                if (Rows::slot(y, kh) == r && IS_ONE_STEP && kh == KH - 1) /* at once, which frees its registers */
                    store_row(y);
            }
        }
    }

    DEVICE void store_row(int y) const
    {
        const Index first = ((Index(corner.image) * OH + corner.y + y) * OW + corner.x) * OC + channel;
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
