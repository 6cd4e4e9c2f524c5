/* The calls that differ between oneDNN 2 and 3, behind one spelling. */
#ifndef CB_ALGOS_PEERS_ONEDNN_API_H
#define CB_ALGOS_PEERS_ONEDNN_API_H

#include "layouts/tensor.h"
#include <oneapi/dnnl/dnnl.h>

#if DNNL_VERSION_MAJOR >= 3
typedef struct dnnl_memory_desc cb_dnnl_desc;
#define CB_DNNL_BEST_AVX512 dnnl_cpu_isa_avx512_core_fp16
#define CB_DNNL_SCALES_ARG (DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS)
#define CB_DNNL_SCALES_THE_BIAS false
#define CB_DNNL_HSWISH_ALPHA (1.0F / 6)
#define CB_DNNL_HSWISH_BETA 0.5F
#else
typedef dnnl_memory_desc_t cb_dnnl_desc;
#define CB_DNNL_BEST_AVX512 dnnl_cpu_isa_avx512_core_bf16
#define CB_DNNL_SCALES_ARG DNNL_ARG_ATTR_OUTPUT_SCALES
#define CB_DNNL_SCALES_THE_BIAS true
#define CB_DNNL_HSWISH_ALPHA 0.0F
#define CB_DNNL_HSWISH_BETA 0.0F
#endif

/* CB_DECLINED where oneDNN has no implementation. The message says what was being done. */
cb_status cb_dnnl_check(dnnl_status_t status, const char *doing);

/* NULL on failure, which every oneDNN call that is handed it reports as an invalid argument. */
cb_dnnl_desc *cb_dnnl_desc_create(int rank, const dnnl_dim_t *dims, cb_dtype dtype, dnnl_format_tag_t tag);
void cb_dnnl_desc_destroy(cb_dnnl_desc *desc);

dnnl_status_t cb_dnnl_append_eltwise(dnnl_post_ops_t ops, dnnl_alg_kind_t kind, float alpha, float beta);
dnnl_status_t cb_dnnl_append_sum(dnnl_post_ops_t ops);
/* One scale for each output channel, passed at run time as CB_DNNL_SCALES_ARG. */
dnnl_status_t cb_dnnl_expect_scales(dnnl_primitive_attr_t attr, const cb_problem *problem, const float *scales);
dnnl_status_t cb_dnnl_expect_src_zero_point(dnnl_primitive_attr_t attr);

typedef struct {
    cb_dnnl_desc *src, *filter, *bias, *dst; /* bias may be NULL */
} cb_dnnl_operands;

/* A transposed layer is oneDNN's deconvolution, or the backward-data pass of the convolution from dst to src. */
typedef enum { CB_DNNL_DIRECT, CB_DNNL_WINOGRAD, CB_DNNL_BACKWARD_DATA } cb_dnnl_algorithm;

typedef struct {
    cb_dnnl_algorithm algorithm;
    int axes; /* the spatial ones that oneDNN is told of: a 1-D layer may be given as 2-D */
} cb_dnnl_method;

/* oneDNN lists the implementations that fit, and `choice` is a place in that list, from 0. */
dnnl_status_t cb_dnnl_describe_convolution(dnnl_primitive_desc_t *convolution, dnnl_engine_t engine,
                                           cb_dnnl_method method, int choice, const cb_problem *problem,
                                           const cb_dnnl_operands *operands, const_dnnl_primitive_attr_t attr);
/* dst += bias, and then the post-ops. */
dnnl_status_t cb_dnnl_describe_addition(dnnl_primitive_desc_t *addition, dnnl_engine_t engine, const cb_dnnl_desc *dst,
                                        const cb_dnnl_desc *bias, const_dnnl_primitive_attr_t attr);

#endif
