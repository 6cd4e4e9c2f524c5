/* One way to run a problem as a matrix product, and the search among them. */
#ifndef CB_ALGOS_CUDA_GEMM_TILING_H
#define CB_ALGOS_CUDA_GEMM_TILING_H

#include "algos/cuda/gemm/folding.h"

enum { CB_PATH_WGMMA, CB_PATH_MMA, CB_PATH_FMA };
enum { CB_MULTICAST_NONE, CB_MULTICAST_SRC, CB_MULTICAST_FILTER };

/* Each field is the option of the same name; one whose values are words holds the word's position. */
typedef struct {
    int path, pixels, channels, warps, split;
    int teams, reuse, multicast, store; /* wgmma only */
    int depth, resident;                /* mma and fma only */
    cb_folds folds;

    /* These follow from the request, and are not searched. */
    cb_format format; /* the caller's */
    bool corrects;    /* f32 keeps its precision on the tensor cores; see correction.h */
    bool pairs_rows;  /* the kernel is Winograd's, with two rows of dst in each pixel; see pairs.h */
    bool is_listed;   /* it computes only the tiles that the kernel before it lists, none of which spans two images */
} cb_tiling;

/* The options above, then math. */
extern const cb_option cb_gemm_options[];
bool cb_is_tile_width(const char *text);

/* NULL, or what a problem would need for any tiling to fit it. */
const char *cb_tiling_declines(const cb_problem *problem);

/* Writes up to `most` tilings that agree with the settings, and returns how many. The first is expected to be the
 * fastest; the rest are fast, and unlike those before them. */
int cb_tiling_search(const cb_request *request, const cb_cuda_gpu *gpu, cb_tiling *tilings, int most);
/* The first of those, or CB_DECLINED. */
cb_status cb_tiling_choose(const cb_request *request, const cb_cuda_gpu *gpu, cb_tiling *tiling);
double cb_tiling_cycles(const cb_problem *problem, const cb_cuda_gpu *gpu, const cb_tiling *tiling);

/* Sets the options that single out this tiling. A plain matrix product needs none for its folds. */
void cb_tiling_to_settings(const cb_tiling *tiling, bool with_folds, cb_settings *settings);

#endif
