/* The kernels of cuda.direct, and the tile that each is compiled for. */
#ifndef CB_ALGOS_CUDA_DIRECT_TILE_H
#define CB_ALGOS_CUDA_DIRECT_TILE_H

#include "algos/cuda/direct/phases.h"
#include "algos/cuda/runtime/job.h"

/* The options of the same names. */
typedef struct {
    int channels, across, width, height, images, warps, resident;
} cb_direct_tile;

enum { CB_DIRECT_TILE_FIELDS = sizeof(cb_direct_tile) / sizeof(int), CB_DIRECT_MOST_VALUES = 12 };

typedef struct {
    const cb_problem *layer;
    cb_problem problem; /* the kernel's view of it */
    cb_format format;   /* that the kernel reads and writes */
    const cb_cuda_gpu *gpu;
    bool sums_in_f16;
} cb_direct_task;

typedef struct {
    const char *name, *file, *entry;
    cb_format format;
    /* Optional: whether it also works in nchw, for a caller who has that. */
    bool (*takes_planes)(const cb_problem *problem);
    /* Optional. NULL, or what the kernel would need. */
    const char *(*declines)(const cb_problem *problem);
    /* The plain problem that its tiles cover. */
    cb_problem (*view)(const cb_problem *layer);
    /* For each field of the tile, the values to search, ended by 0. A width, height or number of images is a limit,
     * under which the extent is cut into equal parts. */
    int values[CB_DIRECT_TILE_FIELDS][CB_DIRECT_MOST_VALUES];
    /* A rough time, by which tiles are ranked; INFINITY when the tile does not fit the problem or the device. */
    double (*cycles)(const cb_direct_task *task, const cb_direct_tile *tile);
    /* Sets the grid, the shared memory and the kernel's own constants. */
    void (*configure)(const cb_direct_task *task, const cb_direct_tile *tile, cb_cuda_kernel *kernel);
    /* Lays out the layer's own filter as the kernel reads it, in memory to free(). */
    void *(*pack)(const cb_problem *problem, const cb_direct_tile *tile, const void *filter, size_t *bytes);
} cb_direct_kernel;

extern const cb_direct_kernel cb_direct_fma, cb_direct_mma, cb_direct_toeplitz;

/* Tiles that cover dst's pixels. To a tile, each slice of dst is an image. */
int64_t cb_direct_tile_count(const cb_problem *problem, const cb_direct_tile *tile);
/* Rows and columns of src under a tile. */
int64_t cb_direct_patch_h(const cb_problem *problem, const cb_direct_tile *tile);
int64_t cb_direct_patch_w(const cb_problem *problem, const cb_direct_tile *tile);

/* What a kernel asks of the device. */
typedef struct {
    int64_t blocks, shared_bytes, registers; /* shared memory for a block, and registers for a thread */
    /* For one warp, over its life: instructions, passes through the L1 or shared memory, matrix products, and the
     * times that it must wait for a load. */
    double instructions, l1_passes, products, waits;
    double l2_bytes, turns; /* for a block: what it reads and writes, and how many tiles it takes */
} cb_direct_demand;

/* As cb_direct_kernel.cycles. */
double cb_direct_cycles(const cb_direct_task *task, const cb_direct_tile *tile, const cb_direct_demand *demand,
                        const cb_direct_prices *prices);

#endif
