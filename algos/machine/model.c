#include "algos/machine/model.h"

#include <fnmatch.h>
#include <math.h>

/* A row starts from one of these, and then gives the values in which it differs. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define RATE(name, value) .name = (value),
#define GENERIC                                                                                                        \
    CB_RATES(RATE).most_l3_bytes = 32 << 20, .streamed_level = 3, .far_weights_l2s = 2, .far_inputs_l2s = INFINITY,    \
    .least_block_pairs = 50, .bf16_pair_cycles = 1, .crossed_cycles = 1, .crossed_winograd_factor = 1
/* Over their mesh a core reads L3 slowly, however wide its vectors. It has three loads a cycle. */
#define INTEL_SERVER                                                                                                   \
    GENERIC, .most_l3_bytes = 64 << 20, .neighbours_bytes = 16 << 20, .streamed_level = 2, .far_weights_l2s = 1,       \
             .far_inputs_l2s = 3, .least_block_pairs = 100, .bf16_pair_cycles = 4, .l3_byte_cycles = 0.068,            \
             .l3_vector_cycles = 0, .memory_byte_cycles = 0.21, .memory_vector_cycles = 0,                             \
             .handover_byte_cycles = 0.45, .slide_reload_stalls = 0, .strassen_spread_factor = 1.1

/* scripts/studies/fit_model.py puts a row first, and its timings in scripts/studies/timings/. */
// clang-format off
static const cb_model models[] = {
    /* Zen 3 has two adders beside its two multipliers. The value was set by hand. The kernel runs at 0.86, but beside
     * a busy sibling thread it loses a seventh, so the rest is what a layer must gain. */
    {.name = "zen_adders", .cpus = "AuthenticAMD-25-*-avx2", GENERIC, .crossed_cycles = 0.89},
    /* So has Zen 5, at the full width of AVX-512. The kernel runs at 0.76, and beside a busy sibling thread at 0.9. */
    {.name = "zen5_adders", .cpus = "AuthenticAMD-26-*-avx512", GENERIC, .crossed_cycles = 0.82,
     .crossed_winograd_factor = 1.2, .winograd_stride_factor = 1.05},
    /* These two come from timings on Sapphire and Emerald Rapids, and on Zen 3 and 5. The program that fitted them and
     * its data are lost, and some values were set by hand. */
    {.name = "intel_server", .cpus = "GenuineIntel-*-avx512", INTEL_SERVER},
    {.name = "generic", .cpus = "*", GENERIC},
};
// clang-format on

const cb_model *cb_model_for(const char *cpu_id)
{
    const cb_model *model = models;
    while (fnmatch(model->cpus, cpu_id, 0) != 0)
        model++;
    return model;
}
