/* How cuda.pairs tiles its products and its repairs. */
#ifndef CB_ALGOS_CUDA_PAIRS_SCHEME_H
#define CB_ALGOS_CUDA_PAIRS_SCHEME_H

#include "algos/cuda/gemm/wgmma_layout.h"

enum { CB_PAIRS_MOST_PIXELS = 184 }; /* more sums would take the registers that the notes need */

/* The products' problem has the four factors as its rows of taps, and a stride of 2 down the image. */
typedef struct {
    cb_wgmma_layout products, repair;
} cb_pairs_scheme;

/* `pixels` is the products' tile. False when it does not fit the problem or the GPU. */
bool cb_pairs_lay_out(const cb_problem *problem, const cb_cuda_gpu *gpu, int pixels, cb_pairs_scheme *scheme);

/* Writes up to `most` tiles that agree with the settings, the likeliest first, and returns how many. */
int cb_pairs_rank(const cb_request *request, const cb_cuda_gpu *gpu, int *pixels, double *cycles, int most);

#endif
