/* Which multiplier a dense layer runs on, and the form in which that takes src and weights. */
#ifndef CB_ALGOS_CPU_GEMM_MULTIPLIER_H
#define CB_ALGOS_CPU_GEMM_MULTIPLIER_H

#include "algos/cpu/gemm/strip.h"
#include "algos/cpu/gemm/window.h"

/* For a list of cb_option. */
// clang-format off
#define CB_MULTIPLIER_OPTIONS                                                                                                \
    {.name = "acc", .values = "f32|f16", .help = "what f16 is summed in", .changes_result = true},                     \
    {.name = "bf16", .values = "widen|pairs", .help = "bf16 without AMX: multiply as f32, or with AVX-512 BF16"}
// clang-format on

typedef struct {
    const char *name;
    const cb_strip_kernel *kernel; /* NULL for AMX */
    double cycles;                 /* of one multiply-add of words, where f32's is 1 */
    bool sums_in_f16;
    cb_staging staging;
    cb_word_format word_format; /* for integers */
} cb_multiplier;

/* NULL, or what the request's `acc` would need. */
const char *cb_multiplier_declines(const cb_request *request);

/* Only the staging's offset and padding, and the words' zero, depend on the zero point. */
cb_multiplier cb_vector_multiplier(const cb_request *request, int32_t src_zero_point);
cb_multiplier cb_amx_multiplier(const cb_request *request, int32_t src_zero_point);

/* Notes in the request whether a faster vector multiplier is exact on this filter. */
void cb_multiplier_weigh(cb_request *request, const void *filter);

/* What packing reads, and the sums' start by output channel, which it corrects for integers. */
typedef struct {
    const cb_multiplier *multiplier;
    const cb_window *window;
    const cb_problem *problem;
    const void *filter;
    uint32_t *bias;
} cb_packing;

/* Writes word `word` of the segment at `tap` for `channels` of one group, side by side and into zeroed memory. */
void cb_multiplier_pack(const cb_packing *packing, int64_t tap, int64_t word, cb_range channels, void *to);

#endif
