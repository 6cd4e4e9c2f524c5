/* What the timer runs ahead of a sample. */

static __device__ unsigned long long now_ns()
{
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

extern "C" __global__ void hold(unsigned long long duration_ns)
{
    const unsigned long long start = now_ns();
    while (now_ns() - start < duration_ns) {
    }
}

struct Ballast {
    uint4 *zeros;
    unsigned long long bytes;
};

/* It reads, so that the L2 is left with clean lines and the next kernel pays for no write-back. */
extern "C" __global__ void evict(Ballast ballast)
{
    unsigned seen = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < ballast.bytes / sizeof(uint4);
         i += gridDim.x * blockDim.x) {
        const uint4 words = ballast.zeros[i];
        seen |= words.x | words.y | words.z | words.w;
    }
    if (seen) /* never, but the compiler must keep the loads */
        ballast.zeros->x = 0;
}
