/* OpenCL C's side of the kernels in algos/portable: types, operands, loads and stores. gles/dialect.comp is its twin.
 * The host defines each operand's element type, and whether it is an image. */

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

/* `real` is the type of the sums. */
#if HALF_SUMS
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define real half
#define read_image read_imageh
#elif INTEGER
#define real int
#else
#define real float
#define read_image read_imagef
#endif
#define real4 JOIN(real, 4)

#define INT3(x, y, z) ((int3)(x, y, z))
#define REAL4(x, y, z, w) ((real4)(x, y, z, w))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))
#define TO_REAL(x) ((real)(x))
#define TO_REAL4(x) ((real4)(x))
#define TO_FLOAT4(x) convert_float4(x)
#define KEEP_NAN(x, otherwise) select(otherwise, x, isnan(x))

#define OUT
#define INOUT
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP_ID ((int)get_group_id(0))
#define LOCAL_ID ((int)(get_local_id(0) % GROUP_ITEMS)) /* tells the compiler the range */

/* Texels and elements of a buffer, as load_TYPE, store_TYPE, load_one_TYPE and store_one_TYPE. */
#define ACCESSORS(type)                                                                                                \
    real4 load_##type(global const type *from, int i)                                                                  \
    {                                                                                                                  \
        return JOIN(convert_, real4)(((global const type##4 *)from)[i]);                                               \
    }                                                                                                                  \
    real load_one_##type(global const type *from, int i)                                                               \
    {                                                                                                                  \
        return from[i];                                                                                                \
    }                                                                                                                  \
    void store_##type(global type *to, int i, real4 value)                                                             \
    {                                                                                                                  \
        ((global type##4 *)to)[i] = convert_##type##4(value);                                                          \
    }                                                                                                                  \
    void store_one_##type(global type *to, int i, real value)                                                          \
    {                                                                                                                  \
        to[i] = value;                                                                                                 \
    }

#if INTEGER
ACCESSORS(char)
ACCESSORS(uchar)
ACCESSORS(int)
#else
ACCESSORS(float)

real4 load_half(global const half *from, int i)
{
#if HALF_SUMS
    return ((global const half4 *)from)[i];
#else
    const uint2 bits = ((global const uint2 *)from)[i]; /* one access, where vload_half4 may make four */
    return vload_half4(0, (const half *)&bits);
#endif
}

void store_half(global half *to, int i, float4 value)
{
    uint2 bits;
    vstore_half4_rte(value, 0, (half *)&bits);
    ((global uint2 *)to)[i] = bits;
}

#define load_one_half(from, i) vload_half(i, from)
#define store_one_half(to, i, value) vstore_half_rte(value, i, to)
#endif

/* An image has the packs side by side and the batch's images one below another. */
#if SRC_IMAGE || DST_IMAGE
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
#define PLACE(pixel, pack, packs, height, width)                                                                       \
    ((int2)((pixel).x + (pack) * (width), (pixel).y + (pixel).z * (height)))
#else
#define PLACE TEXEL_INDEX
#endif

/* A load through a restrict pointer may be moved past a barrier. */
#if PREFETCHES
#define UNALIASED
#else
#define UNALIASED restrict
#endif

#if SRC_IMAGE
#define SRC_PARAMETER read_only image2d_t src
#define LOAD_SRC(place) read_image(src, nearest, place)
#else
#define SRC_PARAMETER global const SRC_TYPE *UNALIASED src
#define LOAD_SRC(place) JOIN(load_, SRC_TYPE)(src, place)
#define LOAD_SRC_ELEMENT(i) JOIN(load_one_, SRC_TYPE)(src, i)
#endif

#if WEIGHTS_IMAGE
#define WEIGHTS_PARAMETER read_only image2d_t weights
#define LOAD_WEIGHTS(tile, step, i) read_image(weights, nearest, (int2)(step, (tile)*STEP_TEXELS + (i)))
#else
#define WEIGHTS_PARAMETER global const WEIGHTS_TYPE *UNALIASED weights
#define LOAD_WEIGHTS(tile, step, i) JOIN(load_, WEIGHTS_TYPE)(weights, ((tile)*s.steps + (step)) * STEP_TEXELS + (i))
#define CHANNEL_OFFSET(channel) weights[channel]
#endif

#if Z_IMAGE
#define Z_PARAMETER read_only image2d_t z
#define LOAD_Z(place) read_image(z, nearest, place)
#else
#define Z_PARAMETER global const DST_TYPE *restrict z
#define LOAD_Z(place) JOIN(load_, DST_TYPE)(z, place)
#endif

#if DST_IMAGE
#define DST_PARAMETER write_only image2d_t dst
#define STORE_DST(place, value) write_imagef(dst, place, value)
#else
#define DST_PARAMETER global DST_TYPE *restrict dst
#define STORE_DST(place, value) JOIN(store_, DST_TYPE)(dst, place, value)
#define STORE_DST_ELEMENT(i, value) JOIN(store_one_, DST_TYPE)(dst, i, value)
#endif

#define LOAD_SRC_OR_ZERO(exists, place) ((exists) ? LOAD_SRC(place) : TO_REAL4(0))
#define LOAD_BIAS(i) JOIN(load_, BIAS_TYPE)(bias, i)

/* In the order of cb_gpu_slot. */
#define PARAMETERS                                                                                                     \
    SRC_PARAMETER, DST_PARAMETER, WEIGHTS_PARAMETER, global const BIAS_TYPE *restrict bias, Z_PARAMETER,               \
        global const float4 *restrict scales, const cb_kernel_sizes s
#define ARGUMENTS src, dst, weights, bias, z, scales, s
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_ITEMS, 1, 1))) void entry(PARAMETERS)
