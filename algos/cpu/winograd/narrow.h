/* F(4x4,3x3) for narrow groups, in the blocked format of the vector's width. Groups lie side by side in a vector, and
 * a tile's products meet their transforms along the row in registers. */
#ifndef CB_ALGOS_CPU_WINOGRAD_NARROW_H
#define CB_ALGOS_CPU_WINOGRAD_NARROW_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/path.h"

enum { CB_NARROW_TILE = 4, CB_NARROW_TAPS = 3, CB_NARROW_POINTS = CB_NARROW_TILE + CB_NARROW_TAPS - 1 };
enum { CB_NARROW_RUN_TILES = 8 /* whose scratch leaves most of L1 to src, dst and the weights */ };
enum { CB_NARROW_PITCH = CB_NARROW_RUN_TILES * CB_NARROW_TILE + CB_NARROW_TAPS - 1 }; /* vectors in a row of scratch */

/* Shuffles within four lanes are the cheap ones. */
enum { CB_NARROW_QUAD = 4 };

/* A run of neighbouring tiles, for a bundle: one vector of whole groups, or the vectors of one group.
 *
 * A product takes a vector of inputs to one of outputs, with `width` vectors of weights. Lane l of weight r takes the
 * input in lane l ^ (r % 4) to the output in lane l ^ (r / 4 * 4). */
typedef struct {
    const void *src; /* the bundle's first vector */
    cb_dtype dtype;
    int64_t src_at, src_row_elems, src_plane_elems; /* the first is the place of the run's corner */
    cb_range rows, columns;                         /* of the inputs under the run, those that exist */
    int64_t vectors, width;                         /* `width` is the lanes of a group in one vector */
    const float *weights;                           /* by row, output vector, input vector and column */
    const float *bias;
    int64_t height, length; /* the outputs */
    float *dst;
    int64_t dst_row_elems, dst_plane_elems;
    cb_clamping clamp;
    bool prefetches; /* the run below this one, in f32 */
    void *scratch;   /* CB_NARROW_POINTS rows for each vector, and as many more */
} cb_narrow_run;

typedef struct {
    float squares; /* the sum over all inputs */
    float corner;  /* at least any corner position's sum of squares over a quad */
} cb_narrow_loudness;

typedef struct {
    cb_narrow_loudness (*transformed)(const cb_narrow_run *run); /* its weights' rows and columns are positions */
    void (*directly)(const cb_narrow_run *run);                  /* they are taps; it does not clamp */
} cb_narrow_kernels;

CB_FOR_EACH_ISA(const cb_narrow_kernels, cb_narrow);

extern const cb_path cb_narrow_path;

#endif
