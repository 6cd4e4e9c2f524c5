/* The narrow types' strip kernels, and the copies that stage src for them. */
#ifndef CB_ALGOS_CPU_GEMM_KERNELS_H
#define CB_ALGOS_CPU_GEMM_KERNELS_H

#include "algos/cpu/gemm/strip.h"
#include "algos/cpu/gemm/widen.h"

/* Its start and out are the bits of int32. */
CB_FOR_EACH_INTEGER(const cb_strip_kernel, cb_strip_integer);
extern const cb_strip_kernel cb_strip_integer_int7, cb_strip_s16, cb_strip_bf16; /* x86 only */
extern const cb_strip_kernel cb_strip_f16;                                       /* Arm only; it needs CB_START_LAST */

/* Both add the runs' offset: to each byte of any type, and to each s8 or u8 once it is widened. */
CB_FOR_EACH_ISA(cb_copy_fn, cb_copy_bytes);
CB_FOR_EACH_ISA(cb_copy_fn, cb_widen_to_s16);

#endif
