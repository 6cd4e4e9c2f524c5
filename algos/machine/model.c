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
/* Zen 3 has two adders beside its two multipliers. The value was set by hand. The kernel runs at 0.86, but beside a
 * busy sibling thread it loses a seventh, so the rest is what a layer must gain. */
#define ZEN_ADDERS GENERIC, .crossed_cycles = 0.89
/* So has Zen 5, at AVX-512's full width. The kernel runs at 0.76, and beside a busy sibling thread at 0.9. */
#define ZEN5_ADDERS GENERIC, .crossed_cycles = 0.82, .crossed_winograd_factor = 1.2

/* scripts/studies/fit_model.py puts a row first, and its timings in scripts/studies/timings/. */
// clang-format off
static const cb_model models[] = {
    {.name = "zen5", .cpus = "AuthenticAMD-26-2-avx512", ZEN5_ADDERS, .l3_vector_cycles = 2.52,
     .memory_vector_cycles = 6.63, .l2_fits = 0.195, .l2_overflows = 0.915, .l3_overflows = 0.684,
     .tile_latency_cycles = 3.79, .tile_weight_cycles = 0.0633, .tile_input_cycles = 0.0404,
     .tile_overhead_words = 2.37, .tile_segment_words = 0.877, .staged_vector_cycles = 4.11,
     .unpadded_run_cycles = 69.5, .slide_line_cycles = 1.02, .slide_output_cycles = 0.645, .slide_tile_cycles = 8.58,
     .slide_row_cycles = 30.8, .slide_l1_stalls = 0.115, .slide_stream_stalls = 0.00629,
     .planar_product_cycles = 0.545, .planar_load_cycles = 1.05, .planar_copy_cycles = 2.44, .planar_row_cycles = 19.4,
     .planar_block_cycles = 308, .lanes_finish_slots = 2.97, .lanes_stage_slots = 2.77, .lanes_piece_slots = 63.6,
     .lanes_row_slots = 20.8, .pixel_tap_cycles = 1.3, .pixel_output_cycles = 1.38, .winograd_input_factor = 0.98,
     .winograd_output_factor = 0.492, .winograd_run_cycles = 500, .winograd_finish_cycles = 4.5,
     .winograd_part_vector_cycles = 36.1, .winograd_call_cycles = 31.6, .winograd_image_stalls = 1.19,
     .winograd_spill_stalls = 0.385, .winograd_reread_share = 1.61, .winograd_stride_factor = 0.968,
     .strassen_src_cycles = 15.7, .strassen_dst_cycles = 9.11, .strassen_image_stalls = 0.847, .fft_pass_cycles = 3.25,
     .fft_point_cycles = 7.29, .fft_size_cycles = 0.0301},
    {.name = "zen_adders", .cpus = "AuthenticAMD-25-*-avx2", ZEN_ADDERS},
    {.name = "zen5_adders", .cpus = "AuthenticAMD-26-*-avx512", ZEN5_ADDERS},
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
