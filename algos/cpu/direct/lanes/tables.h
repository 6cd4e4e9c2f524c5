/* The packed weights, and the tables that steer the kernels. kernels.h has their meaning. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_TABLES_H
#define CB_ALGOS_CPU_DIRECT_LANES_TABLES_H

#include "algos/cpu/direct/lanes/scheme.h"

typedef struct {
    cb_word_format word_format;
    int32_t *weights, *picks, *moves;
    int64_t vector_weights; /* words from one vector's weights to the next's */
    int64_t phase_weights;  /* the words of one phase of one vector, of which the bias comes first */
    int64_t
        place_picks; /* a multiplier's inputs take only part of a block: words from one part's picks to the next's */
    int64_t *line_offsets;
    cb_range *lines; /* by phase and row; then as many empty ones */
} cb_lanes_tables;

/* `channel_bias` is the epilogue's. Release follows even when this fails. */
cb_status cb_lanes_tables_fill(cb_lanes_tables *tables, const cb_lanes_scheme *scheme, const cb_request *request,
                               const cb_weights *weights, const int32_t *channel_bias);
void cb_lanes_tables_release(cb_lanes_tables *tables);

#endif
