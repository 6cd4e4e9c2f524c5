/* The path of `direct` for pointwise f32 layers in the vector's blocked format, where a pack is a vector's channels. */
#ifndef CB_ALGOS_CPU_DIRECT_PACKS_H
#define CB_ALGOS_CPU_DIRECT_PACKS_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/path.h"

enum { CB_PACKS_PIXELS = 12, CB_PACKS_VECTORS = 4 /* the most in any tile */ };

/* Neighbouring pixels of a panel, which is a few packs of dst: dst = clamp(bias + z + the sum of weights * src). */
typedef struct {
    const float *src, *z; /* z is optional */
    float *dst;
    int64_t pixels; /* at least a tile's */
    int64_t channels;
    int64_t pack_elems;          /* from one pack to the next, in src, z and dst */
    const float *bias, *weights; /* the second by input channel, and then by vector */
    cb_clamping clamp;
} cb_packs_args;

typedef struct {
    int most_vectors;
    struct {
        void (*run)(const cb_packs_args *args);
        int pixels;
    } tiles[CB_PACKS_VECTORS]; /* by a panel's vectors, from 1 */
} cb_packs_kernel;

CB_FOR_EACH_ISA(const cb_packs_kernel, cb_packs);

extern const cb_path cb_packs_path;

#endif
