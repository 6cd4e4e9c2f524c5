#include "algos/peers/onednn/search.h"
#include "algos/choose/race.h"
#include "layouts/axis.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RUNS = 8,
    FLOPS_A_BYTE = 8, /* what a core computes in the time that it takes to move one */
    CROP_FACTOR = 64,
    FINALISTS = 3
};

static const double LARGE_FLOPS_A_THREAD = 4e9; /* about 40 ms in f32 */
static const double FINALIST_RATIO = 1.25, SHORTLIST_RATIO = 1.15;
/* A longer run is no slower for finding the caches full of another route's weights. */
static const double SHORT_RUN_S = 5e-3;

/* The first rounds allow for a cold start, and for a few time slices lost to a busy neighbour. */
static const cb_race_round rounds[] = {
    {.ratio = 4, .slack_s = 30e-3, .sample_s = 2e-3},
    {.ratio = 2, .slack_s = 1e-3, .sample_s = 2e-3},
    {.ratio = 1.5, .sample_s = 2e-3},
    {.ratio = 1.5, .sample_s = 2e-3},
    {.ratio = 1.5, .sample_s = 2e-3},
    {.ratio = 1.5, .sample_s = 2e-3},
};

typedef struct {
    int sure_rounds;
    double budget_s;
} effort;

static const effort WHOLE = {2, 0.3}, SCREENING = {2, 0}, FINAL = {0, 0.15}, AGAIN = {1, 0.01};

typedef struct {
    const cb_dnnl_route *routes; /* those that are out are released */
    cb_buffers buffers;
} track;

/* Laid out as the harness does it: every route gets the same addresses. Returns the block to free. */
static void *allocate_buffers(const cb_dnnl_route *routes, int count, cb_buffers *buffers)
{
    int64_t src_bytes = 0, z_bytes = 0, dst_bytes = 0, workspace_bytes = 0;
    for (const cb_dnnl_route *r = routes; r < routes + count; r++) {
        if (!r->convolution)
            continue;
        src_bytes = cb_max(src_bytes, cb_round_up(cb_tensor_bytes(&r->outer.src), CB_ALIGNMENT));
        dst_bytes = cb_max(dst_bytes, cb_round_up(cb_tensor_bytes(&r->outer.dst), CB_ALIGNMENT));
        z_bytes = r->context->problem->z ? dst_bytes : 0;
        workspace_bytes = cb_max(workspace_bytes, r->workspace_bytes);
    }
    char *block = cb_alloc(src_bytes + z_bytes + dst_bytes + workspace_bytes);
    if (block)
        *buffers = (cb_buffers){
            .src = block,
            .z = block + src_bytes,
            .dst = block + src_bytes + z_bytes,
            .workspace = block + src_bytes + z_bytes + dst_bytes,
        };
    return block;
}

static cb_status time_route(void *context, int index, int runs, double *seconds)
{
    const track *t = context;
    cb_status status = t->routes[index].convolution ? CB_OK : CB_DECLINED;
    *seconds = INFINITY;
    for (int run = 0; !status && run < runs + (*seconds < SHORT_RUN_S); run++) {
        const double start = omp_get_wtime();
        status = cb_dnnl_route_run(&t->routes[index], &t->buffers);
        *seconds = fmin(*seconds, omp_get_wtime() - start);
    }
    return status;
}

/* Prepares the routes that are still described, and times them if there is a choice. */
static cb_status race(cb_dnnl_route *routes, int count, const void *filter, effort e, double *seconds, int *winner)
{
    int prepared = 0;
    for (int i = 0; i < count; i++) {
        const cb_status status = routes[i].description ? cb_dnnl_route_prepare(&routes[i], filter) : CB_DECLINED;
        if (status == CB_NO_MEMORY)
            return status;
        seconds[i] = INFINITY;
        if (status) { /* it offers some kernels that it then fails to generate */
            cb_dnnl_route_release(&routes[i]);
        } else {
            *winner = i;
            prepared++;
        }
    }
    if (prepared < 2)
        return prepared ? CB_OK : CB_DECLINED;

    track t = {.routes = routes};
    void *block = allocate_buffers(routes, count, &t.buffers);
    const cb_race timing = {.count = count,
                            .time = time_route,
                            .context = &t,
                            .rounds = rounds,
                            .round_count = CB_COUNT(rounds),
                            .most_runs = MOST_RUNS,
                            .sure_rounds = e.sure_rounds,
                            .budget_s = e.budget_s};
    const cb_status status = block ? cb_race_run(&timing, seconds, winner) : CB_NO_MEMORY;
    free(block);
    return status;
}

/* How many of `size` to keep, which leaves `factor` with what is still to be cut elsewhere. */
static int64_t cut(int64_t size, int64_t least, double *factor)
{
    const int64_t kept = cb_min(size, cb_max(least, (int64_t)ceil((double)size / *factor)));
    *factor = fmax(1, *factor * (double)kept / (double)size);
    return kept;
}

/* The same layer on fewer images, then slices, rows and columns. The filter and the channels stay, and with them the
 * kernel. */
static cb_problem crop_of(const cb_problem *p)
{
    static const int64_t least_outputs[CB_SPATIAL_AXES] = {4, 8, 64}; /* with fewer, the borders would set the time */
    double factor = CROP_FACTOR;
    cb_problem crop = *p;
    crop.n = cut(p->n, 1, &factor);
    for (int i = 0; i < CB_SPATIAL_AXES; i++) {
        cb_axis axis = cb_axis_of(p, i);
        const int64_t dropped = axis.outputs - cut(axis.outputs, least_outputs[i], &factor);
        axis.inputs = cb_max(1, axis.inputs - (p->transposed ? dropped / axis.stride : dropped * axis.stride));
        cb_axis_set(&crop, i, &axis);
    }
    return crop;
}

static void resize(cb_dnnl_layouts *layouts, const cb_problem *p)
{
    const cb_tensor src = cb_src_tensor(p, CB_NCHW), dst = cb_dst_tensor(p, CB_NCHW);
    *layouts = (cb_dnnl_layouts){cb_tensor_as(&src, layouts->src.format), cb_tensor_as(&dst, layouts->dst.format)};
}

/* The route with the same implementation on the crop. It is left released if oneDNN offers none. */
static void describe_twin(const cb_dnnl_route *route, const cb_dnnl_context *crop, cb_dnnl_route *twin)
{
    for (int choice = 0; choice < CB_DNNL_CHOICES; choice++) {
        *twin = (cb_dnnl_route){.context = crop,
                                .method = route->method,
                                .sums_z = route->sums_z,
                                .choice = choice,
                                .inner = route->inner,
                                .outer = route->outer};
        resize(&twin->inner, crop->problem);
        resize(&twin->outer, crop->problem);
        if (!cb_dnnl_route_describe(twin) && !strcmp(twin->implementation, route->implementation))
            return;
        cb_dnnl_route_release(twin);
    }
}

static bool is_finalist(const double *seconds, int count, int index, int leader)
{
    int ahead = 0;
    for (int i = 0; i < count; i++)
        ahead += seconds[i] < seconds[index];
    return ahead < FINALISTS && seconds[index] <= FINALIST_RATIO * seconds[leader];
}

/* Releases the routes that lose clearly on a crop. One that did not run there stays. */
static cb_status screen(cb_dnnl_route *routes, int count, const void *filter)
{
    cb_dnnl_route *twins = cb_alloc(count * sizeof *twins);
    if (!twins)
        return CB_NO_MEMORY;
    cb_dnnl_context context = *routes->context;
    const cb_problem crop = crop_of(context.problem);
    context.problem = &crop;
    for (int i = 0; i < count; i++)
        describe_twin(&routes[i], &context, &twins[i]);

    double seconds[CB_DNNL_MAX_ROUTES];
    int leader = 0;
    const cb_status status = race(twins, count, filter, SCREENING, seconds, &leader);
    for (int i = 0; i < count; i++) {
        if (!status && isfinite(seconds[i]) && !is_finalist(seconds, count, i, leader))
            cb_dnnl_route_release(&routes[i]);
        cb_dnnl_route_release(&twins[i]);
    }
    free(twins);
    return status == CB_DECLINED ? CB_OK : status;
}

static bool is_worth_screening(const cb_problem *p, int threads)
{
    const cb_problem crop = crop_of(p);
    const double work = (double)cb_flops(p) + FLOPS_A_BYTE * (double)cb_least_bytes(p);
    return work > LARGE_FLOPS_A_THREAD * threads && cb_flops(&crop) < cb_flops(p) / 4;
}

cb_status cb_dnnl_search(cb_dnnl_route *routes, int count, const void *filter, int threads, uint64_t *shortlist,
                         int *winner)
{
    const int listed = (int)cb_min(count, 64);
    const bool is_again = *shortlist != 0;
    for (int i = 0; is_again && i < listed; i++)
        if (!(*shortlist >> i & 1))
            cb_dnnl_route_release(&routes[i]);
    const bool screens = !is_again && count > 1 && is_worth_screening(routes->context->problem, threads);
    double seconds[CB_DNNL_MAX_ROUTES];
    cb_status status = screens ? screen(routes, count, filter) : CB_OK;
    if (!status)
        status = race(routes, count, filter, is_again ? AGAIN : screens ? FINAL : WHOLE, seconds, winner);
    for (int i = 0; !status && !is_again && i < listed; i++)
        *shortlist |= (uint64_t)(routes[i].convolution && seconds[i] <= SHORTLIST_RATIO * seconds[*winner]) << i;
    return status;
}
