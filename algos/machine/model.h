/* What the cost models know about a microarchitecture. docs/machine-model.md says how to add one. */
#ifndef CB_ALGOS_MACHINE_MODEL_H
#define CB_ALGOS_MACHINE_MODEL_H

#include "algos/machine/target.h"

/* What the fitter may change, each with the value of a row that gives none. A cycle is the time of two vector
 * multiply-adds. The program and the timings behind these values are lost. */
// clang-format off
#define CB_RATES(X)                                                                                                    \
    /* To bring data into L2: so much a byte, and so much a vector where the supply keeps pace with their width. */    \
    X(l3_byte_cycles, 0) X(l3_vector_cycles, 0.9) X(memory_byte_cycles, 0) X(memory_vector_cycles, 6.7)                \
    /* The multiples of a cache's size in use at which misses begin, and at which everything misses. */                \
    X(l2_fits, 0.24) X(l2_overflows, 1.2) X(l3_overflows, 0.64)                                                        \
    /* Between threads. A byte that one writes and another reads may have to leave their L3. */                        \
    X(handover_byte_cycles, 0.9) X(barrier_cycles, 5000)                                                               \
    /* A register tile. Each load costs a little even while the multipliers are the limit. */                          \
    X(tile_latency_cycles, 4.3) X(tile_weight_cycles, 0.06) X(tile_input_cycles, 0.04) X(tile_overhead_words, 3.5)     \
    X(tile_segment_words, 0.7) X(staged_vector_cycles, 6) X(unpadded_run_cycles, 60)                                   \
    /* Between formats: a vector of f32 to or from planes, and an element of any other copy. */                        \
    X(transposed_vector_cycles, 4) X(reordered_elem_cycles, 0.5)                                                       \
    /* direct's other paths. A slot is half a cycle. */                                                                \
    X(slide_line_cycles, 1) X(slide_output_cycles, 0.6) X(slide_tile_cycles, 8) X(slide_row_cycles, 40)                \
    X(slide_reload_stalls, 0.15) X(slide_l1_stalls, 0.15) X(slide_stream_stalls, 0.008)                                \
    X(planar_product_cycles, 0.58) X(planar_load_cycles, 1.1) X(planar_copy_cycles, 2) X(planar_row_cycles, 20)        \
    X(planar_block_cycles, 400) X(columns_overhead_terms, 3.5) X(columns_gather_cycles, 1)                             \
    X(packs_overhead_words, 1.5)                                                                                       \
    X(lanes_finish_slots, 3) X(lanes_stage_slots, 3) X(lanes_strided_slots, 4) X(lanes_piece_slots, 60)                \
    X(lanes_row_slots, 20) X(pixel_tap_cycles, 1.1) X(pixel_output_cycles, 2) X(rows_load_cycles, 0.4)                 \
    X(amx_pair_cycles, 24) X(amx_tile_cycles, 4) X(amx_finish_cycles, 4) X(amx_staged_byte_cycles, 0.0625)             \
    X(amx_block_cycles, 400) X(split_step_factor, 3.4) X(split_byte_cycles, 0.08) X(split_pixel_cycles, 20)            \
    X(parts_step_cycles, 600) X(parts_finish_cycles, 240) X(parts_src_cycles, 45) X(parts_call_cycles, 300)            \
    X(parts_weight_byte_cycles, 0.045) X(parts_team_factor, 1.45)                                                      \
    X(loud_product_cycles, 0.8) X(loud_store_cycles, 3) X(loud_finish_cycles, 20)                                      \
    /* A factor scales a count of cycles. Stalls and shares are the part of a fetch that nothing hides. */             \
    X(winograd_input_factor, 1) X(winograd_output_factor, 0.68) X(winograd_run_cycles, 620)                            \
    X(winograd_finish_cycles, 4) X(winograd_part_vector_cycles, 100) X(winograd_call_cycles, 27)                       \
    X(winograd_image_stalls, 1.9) X(winograd_spill_stalls, 0.54) X(winograd_reread_share, 0.62)                        \
    X(winograd_stride_factor, 1.08)                                                                                    \
    X(strassen_src_cycles, 12) X(strassen_dst_cycles, 7) X(strassen_image_stalls, 0.79) X(strassen_spread_factor, 1)   \
    X(fft_pass_cycles, 4.5) X(fft_point_cycles, 4) X(fft_size_cycles, 0.03)
// clang-format on

struct cb_model {
    const char *name;
    const char *cpus;         /* a shell pattern for cb_cpu_id */
    int64_t most_l3_bytes;    /* that one program can count on */
    int64_t neighbours_bytes; /* of L3, which other programs take between two uses of a layer's weights */
    int least_block_pairs;    /* of pixels, to pay for Strassen's weights' trip through L2 */
    int streamed_level;       /* the farthest cache from which the hardware's prefetch keeps up with weights */
    double far_weights_l2s;   /* weights of more L2s than this are read in several streams */
    double far_inputs_l2s;    /* transformed inputs of more L2s than this are too dear to read often */
    double bf16_pair_cycles;  /* of a multiply-add of pairs, where f32's is 1 */
    double crossed_cycles;    /* of a word in gemm/crossed.h's kernel, likewise; at 1 it runs only when asked for */
    double crossed_winograd_factor; /* on that, where Winograd's products wait for the caches */
#define CB_RATE_FIELD(name, value) double name;
    CB_RATES(CB_RATE_FIELD)
};

/* The first row that matches `cpu_id`. The last one matches all. */
const cb_model *cb_model_for(const char *cpu_id);

#endif
