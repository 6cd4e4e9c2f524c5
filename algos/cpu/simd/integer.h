/* A word is the 32 bits that one lane multiplies at once: one f32, or several narrower elements. This says what a word
 * of integers holds, and picks the build of the integer kernels. */
#ifndef CB_ALGOS_CPU_SIMD_INTEGER_H
#define CB_ALGOS_CPU_SIMD_INTEGER_H

#include "algos/cpu/simd/dispatch.h"
#include <convbias/problem.h>

enum { CB_WORD_BYTES = 4 };

/* VNNI or NEON's dot product: four products of bytes in one instruction. */
bool cb_has_byte_dot(cb_isa isa);

bool cb_has_bf16_dot(cb_isa isa);

#if defined(__x86_64__)
#define CB_FOR_EACH_INTEGER(type, name) CB_FOR_EACH_ISA(type, name), name##_vnni
#define CB_FOR_INTEGER(name, isa) (cb_has_byte_dot(isa) ? &name##_vnni : CB_FOR_ISA(name, isa))
#elif defined(__aarch64__)
#define CB_FOR_EACH_INTEGER(type, name) CB_FOR_EACH_ISA(type, name), name##_dotprod
#define CB_FOR_INTEGER(name, isa) (cb_has_byte_dot(isa) ? &name##_dotprod : CB_FOR_ISA(name, isa))
#else
#define CB_FOR_EACH_INTEGER CB_FOR_EACH_ISA
#define CB_FOR_INTEGER CB_FOR_ISA
#endif

/* Likewise for files that convert to bf16, which AVX-512 BF16 does in one instruction. */
#if defined(__x86_64__)
#define CB_FOR_EACH_BF16(type, name) CB_FOR_EACH_ISA(type, name), name##_bf16
#define CB_FOR_BF16(name, isa) (cb_has_bf16_dot(isa) ? &name##_bf16 : CB_FOR_ISA(name, isa))
#else
#define CB_FOR_EACH_BF16 CB_FOR_EACH_ISA
#define CB_FOR_BF16 CB_FOR_ISA
#endif

/* The name of the build that CB_FOR_INTEGER picks. */
const char *cb_integer_isa_name(cb_isa isa);

/* Of one vi_dot, where a multiply-add of f32 is 1. */
double cb_integer_cycles(cb_isa isa);

/* A word holds four bytes, or two bytes extended to 16 bits. Weights are signed. An element of src is its stored byte
 * xor `flip`, which is unsigned except for NEON's dot product, and `zero` is the element that stands for a real 0. So a
 * sum starts from its bias less `zero` times the sum of its weights. */
typedef struct {
    int elems;
    uint8_t flip;
    int32_t zero;
} cb_word_format;

cb_word_format cb_word_format_for(cb_isa isa, cb_dtype dtype, int32_t src_zero_point);

/* Sets element `index` of an array of words, and takes the weight's share of `zero` out of the bias. */
void cb_word_put_weight(const cb_word_format *format, void *words, int64_t index, int8_t weight, uint32_t *bias);

#endif
