/* The tile of dst that tile.h describes, and how it covers the problem. */
#pragma once

#include "algos/cuda/runtime/epilogue.cuh"

constexpr int CHANNELS = CB_CHANNELS, WIDTH = CB_WIDTH, HEIGHT = CB_HEIGHT, IMAGES = CB_IMAGES;
constexpr int WARPS = CB_WARPS, THREADS = 32 * WARPS;
constexpr int SLICES = N * OD; /* to a tile, each is an image */
constexpr int X_TILES = (OW - 1) / WIDTH + 1, Y_TILES = (OH - 1) / HEIGHT + 1, IMAGE_TILES = (SLICES - 1) / IMAGES + 1;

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
        return (SLICES % IMAGES == 0 || images < SLICES - image) && (OH % HEIGHT == 0 || rows < OH - y) &&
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

/* Elements as they were loaded. Whole registers keep the compiler from unpacking and packing them again. */
template <class T, int COUNT> struct Packed {
    static constexpr int BYTES = COUNT * sizeof(T), WORDS = div_up(BYTES, 4), IN_WORD = 4 / sizeof(T);
    unsigned words[WORDS];

    /* `otherwise` fills every word unless `is_real`. A predicate, where a branch would keep loads from being issued
     * together; and the read-only path, so that they may move above earlier stores. */
    static DEVICE Packed load(const T *address, bool is_real = true, unsigned otherwise = 0)
    {
#define LOAD(type, registers, from, flag, ...)                                                                         \
    asm("{ .reg .pred p; setp.ne.b32 p, " flag ", 0; @p ld.global.nc." type " " registers ", [" from "]; }"            \
        : __VA_ARGS__                                                                                                  \
        : "l"(address + i * IN_WORD), "r"(int(is_real)))
        Packed result;
        UNROLL
        for (int i = 0; i < WORDS; i++)
            result.words[i] = otherwise;
        UNROLL
        for (int i = 0; i < WORDS; i += 4) {
            unsigned *w = result.words + i;
            if constexpr (BYTES >= 16)
                LOAD("v4.u32", "{%0, %1, %2, %3}", "%4", "%5", "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3]));
            else if constexpr (BYTES == 8)
                LOAD("v2.u32", "{%0, %1}", "%2", "%3", "+r"(w[0]), "+r"(w[1]));
            else if constexpr (BYTES == 4)
                LOAD("u32", "%0", "%1", "%2", "+r"(w[0]));
            else if constexpr (BYTES == 2)
                LOAD("u16", "%0", "%1", "%2", "+r"(w[0]));
            else
                LOAD("u8", "%0", "%1", "%2", "+r"(w[0]));
        }
#undef LOAD
        return result;
    }

    DEVICE T operator[](int i) const
    {
        using Bits = Either<IN_WORD == 1, unsigned, Either<IN_WORD == 2, unsigned short, unsigned char>>;
        return bit_cast<T>(Bits(words[i / IN_WORD] >> i % IN_WORD * 8 * sizeof(T)));
    }
};
