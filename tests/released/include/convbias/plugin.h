/* Your own kernel as a contestant: bench_convbias --plugin ./mine.so mine onednn --suite resnet50
 * A plug-in needs this header alone, and links to nothing. */
#ifndef CONVBIAS_PLUGIN_H
#define CONVBIAS_PLUGIN_H

#include <convbias/problem.h>

/* Raised only when older plug-ins could no longer work. Fields are added at a struct's end, which its size tells. */
#define CB_PLUGIN_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

/* One layer to compute. It and all that it points to stay valid, at one address, from prepare through release. */
typedef struct {
    size_t size;
    const cb_problem *problem; /* valid, and never CB_MODE_CONV: the filter comes flipped */
    int64_t oh, ow;
    int threads;                /* OpenMP's team has this many, already pinned */
    const char *isa;            /* the most that you may use: generic, neon, avx2, avx512 or amx */
    const char *const *options; /* a value for each of the kernel's options, in their order */

    /* For prepare to set. Several layers are prepared at once, so keep nothing in globals. */
    void *state;
    size_t workspace_bytes;
} cb_kernel_layer;

/* Set as mine:tile=8. The tuner tries every value. */
typedef struct {
    const char *name;
    const char *values; /* as "4|8|16"; the first is the default */
    const char *help;
} cb_kernel_option;

#define CB_DTYPE_BIT(dtype) (1u << (dtype))

/* Start with CB_KERNEL_HEAD. Only name and run are required. Names and values are in lower case. */
typedef struct {
    size_t size;
    uint32_t version;
    const char *name, *summary;
    const char *format;              /* of src, z and dst; NULL means nchw */
    uint32_t dtypes;                 /* a CB_DTYPE_BIT for each type that it takes; 0 means f32 alone */
    const cb_kernel_option *options; /* ends with a NULL name */

    /* NULL to take the layer, or else what the kernel would need. */
    const char *(*declines)(const cb_kernel_layer *layer);
    /* Not timed. Copies or packs the weights, which are gone afterwards. NULL, or why it could not. */
    const char *(*prepare)(cb_kernel_layer *layer, const cb_weights *weights);
    /* Timed. Writes all of dst, and keeps nothing computed from src. Buffers are host memory, aligned to 64 bytes.
     * z is NULL unless the problem has one. The workspace's contents do not last between runs. */
    void (*run)(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace);
    /* Follows prepare, even one that failed. */
    void (*release)(cb_kernel_layer *layer);
} cb_kernel;

#define CB_KERNEL_HEAD .size = sizeof(cb_kernel), .version = CB_PLUGIN_VERSION

/* The one symbol that is looked up. Define it as CB_PLUGIN(&first_kernel, &second_kernel); */
__attribute__((visibility("default"))) extern const cb_kernel *const cb_plugin_kernels[];
#define CB_PLUGIN(...) const cb_kernel *const cb_plugin_kernels[] = {__VA_ARGS__, NULL}

#ifdef __cplusplus
}
#endif

#endif
