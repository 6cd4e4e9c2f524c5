/* The GPU's clock, from NVML. That library comes with the driver, and its header with few toolkits. */
#include "algos/cuda/runtime/job_state.h"
#include "algos/device.h"
#include <dlfcn.h>
#include <stdio.h>

enum { NVML_CLOCK_SM = 1, PCI_ADDRESS_BYTES = 32 };

typedef int nvml_init_fn(void);
typedef int nvml_find_fn(const char *pci_address, void **gpu);
typedef int nvml_clock_fn(void *gpu, int type, unsigned *mhz);
typedef int nvml_reasons_fn(void *gpu, unsigned long long *reasons);

/* NVML's other reasons are idleness and the owner's own settings. */
static const char *throttle_cause(unsigned long long reasons)
{
    enum { POWER_CAP = 0x4, SLOWDOWN = 0x8, THERMAL = 0x20 | 0x40, POWER_BRAKE = 0x80 };
    return reasons & THERMAL                     ? "its temperature"
           : reasons & (POWER_CAP | POWER_BRAKE) ? "its power limit"
           : reasons & SLOWDOWN                  ? "its hardware"
                                                 : NULL;
}

/* NVML numbers the GPUs in its own way. */
static bool find_pci_address(int device, char address[PCI_ADDRESS_BYTES])
{
    CUdevice handle = 0;
    int domain = 0, bus = 0, slot = 0;
    if (CB_CU(cuDeviceGet, &handle, (int)cb_max(device, 0)) ||
        CB_CU(cuDeviceGetAttribute, &domain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, handle) ||
        CB_CU(cuDeviceGetAttribute, &bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, handle) ||
        CB_CU(cuDeviceGetAttribute, &slot, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, handle))
        return false;
    snprintf(address, PCI_ADDRESS_BYTES, "%08x:%02x:%02x.0", domain, bus, slot);
    return true;
}

bool cb_cuda_clock(int device, cb_device_clock *clock)
{
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW), *gpu = NULL;
    if (!nvml)
        return false;
    nvml_init_fn *init = dlsym(nvml, "nvmlInit_v2");
    nvml_find_fn *find = dlsym(nvml, "nvmlDeviceGetHandleByPciBusId_v2");
    nvml_clock_fn *read_clock = dlsym(nvml, "nvmlDeviceGetClockInfo");
    nvml_reasons_fn *read_reasons = dlsym(nvml, "nvmlDeviceGetCurrentClocksThrottleReasons");
    char address[PCI_ADDRESS_BYTES];
    unsigned mhz = 0;
    unsigned long long reasons = 0;
    if (!init || !find || !read_clock || init() || !find_pci_address(device, address) || find(address, &gpu) ||
        read_clock(gpu, NVML_CLOCK_SM, &mhz))
        return false;
    if (read_reasons)
        read_reasons(gpu, &reasons);
    *clock = (cb_device_clock){.mhz = mhz, .throttled_by = throttle_cause(reasons)};
    return true;
}
