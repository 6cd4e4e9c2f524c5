/* The additions of one Strassen step, in Winograd's form. A is src and C is dst, each in quarters. */
#ifndef CB_ALGOS_CPU_STRASSEN_SUMS_H
#define CB_ALGOS_CPU_STRASSEN_SUMS_H

#include "algos/cpu/epilogue/epilogue.h"

/* Writes s[0] = A21 + A22, s[1] = s[0] - A11, s[2] = A11 - A21 and s[3] = A12 - s[1], in whole vectors. */
typedef struct {
    const char *src;
    const int64_t *upper_offsets, *lower_offsets; /* of the pixels, in bytes */
    int64_t pixels, words;                        /* of a quarter */
    int64_t right_word;                           /* where the right half starts */
    float *s[4];
    int64_t s_stride_elems;
} cb_src_sums;

/* Sums of src's squares: over all pairs of pixels, and of the loudest pair. */
typedef struct {
    double all, loudest;
} cb_pair_squares;

/* From rows of `channels`, in whole vectors: z += shift, and then out = clamp(y - x + z + residual). */
typedef struct {
    const float *x, *y, *shift;
    const float *residual; /* optional, with the stride of `out` */
    float *z, *out;
    int64_t pixels, channels, out_stride_elems;
    cb_clamping clamp;
} cb_last_quarter;

typedef struct {
    cb_pair_squares (*src_sums)(const cb_src_sums *sums);
    void (*last_quarter)(const cb_last_quarter *quarter);
} cb_strassen_sums;

CB_FOR_EACH_ISA(const cb_strassen_sums, cb_sums_of_quarters);

#endif
