#include "algos/cpu/gemm/cost.h"

#include "algos/cpu/gemm/crossed.h"
#include "algos/cpu/simd/transpose.h"
#include <math.h>

double cb_tile_cycles(const cb_model *m, int64_t pixels, int64_t vectors)
{
    const double products = fmax((double)(pixels * vectors), (double)(pixels + vectors)) / 2;
    return fmax(products, m->tile_latency_cycles) + (double)vectors * m->tile_weight_cycles +
           (double)pixels * m->tile_input_cycles;
}

/* Loads are the limit of a crossed tile that is narrow or short. */
static double kernel_factor(const cb_model *m, const cb_strip_kernel *kernel, int64_t pixels, int64_t vectors)
{
    const int64_t least_pixels = kernel->lanes == 16 ? 6 : 12;
    return !cb_is_crossed(kernel) ? 1 : pixels >= least_pixels && vectors > 1 ? m->crossed_cycles : 1.1;
}

double cb_strip_cycles(const cb_model *m, const cb_strip_kernel *kernel, int64_t pixels, int64_t channels, int vectors)
{
    const int64_t total = cb_div_up(channels, kernel->lanes), panels = cb_div_up(total, vectors);
    double cycles = 0;
    for (int wide = 0; wide < 2; wide++) {
        const int64_t count = wide ? total % panels : panels - total % panels, width = total / panels + wide;
        if (!count)
            continue;
        const int64_t tiles = cb_div_up(pixels, kernel->most_pixels[width - 1]), larger = pixels % tiles;
        cycles += (double)count * kernel_factor(m, kernel, pixels, width) *
                  ((double)larger * cb_tile_cycles(m, pixels / tiles + 1, width) +
                   (double)(tiles - larger) * cb_tile_cycles(m, pixels / tiles, width));
    }
    if (total == panels && kernel->lanes == 16)
        cycles *= 1.14; /* a load for each product, and whole cache lines of weights */
    const double second_pass =
        cb_is_crossed(kernel) && kernel->lanes == 16 ? 1.06 : 1.01; /* over src, for two widths */
    return total % panels ? cycles * second_pass : cycles;
}

int cb_choose_vectors(const cb_request *request, const cb_strip_kernel *kernel, int64_t pixels, int64_t channels)
{
    const cb_model *m = request->target.model;
    const int64_t wanted = cb_setting_int(&request->settings, "vectors", 0);
    int best = 1;
    for (int vectors = 2; vectors <= CB_TILE_VECTORS && kernel->most_pixels[vectors - 1]; vectors++)
        if (wanted ? vectors <= wanted
                   : cb_strip_cycles(m, kernel, pixels, channels, vectors) <
                         cb_strip_cycles(m, kernel, pixels, channels, best))
            best = vectors;
    return best;
}

/* The share that misses a cache, rising evenly while the bytes in use go from `fits` to `overflows` times its size. */
static double missed(double bytes, int64_t cache_bytes, double fits, double overflows)
{
    return fmin(1, fmax(0, (bytes / (double)cache_bytes - fits) / (overflows - fits)));
}

double cb_fetch_cycles(const cb_target *target, double bytes, double own_bytes, double all_bytes)
{
    const cb_model *m = target->model;
    const double from_memory = missed(all_bytes, cb_usable_l3_bytes(target), 0, m->l3_overflows);
    const double vector_bytes = cb_lanes(target->isa) * CB_WORD_BYTES;
    const double l3 = m->l3_byte_cycles + m->l3_vector_cycles / vector_bytes;
    const double memory = m->memory_byte_cycles + m->memory_vector_cycles / vector_bytes;
    return bytes * (l3 + (memory - l3) * from_memory) *
           missed(own_bytes, target->l2_bytes, m->l2_fits, m->l2_overflows);
}

double cb_weight_cycles(const cb_target *target, double bytes, double other_bytes, int64_t shares, int64_t blocks)
{
    const double all_bytes =
        bytes * (double)shares + other_bytes * target->threads + (double)target->model->neighbours_bytes;
    const double own_shares = (double)cb_div_up(shares, target->threads);
    const double firsts = own_shares / (double)cb_div_up(shares * blocks, target->threads);
    return firsts * cb_fetch_cycles(target, bytes, bytes * own_shares + other_bytes, all_bytes) +
           (1 - firsts) * cb_fetch_cycles(target, bytes, bytes + other_bytes, all_bytes);
}

double cb_overlap_cycles(double first, double second)
{
    return sqrt(hypot(first * first, second * second)) + 0.049 * fmin(first, second);
}

double cb_team_cycles(const cb_target *target, double block_cycles, int64_t shares, int64_t blocks, int64_t block_size,
                      int64_t size)
{
    const int64_t turns = cb_div_up(shares * blocks, target->threads);
    const double mean_share = (double)size / (double)blocks / (double)block_size;
    return block_cycles * (1 + (double)(turns - 1) * mean_share);
}

double cb_image_bytes(const cb_problem *p)
{
    return (double)cb_src_elems(p) * (double)cb_dtype_bytes(p->dtype) +
           (double)cb_dst_elems(p) * (double)cb_dtype_bytes(cb_dst_dtype(p));
}

static double reorder_cycles(const cb_request *request, cb_tensor given, cb_tensor native)
{
    const cb_target *target = &request->target;
    const cb_model *m = target->model;
    if (cb_tensor_same_layout(&given, &native))
        return 0;
    const double bytes = (double)cb_tensor_bytes(&given), all_bytes = 2 * cb_image_bytes(&request->problem);
    const double elem_cycles = cb_tensors_are_transposes(&given, &native)
                                   ? m->transposed_vector_cycles / cb_lanes(target->isa)
                                   : m->reordered_elem_cycles;
    const double copy = bytes / (double)cb_dtype_bytes(given.dtype) * elem_cycles +
                        cb_fetch_cycles(target, 2 * bytes, all_bytes / target->threads, all_bytes);
    return copy / target->threads + (target->threads > 1 ? m->barrier_cycles : 0);
}

double cb_conversion_cycles(const cb_request *request, cb_format native)
{
    const cb_problem *p = &request->problem;
    if (request->format == CB_FORMAT_ANY)
        return 0;
    return reorder_cycles(request, cb_src_tensor(p, request->format), cb_src_tensor(p, native)) +
           reorder_cycles(request, cb_dst_tensor(p, request->format), cb_dst_tensor(p, native)) * (1 + p->z);
}

double cb_plane_writing_cycles(const cb_request *request)
{
    cb_request without_z = *request;
    without_z.problem.z = false;
    return cb_conversion_cycles(&without_z, CB_NHWC);
}

int64_t cb_pixel_inputs(const cb_problem *p)
{
    if (p->transposed)
        return cb_group_ic(p) * cb_div_up(p->kd, p->stride_d);
    return cb_group_ic(p) * p->kd * cb_min(p->stride_h, p->kh) * cb_min(p->stride_w, p->kw);
}

double cb_block_image_bytes(const cb_problem *p, double pixels, int64_t channels)
{
    const double phases = p->transposed ? (double)p->stride_d * (double)p->stride_h * (double)p->stride_w : 1;
    return pixels * ((double)(cb_pixel_inputs(p) * cb_dtype_bytes(p->dtype)) / phases +
                     (double)(channels * cb_dtype_bytes(cb_dst_dtype(p))));
}
