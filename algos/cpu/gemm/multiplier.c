#include "algos/cpu/gemm/multiplier.h"

#include "algos/cpu/gemm/kernels.h"
#include "algos/cpu/gemm/phases.h"
#include "algos/machine/model.h"
#include <string.h>

static bool asks_for_f16_sums(const cb_request *request)
{
    return cb_setting_is(&request->settings, "acc", "f16");
}

const char *cb_multiplier_declines(const cb_request *request)
{
    if (asks_for_f16_sums(request) && request->problem.dtype != CB_F16)
        return "acc=f16 needs dtype f16";
    if (asks_for_f16_sums(request) && !(request->target.isa == CB_ISA_NEON && cb_cpu_has(CB_NEON_FP16)))
        return "acc=f16 needs NEON's fp16 extension";
    return NULL;
}

static cb_staging as_stored(const cb_request *request)
{
    return (cb_staging){.copy = CB_FOR_ISA(cb_copy_bytes, request->target.isa), .dtype = request->problem.dtype};
}

static void stage_words_of_bytes(cb_multiplier *multiplier, cb_dtype dtype)
{
    multiplier->staging.dtype = !multiplier->word_format.flip ? dtype : dtype == CB_S8 ? CB_U8 : CB_S8;
    multiplier->staging.offset = multiplier->word_format.flip;
    multiplier->staging.padding_byte = multiplier->word_format.zero;
}

static cb_multiplier integer_multiplier(const cb_request *request, int32_t zero_point)
{
    const cb_isa isa = request->target.isa;
    const cb_dtype dtype = request->problem.dtype;
    cb_multiplier multiplier = {.name = cb_integer_isa_name(isa),
                                .kernel = CB_FOR_INTEGER(cb_strip_integer, isa),
                                .cycles = cb_integer_cycles(isa),
                                .staging = as_stored(request),
                                .word_format = cb_word_format_for(isa, dtype, zero_point)};
#if defined(__x86_64__)
    if (request->has_7_bit_weights) {
        multiplier.kernel = &cb_strip_integer_int7;
        multiplier.cycles = 2;
        multiplier.word_format.elems = CB_WORD_BYTES;
    }
#endif
    if (multiplier.word_format.elems == CB_WORD_BYTES) {
        stage_words_of_bytes(&multiplier, dtype);
        return multiplier;
    }
    /* 16 bits have room to take the zero point off, so padding is 0. Any half type gives the size. */
    multiplier.staging = (cb_staging){.copy = CB_FOR_ISA(cb_widen_to_s16, isa), .dtype = CB_F16, .offset = -zero_point};
    multiplier.word_format.zero = 0;
    return multiplier;
}

#if defined(__x86_64__)
/* With a pixel or two the time goes on reading the weights, which pairs halve. */
static bool multiplies_pairs(const cb_request *request)
{
    const cb_problem *p = &request->problem;
    if (cb_setting(&request->settings, "bf16"))
        return cb_setting_is(&request->settings, "bf16", "pairs");
    return request->target.model->bf16_pair_cycles < 2 ||
           p->n * (p->transposed ? cb_src_pixels(p) : cb_dst_pixels(p)) <= 2;
}
#endif

cb_multiplier cb_vector_multiplier(const cb_request *request, int32_t src_zero_point)
{
    const cb_isa isa = request->target.isa;
    if (cb_dtype_is_integer(request->problem.dtype))
        return integer_multiplier(request, src_zero_point);
#if defined(__x86_64__)
    if (request->problem.dtype == CB_BF16 && cb_has_bf16_dot(isa) && multiplies_pairs(request))
        return (cb_multiplier){.name = "avx512-bf16",
                               .kernel = &cb_strip_bf16,
                               .cycles = request->target.model->bf16_pair_cycles,
                               .staging = as_stored(request)};
#elif defined(__aarch64__)
    if (asks_for_f16_sums(request))
        return (cb_multiplier){.name = "neon-fp16",
                               .kernel = &cb_strip_f16,
                               .cycles = 1,
                               .sums_in_f16 = true,
                               .staging = as_stored(request)};
#endif
    return (cb_multiplier){.name = cb_vector_isa_name(isa),
                           .kernel = CB_FOR_ISA(cb_strip_f32, isa),
                           .cycles = 1,
                           .staging = {.copy = CB_FOR_ISA(cb_widen_to_f32, isa), .dtype = CB_F32}};
}

void cb_multiplier_weigh(cb_request *request, const void *filter)
{
    enum { LARGEST = 64 }; /* two products of 255 and 64 fit 16 bits */
    const int8_t *weights = filter;
    bool fits = request->target.isa == CB_ISA_AVX2 && cb_dtype_is_integer(request->problem.dtype);
    for (int64_t i = 0, count = cb_filter_elems(&request->problem); i < count && fits; i++)
        fits = weights[i] >= -LARGEST && weights[i] <= LARGEST;
    request->has_7_bit_weights = fits;
}

cb_multiplier cb_amx_multiplier(const cb_request *request, int32_t src_zero_point)
{
    cb_multiplier multiplier = {
        .name = "amx", .staging = as_stored(request), .word_format = {.elems = CB_WORD_BYTES, .zero = src_zero_point}};
    multiplier.staging.padding_byte = src_zero_point;
    multiplier.staging.needs_even_pixels = true;
    return multiplier;
}

void cb_multiplier_pack(const cb_packing *packing, int64_t tap, int64_t word, cb_range channels, void *to)
{
    const cb_multiplier *multiplier = packing->multiplier;
    const cb_window *w = packing->window;
    const cb_problem *p = packing->problem;
    const void *filter = packing->filter;
    const int64_t elems = CB_WORD_BYTES / (int64_t)cb_dtype_bytes(multiplier->staging.dtype), taps = cb_kernel_taps(p);
    const int64_t channel_step = p->transposed ? taps : w->channels * taps;
    const bool integer = cb_dtype_is_integer(w->src_dtype);
    for (int64_t e = 0; e < cb_min(elems, w->segment_taps * w->channels - word * elems); e++) {
        const int64_t elem = word * elems + e, own_tap = tap + elem / w->channels;
        int64_t from = cb_window_weight(p, channels.begin, elem % w->channels, own_tap);
        for (int64_t c = channels.begin, at = e; c < channels.end; c++, from += channel_step, at += elems) {
            if (integer)
                cb_word_put_weight(&multiplier->word_format, to, at, ((const int8_t *)filter)[from], packing->bias + c);
            else if (elems == 1)
                ((float *)to)[at] = (float)cb_load(w->src_dtype, filter, from);
            else
                memcpy((uint16_t *)to + at, (const uint16_t *)filter + from, sizeof(uint16_t));
        }
    }
}
