/* Choosing among the module's devices. */
#ifndef CB_ALGOS_PORTABLE_DEVICES_H
#define CB_ALGOS_PORTABLE_DEVICES_H

#include "algos/device.h"
#include "algos/portable/gpu.h"

/* CB_DEFAULT_DEVICE is the first that is not a CPU, or else the first. */
cb_status cb_gpu_find(int device, const cb_gpu **gpu);

cb_status cb_gpu_describe(int device, cb_device_info *info);

/* The interface, with the driver of the device that this thread last chose. It opens nothing. */
const char *cb_gpu_version(void);

#endif
