#include "algos/cpu/gemm/crossed.h"

#include "algos/cpu/gemm/shares.h"
#include "algos/machine/model.h"
#include <float.h>
#include <math.h>

bool cb_asks_for_crossed(const cb_request *request)
{
    return cb_setting_is(&request->settings, "products", "crossed");
}

const cb_strip_kernel *cb_crossed_kernel(const cb_request *request)
{
    const bool is_allowed = cb_setting(&request->settings, "products") ? cb_asks_for_crossed(request)
                                                                       : request->target.model->crossed_cycles < 1;
    if (!is_allowed || request->is_too_uneven_to_cross || request->target.isa < CB_ISA_AVX2 ||
        cb_dtype_is_integer(request->problem.dtype))
        return NULL;
#if defined(__x86_64__)
    return request->target.isa == CB_ISA_AVX2 ? &cb_strip_crossed_avx2 : &cb_strip_crossed_avx512;
#else
    return NULL;
#endif
}

void cb_crossed_weigh(cb_request *request, const void *filter)
{
    const double least_input_share = 0.25; /* Winograd's large tiles can spare no more than twice their error */
    if (request->is_weighed || !cb_crossed_kernel(request))
        return;
    const cb_shares shares = cb_least_shares(&request->problem, filter);
    request->is_too_uneven_to_cross = shares.input < least_input_share || shares.tap < CB_LEAST_TAP_SHARE;
}

int64_t cb_crossed_depth(const cb_target *target, int64_t channels)
{
    return cb_min(target->l2_bytes / 4 / CB_WORD_BYTES / cb_min(channels, CB_CROSSED_CHANNELS), CB_CROSSED_WORDS);
}

int64_t cb_crossed_chunks(const cb_strip_kernel *kernel, int64_t words, int64_t depth)
{
    const int64_t vectors = words / kernel->lanes;
    int64_t most = cb_clamp(depth, kernel->lanes, CB_CROSSED_WORDS) / kernel->lanes;
    while (vectors % most)
        most--;
    return vectors / most;
}

double cb_crossed_scale(double mean_square)
{
    int exponent = 0;
    frexp(mean_square, &exponent);
    return ldexp(1, (int)cb_clamp(-(exponent >> 1), FLT_MIN_EXP, -FLT_MIN_EXP));
}

/* A channel with a weight that is not finite gives NaN, and leaves its neighbour alone. */
static void scale_channel(float *weights, int64_t width, int64_t words)
{
    double squares = 0;
    for (int64_t word = 0; word < words; word++)
        squares += (double)weights[word * width] * weights[word * width];
    const double scale = isfinite(squares) && squares > 0 ? cb_crossed_scale(squares / (double)words) : 0;
    for (int64_t word = 0; word < words; word++)
        weights[word * width] = scale > 0 ? (float)(weights[word * width] * scale) : 0;
    weights[(words + CB_TRAILER_SCALES) * width] = scale > 0 ? (float)(1 / scale) : squares == 0 ? 0 : NAN;
}

/* One lane of each vector. With AVX2 the second's b0 and b1 become steps from the first's, which saves two registers.
 */
static void cross_lane(const cb_strip_kernel *kernel, float *weights, int vectors, int64_t words)
{
    const int64_t width = vectors * kernel->lanes;
    for (int64_t at = 0; at < width; at += kernel->lanes) {
        scale_channel(weights + at, width, words);
        const bool takes_steps = at && kernel->lanes == cb_lanes(CB_ISA_AVX2);
        double products = 0;
        for (int64_t word = 0; word < words; word += CB_CROSSED_TURN_WORDS) {
            float *own = weights + word * width + at;
            const float firsts[] = {takes_steps ? own[-at] : 0, takes_steps ? own[width - at] : 0};
            own[0] -= firsts[0];
            own[width] -= firsts[1];
            products += ((double)firsts[0] + own[0]) * ((double)firsts[1] + own[width]);
        }
        float *trailer = weights + words * width + at;
        trailer[CB_TRAILER_SHIFTS * width] = (float)(-products * trailer[CB_TRAILER_SCALES * width]);
    }
}

void cb_cross_weights(const cb_strip_kernel *kernel, float *weights, int64_t panels, int vectors, int64_t words)
{
    const int64_t panel_elems = (words + CB_TRAILER_WORDS) * vectors * kernel->lanes;
    for (int64_t panel = 0; panel < panels && cb_is_crossed(kernel); panel++)
        for (int lane = 0; lane < kernel->lanes; lane++)
            cross_lane(kernel, weights + panel * panel_elems + lane, vectors, words);
}

double cb_scaling_cycles(const cb_strip_kernel *kernel, double words, int64_t channels, int64_t block_vectors)
{
    if (!cb_is_crossed(kernel))
        return 0;
    /* Timed on Zen 3, and for 16 lanes on a busy Zen 5, where narrow layers lose more than they gain on a quiet one. */
    const double input_vector_cycles = kernel->lanes == 16 ? 6 : 3, row_cycles = 15;
    const double sum_vector_cycles = kernel->lanes == 16 ? 2.5 : 1.5;
    const double vectors = (double)cb_div_up(channels, kernel->lanes);
    return ceil(vectors / (double)block_vectors) * (words / kernel->lanes * input_vector_cycles + row_cycles) +
           vectors * sum_vector_cycles;
}
