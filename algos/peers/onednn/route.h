/* One way through oneDNN: a convolution in given layouts, with its reorders from and to the caller's. */
#ifndef CB_ALGOS_PEERS_ONEDNN_ROUTE_H
#define CB_ALGOS_PEERS_ONEDNN_ROUTE_H

#include "algos/algo.h"
#include "algos/peers/onednn/fusion.h"

/* What all the routes of a plan share. It outlives them. */
typedef struct {
    const cb_problem *problem;
    cb_dnnl_fusion fusion;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
} cb_dnnl_context;

/* Neither has padding between groups, which oneDNN cannot describe. */
typedef struct {
    cb_tensor src, dst;
} cb_dnnl_layouts;

enum { CB_DNNL_MAX_ARGS = 8 }; /* src, filter, bias, z, dst, scratchpad, scales and zero point */

/* Where src, z or dst enters or leaves the convolution. */
typedef struct {
    dnnl_memory_t inner;
    dnnl_memory_t outer; /* the rest is unset when the convolution uses the caller's buffer */
    dnnl_primitive_t reorder;
    size_t workspace_offset_bytes;
} cb_dnnl_port;

typedef struct {
    const cb_dnnl_context *context;
    cb_dnnl_method method;
    bool sums_z; /* z is copied to dst, for the sum post-op, in place of being a binary post-op's operand */
    int choice;  /* among its implementations for these layouts, from 0 */
    cb_dnnl_layouts inner, outer;

    dnnl_primitive_desc_t description;
    const char *implementation;

    dnnl_primitive_t convolution;
    dnnl_primitive_t epilogue; /* a pass over dst after backward data, which has no bias and no post-ops */
    dnnl_exec_arg_t args[CB_DNNL_MAX_ARGS];
    int arg_count;
    cb_dnnl_port src, z, dst;
    dnnl_memory_t scratchpad;
    void *packed_filter, *packed_bias, *epilogue_bias;
    size_t workspace_bytes;
} cb_dnnl_route;

/* The layouts that oneDNN picks when it is left free. */
cb_status cb_dnnl_own_layouts(const cb_dnnl_context *context, cb_dnnl_method method, cb_dnnl_layouts *layouts);

/* Given the first six fields, finds the implementation, which is cheap. */
cb_status cb_dnnl_route_describe(cb_dnnl_route *route);
/* Then generates its code and packs the weights. */
cb_status cb_dnnl_route_prepare(cb_dnnl_route *route, const void *filter);
cb_status cb_dnnl_route_run(const cb_dnnl_route *route, const cb_buffers *buffers);
/* At any stage. */
void cb_dnnl_route_release(cb_dnnl_route *route);

#endif
