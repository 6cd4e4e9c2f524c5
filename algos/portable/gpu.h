/* What the shared code needs of a GPU interface. The opencl and gles modules each implement it, and each link their own
 * copy of this folder. Any thread may call these functions. */
#ifndef CB_ALGOS_PORTABLE_GPU_H
#define CB_ALGOS_PORTABLE_GPU_H

#include "algos/algo.h"
#include "algos/device.h"
#include "algos/portable/sizes.h"
#include "layouts/support/embedded.h"

enum { CB_GPU_MAX_DEVICES = 32 };

/* It stays open until the process ends. */
typedef struct {
    cb_device_info info;
    char driver[CB_NAME_BYTES];
    int64_t compute_units, max_group_items, local_bytes, max_buffer_bytes;
    int64_t max_image_width, max_image_height; /* 0 without images */
    bool has_half_arithmetic;
    void *native;
} cb_gpu;

/* An image of width x height texels, or else a buffer, which has a guard band on either side of its `bytes`. */
typedef struct {
    cb_dtype dtype;
    size_t bytes;
    int64_t width, height;
    void *native;
} cb_gpu_memory;

typedef enum {
    CB_SLOT_SRC,
    CB_SLOT_DST,
    CB_SLOT_WEIGHTS,
    CB_SLOT_BIAS,
    CB_SLOT_Z,
    CB_SLOT_SCALES,
    CB_SLOT_COUNT
} cb_gpu_slot;

/* A kernel with everything it runs on. */
typedef struct {
    const cb_gpu_memory *operands[CB_SLOT_COUNT]; /* NULL where unused */
    cb_kernel_sizes sizes;
    int64_t groups, group_items;
    void *native;
} cb_gpu_kernel;

/* "OpenCL" or "GLES". */
extern const char cb_gpu_interface[];
/* sizes.h, the dialect and common.kernel, then the kernels. */
extern const cb_embedded cb_gpu_sources[];

/* Opens every device that can run the kernels, and returns how many. It is called once. */
int cb_gpu_open_all(cb_gpu gpus[CB_GPU_MAX_DEVICES]);

/* These two set `native` from the other fields. An image may be given its `texels`. Releasing is safe even if they
 * failed, or were never called. */
cb_status cb_gpu_allocate(const cb_gpu *gpu, cb_gpu_memory *memory, const void *texels);
/* CB_DECLINED, with the driver's words, when the program does not build or the device refuses the work-group. */
cb_status cb_gpu_build(const cb_gpu *gpu, cb_gpu_kernel *kernel, const char *source);
void cb_gpu_release_memory(const cb_gpu *gpu, cb_gpu_memory *memory);
void cb_gpu_release_kernel(const cb_gpu *gpu, cb_gpu_kernel *kernel);

/* For buffers. The offset is negative in the first guard band. */
cb_status cb_gpu_write(const cb_gpu *gpu, const cb_gpu_memory *to, int64_t offset_bytes, const void *from,
                       size_t bytes);
cb_status cb_gpu_read(const cb_gpu *gpu, const cb_gpu_memory *from, int64_t offset_bytes, void *to, size_t bytes);

/* Runs the kernels in order, on the memory that their operands have now, `repeats` times over, waits, and gives the
 * device's time for all of it. */
cb_status cb_gpu_run(const cb_gpu *gpu, const cb_gpu_kernel *kernels, int count, int repeats, double *seconds);

#endif
