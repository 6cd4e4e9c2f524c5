/* GLSL ES's side of the kernels in algos/portable: types, operands, loads and stores. opencl/dialect.cl is its twin. */

/* NVIDIA otherwise leaves long loops over a tile rolled, and the tile in memory. Others ignore it. */
#pragma optionNV(unroll all)

layout(local_size_x = GROUP_ITEMS) in;

#define real float
#define real4 vec4
#define float4 vec4
#define int3 ivec3

#define INT3 ivec3
#define REAL4 vec4
#define TO_INT int
#define TO_UINT uint
#define TO_REAL float
#define TO_REAL4 vec4
#define TO_FLOAT4 vec4
#define KEEP_NAN(x, otherwise) mix(otherwise, x, isnan(x))

#define OUT out
#define INOUT inout
#define UNROLLED
#define ROLLED
#define BARRIER memoryBarrierShared(), barrier()
#define GROUP_ID int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define LOCAL_ID int(gl_LocalInvocationID.x)

uint mul_hi(uint a, uint b)
{
    uint high, low;
    umulExtended(a, b, high, low);
    return high;
}

/* Halves are packed two to a word. */
#if HALF_STORAGE
#define stored4 uvec2
#define stored_word uint
#define LOAD_SRC_ELEMENT(i) unpackHalf2x16(src[(i) / 2])[(i) % 2]

vec4 decode(uvec2 words)
{
    return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
}

uvec2 encode(vec4 value)
{
    return uvec2(packHalf2x16(value.xy), packHalf2x16(value.zw));
}
#else
#define stored4 vec4
#define stored_word float
#define LOAD_SRC_ELEMENT(i) src[i]
#define decode vec4
#define encode vec4
#endif

#if READS_ELEMENTS
#define src_unit stored_word
#else
#define src_unit stored4
#endif
#if WRITES_ELEMENTS
#define dst_unit stored_word
#else
#define dst_unit stored4
#endif
#if CONVERTS
#define weights_unit int
#else
#define weights_unit stored4
#endif

/* Bound as cb_gpu_slot numbers them. A device need offer only four blocks, so none is declared in vain. */
/* clang-format off */
layout(std140, binding = 0) uniform Sizes { cb_kernel_sizes s; };
layout(std430, binding = 0) restrict readonly buffer Src { src_unit src[]; };
layout(std430, binding = 1) restrict buffer Dst { dst_unit dst[]; };
layout(std430, binding = 2) restrict readonly buffer Weights { weights_unit weights[]; };
#if HAS_BIAS
layout(std430, binding = 3) restrict readonly buffer Bias { stored4 bias[]; };
#endif
#if HAS_Z
layout(std430, binding = 4) restrict readonly buffer Z { stored4 z[]; };
#endif
/* clang-format on */

#if WRITES_ELEMENTS
void store_element(int i, float value)
{
#if HALF_STORAGE
    /* Another invocation may own the word's other half, so this flips only the bits of ours that differ. */
    uint shift = uint(i % 2) * 16u;
    uint change = (packHalf2x16(vec2(value, 0.0)) ^ (dst[i / 2] >> shift)) & 0xffffu;
    atomicXor(dst[i / 2], change << shift);
#else
    dst[i] = value;
#endif
}
#endif

#define PLACE TEXEL_INDEX
#define LOAD_SRC(place) decode(src[place])
#define LOAD_WEIGHTS(tile, step, i) decode(weights[((tile)*s.steps + (step)) * STEP_TEXELS + (i)])
#define LOAD_BIAS(i) decode(bias[i])
#define LOAD_Z(place) decode(z[place])
#define CHANNEL_OFFSET(channel) weights[channel]
#define STORE_DST(place, value) dst[place] = encode(value)
#define STORE_DST_ELEMENT store_element

#if !READS_ELEMENTS
/* A load under a condition becomes a branch, and such loads do not overlap. */
vec4 LOAD_SRC_OR_ZERO(bool exists, int place)
{
    vec4 texel = LOAD_SRC(exists ? place : 0);
    return exists ? texel : vec4(0);
}
#endif

/* Operands are global here. */
#define PARAMETERS cb_kernel_sizes s
#define ARGUMENTS s
#define KERNEL void main()
