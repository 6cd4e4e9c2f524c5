/* src, z or dst on the device: in the caller's layout and, if the kernels want another, in theirs too. */
#ifndef CB_ALGOS_CUDA_RUNTIME_PORT_H
#define CB_ALGOS_CUDA_RUNTIME_PORT_H

#include "algos/cuda/runtime/buffer.h"
#include "algos/cuda/runtime/launch.h"

typedef enum { CB_CUDA_SRC, CB_CUDA_Z, CB_CUDA_DST, CB_CUDA_PORT_COUNT } cb_cuda_port_kind;

typedef struct {
    bool exists, is_output, converts;
    cb_tensor outer, inner; /* the caller's, and the kernels' */
} cb_cuda_port_layouts;

typedef struct {
    cb_cuda_buffer outer, inner; /* inner is absent, and the conversion not loaded, when the layouts are the same */
    cb_cuda_launch conversion;
} cb_cuda_port;

cb_cuda_port_layouts cb_cuda_port_layouts_for(const cb_request *request, cb_format kernel_format,
                                              cb_cuda_port_kind kind);
cb_cuda_kernel cb_cuda_conversion_kernel(const cb_cuda_port_layouts *layouts);

/* Fills in a zeroed port. Release follows even when it fails. */
cb_status cb_cuda_port_create(cb_cuda_port *port, const cb_cuda_port_layouts *layouts, const cb_cuda_gpu *gpu,
                              CUstream stream);
void cb_cuda_port_release(cb_cuda_port *port);

/* What the kernels are given. */
CUdeviceptr cb_cuda_port_address(const cb_cuda_port *port);

#endif
