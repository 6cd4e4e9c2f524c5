#include "algos/portable/devices.h"
#include "algos/device.h"

#include <pthread.h>

static cb_gpu gpus[CB_GPU_MAX_DEVICES];
static int gpu_count;
static _Thread_local const cb_gpu *last_chosen;

static void open_all(void)
{
    gpu_count = cb_gpu_open_all(gpus);
    for (int i = 0; i < gpu_count; i++)
        gpus[i].info.index = i;
}

static int default_device(void)
{
    for (int i = 0; i < gpu_count; i++)
        if (!gpus[i].info.is_software)
            return i;
    return 0;
}

cb_status cb_gpu_find(int device, const cb_gpu **gpu)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_all);
    if (gpu_count == 0)
        return cb_fail(CB_DECLINED, "no %s device was found", cb_gpu_interface);
    const int index = device == CB_DEFAULT_DEVICE ? default_device() : device;
    if (index < 0 || index >= gpu_count)
        return cb_fail(CB_DECLINED, "there is no %s device %d: the last is %d", cb_gpu_interface, index, gpu_count - 1);
    *gpu = last_chosen = &gpus[index];
    return CB_OK;
}

cb_status cb_gpu_describe(int device, cb_device_info *info)
{
    const cb_gpu *gpu;
    const cb_status status = cb_gpu_find(device, &gpu);
    if (status == CB_OK)
        *info = gpu->info;
    return status;
}

const char *cb_gpu_version(void)
{
    return last_chosen ? last_chosen->driver : cb_gpu_interface;
}
