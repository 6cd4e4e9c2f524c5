/* The operator in plain f64 loops, which hold integer sums exactly. It shares no code with any kernel. */
#ifndef CB_ALGOS_NAIVE_REFERENCE_H
#define CB_ALGOS_NAIVE_REFERENCE_H

#include "layouts/problem.h"

typedef struct cb_reference cb_reference;

/* Copies the weights. */
cb_status cb_reference_create(const cb_problem *problem, const cb_weights *weights, cb_reference **reference);
void cb_reference_destroy(cb_reference *reference);

/* Copies src and z, which are in N, C, H, W order. */
void cb_reference_set_inputs(cb_reference *reference, const void *src, const void *z);
/* Share `part` of `parts` of the same, for a thread. */
void cb_reference_set_rows(cb_reference *reference, const void *src, const void *z, int part, int parts);

typedef struct {
    double before_activation; /* dequantised, if dst is requantised */
    double value;             /* not rounded for floating-point types; the stored integer for the others */
} cb_reference_output;

/* Several threads may call it at once. */
cb_reference_output cb_reference_at(const cb_reference *reference, int64_t n, int64_t oc, int64_t oy, int64_t ox);

#endif
