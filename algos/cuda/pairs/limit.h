/* When src is too loud for the products. Both the host's C and selection.cu include this. */
#ifndef CB_ALGOS_CUDA_PAIRS_LIMIT_H
#define CB_ALGOS_CUDA_PAIRS_LIMIT_H

enum { CB_PAIRS_MOST_TAPS = 7 }; /* along the width */

/* An output's level is a weighted mean of the notes under its window. */
typedef struct {
    float most_level; /* over dst's mean square */
    float tap_shares[CB_PAIRS_MOST_TAPS];
    float outer_share; /* of the row's own product, which also reads the pair above or below */
} cb_pairs_limit;

#endif
