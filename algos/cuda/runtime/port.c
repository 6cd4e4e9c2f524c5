#include "algos/cuda/runtime/port.h"

enum { CONVERT_THREADS = 256, TILE_ELEMS = 4096, MAX_TILE_CHANNELS = 64 };

cb_cuda_port_layouts cb_cuda_port_layouts_for(const cb_request *request, cb_format kernel_format,
                                              cb_cuda_port_kind kind)
{
    cb_tensor (*const tensor)(const cb_problem *, cb_format) = kind == CB_CUDA_SRC ? cb_src_tensor : cb_dst_tensor;
    cb_cuda_port_layouts layouts = {
        .exists = kind != CB_CUDA_Z || request->problem.z,
        .is_output = kind == CB_CUDA_DST,
        .outer = tensor(&request->problem, request->format == CB_FORMAT_ANY ? kernel_format : request->format),
        .inner = tensor(&request->problem, kernel_format),
    };
    layouts.converts = layouts.exists && !cb_tensor_same_layout(&layouts.outer, &layouts.inner);
    return layouts;
}

static void define_layout(cb_cuda_kernel *kernel, const char *const names[3], const cb_tensor *tensor)
{
    const int pack = cb_format_pack(tensor->format);
    cb_cuda_define(kernel, names[0], tensor->format == CB_NHWC ? tensor->c : pack);
    cb_cuda_define(kernel, names[1], tensor->group_channels);
    cb_cuda_define(kernel, names[2], cb_round_up(tensor->group_channels, pack));
}

cb_cuda_kernel cb_cuda_conversion_kernel(const cb_cuda_port_layouts *layouts)
{
    const cb_tensor *from = layouts->is_output ? &layouts->inner : &layouts->outer;
    const cb_tensor *to = layouts->is_output ? &layouts->outer : &layouts->inner;
    const int64_t pixels = from->h * from->w;
    int tile_channels = 1;
    while (tile_channels < cb_min(from->c, MAX_TILE_CHANNELS))
        tile_channels *= 2;
    const int tile_pixels = TILE_ELEMS / tile_channels;

    cb_cuda_kernel kernel = cb_cuda_bare_kernel("algos/cuda/runtime/convert.cu", "convert");
    kernel.threads = CONVERT_THREADS;
    kernel.grid[0] = from->n * cb_div_up(from->c, tile_channels) * cb_div_up(pixels, tile_pixels);
    cb_cuda_define(&kernel, "THREADS", CONVERT_THREADS);
    cb_cuda_define(&kernel, "ELEMENT_BYTES", (int64_t)cb_dtype_bytes(from->dtype));
    cb_cuda_define(&kernel, "CHANNELS", from->c);
    cb_cuda_define(&kernel, "PIXELS", pixels);
    cb_cuda_define(&kernel, "TILE_CHANNELS", tile_channels);
    cb_cuda_define(&kernel, "TILE_PIXELS", tile_pixels);
    define_layout(&kernel, (const char *[]){"FROM_PACK", "FROM_GROUP", "FROM_PITCH"}, from);
    define_layout(&kernel, (const char *[]){"TO_PACK", "TO_GROUP", "TO_PITCH"}, to);
    return kernel;
}

cb_status cb_cuda_port_create(cb_cuda_port *port, const cb_cuda_port_layouts *layouts, const cb_cuda_gpu *gpu,
                              CUstream stream)
{
    if (!layouts->exists)
        return CB_OK;
    cb_status status =
        cb_cuda_buffer_create(&port->outer, cb_tensor_bytes(&layouts->outer), layouts->is_output, stream);
    if (status || !layouts->converts)
        return status;

    const cb_cuda_kernel kernel = cb_cuda_conversion_kernel(layouts);
    status = cb_cuda_buffer_create(&port->inner, cb_tensor_bytes(&layouts->inner), layouts->is_output, stream);
    if (!status)
        status = cb_cuda_launch_load(&port->conversion, &kernel, gpu);
    const CUdeviceptr inward[] = {port->outer.address, port->inner.address};
    const CUdeviceptr outward[] = {port->inner.address, port->outer.address};
    return status
               ? status
               : cb_cuda_launch_set_argument(&port->conversion, layouts->is_output ? outward : inward, sizeof inward);
}

void cb_cuda_port_release(cb_cuda_port *port)
{
    cb_cuda_launch_release(&port->conversion);
    cb_cuda_buffer_release(&port->outer);
    cb_cuda_buffer_release(&port->inner);
}

CUdeviceptr cb_cuda_port_address(const cb_cuda_port *port)
{
    return port->inner.bytes ? port->inner.address : port->outer.address;
}
