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

enum {
    CB_DEVICE_GUARD_BYTES = 16384, /* a multiple of every driver's alignment for a part of a buffer */
    CB_DEVICE_SCRATCH_BUFFERS = 4
};

/* Memory on a device. With no bytes it is absent. */
typedef struct {
    union {
        unsigned long long address; /* CUDA's */
        void *native;               /* any other back end's handle */
    };
    size_t bytes;
    bool is_guarded; /* it has room for a band of CB_DEVICE_GUARD_BYTES on either side */
} cb_device_buffer;

/* src, z and dst on a device. They serve every plan that has the same interface, device and layouts. */
typedef struct {
    const cb_device_ops *ops;
    int device;
    cb_device_buffer src, z, dst;
} cb_device_tensors;

/* A plan owns its weights and scratch memory, and its caller the tensors. `device` may be CB_DEFAULT_DEVICE. All but
 * enqueue wait for the device. After CB_FAILED the process should not use the device again. */
struct cb_device_ops {
    const char *interface; /* back ends with the same one can use each other's buffers */
    /* CB_DECLINED past the last device, or with no driver. */
    cb_status (*describe)(int device, cb_device_info *info);

    /* Sets the address or handle from the other fields. Release follows even when it fails. */
    cb_status (*allocate)(int device, cb_device_buffer *buffer);
    void (*release)(int device, cb_device_buffer *buffer);
    /* The offset is negative in the first guard band. */
    cb_status (*write)(int device, const cb_device_buffer *to, int64_t offset_bytes, const void *from, size_t bytes);
    cb_status (*read)(int device, const cb_device_buffer *from, int64_t offset_bytes, void *to, size_t bytes);

    /* Gives `time` its tensors, each time that they have been written. When `is_poisoned`, so is any copy of dst that
     * the plan keeps. */
    cb_status (*attach)(cb_plan *plan, const cb_device_tensors *tensors, bool is_poisoned);
    /* Runs `repeats` times back to back, and gives the device's own time for one run. When `cold`, its cache is evicted
     * before each run, outside that time. */
    cb_status (*time)(cb_plan *plan, int repeats, bool cold, double *seconds);
    /* For a plug-in, which is not trusted to do its work again on a src that it has seen. As `time`, but as if every
     * run had a new src, made from `key`. The last one's src and dst are left in the tensors. */
    cb_status (*time_on_new_src)(cb_plan *plan, uint64_t key, int repeats, bool cold, double *seconds);
    /* Optional, once it has run: NULL, or why its runs are timed by the host's clock and not as a graph. */
    const char *(*why_uncaptured)(const cb_plan *plan);
    /* Optional: what `time` leaves to do before dst can be read. */
    cb_status (*finish)(cb_plan *plan);
    /* Optional: fills in the guarded buffers of its own that the plan writes, and leaves the rest absent. */
    void (*scratch)(const cb_plan *plan, cb_device_buffer buffers[CB_DEVICE_SCRATCH_BUFFERS]);
    /* Optional, where a buffer is an address: puts one run on the stream, and neither waits nor allocates. */
    cb_status (*enqueue)(cb_plan *plan, const cb_buffers *on_device);

    /* Optional: measures the arithmetic peak for the request's type and `math`, and the memory bandwidth. */
    cb_status (*ceilings)(const cb_request *request, cb_ceilings *ceilings);
    /* Optional: the clock of the multiprocessors right now. False when the driver does not tell. */
    bool (*clock)(int device, cb_device_clock *clock);
    /* Optional: how much longer a run takes as a layer of a network, whose other layers pass `other_bytes` through the
     * cache between two of its runs, and leave src there. */
    cb_status (*delay_in_network)(cb_plan *plan, int64_t other_bytes, double *seconds);
    /* Optional: the time to bring src and z from `format` to the plan's layouts, and dst back; or, if that is known to
     * be less, how much longer the algorithm would take in `format`. */
    cb_status (*time_relayout)(cb_plan *plan, cb_format format, double *seconds);
};

/* For the plan's device and layouts. Release follows even when it fails. */
cb_status cb_device_tensors_create(const cb_plan *plan, cb_device_tensors *tensors);
void cb_device_tensors_release(cb_device_tensors *tensors);

/* Copies src and z, and dst too when it is not NULL, so that a checker's poison reaches the device. */
cb_status cb_device_upload(cb_plan *plan, const cb_device_tensors *tensors, const cb_buffers *host);
cb_status cb_device_download(cb_plan *plan, const cb_device_tensors *tensors, void *dst);

/* Fill the bands around dst and the plan's scratch memory, and tell whether one has changed since. */
cb_status cb_device_guard(const cb_plan *plan, const cb_device_tensors *tensors);
cb_status cb_device_inspect(const cb_plan *plan, const cb_device_tensors *tensors, bool *overran);

#endif
