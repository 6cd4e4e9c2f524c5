/* Compiled for each instruction set. */
#include "algos/cpu/gemm/widen.h"
#include "algos/cpu/simd/vec.h"

VEC_INLINE void widen(cb_dtype dtype, cb_runs runs)
{
    const int64_t whole = runs.elems / VEC_LANES * VEC_LANES;
    for (int64_t i = 0; i < runs.count; i++, runs.from += runs.from_stride_bytes, runs.to += runs.to_stride_bytes) {
        float *to = (float *)runs.to;
        for (int64_t at = 0; at < whole; at += VEC_LANES) {
            vf_store(to + at, vf_load_as(dtype, runs.from, at));
            VEC_OPAQUE(at); /* or GCC calls memcpy for each short run */
        }
        if (whole < runs.elems)
            vf_store(to + whole, vf_load_part_as(dtype, runs.from, whole, runs.elems % VEC_LANES));
    }
}

void VEC_NAME(cb_widen_to_f32)(cb_dtype dtype, const cb_runs *runs)
{
    if (dtype == CB_F16)
        widen(CB_F16, *runs);
    else if (dtype == CB_BF16)
        widen(CB_BF16, *runs);
    else
        widen(CB_F32, *runs);
}
