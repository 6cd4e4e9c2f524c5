#include "algos/peers/onednn/route.h"
#include "algos/peers/onednn/descs.h"

#include <stdlib.h>
#include <string.h>

static bool is_backward(const cb_dnnl_route *route)
{
    return route->method.algorithm == CB_DNNL_BACKWARD_DATA;
}

static cb_dnnl_desc *tensor_desc(const cb_dnnl_route *route, const cb_tensor *tensor, cb_format format)
{
    return cb_dnnl_tensor_desc(route->method, tensor, format);
}

static cb_dnnl_desc *bias_desc(const cb_dnnl_route *route, cb_format format)
{
    const cb_dnnl_context *context = route->context;
    if (context->problem->bias == CB_BIAS_CHANNEL)
        return cb_dnnl_vector_desc(context->problem->oc, context->fusion.bias_dtype);
    cb_tensor full = route->inner.dst;
    full.dtype = context->fusion.bias_dtype;
    return tensor_desc(route, &full, format);
}

static const cb_dnnl_desc *query(const cb_dnnl_route *route, dnnl_query_t what)
{
    return dnnl_primitive_desc_query_md(route->description, what, 0);
}

static dnnl_status_t fuse(const cb_dnnl_route *route, dnnl_primitive_attr_t attr, const cb_dnnl_desc *dst)
{
    const cb_problem *p = route->context->problem;
    /* They follow dst's layout, so that is settled without them. */
    const bool has_addends = route->inner.dst.format != CB_FORMAT_ANY;
    cb_dnnl_desc *bias = bias_desc(route, route->inner.dst.format);
    const dnnl_status_t status =
        bias ? cb_dnnl_fuse(attr, &route->context->fusion, p, has_addends && p->bias == CB_BIAS_FULL ? bias : NULL,
                            has_addends && p->z ? dst : NULL, route->sums_z)
             : dnnl_out_of_memory;
    cb_dnnl_desc_destroy(bias);
    return status;
}

cb_status cb_dnnl_route_describe(cb_dnnl_route *route)
{
    const cb_dnnl_context *context = route->context;
    const cb_problem *p = context->problem;
    cb_dnnl_desc *bias = bias_desc(route, route->inner.dst.format);
    const cb_dnnl_operands operands = {
        .src = tensor_desc(route, &route->inner.src, route->inner.src.format),
        .filter = cb_dnnl_filter_desc(route->method, p, false),
        .bias = p->bias == CB_BIAS_CHANNEL ? bias : NULL,
        .dst = tensor_desc(route, &route->inner.dst, route->inner.dst.format),
    };

    dnnl_primitive_attr_t attr = NULL;
    dnnl_status_t status = bias ? dnnl_primitive_attr_create(&attr) : dnnl_out_of_memory;
    if (!status)
        status = dnnl_primitive_attr_set_scratchpad_mode(attr, dnnl_scratchpad_mode_user);
    if (!status && !is_backward(route))
        status = fuse(route, attr, operands.dst);
    if (!status)
        status = cb_dnnl_describe_convolution(&route->description, context->engine, route->method, route->choice, p,
                                              &operands, attr);
    if (!status)
        status = dnnl_primitive_desc_query(route->description, dnnl_query_impl_info_str, 0, &route->implementation);

    dnnl_primitive_attr_destroy(attr);
    cb_dnnl_desc_destroy(bias);
    cb_dnnl_desc_destroy(operands.src);
    cb_dnnl_desc_destroy(operands.filter);
    cb_dnnl_desc_destroy(operands.dst);
    return cb_dnnl_check(status, "describe this convolution");
}

/* Tries the formats from nhwc round to nchw: where the two are the same layout, nhwc has the faster kernels. */
static cb_status recognise(const cb_dnnl_route *route, const cb_dnnl_desc *desc, cb_tensor *tensor)
{
    for (int i = 0; i < CB_FORMAT_ANY; i++) {
        const cb_format format = (CB_NHWC + i) % CB_FORMAT_ANY;
        cb_dnnl_desc *known = tensor_desc(route, tensor, format);
        const bool is_same = known && dnnl_memory_desc_equal(known, desc);
        cb_dnnl_desc_destroy(known);
        if (is_same) {
            *tensor = cb_tensor_as(tensor, format);
            return CB_OK;
        }
    }
    return cb_fail(CB_DECLINED, "oneDNN chose a layout that is none of our formats");
}

cb_status cb_dnnl_own_layouts(const cb_dnnl_context *context, cb_dnnl_method method, cb_dnnl_layouts *layouts)
{
    *layouts = (cb_dnnl_layouts){cb_src_tensor(context->problem, CB_NCHW), cb_dst_tensor(context->problem, CB_NCHW)};
    cb_dnnl_route probe = {.context = context, .method = method, .inner = *layouts};
    probe.inner.src.format = probe.inner.dst.format = CB_FORMAT_ANY;
    cb_status status = cb_dnnl_route_describe(&probe);
    if (!status)
        status = recognise(&probe, query(&probe, is_backward(&probe) ? dnnl_query_diff_dst_md : dnnl_query_src_md),
                           &layouts->src);
    if (!status)
        status = recognise(&probe, query(&probe, is_backward(&probe) ? dnnl_query_diff_src_md : dnnl_query_dst_md),
                           &layouts->dst);
    cb_dnnl_route_release(&probe);
    return status;
}

static dnnl_status_t create_reorder(const cb_dnnl_route *route, const cb_dnnl_desc *from, const cb_dnnl_desc *to,
                                    dnnl_primitive_t *reorder)
{
    dnnl_engine_t engine = route->context->engine;
    dnnl_primitive_desc_t description = NULL;
    dnnl_status_t status = dnnl_reorder_primitive_desc_create(&description, from, engine, to, engine, NULL);
    if (!status)
        status = dnnl_primitive_create(reorder, description);
    dnnl_primitive_desc_destroy(description);
    return status;
}

static dnnl_status_t run_reorder(const cb_dnnl_route *route, dnnl_primitive_t reorder, dnnl_memory_t from,
                                 dnnl_memory_t to)
{
    const dnnl_exec_arg_t args[] = {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}};
    return dnnl_primitive_execute(reorder, route->context->stream, CB_COUNT(args), args);
}

/* The route owns the memory object, but not the data, which may be NULL until a run. */
static dnnl_status_t add_arg(cb_dnnl_route *route, int arg, const cb_dnnl_desc *desc, const void *data,
                             dnnl_memory_t *memory)
{
    const dnnl_status_t status = dnnl_memory_create(memory, desc, route->context->engine, (void *)data);
    if (!status)
        route->args[route->arg_count++] = (dnnl_exec_arg_t){arg, *memory};
    return status;
}

static dnnl_status_t add_vector(cb_dnnl_route *route, int arg, int64_t elems, cb_dtype dtype, const void *data)
{
    cb_dnnl_desc *desc = cb_dnnl_vector_desc(elems, dtype);
    dnnl_memory_t memory;
    const dnnl_status_t status = add_arg(route, arg, desc, data, &memory);
    cb_dnnl_desc_destroy(desc);
    return status;
}

/* Packs into memory from cb_alloc, so that oneDNN's weights get the same pages as ours. */
static dnnl_status_t add_packed(cb_dnnl_route *route, int arg, const cb_dnnl_desc *plain_desc, const void *plain,
                                const cb_dnnl_desc *packed_desc, void **packed)
{
    dnnl_memory_t from = NULL, to = NULL;
    dnnl_primitive_t reorder = NULL;
    dnnl_status_t status = create_reorder(route, plain_desc, packed_desc, &reorder);
    if (!status) {
        *packed = cb_alloc(dnnl_memory_desc_get_size(packed_desc));
        status = *packed ? add_arg(route, arg, packed_desc, *packed, &to) : dnnl_out_of_memory;
    }
    if (!status)
        status = dnnl_memory_create(&from, plain_desc, route->context->engine, (void *)plain);
    if (!status)
        status = run_reorder(route, reorder, from, to);
    if (!status)
        status = dnnl_stream_wait(route->context->stream);
    dnnl_primitive_destroy(reorder);
    dnnl_memory_destroy(from);
    return status;
}

static dnnl_status_t add_weights(cb_dnnl_route *route, const void *filter)
{
    const cb_problem *p = route->context->problem;
    const cb_dnnl_fusion *fusion = &route->context->fusion;
    cb_dnnl_desc *plain_filter = cb_dnnl_filter_desc(route->method, p, true);
    cb_dnnl_desc *plain_bias = bias_desc(route, CB_NCHW), *packed_bias = bias_desc(route, route->inner.dst.format);

    dnnl_status_t status = add_packed(route, DNNL_ARG_WEIGHTS, plain_filter, filter,
                                      query(route, dnnl_query_weights_md), &route->packed_filter);
    if (!status && p->bias == CB_BIAS_CHANNEL && !is_backward(route))
        status = add_vector(route, DNNL_ARG_BIAS, p->oc, fusion->bias_dtype, fusion->bias);
    if (!status && p->bias == CB_BIAS_FULL)
        status =
            add_packed(route, cb_dnnl_full_bias_arg(p), plain_bias, fusion->bias, packed_bias, &route->packed_bias);
    if (!status && fusion->scales)
        status = add_vector(route, CB_DNNL_SCALES_ARG, p->oc, CB_F32, fusion->scales);
    if (!status && fusion->src_zero_point)
        status = add_vector(route, DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, 1, CB_S32, &fusion->src_zero_point);

    cb_dnnl_desc_destroy(plain_filter);
    cb_dnnl_desc_destroy(plain_bias);
    cb_dnnl_desc_destroy(packed_bias);
    return status;
}

static dnnl_status_t add_port(cb_dnnl_route *route, int arg, const cb_tensor *inner, const cb_tensor *outer,
                              cb_dnnl_port *port)
{
    cb_dnnl_desc *inner_desc = tensor_desc(route, inner, inner->format),
                 *outer_desc = tensor_desc(route, outer, outer->format);
    dnnl_status_t status = add_arg(route, arg, inner_desc, NULL, &port->inner);
    if (!status && !cb_tensor_same_layout(inner, outer)) {
        port->workspace_offset_bytes = cb_round_up(route->workspace_bytes, CB_ALIGNMENT);
        route->workspace_bytes = port->workspace_offset_bytes + cb_tensor_bytes(inner);
        status = port == &route->dst ? create_reorder(route, inner_desc, outer_desc, &port->reorder)
                                     : create_reorder(route, outer_desc, inner_desc, &port->reorder);
        if (!status)
            status = dnnl_memory_create(&port->outer, outer_desc, route->context->engine, NULL);
    }
    cb_dnnl_desc_destroy(inner_desc);
    cb_dnnl_desc_destroy(outer_desc);
    return status;
}

/* The sum post-op adds what it finds in the convolution's dst, so this reorder copies z there. */
static dnnl_status_t add_summed_z(cb_dnnl_route *route)
{
    cb_dnnl_desc *outer_desc = tensor_desc(route, &route->outer.dst, route->outer.dst.format);
    route->z.inner = route->dst.inner;
    dnnl_status_t status = create_reorder(route, outer_desc, query(route, dnnl_query_dst_md), &route->z.reorder);
    if (!status)
        status = dnnl_memory_create(&route->z.outer, outer_desc, route->context->engine, NULL);
    cb_dnnl_desc_destroy(outer_desc);
    return status;
}

/* One binary primitive adds the bias, which is zero unless by channel, and has the post-ops. It is told that the
 * padding of a pack is channels too, as version 2 gets padded packs wrong. */
static dnnl_status_t add_epilogue(cb_dnnl_route *route)
{
    const cb_dnnl_context *context = route->context;
    const cb_problem *p = context->problem;
    cb_dnnl_route whole = *route;
    whole.inner.dst.c = whole.inner.dst.group_channels = cb_tensor_padded_channels(&route->inner.dst);
    cb_tensor pixel = whole.inner.dst;
    pixel.n = pixel.d = pixel.h = pixel.w = 1;
    if (!(route->epilogue_bias = cb_alloc(cb_tensor_bytes(&pixel))))
        return dnnl_out_of_memory;
    if (p->bias == CB_BIAS_CHANNEL)
        memcpy(route->epilogue_bias, context->fusion.bias, p->oc * cb_dtype_bytes(pixel.dtype));

    cb_dnnl_desc *bias = tensor_desc(route, &pixel, pixel.format),
                 *dst = tensor_desc(route, &whole.inner.dst, pixel.format);
    dnnl_primitive_attr_t attr = NULL;
    dnnl_primitive_desc_t description = NULL;
    dnnl_memory_t memory;
    dnnl_status_t status = dnnl_primitive_attr_create(&attr);
    if (!status)
        status = fuse(&whole, attr, dst);
    if (!status)
        status = cb_dnnl_describe_addition(&description, context->engine, dst, bias, attr);
    if (!status)
        status = dnnl_primitive_create(&route->epilogue, description);
    if (!status)
        status = add_arg(route, DNNL_ARG_SRC_1, bias, route->epilogue_bias, &memory);
    dnnl_primitive_desc_destroy(description);
    dnnl_primitive_attr_destroy(attr);
    cb_dnnl_desc_destroy(bias);
    cb_dnnl_desc_destroy(dst);
    return status;
}

cb_status cb_dnnl_route_prepare(cb_dnnl_route *route, const void *filter)
{
    const cb_problem *p = route->context->problem;
    const cb_dnnl_desc *scratchpad = query(route, dnnl_query_scratchpad_md);
    route->workspace_bytes = dnnl_memory_desc_get_size(scratchpad);

    dnnl_status_t status = dnnl_primitive_create(&route->convolution, route->description);
    if (!status)
        status = add_weights(route, filter);
    if (!status && route->workspace_bytes)
        status = add_arg(route, DNNL_ARG_SCRATCHPAD, scratchpad, NULL, &route->scratchpad);
    if (!status)
        status = add_port(route, is_backward(route) ? DNNL_ARG_DIFF_DST : DNNL_ARG_SRC, &route->inner.src,
                          &route->outer.src, &route->src);
    if (!status)
        status = add_port(route, is_backward(route) ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, &route->inner.dst,
                          &route->outer.dst, &route->dst);
    if (!status && p->z)
        status = route->sums_z ? add_summed_z(route)
                               : add_port(route, cb_dnnl_z_arg(&route->context->fusion, p), &route->inner.dst,
                                          &route->outer.dst, &route->z);
    if (!status && is_backward(route) && (p->bias != CB_BIAS_NONE || p->z || p->act != CB_ACT_IDENTITY))
        status = add_epilogue(route);
    return cb_dnnl_check(status, "prepare this convolution");
}

static dnnl_status_t attach(const cb_dnnl_port *port, const void *data, char *workspace)
{
    if (!port->reorder)
        return dnnl_memory_set_data_handle(port->inner, (void *)data);
    const dnnl_status_t status = dnnl_memory_set_data_handle(port->outer, (void *)data);
    return status ? status : dnnl_memory_set_data_handle(port->inner, workspace + port->workspace_offset_bytes);
}

static dnnl_status_t feed(const cb_dnnl_route *route, const cb_dnnl_port *port, const void *data, char *workspace)
{
    const dnnl_status_t status = attach(port, data, workspace);
    return status || !port->reorder ? status : run_reorder(route, port->reorder, port->outer, port->inner);
}

static dnnl_status_t copy_z(const cb_dnnl_route *route, const void *z)
{
    const dnnl_status_t status = dnnl_memory_set_data_handle(route->z.outer, (void *)z);
    return status ? status : run_reorder(route, route->z.reorder, route->z.outer, route->z.inner);
}

/* It works in place. Each primitive ignores the arguments that are the other's. */
static dnnl_status_t run_epilogue(const cb_dnnl_route *route)
{
    dnnl_exec_arg_t args[2 + CB_DNNL_MAX_ARGS] = {{DNNL_ARG_SRC_0, route->dst.inner}, {DNNL_ARG_DST, route->dst.inner}};
    memcpy(args + 2, route->args, sizeof route->args);
    return dnnl_primitive_execute(route->epilogue, route->context->stream, 2 + route->arg_count, args);
}

cb_status cb_dnnl_route_run(const cb_dnnl_route *route, const cb_buffers *buffers)
{
    dnnl_stream_t stream = route->context->stream;
    dnnl_status_t status = feed(route, &route->src, buffers->src, buffers->workspace);
    if (!status)
        status = attach(&route->dst, buffers->dst, buffers->workspace);
    if (!status && route->z.inner)
        status = route->sums_z ? copy_z(route, buffers->z) : feed(route, &route->z, buffers->z, buffers->workspace);
    if (!status && route->scratchpad)
        status = dnnl_memory_set_data_handle(route->scratchpad, buffers->workspace);
    if (!status)
        status = dnnl_primitive_execute(route->convolution, stream, route->arg_count, route->args);
    if (!status && route->epilogue)
        status = run_epilogue(route);
    if (!status && route->dst.reorder)
        status = run_reorder(route, route->dst.reorder, route->dst.inner, route->dst.outer);
    if (!status)
        status = dnnl_stream_wait(stream);
    return cb_dnnl_check(status, "run this convolution");
}

static void release_port(cb_dnnl_port *port)
{
    dnnl_primitive_destroy(port->reorder);
    dnnl_memory_destroy(port->outer);
}

void cb_dnnl_route_release(cb_dnnl_route *route)
{
    release_port(&route->src);
    release_port(&route->z);
    release_port(&route->dst);
    for (int i = 0; i < route->arg_count; i++)
        dnnl_memory_destroy(route->args[i].memory);
    dnnl_primitive_destroy(route->convolution);
    dnnl_primitive_destroy(route->epilogue);
    dnnl_primitive_desc_destroy(route->description);
    free(route->packed_filter);
    free(route->packed_bias);
    free(route->epilogue_bias);
    *route = (cb_dnnl_route){0};
}
