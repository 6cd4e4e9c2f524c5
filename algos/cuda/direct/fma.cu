/* Any convolution in nhwc, on the FMA units. A thread sums HEIGHT x WIDTH pixels of CHANNELS channels in registers and
 * reads through the L1, with no barrier. LANES neighbouring threads take neighbouring channels of the same pixels.
 *
 * A step is unrolled: STEP_KH x STEP_KW taps of STEP_IC channels. It loads each row of src once, for all the outputs
 * that use it. The filter is phase, KD, KH, KW, GROUP_IC, OC. */
#include "algos/cuda/direct/phases.cuh"

constexpr int STEP_KH = CB_STEP_KH, STEP_KW = CB_STEP_KW, STEP_IC = CB_STEP_IC, UNROLLED_STEPS = CB_UNROLLED_STEPS;
constexpr bool IS_ONE_STEP = KD == 1 && !MAY_LACK_SLICE && STEP_KH == KH && STEP_KW == KW && STEP_IC == GROUP_IC;
constexpr bool IS_DEPTHWISE = GROUP_IC == 1 && GROUP_OC == 1;
constexpr int SRC_CHANNELS = IS_DEPTHWISE ? CHANNELS : STEP_IC; /* in one load */
constexpr int LANES = CB_CHANNEL_LANES;

using Weight = Either<IS_INTEGER, signed char, Src>;

/* The places along one axis of src that a step reads. Where the taps of neighbouring outputs overlap, a slot is a
 * place; where they lie far apart, each tap of each output has its own. */
template <int OUTPUTS, int EXTENT, int TAPS, bool HAS_ALL_TAPS, int STRIDE, int DILATION, int PAD, int SIZE>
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
        return HAS_ALL_TAPS && OUTPUTS == EXTENT && (place(slot) < PAD || place(slot) - PAD >= SIZE);
    }

    static DEVICE bool is_inside(int slot, Index first)
    {
        const bool is_past_start = (HAS_ALL_TAPS && place(slot) >= PAD) || first + place(slot) >= 0;
        const bool is_before_end =
            (HAS_ALL_TAPS && Index(EXTENT - OUTPUTS) * STRIDE + place(slot) - PAD < SIZE) || first + place(slot) < SIZE;
        return is_past_start & is_before_end;
    }
};

using Rows = Axis<HEIGHT, OH, STEP_KH, STEP_KH == KH && !IS_PHASED, STRIDE_H, DILATION_H, PAD_TOP, IH>;
using Columns = Axis<WIDTH, OW, STEP_KW, STEP_KW == KW && !IS_PHASED, STRIDE_W, DILATION_W, PAD_LEFT, IW>;

/* Neighbouring channels of a pixel or of the filter, in f32, or int32 for integer types. */
template <int COUNT> struct WideValues {
    Sum at[COUNT] = {};

    template <class T> DEVICE void load(const T *address, bool is_real = true, int zero_point = 0)
    {
        const auto packed = Packed<T, COUNT>::load(address, is_real, zero_point * 0x01010101u);
        UNROLL
        for (int i = 0; i < COUNT; i++)
            at[i] = widen(packed[i]) - zero_point;
    }

    DEVICE void add_product(const WideValues<SRC_CHANNELS> &src, int c, const WideValues &weights)
    {
        UNROLL
        for (int i = 0; i < COUNT; i++)
            at[i] += src.at[IS_DEPTHWISE ? i : c] * weights.at[i];
    }

    DEVICE Sum operator[](int i) const
    {
        return at[i];
    }
};

/* The same in f16, two channels an instruction. */
template <int COUNT> struct HalfValues {
    Packed<Half, COUNT> pairs = {};

    template <class T> DEVICE void load(const T *address, bool is_real = true, int = 0)
    {
        pairs = Packed<T, COUNT>::load(address, is_real);
    }

    DEVICE void add_product(const HalfValues<SRC_CHANNELS> &src, int c, const HalfValues &weights)
    {
        UNROLL
        for (int i = 0; i < pairs.WORDS; i++) {
            const unsigned pair =
                IS_DEPTHWISE ? src.pairs.words[i] : __byte_perm(src.pairs.words[c / 2], 0, c % 2 ? 0x3232 : 0x1010);
            pairs.words[i] = fma_half_pair(pair, weights.pairs.words[i], pairs.words[i]);
        }
    }

    DEVICE float operator[](int i) const
    {
        return to_float(pairs[i]);
    }
};

template <int COUNT> using Values = Either<CB_SUMS_IN_F16, HalfValues<COUNT>, WideValues<COUNT>>;

DEVICE void store_row(const Operands &op, const Slice &slice, const Corner &corner, int y, int channel,
                      const Channel *channels, const Values<CHANNELS> *sums)
{
    const long long first = slice.dst_pixel(corner.y + y, corner.x) * OC + channel;
    UNROLL
    for (int x = 0; x < WIDTH; x++) {
        Sum values[CHANNELS];
        UNROLL
        for (int i = 0; i < CHANNELS; i++)
            values[i] = sums[x][i];
        if (slice.h.holds(corner.y + y) && slice.w.holds(corner.x + x))
            finish_and_store<CHANNELS>(op, values, channels, first + Index(x) * AxisW::STEP * OC);
    }
}

/* `top` and `left` place the step in src. It calls on_last_tap(y) when it has no more to add to row y. */
template <class Callback>
DEVICE void step(const Operands &op, const Src *src, Index top, Index left, const Weight *filter,
                 Values<CHANNELS> (&sums)[HEIGHT][WIDTH], const Callback &on_last_tap)
{
    constexpr int ROW_WEIGHTS = STEP_KW * STEP_IC;
    Values<CHANNELS> weights[STEP_KH][ROW_WEIGHTS];
    UNROLL
    for (int i = 0; i < STEP_KH * ROW_WEIGHTS; i++)
        weights[i / ROW_WEIGHTS][i % ROW_WEIGHTS].load(filter + (Index(i / STEP_IC) * GROUP_IC + i % STEP_IC) * OC);

    src += (top * IW + left) * IC;
#pragma unroll Rows::SLOTS
    for (int r = 0; r < Rows::SLOTS; r++) {
        Values<SRC_CHANNELS> row[Columns::SLOTS];
        UNROLL
        for (int s = 0; s < Columns::SLOTS; s++)
            row[s].load(src + (Rows::place(r) * IW + Columns::place(s)) * IC,
                        Rows::is_inside(r, top) & Columns::is_inside(s, left), DTYPE == U8 ? op.src_zero_point : 0);
#pragma unroll STEP_KH
        for (int kh = 0; kh < STEP_KH; kh++) {
            const int y = Rows::output(r, kh);
            if (y < 0 || Rows::is_never_inside(r))
                continue;
            UNROLL
            for (int i = 0; i < ROW_WEIGHTS * WIDTH; i++) {
                const int weight = i / WIDTH, x = i % WIDTH, s = Columns::slot(x, weight / STEP_IC);
                if (!Columns::is_never_inside(s))
                    sums[y][x].add_product(row[s], weight % STEP_IC, weights[kh][weight]);
            }
        }
        if (Rows::output(r, STEP_KH - 1) >= 0)
            on_last_tap(Rows::output(r, STEP_KH - 1));
    }
}

DEVICE void add_slice(const Operands &op, const Src *src, Index top, Index left, const Weight *filter,
                      Values<CHANNELS> (&sums)[HEIGHT][WIDTH])
{
#pragma unroll 1
    for (int kh = 0; kh < KH; kh += STEP_KH) {
        const Index y = top + kh * DILATION_H;
#pragma unroll 1
        for (int kw = 0; kw < KW && y < IH && y + Rows::SPAN > 0; kw += STEP_KW) {
#pragma unroll UNROLLED_STEPS
            for (int ic = 0; ic < GROUP_IC; ic += STEP_IC)
                step(op, src + ic, y, left + kw * DILATION_W, filter + ((Index(kh) * KW + kw) * GROUP_IC + ic) * OC,
                     sums, [](int) {});
        }
    }
}

DIRECT_KERNEL direct_fma(const __grid_constant__ Operands op)
{
    /* The images are the outermost digit, so that dst is written in order. */
    Count number = Count(blockIdx.x) * THREADS + threadIdx.x;
    const int lane = take_digit<LANES>(number);
    Count pixels = take_digit<1ll * X_TILES * Y_TILES>(number);
    const int channel = (take_digit<OC / CHANNELS / LANES>(number) * LANES + lane) * CHANNELS;
    const Slice slice(number);
    if (number >= SLICES || !slice.d.holds(slice.z))
        return;
    Corner corner(pixels);
    /* A last tile moves back over its neighbour and stores the same values again: a test around each store would keep
     * loads from being issued early. */
    if constexpr (OW % WIDTH)
        corner.x = least(corner.x, OW - WIDTH);
    if constexpr (OH % HEIGHT)
        corner.y = least(corner.y, OH - HEIGHT);
    Channel channels[CHANNELS];
    UNROLL
    for (int i = 0; i < CHANNELS; i++)
        channels[i] = load_channel(op, channel + i);

    const Index front = slice.d.input(slice.z), top = slice.h.input(corner.y), left = slice.w.input(corner.x);
    const Src *src =
        static_cast<const Src *>(op.src) + (slice.image * ID + front) * IH * IW * IC + channel / GROUP_OC * GROUP_IC;
    const Weight *filter =
        static_cast<const Weight *>(op.filter) + channel + slice.phase() * (1ll * KD * KH * KW * GROUP_IC * OC);
    Values<CHANNELS> sums[HEIGHT][WIDTH];
    const auto store = [&](int y) { store_row(op, slice, corner, y, channel, channels, sums[y]); };
    if constexpr (IS_ONE_STEP) {
        step(op, src, top, left, filter, sums, store); /* a row that is stored frees its registers */
    } else {
#pragma unroll 1
        for (int kd = 0; kd < KD; kd++) {
            if (!MAY_LACK_SLICE || Count(front + kd * DILATION_D) < ID)
                add_slice(op, src + Index(kd) * DILATION_D * IH * IW * IC, top, left,
                          filter + Index(kd) * KH * KW * GROUP_IC * OC, sums);
        }
        UNROLL
        for (int y = 0; y < HEIGHT; y++)
            store(y);
    }
}
