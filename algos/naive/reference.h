/* The operator in plain f64 loops, which hold integer sums exactly. It shares no code with any kernel. */
#ifndef CB_ALGOS_NAIVE_REFERENCE_H
#define CB_ALGOS_NAIVE_REFERENCE_H

#include "layouts/tensor.h"

typedef struct cb_reference cb_reference;

/* Copies the weights. */
cb_status cb_reference_create(const cb_problem *problem, const cb_weights *weights, cb_reference **reference);
void cb_reference_destroy(cb_reference *reference);

/* Both are in N, C, D, H, W order. It reads z where it lies, and copies src: share `part` of `parts`, for a thread. */
void cb_reference_set_z(cb_reference *reference, const void *z);
void cb_reference_set_rows(cb_reference *reference, const void *src, int part, int parts);

typedef struct {
    double before_activation; /* dequantised, if dst is requantised */
    double value;             /* not rounded for floating-point types; the stored integer for the others */
} cb_reference_output;

/* `oy` counts the rows of all slices, as in a cb_tensor. Several threads may call it at once. */
cb_reference_output cb_reference_at(const cb_reference *reference, int64_t n, int64_t oc, int64_t oy, int64_t ox);

/* The same for another src, which it reads where it lies. That is several times slower. */
cb_reference_output cb_reference_of(const cb_reference *reference, const cb_tensor *layout, const void *src, int64_t n,
                                    int64_t oc, int64_t oy, int64_t ox);

#endif
