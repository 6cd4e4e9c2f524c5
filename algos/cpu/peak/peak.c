#include "algos/cpu/peak/peak.h"

#include "algos/cpu/direct/amx/amx.h"
#include "algos/cpu/gemm/multiplier.h"

/* The narrow types have no loop of their own: this is their widest tile, on zeros that stay in L1. */
static double run_widest_tile(const cb_multiplier *multiplier, int64_t iterations)
{
    enum { WORDS = 32, SEGMENTS = 2, MOST_FLOATS = CB_TILE_VECTORS * CB_ALIGNMENT / CB_WORD_BYTES };
    static const int64_t offsets[CB_TILE_PIXELS];
    static const _Alignas(CB_ALIGNMENT) float zeros[SEGMENTS * WORDS * MOST_FLOATS];
    float sums[MOST_FLOATS];
    const cb_strip_kernel *kernel = multiplier->kernel;
    const int vectors = kernel->most_pixels[2] ? 3 : 2, pixels = kernel->most_pixels[vectors - 1];
    cb_strip strip = {.src = (const char *)zeros,
                      .pixel_offsets = offsets,
                      .segment_offsets = offsets,
                      .segments = SEGMENTS,
                      .words = WORDS,
                      .weights = zeros,
                      .panels = 1,
                      .last_lanes = kernel->lanes,
                      .start_as = CB_START_NEVER,
                      .out = sums,
                      .prefetch = (const char *)zeros};
    for (int64_t i = 0; i < iterations; i++)
        kernel->run[vectors - 1][pixels - 1](&strip, (cb_range){0, pixels});
    const int elems = CB_WORD_BYTES / (int)cb_dtype_bytes(multiplier->staging.dtype);
    return 2.0 * SEGMENTS * WORDS * elems * pixels * vectors * kernel->lanes * (double)iterations;
}

double cb_peak_fma(cb_isa isa, cb_dtype dtype, int64_t iterations)
{
    cb_request request = {.problem = CB_PROBLEM_INIT, .target = cb_target_here()};
    request.target.isa = isa;
    request.problem.dtype = dtype;
    request.problem.ih = CB_MAX_DIMENSION; /* so that arithmetic is the limit */
#if defined(__x86_64__)
    if (cb_path_takes(&cb_amx_path, &request) && cb_amx_is_granted())
        return cb_amx_peak(dtype, iterations);
#endif
    const cb_multiplier multiplier = cb_vector_multiplier(&request, 0);
    return multiplier.staging.dtype == CB_F32 ? CB_FOR_ISA(cb_fma_loop, isa)(iterations)
                                              : run_widest_tile(&multiplier, iterations);
}

void cb_stream_read(cb_isa isa, const void *memory, size_t bytes)
{
    CB_FOR_ISA(cb_read_loop, isa)(memory, bytes);
}
