/* The 1-D transforms of src and of the sums, each as a pass over many lines at once. */
#ifndef CB_ALGOS_CPU_WINOGRAD_PASSES_H
#define CB_ALGOS_CPU_WINOGRAD_PASSES_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/winograd/points.h"

/* Between a transform's two passes, so many channels of a few tiles stay in L1. */
enum { CB_PASS_CHANNELS = 64 };

typedef struct {
    int64_t count, in_stride_elems, out_stride_elems;
} cb_pass_loop;

/* For s8 and u8, whose element is a pair of channels: src's zero point, and what undoes the weights' scale. */
typedef struct {
    int16_t zero_point;
    uint32_t odd_inverse;
    int shift;
} cb_pass_integers;

/* Point j of a line is an element of in[j], and result i goes to the same element of out + i * out_step_elems. A run is
 * `length` neighbouring lines, and two loops repeat it. Whole vectors are written, with zeros past the length. */
typedef struct {
    const void *in[CB_MOST_POINTS];
    float *out;
    int64_t out_step_elems, length;
    cb_pass_loop inner, outer;
    /* For the sums, whose length is in whole vectors: added along each run and then clamped, unless NULL. */
    const float *bias;
    cb_clamping clamp;
    cb_pass_integers integers;
    float *squares; /* optional, for floating-point src: the squares of all that is read are added to it */
} cb_pass;

enum { CB_CORNERS = 4 };

/* The corner positions of a transformed tile, and what each one's sum of squares counts for. */
typedef struct {
    int64_t at_elems[CB_CORNERS], words, tile_elems;
    float shares[CB_CORNERS];
    float floor; /* where the sums start, so that no share of one is subnormal */
} cb_corners;

typedef void cb_pass_fn(const cb_pass *pass);

typedef struct {
    cb_pass_fn *input[CB_MOST_POINTS + 1][CB_U8 + 1];       /* by points and the type of `in` */
    cb_pass_fn *output[CB_MOST_POINTS + 1][CB_MOST_POINTS]; /* by points and outputs */
    /* Not for integers. By points, those of them that an edge tile keeps, and the type of `in`. */
    cb_pass_fn *edge_input[CB_MOST_POINTS + 1][CB_MOST_POINTS][CB_BF16 + 1];
    /* Not for integers either. Each tile's level is its loudest corner's, plus `base`. */
    void (*corner_levels)(const cb_corners *corners, const float *tiles, int64_t count, float base, float *levels);
} cb_winograd_passes;

CB_FOR_EACH_ISA(const cb_winograd_passes, cb_passes);
extern const cb_winograd_passes cb_integer_passes_avx2, cb_integer_passes_avx512;

#endif
