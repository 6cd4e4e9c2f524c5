/* The AMX kernel: two tiles of pixels times a panel of two tiles of channels, in four tiles of sums. */
#ifndef CB_ALGOS_CPU_DIRECT_AMX_TILES_H
#define CB_ALGOS_CPU_DIRECT_AMX_TILES_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/simd/integer.h"

enum { CB_AMX_ROWS = 16, CB_AMX_LANES = 16, CB_AMX_PANEL = 2 * CB_AMX_LANES };

/* A tile's rows are evenly spaced in the window. Those that fall on its padding are computed and dropped. */
typedef struct {
    int64_t offsets_bytes[2];
    int tiles;
    /* In dst, from the block's origin, or -1: for the first tile's rows, and at once for the second's. */
    int32_t pixels[2 * CB_AMX_ROWS];
} cb_amx_pair;

/* What is the same for every block of a phase. Each step multiplies `step_words` of each row. */
typedef struct {
    cb_dtype dtype;
    int rows, step_words;
    int64_t row_stride_bytes; /* in src */
    /* From one panel to the next. Where each is a group, it may have fewer channels, and src moves on too. */
    int64_t panel_channels, panel_src_bytes, panel_weight_bytes;
    int64_t steps, *step_offsets;
    cb_amx_pair *pairs;
    int64_t pixel_step;      /* in dst, from one row of a tile to the next */
    const float *bias;       /* by channel: f32, or the bits of s32 */
    bool streams_weights;    /* they would only push src out of L1 */
    bool prefetches_weights; /* they do not stay in L2 */
    bool prefetches_image;   /* nor do src and dst */
} cb_amx_layout;

typedef struct {
    const cb_amx_layout *layout;
    const cb_epilogue *epilogue;
    const cb_buffers *buffers;
    const char *src;
    int64_t pairs;
    cb_range steps;                   /* at least one; the others would multiply zeros */
    cb_range pixels;                  /* those that are kept */
    cb_range channels;                /* starts on a panel */
    int64_t panels;                   /* that cover them */
    const char *weights;              /* by panel, step, tile, word and lane */
    const char *next_weights;         /* those that the next call starts with, or NULL */
    int64_t block_panels;             /* those that a pair of tiles meets before the next pair starts */
    int64_t dst_at, dst_stride_elems; /* of the block's origin, in channel 0 */
    const char *next_src;             /* what the next block reads first, if one follows with the same weights */
    int64_t next_src_bytes;
} cb_amx_args;

/* Those of the panel that starts at `channel`. */
static inline int64_t cb_amx_panel_lanes(const cb_amx_args *a, int64_t channel)
{
    return cb_min(a->layout->panel_channels, a->channels.end - channel);
}

/* Sums and finishes a block of pixels. */
void cb_amx_run_block(const cb_amx_args *args);

#endif
