/* The tile of dst that tile.h describes, and how it covers the problem. */
#pragma once

#include "algos/cuda/runtime/epilogue.cuh"

constexpr int CHANNELS = CB_CHANNELS, WIDTH = CB_WIDTH, HEIGHT = CB_HEIGHT, IMAGES = CB_IMAGES, ACROSS = CB_ACROSS;
constexpr int WARPS = CB_WARPS, THREADS = 32 * WARPS;
constexpr int X_TILES = (OW - 1) / WIDTH + 1, Y_TILES = (OH - 1) / HEIGHT + 1, IMAGE_TILES = (N - 1) / IMAGES + 1;

#define DIRECT_KERNEL extern "C" __global__ void __launch_bounds__(THREADS, CB_RESIDENT)

using Count = Either<CB_LARGE, unsigned long long, unsigned>;

/* Takes the lowest digit off a number of mixed radix. */
template <long long RADIX> DEVICE Count take_digit(Count &number)
{
    const Count digit = number % Count(RADIX);
    number /= Count(RADIX);
    return digit;
}

/* A tile's first pixel in dst. */
struct Corner {
    int x, y, image;

    /* Leaves the digits above the tile's in `number`. */
    DEVICE explicit Corner(Count &number)
        : x(take_digit<X_TILES>(number) * WIDTH), y(take_digit<Y_TILES>(number) * HEIGHT),
          image(take_digit<IMAGE_TILES>(number) * IMAGES)
    {
    }

    /* Whether the pixel this far into the tile lies in dst. */
    DEVICE bool holds(int images, int rows, int columns) const
    {
        return (N % IMAGES == 0 || images < N - image) && (OH % HEIGHT == 0 || rows < OH - y) &&
               (OW % WIDTH == 0 || columns < OW - x);
    }
};

__host__ __device__ constexpr int least(int a, int b)
{
    return a < b ? a : b;
}

/* The largest power of two, up to `most`, that divides `value`. */
__host__ __device__ constexpr int alignment_of(int value, int most)
{
    return least(value & -value, most);
}

template <int BYTES>
using Bits = Either<BYTES == 16, uint4,
                    Either<BYTES == 8, uint2, Either<BYTES == 4, unsigned, Either<BYTES == 2, short, signed char>>>>;

/* Through the read-only path, which lets the compiler move the load above earlier stores. */
template <int COUNT, class T> DEVICE Vector<T, COUNT> fetch(const T *address)
{
    using Unit = Bits<least(COUNT * sizeof(T), 16)>;
    Vector<Unit, COUNT * sizeof(T) / sizeof(Unit)> units;
    UNROLL
    for (int i = 0; i < sizeof units / sizeof(Unit); i++)
        units.at[i] = __ldg(reinterpret_cast<const Unit *>(address) + i);
    return bit_cast<Vector<T, COUNT>>(units);
}
