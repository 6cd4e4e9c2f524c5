#include "algos/cuda/runtime/driver.h"
#include "algos/device.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_SM = 80 };

cb_cuda_functions cb_cuda_driver;

static char why_no_driver[CB_MESSAGE_BYTES];

static const char *error_text(CUresult (*lookup)(CUresult, const char **), CUresult result)
{
    const char *text = NULL;
    return lookup(result, &text) == CUDA_SUCCESS ? text : "unknown error";
}

cb_status cb_cuda_check(CUresult result, const char *function)
{
    if (result == CUDA_SUCCESS)
        return CB_OK;
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return cb_fail(CB_NO_MEMORY, "%s: too little device memory", function);
    return cb_fail(CB_FAILED, "%s: %s (%s)", function, error_text(cb_cuda_driver.cuGetErrorString, result),
                   error_text(cb_cuda_driver.cuGetErrorName, result));
}

void cb_cuda_check_release(CUresult result, const char *function)
{
    static _Thread_local bool warned; /* after a fault, every call fails in the same way */
    if (result != CUDA_SUCCESS && !warned) {
        warned = true;
        cb_warn("%s: %s", function, error_text(cb_cuda_driver.cuGetErrorString, result));
    }
}

static void *find_function(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function && !strcmp(name, "cuEventElapsedTime_v2")) /* CUDA 13's name, which drivers before 12.8 lack */
        function = dlsym(library, "cuEventElapsedTime");
    if (!function)
        snprintf(why_no_driver, sizeof why_no_driver, "the CUDA driver is too old: it lacks %s", name);
    return function;
}

static void open_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) {
        snprintf(why_no_driver, sizeof why_no_driver, "no CUDA driver: %s", dlerror());
        return;
    }
    /* cuda.h renames functions to their current versions, so the name is expanded before it is quoted. */
#define QUOTE(name) #name
#define FIND(name) *(void **)&cb_cuda_driver.name = find_function(library, QUOTE(name));
    CB_CUDA_FUNCTIONS(FIND)
    if (!why_no_driver[0] && CB_CU(cuInit, 0))
        snprintf(why_no_driver, sizeof why_no_driver, "no CUDA device: %s", cb_last_error());
}

static int ordinal(int device)
{
    return device == CB_DEFAULT_DEVICE ? 0 : device;
}

static cb_status find_device(int device, CUdevice *handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    if (why_no_driver[0])
        return cb_fail(CB_DECLINED, "%s", why_no_driver);

    int count = 0;
    const cb_status status = CB_CU(cuDeviceGetCount, &count);
    if (status)
        return status;
    if (ordinal(device) < 0 || ordinal(device) >= cb_min(count, CB_CUDA_MAX_DEVICES))
        return cb_fail(CB_DECLINED, "no CUDA device %d: this machine has %d", ordinal(device), count);
    return CB_CU(cuDeviceGet, handle, ordinal(device));
}

cb_status cb_cuda_describe(int device, cb_device_info *info)
{
    *info = (cb_device_info){.index = ordinal(device)};
    if (cb_cuda_compile_only() && info->index == 0) {
        snprintf(info->name, sizeof info->name, "sm_%s, compiling only", cb_cuda_compile_only());
        info->memory_bytes = INT64_MAX;
        return CB_OK;
    }
    CUdevice handle;
    size_t memory_bytes = 0;
    cb_status status = find_device(device, &handle);
    if (!status)
        status = CB_CU(cuDeviceGetName, info->name, sizeof info->name, handle);
    if (!status)
        status = CB_CU(cuDeviceTotalMem, &memory_bytes, handle);
    info->memory_bytes = (int64_t)memory_bytes;
    return status;
}

cb_status cb_cuda_query(int device, cb_cuda_gpu *gpu)
{
    int major = 0, minor = 0, l2_bytes = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &gpu->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &gpu->shared_bytes},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &l2_bytes},
    };
    CUdevice handle;
    cb_status status = find_device(device, &handle);
    for (size_t i = 0; !status && i < CB_COUNT(wanted); i++)
        status = CB_CU(cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute, handle);
    gpu->sm = major * 10 + minor;
    gpu->l2_bytes = l2_bytes;
    gpu->rates = &cb_hopper_rates;
    if (!status && gpu->sm < OLDEST_SM)
        return cb_fail(CB_DECLINED, "needs compute capability 8.0 or later, and the device has %d.%d", major, minor);
    return status;
}

cb_status cb_cuda_enter(int device)
{
    static _Thread_local CUcontext contexts[CB_CUDA_MAX_DEVICES];
    CUdevice handle;
    cb_status status = find_device(device, &handle);
    if (status)
        return status;
    CUcontext *context = &contexts[ordinal(device)];
    if (!*context && CB_CU(cuDevicePrimaryCtxRetain, context, handle))
        return cb_fail(CB_DECLINED, "cannot use CUDA device %d: %s", ordinal(device), cb_last_error());
    return CB_CU(cuCtxSetCurrent, *context);
}

const char *cb_cuda_compile_only(void)
{
    const char *sm = getenv("CONVBIAS_CUDA_COMPILE_FOR");
    return sm && *sm ? sm : NULL;
}
