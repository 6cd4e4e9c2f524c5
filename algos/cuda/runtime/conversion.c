#include "algos/cuda/runtime/conversion.h"

enum { CONVERT_THREADS = 256, TILE_ELEMS = 4096, MAX_TILE_CHANNELS = 64 };
enum { FEW_TILES = 256 }; /* so few do not fill a GPU, and smaller ones end sooner */

static cb_tensor layout_of(const cb_problem *problem, cb_cuda_tensor tensor, cb_format format)
{
    return tensor == CB_CUDA_SRC ? cb_src_tensor(problem, format) : cb_dst_tensor(problem, format);
}

static void define_layout(cb_cuda_kernel *kernel, const char *const names[3], const cb_tensor *tensor)
{
    const int pack = cb_format_pack(tensor->format);
    cb_cuda_define(kernel, names[0], tensor->format == CB_NHWC ? tensor->c : pack);
    cb_cuda_define(kernel, names[1], tensor->group_channels);
    cb_cuda_define(kernel, names[2], cb_round_up(tensor->group_channels, pack));
}

static cb_cuda_kernel kernel_between(const cb_tensor *from, const cb_tensor *to)
{
    const int64_t pixels = from->h * from->w;
    int tile_channels = 1;
    while (tile_channels < cb_min(from->c, MAX_TILE_CHANNELS))
        tile_channels *= 2;
    const int tile_pixels =
        TILE_ELEMS / tile_channels / (from->n * from->c * pixels < (int64_t)FEW_TILES * TILE_ELEMS ? 4 : 1);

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

bool cb_cuda_conversion_kernel(const cb_request *request, cb_format kernel_format, cb_cuda_tensor tensor,
                               cb_cuda_kernel *kernel)
{
    if (request->format == CB_FORMAT_ANY || (tensor == CB_CUDA_Z && !request->problem.z))
        return false;
    const cb_tensor callers = layout_of(&request->problem, tensor, request->format);
    const cb_tensor kernels = layout_of(&request->problem, tensor, kernel_format);
    *kernel = tensor == CB_CUDA_DST ? kernel_between(&kernels, &callers) : kernel_between(&callers, &kernels);
    return !cb_tensor_same_layout(&callers, &kernels);
}

cb_status cb_cuda_conversion_create(cb_cuda_conversion *conversion, const cb_request *request, cb_format kernel_format,
                                    cb_cuda_tensor tensor, const cb_cuda_gpu *gpu)
{
    cb_cuda_kernel kernel;
    if (!cb_cuda_conversion_kernel(request, kernel_format, tensor, &kernel))
        return CB_OK;
    const cb_tensor layout = layout_of(&request->problem, tensor, kernel_format);
    const cb_status status = cb_cuda_buffer_create(&conversion->copy, cb_tensor_bytes(&layout), tensor == CB_CUDA_DST);
    return status ? status : cb_cuda_launch_load(&conversion->launch, &kernel, gpu);
}

void cb_cuda_conversion_release(cb_cuda_conversion *conversion)
{
    cb_cuda_launch_release(&conversion->launch);
    cb_cuda_buffer_release(&conversion->copy);
}

CUdeviceptr cb_cuda_conversion_aim(cb_cuda_conversion *conversion, cb_cuda_tensor tensor, const void *callers)
{
    const CUdeviceptr outer = (uintptr_t)callers, inner = conversion->copy.address;
    const CUdeviceptr inward[] = {outer, inner}, outward[] = {inner, outer};
    cb_cuda_launch_set_argument(&conversion->launch, tensor == CB_CUDA_DST ? outward : inward, sizeof inward);
    return inner ? inner : outer;
}
