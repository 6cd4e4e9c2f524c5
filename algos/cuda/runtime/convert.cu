/* Copies a tensor from one layout to another, through a tile of shared memory so that both sides are coalesced.
 * Every format is N, C / PACK, pixels, PACK, where each run of GROUP channels is padded to PITCH: nchw has packs of 1,
 * and nhwc one pack of all its channels. Padding is never written. */

struct Ends {
    const void *from;
    void *to;
};

#if ELEMENT_BYTES == 4
using Element = unsigned;
#elif ELEMENT_BYTES == 2
using Element = unsigned short;
#else
using Element = unsigned char;
#endif

template <long long PACK, int GROUP, long long PITCH> struct Layout {
    /* Where element `i` of a tile lies in it, with neighbours in memory going to neighbouring threads. */
    static __device__ int2 place(int i)
    {
        return PACK == 1 ? int2{i / TILE_PIXELS, i % TILE_PIXELS} : int2{i % TILE_CHANNELS, i / TILE_CHANNELS};
    }

    static __device__ long long offset(long long image, unsigned channel, long long pixel)
    {
        const long long padded = GROUP == PITCH ? channel : channel / GROUP * PITCH + channel % GROUP;
        const long long pack = PACK >= CHANNELS / GROUP * PITCH ? 0 : padded / PACK;
        return image * (CHANNELS / GROUP * PITCH) * PIXELS + (pack * PIXELS + pixel) * PACK + (padded - pack * PACK);
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) convert(const __grid_constant__ Ends ends)
{
    using From = Layout<FROM_PACK, FROM_GROUP, FROM_PITCH>;
    using To = Layout<TO_PACK, TO_GROUP, TO_PITCH>;
    constexpr unsigned CHANNEL_TILES = (CHANNELS - 1) / TILE_CHANNELS + 1, PIXEL_TILES = (PIXELS - 1) / TILE_PIXELS + 1;
    constexpr int TILE = TILE_CHANNELS * TILE_PIXELS;
    __shared__ Element tile[TILE_CHANNELS][TILE_PIXELS + 4 / ELEMENT_BYTES];

    const unsigned channel = blockIdx.x % CHANNEL_TILES * TILE_CHANNELS;
    const long long pixel = (long long)(blockIdx.x / CHANNEL_TILES % PIXEL_TILES) * TILE_PIXELS;
    const unsigned image = blockIdx.x / CHANNEL_TILES / PIXEL_TILES;

    /* Past the tensor's edge the last element is read again, as a branch would make each load wait for the one before.
     */
#pragma unroll
    for (int i = 0; i < TILE; i += THREADS) {
        const auto [c, p] = From::place(i + threadIdx.x);
        tile[c][p] = __ldg(static_cast<const Element *>(ends.from) +
                           From::offset(image, min(channel + c, CHANNELS - 1U), min(pixel + p, PIXELS - 1LL)));
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILE; i += THREADS) {
        const auto [c, p] = To::place(i + threadIdx.x);
        if (channel + c < CHANNELS && pixel + p < PIXELS)
            static_cast<Element *>(ends.to)[To::offset(image, channel + c, pixel + p)] = tile[c][p];
    }
}
