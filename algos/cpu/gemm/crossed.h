/* An f32 strip kernel for x86 cores whose adders work beside their multipliers. Of each four words, the first two
 * take one multiplication, by Winograd's identity for inner products:
 *
 *     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
 *
 * The last two terms are summed once for a pixel and once for a channel. The sums a + b would lose the smaller one, so
 * each pixel's words and each channel's weights are first scaled by a power of two, to a mean square near 1. */
#ifndef CB_ALGOS_CPU_GEMM_CROSSED_H
#define CB_ALGOS_CPU_GEMM_CROSSED_H

#include "algos/algo.h"
#include "algos/cpu/gemm/strip.h"

enum { CB_CROSSED_TURN_WORDS = 4 };
/* It scales a tile's inputs again for each block of panels, so a block is wide. The words are the most in all of a
 * strip's segments. */
enum { CB_CROSSED_CHANNELS = 256, CB_CROSSED_WORDS = 256 };
/* A panel's trailer: what undoes each channel's scale, and that times minus its sum of b0 b1. */
enum { CB_TRAILER_SCALES, CB_TRAILER_SHIFTS, CB_TRAILER_WORDS };

extern const cb_strip_kernel cb_strip_crossed_avx2, cb_strip_crossed_avx512;

static inline bool cb_is_crossed(const cb_strip_kernel *kernel)
{
    return kernel->products == CB_PRODUCTS_CROSSED;
}

/* For a variant. */
static inline const char *cb_crossed_suffix(const cb_strip_kernel *kernel)
{
    return cb_is_crossed(kernel) ? " products=crossed" : "";
}

bool cb_asks_for_crossed(const cb_request *request);
/* NULL where the request, its filter or the model of its CPU rules it out. */
const cb_strip_kernel *cb_crossed_kernel(const cb_request *request);

/* Notes in the request whether the filter's input channels are too uneven; see shares.h. */
void cb_crossed_weigh(cb_request *request, const void *filter);

/* It takes whole vectors of words. */
static inline bool cb_crossed_takes(const cb_strip_kernel *kernel, int64_t words)
{
    return words % kernel->lanes == 0;
}

/* The words for which a block's weights, and the next block's, stay in L2. */
int64_t cb_crossed_depth(const cb_target *target, int64_t channels);
/* The fewest equal chunks of such `words`, each of whole vectors and of at most `depth` words or one vector. */
int64_t cb_crossed_chunks(const cb_strip_kernel *kernel, int64_t words, int64_t depth);

/* The power of two that brings values of this mean square near 1. It and its inverse are normal floats. */
double cb_crossed_scale(double mean_square);

/* Turns plainly packed panels, each with room for its trailer, into the kernel's. Other kernels' stay as they are. */
void cb_cross_weights(const cb_strip_kernel *kernel, float *weights, int64_t panels, int vectors, int64_t words);

/* What the kernel adds for one pixel's `words`, which it scales again for each `block_vectors` of `channels`. */
double cb_scaling_cycles(const cb_strip_kernel *kernel, double words, int64_t channels, int64_t block_vectors);

#endif
