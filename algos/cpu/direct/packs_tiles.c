/* The kernels of packs.h. Compiled for each instruction set. */
#include "algos/cpu/direct/packs.h"
#include "algos/cpu/epilogue/clamp.h"

enum { SUMS = VEC_REGISTERS * 3 / 4, LINE_FLOATS = 16, TILES_AHEAD = 2 };

#define TILE_PIXELS(vectors) ((vectors) == 1 ? CB_PACKS_PIXELS : SUMS / (vectors))

VEC_INLINE void add_channel(vf *sums, int pixels, int vectors, const float *inputs, const vf *weights)
{
    vf held[CB_PACKS_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++)
        held[v] = vf_load(weights + v);
    UNROLL
    for (int p = 0; p < pixels; p++) {
        if (vectors == 1) {
            sums[p] = vf_mac_splat(sums[p], held[0], inputs + p * VEC_LANES);
            continue;
        }
        const vf input = vf_splat(inputs[p * VEC_LANES]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[v * pixels + p] = vf_mac(sums[v * pixels + p], held[v], input);
        vf_keep_alive(input);
    }
}

/* What a later tile has of the same pack. */
VEC_INLINE void prefetch_pack(const float *own, int pixels)
{
    UNROLL
    for (int i = 0; i < pixels * VEC_LANES; i += LINE_FLOATS)
        __builtin_prefetch(own + TILES_AHEAD * pixels * VEC_LANES + i);
}

VEC_INLINE void sum_tile(const cb_packs_args *a, int64_t at, int pixels, int vectors)
{
    vf sums[SUMS];
    UNROLL
    for (int i = 0; i < vectors * pixels; i++)
        sums[i] = vf_load(a->bias + i / pixels * VEC_LANES);
    UNROLL
    for (int v = 0; v < vectors * (VEC_LANES == LINE_FLOATS); v++) /* with AVX2 on Zen 3 it gains nothing */
        prefetch_pack(a->dst + at + v * a->pack_elems, pixels);
    const float *inputs = a->src + at;
    const vf *weights = (const vf *)a->weights, *end = weights + a->channels / VEC_LANES * VEC_LANES * vectors;
    do {
        prefetch_pack(inputs, pixels);
        UNROLL
        for (int c = 0; c < VEC_LANES; c++)
            add_channel(sums, pixels, vectors, inputs + c, weights + c * vectors);
        weights += VEC_LANES * vectors;
        inputs += a->pack_elems;
        VEC_OPAQUE(inputs);
    } while (weights != end);
    for (end += a->channels % VEC_LANES * vectors; weights != end; weights += vectors)
        add_channel(sums, pixels, vectors, inputs++, weights);

    if (a->z) {
        UNROLL
        for (int v = 0; v < vectors; v++) {
            const float *z = a->z + at + v * a->pack_elems;
            prefetch_pack(z, pixels);
            UNROLL
            for (int p = 0; p < pixels; p++)
                sums[v * pixels + p] += vf_load(z + p * VEC_LANES);
        }
    }
    vf_clamp_all(a->clamp, sums, vectors * pixels);
    UNROLL
    for (int v = 0; v < vectors; v++) {
        float *dst = a->dst + at + v * a->pack_elems;
        VEC_OPAQUE(dst);
        UNROLL
        for (int p = 0; p < pixels; p++)
            vf_store(dst + p * VEC_LANES, sums[v * pixels + p]);
    }
}

/* The last tile steps back, and repeats some outputs. */
VEC_INLINE void sum_tiles(cb_packs_args a, int pixels, int vectors)
{
    for (int64_t next = 0; next < a.pixels; next += pixels)
        sum_tile(&a, cb_min(next, a.pixels - pixels) * VEC_LANES, pixels, vectors);
}

#if VEC_REGISTERS == 32
#define EACH_WIDTH(each) each(1) each(2) each(3) each(4)
#else
#define EACH_WIDTH(each) each(1) each(2) each(3)
#endif

#define DEFINE_TILES(vectors)                                                                                          \
    static void tiles_##vectors(const cb_packs_args *args)                                                             \
    {                                                                                                                  \
        sum_tiles(*args, TILE_PIXELS(vectors), vectors);                                                               \
    }
#define LIST_TILES(vectors) {tiles_##vectors, TILE_PIXELS(vectors)},

EACH_WIDTH(DEFINE_TILES)
const cb_packs_kernel VEC_NAME(cb_packs) = {VEC_REGISTERS == 32 ? 4 : 3, {EACH_WIDTH(LIST_TILES)}};
