/* Bias, z, activation and quantisation, as oneDNN fuses them into a convolution.
 *
 * A oneDNN binary post-op adds stored values and knows no scale. So a requantised sum is scaled straight to steps of
 * dst, which are z's unit too, and is in real values only for an activation that needs them. */
#ifndef CB_ALGOS_PEERS_ONEDNN_FUSION_H
#define CB_ALGOS_PEERS_ONEDNN_FUSION_H

#include "algos/peers/onednn/api.h"

typedef struct {
    void *bias; /* in logical order; NULL when there is none */
    cb_dtype bias_dtype;
    float *scales;  /* one for each output channel; NULL unless requantised */
    float dst_step; /* the real value of one step */
    int32_t src_zero_point, dst_zero_point;
} cb_dnnl_fusion;

/* Release follows even when it fails. */
cb_status cb_dnnl_fusion_init(cb_dnnl_fusion *fusion, const cb_problem *problem, const cb_weights *weights);
void cb_dnnl_fusion_release(cb_dnnl_fusion *fusion);

/* Sets the scales, zero point and post-ops. `z` and `full_bias` may each be NULL. With `sums_z`,
 * z is what dst holds. */
dnnl_status_t cb_dnnl_fuse(dnnl_primitive_attr_t attr, const cb_dnnl_fusion *fusion, const cb_problem *problem,
                           const cb_dnnl_desc *full_bias, const cb_dnnl_desc *z, bool sums_z);

/* The arguments that feed those additions. */
int cb_dnnl_full_bias_arg(const cb_problem *problem);
int cb_dnnl_z_arg(const cb_dnnl_fusion *fusion, const cb_problem *problem);

#endif
