/* What a device back end gives the library and the harness. */
#ifndef CB_ALGOS_DEVICE_H
#define CB_ALGOS_DEVICE_H

#include "algos/algo.h"

typedef struct {
    char name[CB_NAME_BYTES];
    int index;        /* as cb_target.device takes it */
    bool is_software; /* a CPU behind a GPU's interface */
    int64_t memory_bytes;
} cb_device_info;

typedef struct {
    double flops_per_second, bytes_per_second;
} cb_ceilings;

typedef struct {
    double mhz;
    const char *throttled_by; /* NULL, or such as "its power limit" */
} cb_device_clock;

/* A device plan owns its copies of src, z and dst. After CB_FAILED the process should not use the device again. */
struct cb_device_ops {
    /* `device` may be CB_DEFAULT_DEVICE. CB_DECLINED past the last device, or with no driver. */
    cb_status (*describe)(int device, cb_device_info *info);
    /* Copies src and z, and dst too when it is not NULL, so that a checker's poison reaches the device. */
    cb_status (*upload)(cb_plan *plan, const cb_buffers *host);
    /* Runs `repeats` times back to back, waits, and gives the device's own time for one run. When `cold`, its cache is
     * evicted before each run, outside that time. */
    cb_status (*time)(cb_plan *plan, int repeats, bool cold, double *seconds);
    /* `overran` tells whether a guard band around the device's dst or workspace has changed. */
    cb_status (*download)(cb_plan *plan, void *dst, bool *overran);
    /* Optional: measures the arithmetic peak for the request's type and `math`, and the memory bandwidth. */
    cb_status (*ceilings)(const cb_request *request, cb_ceilings *ceilings);
    /* Optional: the clock of the multiprocessors right now. False when the driver does not tell. */
    bool (*clock)(int device, cb_device_clock *clock);
};

#endif
