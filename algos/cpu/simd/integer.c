#include "algos/cpu/simd/integer.h"

bool cb_has_byte_dot(cb_isa isa)
{
    return isa == CB_ISA_NEON ? cb_cpu_has(CB_NEON_DOT) : isa >= CB_ISA_AVX512 && cb_cpu_has(CB_AVX512_VNNI);
}

bool cb_has_bf16_dot(cb_isa isa)
{
    return isa >= CB_ISA_AVX512 && cb_cpu_has(CB_AVX512_BF16);
}

const char *cb_integer_isa_name(cb_isa isa)
{
    if (!cb_has_byte_dot(isa))
        return cb_vector_isa_name(isa);
    return isa == CB_ISA_NEON ? "neon-dotprod" : "avx512-vnni";
}

/* Without an extension it is a multiplication and an addition, which most AVX2 cores partly overlap. */
double cb_integer_cycles(cb_isa isa)
{
    return cb_has_byte_dot(isa) ? 1 : isa == CB_ISA_AVX2 ? 1.3 : 2;
}

cb_word_format cb_word_format_for(cb_isa isa, cb_dtype dtype, int32_t src_zero_point)
{
    const bool wants_signed = isa == CB_ISA_NEON && cb_has_byte_dot(isa);
    const int32_t shift = wants_signed == (dtype == CB_S8) ? 0 : wants_signed ? -128 : 128;
    return (cb_word_format){
        .elems = cb_has_byte_dot(isa) ? 4 : 2, .flip = shift & 0x80, .zero = src_zero_point + shift};
}

void cb_word_put_weight(const cb_word_format *format, void *words, int64_t index, int8_t weight, uint32_t *bias)
{
    if (format->elems == CB_WORD_BYTES)
        ((int8_t *)words)[index] = weight;
    else
        ((int16_t *)words)[index] = (int16_t)weight;
    *bias -= (uint32_t)(format->zero * weight);
}
