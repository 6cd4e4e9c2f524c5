/* What the CUDA cost models know about a GPU. Each is in cycles of one multiprocessor unless its name says otherwise.
 * All are doubles, which scripts/studies/fit_cuda_model.py takes in this order. */
#ifndef CB_ALGOS_CUDA_RUNTIME_RATES_H
#define CB_ALGOS_CUDA_RUNTIME_RATES_H

typedef struct {
    double memory_bytes_per_cycle, l2_bytes_per_cycle;
    double l2_share; /* the part of the L2 that a kernel's tensors may fill and still be found there by the next run */
    double streaming_start;
} cb_memory_rates;

typedef struct {
    double start, multicast_start, split_start, pad_start;
    double pad_byte, split_byte;
    /* Products: bytes through shared memory, and a stage's stall with two warpgroups or one. */
    double shared_byte, stage, lone_stage;
    /* Loads: as one multiprocessor takes them in, and as all contend for the L2, where rows far apart cost more. */
    double port_byte, src_row, latency, l2_byte, far_src_byte;
    /* Epilogues, the drain after the last one, and the share of one that slows the other team's products. */
    double direct_tile, direct_byte, odd_byte, direct_memory, staged_tile, staged_byte, last_byte, team_conflict;
    double placing_factor; /* for finding each phase's place in dst */
    /* Split products: the kernel that reads their notes, and adding up a stretch with two warpgroups or one. */
    double watch, stretch, lone_stretch;
    double crowding; /* the share by which stores of 32 bits take longer when the sums leave no registers to spare */
} cb_wgmma_rates;

typedef struct {
    double start, latency, step_latency; /* of the kernel, a block's first load, and each later one */
    double sum, operand, copy, window;   /* what a warp issues for each of these */
    double step, barrier, finish, slice; /* and for a step, each warp at its barrier, and each sum at the end */
    double lone_warp, crowding;  /* stalls that no other warp fills, and the cost of having no registers to spare */
    double load_byte, load_line; /* a line is what one pixel has within 128 bytes of src */
    double memory_factor;        /* short-lived blocks keep fewer bytes on their way than wgmma's pipeline */
} cb_gather_rates;

/* For the kernel's start, and what cb_direct_demand counts. `lone_instruction` is for a warp with
 * nothing to hide its latency. */
typedef struct {
    double start, instruction, l1_pass, product, l2_byte, wait, lone_instruction;
} cb_direct_prices;

typedef struct {
    double overlap;              /* 1 would add the limits' times, and infinity take the longest */
    double idle_share_of_a_tile; /* while the first tiles load and the last ones finish */
    double memory_bytes_per_cycle;
    cb_direct_prices fma, mma, toeplitz;
} cb_direct_rates;

typedef struct {
    cb_memory_rates memory;
    cb_wgmma_rates wgmma;
    cb_gather_rates fma, mma;
    cb_direct_rates direct;
} cb_cuda_rates;

/* Every GPU gets these. */
extern const cb_cuda_rates cb_hopper_rates;

#endif
