#include "algos/cuda/pairs/scheme.h"

#include "algos/choose/ranking.h"
#include "algos/cuda/gemm/cost.h"

enum {
    CHANNELS = 128,
    REPAIR_PIXELS = 64,              /* few, as loud pixels are scattered */
    MOST_WIDE_REPAIR_PRODUCTS = 3000 /* with more, a lone tile of all those channels takes over 10 us */
};

static cb_tiling tiling_of(int pixels, int channels)
{
    return (cb_tiling){.path = CB_PATH_WGMMA,
                       .pixels = pixels,
                       .channels = channels,
                       .warps = channels / 16,
                       .split = 1,
                       .teams = 1,
                       .reuse = true,
                       .store = true,
                       .folds = CB_NO_FOLDS,
                       .format = CB_NHWC};
}

static bool lay_out(const cb_problem *p, const cb_cuda_gpu *gpu, const cb_tiling *tiling, cb_wgmma_layout *layout)
{
    cb_folding folding;
    return cb_fold(p, CB_NO_FOLDS, 0, &folding) && cb_wgmma_lay_out(&folding, gpu, tiling, layout);
}

bool cb_pairs_lay_out(const cb_problem *p, const cb_cuda_gpu *gpu, int pixels, cb_pairs_scheme *scheme)
{
    cb_problem paired = *p;
    paired.kh = 4;
    paired.stride_h = 2;
    cb_tiling products = tiling_of(pixels, CHANNELS);
    products.pairs_rows = true;
    cb_tiling repair = tiling_of((int)cb_min(REPAIR_PIXELS, cb_dst_pixels(p) / 8 * 8),
                                 cb_products(p) > MOST_WIDE_REPAIR_PRODUCTS ? CHANNELS / 2 : CHANNELS);
    repair.is_listed = true;
    return lay_out(&paired, gpu, &products, &scheme->products) && lay_out(p, gpu, &repair, &scheme->repair);
}

/* On 17 layers the cost model was 10% too low. The rest is a margin for the tiles that real activations have computed
 * again, which are more where a pixel has fewer channels to even out. */
static double estimate_factor(const cb_problem *p)
{
    return 1.1 * (1 + 32.0 / (double)(p->ic * p->kd));
}

int cb_pairs_rank(const cb_request *request, const cb_cuda_gpu *gpu, int *pixels, double *cycles, int most)
{
    const cb_problem *p = &request->problem;
    const double conversions = cb_via_nhwc_cycles(p, gpu, request->format);
    cb_ranking ranking = {.item_bytes = sizeof *pixels, .room = most};
    ranking.items = pixels;
    ranking.costs = cycles;
    for (int tile = 8; tile <= CB_PAIRS_MOST_PIXELS; tile += 8) {
        cb_pairs_scheme s;
        if (cb_setting_int(&request->settings, "pixels", tile) == tile && cb_pairs_lay_out(p, gpu, tile, &s))
            cb_rank(&ranking, &tile, estimate_factor(p) * cb_wgmma_cycles(gpu, &s.products) + conversions);
    }
    return ranking.count;
}
