/* Descriptors for the bulk tensor copy engine. */
#include "algos/cuda/runtime/driver.h"
#include "algos/cuda/runtime/job.h"

typedef struct {
    CUtensorMapDataType type;
    CUtensorMapSwizzle swizzle;
    void *address;
    cuuint32_t steps[5];
} encoding;

static CUtensorMapDataType element_type(const cb_cuda_tensor_view *view)
{
    static const CUtensorMapDataType types[] = {
        [CB_F32] = CU_TENSOR_MAP_DATA_TYPE_FLOAT32,   [CB_F16] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        [CB_BF16] = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, [CB_S8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
        [CB_U8] = CU_TENSOR_MAP_DATA_TYPE_UINT8,      [CB_S32] = CU_TENSOR_MAP_DATA_TYPE_INT32,
    };
    return view->as_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : types[view->dtype];
}

static encoding encode(const cb_cuda_tensor_view *view)
{
    static const CUtensorMapSwizzle swizzles[] = {
        [0] = CU_TENSOR_MAP_SWIZZLE_NONE,
        [32 / 32] = CU_TENSOR_MAP_SWIZZLE_32B,
        [64 / 32] = CU_TENSOR_MAP_SWIZZLE_64B,
        [128 / 32] = CU_TENSOR_MAP_SWIZZLE_128B,
    };
    encoding e = {
        .type = element_type(view),
        .swizzle = swizzles[view->swizzle_bytes / 32],
        .address = cb_cuda_pointer(view->address),
    };
    for (int i = 0; i < view->rank; i++)
        e.steps[i] = view->steps[i] ? view->steps[i] : 1;
    return e;
}

cb_status cb_cuda_map_tiled(const cb_cuda_tensor_view *view, const uint32_t *box, CUtensorMap *map)
{
    const encoding e = encode(view);
    return CB_CU(cuTensorMapEncodeTiled, map, e.type, view->rank, e.address, view->dims, view->strides_bytes, box,
                 e.steps, CU_TENSOR_MAP_INTERLEAVE_NONE, e.swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

cb_status cb_cuda_map_im2col(const cb_cuda_tensor_view *view, const int *lower_corner, const int *upper_corner,
                             uint32_t channels, uint32_t pixels, CUtensorMap *map)
{
    const encoding e = encode(view);
    return CB_CU(cuTensorMapEncodeIm2col, map, e.type, view->rank, e.address, view->dims, view->strides_bytes,
                 lower_corner, upper_corner, channels, pixels, e.steps, CU_TENSOR_MAP_INTERLEAVE_NONE, e.swizzle,
                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}
