/* Finding and opening OpenCL devices. */
#include "algos/portable/opencl/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char cb_gpu_interface[] = "OpenCL";

static const char *error_name(cl_int error)
{
#define NAME(code)                                                                                                     \
    {                                                                                                                  \
        code, #code                                                                                                    \
    }
    static const struct {
        cl_int code;
        const char *name;
    } names[] = {NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE),
                 NAME(CL_OUT_OF_RESOURCES),
                 NAME(CL_OUT_OF_HOST_MEMORY),
                 NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED),
                 NAME(CL_BUILD_PROGRAM_FAILURE),
                 NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
                 NAME(CL_INVALID_COMMAND_QUEUE),
                 NAME(CL_INVALID_WORK_GROUP_SIZE),
                 NAME(CL_INVALID_WORK_ITEM_SIZE)};
#undef NAME
    for (size_t i = 0; i < CB_COUNT(names); i++)
        if (names[i].code == error)
            return names[i].name;
    return "OpenCL error";
}

cb_status cb_opencl_status(cl_int error, const char *action)
{
    if (error == CL_SUCCESS)
        return CB_OK;
    const bool no_memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY;
    return cb_fail(no_memory ? CB_NO_MEMORY : CB_FAILED, "%s: %s (%d)", action, error_name(error), error);
}

/* Reads an unsigned property of any width up to 64 bits, or gives 0. */
static int64_t number_of(cl_device_id device, cl_device_info property)
{
    union {
        cl_uint narrow;
        cl_ulong wide;
    } value = {.wide = 0};
    size_t bytes = 0;
    clGetDeviceInfo(device, property, sizeof value, &value, &bytes);
    return bytes == sizeof value.narrow ? value.narrow : (int64_t)value.wide;
}

/* To free(); NULL on failure. */
static char *text_of(cl_device_id device, cl_device_info property)
{
    size_t bytes = 0;
    clGetDeviceInfo(device, property, 0, NULL, &bytes);
    char *text = cb_alloc(bytes + 1);
    if (text)
        clGetDeviceInfo(device, property, bytes, text, NULL);
    return text;
}

static bool describe(cl_device_id device, cb_gpu *gpu)
{
    const bool has_images = number_of(device, CL_DEVICE_IMAGE_SUPPORT);
    *gpu = (cb_gpu){
        .info = {.is_software = number_of(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU,
                 .memory_bytes = number_of(device, CL_DEVICE_GLOBAL_MEM_SIZE)},
        .compute_units = number_of(device, CL_DEVICE_MAX_COMPUTE_UNITS),
        .max_group_items = number_of(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .local_bytes = number_of(device, CL_DEVICE_LOCAL_MEM_SIZE),
        .max_buffer_bytes = number_of(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .max_image_width = has_images ? number_of(device, CL_DEVICE_IMAGE2D_MAX_WIDTH) : 0,
        .max_image_height = has_images ? number_of(device, CL_DEVICE_IMAGE2D_MAX_HEIGHT) : 0,
    };
    char *name = text_of(device, CL_DEVICE_NAME), *driver = text_of(device, CL_DRIVER_VERSION);
    char *extensions = text_of(device, CL_DEVICE_EXTENSIONS);
    const bool described = name && driver && extensions;
    if (described) {
        snprintf(gpu->info.name, sizeof gpu->info.name, "%s", name);
        snprintf(gpu->driver, sizeof gpu->driver, "OpenCL driver %s", driver);
        gpu->has_half_arithmetic = strstr(extensions, "cl_khr_fp16");
    }
    free(name);
    free(driver);
    free(extensions);
    return described;
}

static bool open_device(cl_device_id device, cb_gpu *gpu, cb_opencl_context *native)
{
    if (!number_of(device, CL_DEVICE_COMPILER_AVAILABLE) || !describe(device, gpu))
        return false;
    cl_int error;
    *native = (cb_opencl_context){.device = device, .context = clCreateContext(NULL, 1, &device, NULL, NULL, &error)};
    if (native->context)
        native->queue = clCreateCommandQueue(native->context, device, CL_QUEUE_PROFILING_ENABLE, &error);
    if (cb_opencl_status(error, "it did not open") != CB_OK) {
        cb_warn("OpenCL device '%s' is left out: %s", gpu->info.name, cb_last_error());
        if (native->context)
            clReleaseContext(native->context);
        return false;
    }
    gpu->native = native;
    return true;
}

int cb_gpu_open_all(cb_gpu gpus[CB_GPU_MAX_DEVICES])
{
    static cb_opencl_context contexts[CB_GPU_MAX_DEVICES];
    cl_platform_id platforms[CB_GPU_MAX_DEVICES];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(CB_COUNT(platforms), platforms, &platform_count) != CL_SUCCESS)
        return 0;
    int count = 0;
    for (cl_uint p = 0; p < platform_count && p < CB_COUNT(platforms); p++) {
        cl_device_id devices[CB_GPU_MAX_DEVICES];
        cl_uint device_count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, CB_COUNT(devices), devices, &device_count) != CL_SUCCESS)
            continue;
        for (cl_uint d = 0; d < device_count && d < CB_COUNT(devices) && count < CB_GPU_MAX_DEVICES; d++)
            count += open_device(devices[d], &gpus[count], &contexts[count]);
    }
    return count;
}
