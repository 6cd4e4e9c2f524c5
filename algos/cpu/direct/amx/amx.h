/* The paths of `direct` on Intel's matrix unit: for bf16, s8 and u8, and for f32 by split products. x86 only. */
#ifndef CB_ALGOS_CPU_DIRECT_AMX_AMX_H
#define CB_ALGOS_CPU_DIRECT_AMX_AMX_H

#include "algos/cpu/path.h"

extern const cb_path cb_amx_path, cb_split_path;

/* As cb_peak_fma, once AMX is granted. */
double cb_amx_peak(cb_dtype dtype, int64_t iterations);

#endif
