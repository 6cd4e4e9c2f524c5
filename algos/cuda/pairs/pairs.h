/* cuda.pairs: Winograd's F(2,3) along the height, in f16 and bf16 on Hopper's tensor cores. From four rows d of src and
 * the filter's three rows g, four products along the width give a pair of rows of dst, where direct sums need six:
 *
 *     m = (d1 + d2) (g0 + g1 + g2)      even row = (m + n) / 2 + (d0 - d2) g0
 *     n = (d2 - d1) (g0 - g1 + g2)      odd row  = (m - n) / 2 + (d3 - d1) g2
 *
 * m and n are summed first, and their registers then go on as the two rows. Both factors are rounded to 16 bits, so a
 * second kernel lists the tiles of dst whose src is too loud for that, and a third computes those again directly. */
#ifndef CB_ALGOS_CUDA_PAIRS_PAIRS_H
#define CB_ALGOS_CUDA_PAIRS_PAIRS_H

#include "algos/cuda/runtime/design.h"

extern const cb_algo cb_cuda_pairs;

cb_cuda_designer cb_cuda_pairs_design;

#endif
