/* What an algorithm is prepared for. */
#ifndef CB_ALGOS_MACHINE_TARGET_H
#define CB_ALGOS_MACHINE_TARGET_H

#include "layouts/support/base.h"

/* On x86 each of avx2, avx512 and amx includes those before it. */
typedef enum { CB_ISA_GENERIC, CB_ISA_NEON, CB_ISA_AVX2, CB_ISA_AVX512, CB_ISA_AMX } cb_isa;

extern const char *const cb_isa_names[];

enum { CB_MAX_THREADS = 1024, CB_DEFAULT_DEVICE = -1 };

typedef struct cb_model cb_model;

typedef struct {
    cb_isa isa; /* one that this CPU runs */
    int threads;
    int64_t l1_bytes, l2_bytes, l3_bytes; /* the data caches that one core sees */
    const cb_model *model;
    int device; /* in the back end's own numbering */
} cb_target;

/* This CPU at its best, on one thread. */
cb_target cb_target_here(void);

bool cb_isa_runs_here(cb_isa isa);
/* Asks Linux, which keeps the tiles from a process until it does. */
bool cb_amx_is_granted(void);
/* The best instruction set of this CPU that is not above `ceiling`. */
cb_isa cb_isa_capped(cb_isa ceiling);

/* The extensions that matter to convolutions. */
typedef enum {
    CB_AVX2,
    CB_AVX_VNNI,
    CB_AVX512,
    CB_AVX512_VNNI,
    CB_AVX512_BF16,
    CB_AMX,
    CB_NEON,
    CB_NEON_DOT,
    CB_NEON_FP16,
    CB_NEON_I8MM,
    CB_SVE2,
    CB_SME2,
    CB_FEATURE_COUNT
} cb_feature;

bool cb_cpu_has(cb_feature feature);
/* Those of this CPU, split by spaces. */
const char *cb_cpu_features(void);
/* On x86 its vendor, family, model and widest vectors, as "AuthenticAMD-25-1-avx2". On Arm its implementer and part. */
const char *cb_cpu_id(void);

#endif
