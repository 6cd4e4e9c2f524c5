/* An f32 strip kernel on AMX. Each value is the exact sum of three bf16 parts, and a product is that of the six pairs
 * of parts that reach 2^-16 of it. The three that are left out come to about one rounding of f32.
 *
 * AMX takes what is below 2^-126 for zero. So src is scaled up, which overflows from about 10^27, and each channel's
 * weights are scaled to about 1. It suits callers that watch src for such values. */
#ifndef CB_ALGOS_CPU_GEMM_SPLIT_H
#define CB_ALGOS_CPU_GEMM_SPLIT_H

#include "algos/algo.h"
#include "algos/cpu/gemm/strip.h"

/* A step is the words that one product takes. The most are those in all of a strip's segments. */
enum { CB_SPLIT_PARTS = 3, CB_SPLIT_TERMS = 6, CB_SPLIT_STEP_WORDS = 32, CB_SPLIT_MOST_STEPS = 7 };
enum { CB_SPLIT_SRC_EXPONENT = 28 };

/* Its pixels must be evenly spaced, and it neither clamps nor stores part of a vector. A panel's weights go by step,
 * part and vector, in rows that pair word i of the step with word i + 16. Their trailer undoes both scales. */
extern const cb_strip_kernel cb_strip_split; /* x86 only */

static inline bool cb_is_split(const cb_strip_kernel *kernel)
{
    return kernel->products == CB_PRODUCTS_SPLIT;
}

/* NULL where the request rules it out. */
const cb_strip_kernel *cb_split_kernel(const cb_request *request);

/* The count of equal chunks for `words`, which are whole steps. */
int64_t cb_split_chunks(int64_t words);

/* Turns a plainly packed panel into the kernel's. `to` may overlap `plain`. */
void cb_split_panel(const float *plain, int vectors, int64_t words, float *to);

/* For one call. */
double cb_split_strip_cycles(const cb_target *target, int64_t pixels, int64_t words, int64_t channels);

#endif
