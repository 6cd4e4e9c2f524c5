/* What stands in for a network's other layers. */

struct Span {
    uint4 *words;
    unsigned long long bytes, writes;
};

__device__ unsigned sink;

/* Brings a tensor into the L2, and pushes out what was there. Writing leaves its values as they were. */
extern "C" __global__ void touch_span(Span span)
{
    unsigned seen = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < span.bytes / sizeof(uint4);
         i += gridDim.x * blockDim.x) {
        const uint4 words = span.words[i];
        seen += words.x ^ words.y ^ words.z ^ words.w;
        if (span.writes)
            __stcg(span.words + i, words);
    }
    if (seen == 1) /* seldom, but the compiler must keep the loads */
        sink = seen;
}
