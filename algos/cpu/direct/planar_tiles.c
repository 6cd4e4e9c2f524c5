/* The kernels of planar.h. Compiled for each instruction set. */
#include "algos/cpu/direct/planar.h"
#include "algos/cpu/simd/vec.h"

VEC_INLINE void add_term(vf *sums, const float *inputs, const float *weights, int channels, int vectors)
{
    vf held[CB_PLANAR_CHANNELS];
    VEC_OPAQUE(inputs);
    UNROLL
    for (int c = 0; c < channels; c++)
        held[c] = vf_splat(weights[c]);
    UNROLL
    for (int v = 0; v < vectors; v++) {
        const vf input = vf_load(inputs + v * VEC_LANES);
        UNROLL
        for (int c = 0; c < channels; c++)
            sums[c * vectors + v] = vf_mac(sums[c * vectors + v], input, held[c]);
    }
}

VEC_INLINE void sum_tile(cb_planar_args *a, int64_t pixel, int channels, int vectors)
{
    vf sums[CB_PLANAR_CHANNELS * CB_PLANAR_VECTORS];
    UNROLL
    for (int i = 0; i < channels * vectors; i++)
        sums[i] = a->bias ? vf_splat(a->bias[i / vectors])
                          : vf_load(a->sums + i / vectors * a->pixels + pixel + i % vectors * VEC_LANES);
    const float *weights = a->weights;
    const int64_t *term = a->offsets;
    if (__builtin_expect(a->lines != a->lines_end, 0)) {
        for (const int64_t *end = term + cb_min(a->terms, a->lines_end - a->lines); term != end; term++) {
            __builtin_prefetch(a->next + *a->lines++, 0, 2);
            add_term(sums, a->src + pixel + *term, weights, channels, vectors);
            weights += a->weights_stride_elems;
        }
    }
    for (; term != a->offsets + a->terms; term++, weights += a->weights_stride_elems)
        add_term(sums, a->src + pixel + *term, weights, channels, vectors);
    UNROLL
    for (int i = 0; i < channels * vectors; i++)
        vf_store(a->sums + i / vectors * a->pixels + pixel + i % vectors * VEC_LANES, sums[i]);
}

/* The sums, a term's weights and an input fit the registers. What is left takes tiles of half the length. */
VEC_INLINE void sum_tiles(cb_planar_args args, int channels)
{
    const int fitting = VEC_REGISTERS / (channels == 1 ? 2 : channels < 4 ? 4 : 8);
    const int vectors = fitting < CB_PLANAR_VECTORS ? fitting : CB_PLANAR_VECTORS;
    int64_t pixel = 0;
    for (; pixel + vectors * VEC_LANES <= args.pixels; pixel += vectors * VEC_LANES)
        sum_tile(&args, pixel, channels, vectors);
    UNROLL
    for (int halvings = 1; halvings <= 3; halvings++) {
        const int fewer = vectors >> halvings;
        if (fewer && pixel + fewer * VEC_LANES <= args.pixels) {
            sum_tile(&args, pixel, channels, fewer);
            pixel += fewer * VEC_LANES;
        }
    }
}

#define DEFINE_KERNEL(channels)                                                                                        \
    static void tiles_##channels(const cb_planar_args *args)                                                           \
    {                                                                                                                  \
        sum_tiles(*args, channels);                                                                                    \
    }
DEFINE_KERNEL(1)
DEFINE_KERNEL(2)
DEFINE_KERNEL(3)
DEFINE_KERNEL(4)

const cb_planar_kernels VEC_NAME(cb_planar) = {{tiles_1, tiles_2, tiles_3, tiles_4}};
