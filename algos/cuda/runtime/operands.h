/* The argument of a kernel. Both the host's C and the kernels include this. */
#ifndef CB_ALGOS_CUDA_RUNTIME_OPERANDS_H
#define CB_ALGOS_CUDA_RUNTIME_OPERANDS_H

#ifdef __CUDACC__
typedef void *cb_cuda_address;
#else
typedef unsigned long long cb_cuda_address;
#endif

typedef struct {
    cb_cuda_address src, filter, z, dst, workspace;
    /* For each channel, a float, or an int32 for integer types. When full, in its own type and dst's layout. */
    cb_cuda_address bias;
    cb_cuda_address scales; /* integer types: src's scale times the filter's, a float for each channel */
    float dst_scale, inverse_dst_scale;
    int src_zero_point, dst_zero_point;
} cb_cuda_operands;

#endif
