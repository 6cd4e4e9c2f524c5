/* A case's seeded inputs. Every type rounds the same real values, which f32 holds exactly. */
#ifndef CB_BENCH_CHECK_DATA_H
#define CB_BENCH_CHECK_DATA_H

#include "layouts/tensor.h"
#include <convbias/convbias.h>

/* The sparse pass has a new src and z, with about CB_SPARSE_PRODUCTS non-zero products an output. */
typedef enum { CB_PASS_DENSE, CB_PASS_SPARSE } cb_data_pass;

enum { CB_DEFAULT_SEED = 1, CB_SPARSE_PRODUCTS = 32 };

typedef struct {
    uint64_t seed;
    /* Integers at the ends of their range; or floats large enough to overflow exp, among zeros and subnormals. */
    bool extreme;
    bool narrow_weights; /* integer weights are even, and within [-64, 64) */
    bool sampled;        /* compare only a sample of a large dst */
    bool skips_reruns;   /* for kernels that are known to keep nothing between runs */
    double tolerance;    /* replaces the limits of the floating-point types, when above 0 */
} cb_check_options;

typedef struct cb_staged cb_staged;

typedef struct {
    cb_problem problem;
    uint64_t seed;
    bool extreme, narrow_weights;
    cb_weights weights;
    cb_data_pass pass;
    void *src, *z; /* of that pass, in N, C, D, H, W order */
    cb_staged *staged;
} cb_data;

/* Starts on the dense pass. Release follows even when it fails. */
cb_status cb_data_create(cb_data *data, const cb_problem *problem, const cb_check_options *options);
void cb_data_release(cb_data *data);

void cb_data_set_pass(cb_data *data, cb_data_pass pass);

/* This pass's src, or z for CB_DST, in another layout. It stays the data's. NULL comes with a message. */
const void *cb_data_input(cb_data *data, cb_operand operand, const cb_tensor *layout);

/* K: the products in an output that has any, away from the borders. */
double cb_typical_products(const cb_problem *problem);

/* The RMS before activation that the values were drawn to give. */
double cb_data_planned_rms(const cb_data *data);

/* The real value that a stored element of dst stands for. */
double cb_data_dequantise(const cb_data *data, int64_t channel, double stored);

#endif
