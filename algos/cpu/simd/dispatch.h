/* Choosing among the builds of a kernel file. Each build defines VEC_NAME(name), which its header declares with
 * CB_FOR_EACH_ISA(type, name), and a driver picks with CB_FOR_ISA(name, isa). */
#ifndef CB_ALGOS_CPU_SIMD_DISPATCH_H
#define CB_ALGOS_CPU_SIMD_DISPATCH_H

#include "algos/machine/target.h"
#include "layouts/tensor.h"

#if defined(__x86_64__)
#define CB_FOR_EACH_ISA(type, name) extern type name##_generic, name##_avx2, name##_avx512
#define CB_FOR_ISA(name, isa)                                                                                          \
    ((isa) >= CB_ISA_AVX512 ? &name##_avx512 : (isa) == CB_ISA_AVX2 ? &name##_avx2 : &name##_generic)
#elif defined(__aarch64__)
#define CB_FOR_EACH_ISA(type, name) extern type name##_generic, name##_neon
#define CB_FOR_ISA(name, isa) ((isa) == CB_ISA_NEON ? &name##_neon : &name##_generic)
#else
#define CB_FOR_EACH_ISA(type, name) extern type name##_generic
#define CB_FOR_ISA(name, isa) ((void)(isa), &name##_generic)
#endif

/* Floats in a vector. */
static inline int cb_lanes(cb_isa isa)
{
    return isa >= CB_ISA_AVX512 ? 16 : isa == CB_ISA_AVX2 ? 8 : 4;
}

/* The format whose pack is one vector. */
static inline cb_format cb_vector_format(cb_isa isa)
{
    return isa >= CB_ISA_AVX512 ? CB_NCHW1616 : isa == CB_ISA_AVX2 ? CB_NCHW88 : CB_NCHW44;
}

/* The name of the build that CB_FOR_ISA picks. */
static inline const char *cb_vector_isa_name(cb_isa isa)
{
    return cb_isa_names[isa == CB_ISA_AMX ? CB_ISA_AVX512 : isa];
}

#endif
