#include "algos/simd/peak.h"

double cb_peak_fma(cb_isa isa, cb_dtype dtype, int64_t iterations)
{
    (void)dtype;
    return CB_FOR_ISA(cb_fma_loop, isa)(iterations);
}

void cb_stream_read(cb_isa isa, const void *memory, size_t bytes)
{
    CB_FOR_ISA(cb_read_loop, isa)(memory, bytes);
}
