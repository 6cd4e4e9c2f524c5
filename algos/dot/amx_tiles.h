/* The AMX kernel: two tiles of pixels times a panel of two tiles of channels, in four tiles of sums. */
#ifndef CB_ALGOS_DOT_AMX_TILES_H
#define CB_ALGOS_DOT_AMX_TILES_H

#include "algos/simd/epilogue.h"
#include "algos/simd/words.h"

enum { CB_AMX_ROWS = 16, CB_AMX_LANES = 16, CB_AMX_PANEL = 2 * CB_AMX_LANES };

/* Rows of a tile that are neighbouring pixels of a block. */
typedef struct {
    int64_t pixel;
    int row, rows;
} cb_amx_run;

/* A tile's rows are evenly spaced in the window. Those that fall on its padding are computed and dropped. */
typedef struct {
    int64_t offset_bytes;
    int64_t first_run; /* the next tile's is one past its last */
} cb_amx_tile;

/* What is the same for every block of a plan. Each step multiplies `step_words` of each row. */
typedef struct {
    cb_dtype dtype;
    int rows, step_words;
    int64_t row_stride_bytes;
    int64_t steps, *step_offsets;
    cb_amx_tile *tiles;
    cb_amx_run *runs;
} cb_amx_layout;

typedef struct {
    const cb_amx_layout *layout;
    const cb_epilogue *epilogue;
    const cb_buffers *buffers;
    const char *src;
    int64_t tiles;
    cb_range pixels;                  /* those of the runs that are kept */
    cb_range channels;                /* starts on a panel */
    const char *weights;              /* by panel, step, tile, word and lane */
    int64_t block_panels;             /* those that a pair of tiles meets before the next pair starts */
    int64_t dst_at, dst_stride_elems; /* of the block's first pixel, in channel 0 */
    int hints;
} cb_amx_args;

/* Sums and finishes a block of pixels. */
void cb_amx_run_block(const cb_amx_args *args);

#endif
