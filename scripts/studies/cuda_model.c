/* The CUDA cost models and their timings, for fit_cuda_model.py. A layer is SUITE/INDEX/BATCH/MATH.
 *   cuda_model                      prints the rates
 *   cuda_model time LAYER DTYPE...  prints the GPU, then for the tuner's candidates LAYER DTYPE 1 CONTESTANT
 * MICROSECONDS cuda_model estimate GPU         reads such lines without their times, an empty line, and sets of rates,
 * and prints for each set the cycles of every line */
#include "algos/choose/candidates.h"
#include "algos/cuda/auto/auto.h"
#include "algos/cuda/direct/search.h"
#include "algos/cuda/gemm/tiling.h"
#include "algos/device.h"
#include "algos/plan.h"
#include "bench/cases/cases.h"
#include "layouts/fields.h"
#include "scripts/studies/study.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CANDIDATES = 32, SAMPLES = 3, MOST_REPEATS = 64, RATES = sizeof(cb_cuda_rates) / sizeof(double) };

typedef union {
    cb_cuda_rates rates;
    double at[RATES];
} rate_list;

static cb_request request_for(const char *layer, const char *dtype)
{
    char suite[64], math[16];
    int index = 0, batch = 0;
    cb_case_list cases = {0};
    if (sscanf(layer, "%63[^/]/%d/%d/%15[^/]", suite, &index, &batch, math) != 4)
        errx(2, "%s is not SUITE/INDEX/BATCH/MATH", layer);
    require(cb_cases_add_suite(&cases, suite) == CB_OK);
    if (index < 0 || index >= cases.count)
        errx(2, "%s has %d layers", suite, cases.count);
    cb_request request = {.problem = cases.items[index].problem, .target = cb_target_here(), .format = CB_FORMAT_ANY};
    cb_cases_free(&cases);
    request.problem.n = batch;
    require(cb_field_set(&request.problem, cb_field_find("dtype"), dtype) == CB_OK);
    cb_settings_set(&request.settings, "math", math);
    return request;
}

static double least_seconds(cb_plan *plan, const cb_device_tensors *tensors)
{
    const double sample_s = 5e-4;
    const cb_device_ops *ops = plan->algo->device;
    double least = INFINITY, seconds = 0;
    require(ops->attach(plan, tensors, false) == CB_OK && ops->time(plan, 2, false, &seconds) == CB_OK);
    const int repeats = (int)cb_clamp((int64_t)(sample_s / seconds), 2, MOST_REPEATS);
    for (int i = 0; i < SAMPLES; i++) {
        require(ops->time(plan, repeats, false, &seconds) == CB_OK);
        least = fmin(least, seconds);
    }
    return least;
}

/* The candidates share them, as they have the same size in each one's layout. */
static void fill_tensors(cb_plan *plan, double limit, cb_device_tensors *tensors)
{
    const cb_problem *p = &plan->request.problem;
    void *src = random_values(p->dtype, cb_src_elems(p), limit);
    void *z = p->z ? random_values(cb_dst_dtype(p), cb_dst_elems(p), limit) : NULL;
    require(cb_device_tensors_create(plan, tensors) == CB_OK);
    require(cb_device_upload(plan, tensors, &(cb_buffers){.src = src, .z = z}) == CB_OK);
    free(src);
    free(z);
}

static void time_layer(const char *layer, const char *dtype)
{
    const cb_request given = request_for(layer, dtype);
    const cb_problem *p = &given.problem;
    const double limit = cb_dtype_is_integer(p->dtype) ? 100 : 1;
    cb_settings settings[CANDIDATES];
    cb_request requests[CANDIDATES];
    const int count = cb_list_candidates(&cb_cuda_auto, &given, settings, CANDIDATES);
    for (int i = 0; i < count; i++) {
        requests[i] = given;
        requests[i].settings = settings[i];
    }
    cb_cuda_auto.precompile(requests, count);

    void *filter = random_values(cb_filter_dtype(p), cb_filter_elems(p), limit);
    void *bias = random_values(cb_bias_dtype(p), cb_bias_elems(p), limit);
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    weights.bias = bias;
    cb_device_tensors tensors = {0};
    for (int i = 0; i < count; i++) {
        cb_plan *plan = NULL;
        if (cb_plan_prepare(&cb_cuda_auto, &requests[i], &weights, &plan) != CB_OK)
            continue;
        if (!tensors.ops)
            fill_tensors(plan, limit, &tensors);
        printf("%s %s 1 cuda.auto:%s %.4g\n", layer, dtype, cb_settings_to_text(&settings[i]).text,
               1e6 * least_seconds(plan, &tensors));
        cb_plan_destroy(plan);
    }
    cb_device_tensors_release(&tensors);
    free(filter);
    free(bias);
}

static void print_timings(char **words)
{
    cb_cuda_gpu gpu;
    require(cb_cuda_gpu_for(&(cb_request){.target = cb_target_here()}, &gpu) == CB_OK);
    printf("# %d,%d,%d,%" PRId64 "\n", gpu.sm, gpu.multiprocessors, gpu.shared_bytes, gpu.l2_bytes);
    for (; words[0] && words[1]; words += 2)
        time_layer(words[0], words[1]);
}

typedef struct {
    cb_request request;
    cb_direct_choice direct; /* without a kernel, the tiling counts */
    cb_tiling tiling;
} question;

static bool read_question(const cb_cuda_gpu *gpu, question *q)
{
    char line[1024], layer[128], dtype[16], spec[512], name[CB_NAME_BYTES];
    if (!fgets(line, sizeof line, stdin) || sscanf(line, "%127s %15s %*d %511s", layer, dtype, spec) != 3)
        return false;
    *q = (question){.request = request_for(layer, dtype)};
    require(cb_spec_parse(spec, name, &q->request.settings) == CB_OK);
    if (!(cb_setting_is(&q->request.settings, "algo", "direct") ? cb_direct_search(&q->request, gpu, &q->direct, 1)
                                                                : cb_tiling_search(&q->request, gpu, &q->tiling, 1)))
        errx(2, "%s does not fit %s", spec, layer);
    return true;
}

static double cycles_of(const question *q, const cb_cuda_gpu *gpu)
{
    if (!q->direct.kernel)
        return cb_tiling_cycles(&q->request.problem, gpu, &q->tiling);
    const cb_direct_task task = cb_direct_task_for(&q->request, gpu, q->direct.kernel);
    return q->direct.kernel->cycles(&task, &q->direct.tile);
}

static bool read_rates(rate_list *list)
{
    int count = 0;
    while (count < RATES && scanf("%lf", &list->at[count]) == 1)
        count++;
    return count == RATES;
}

static void print_estimates(const char *description)
{
    rate_list list = {cb_hopper_rates};
    cb_cuda_gpu gpu = {.rates = &list.rates};
    if (sscanf(description, "%d,%d,%d,%" SCNd64, &gpu.sm, &gpu.multiprocessors, &gpu.shared_bytes, &gpu.l2_bytes) != 4)
        errx(2, "%s is no GPU as `time` prints it", description);
    static question questions[CB_MAX_CASES];
    int count = 0;
    while (count < CB_MAX_CASES && read_question(&gpu, &questions[count]))
        count++;
    while (read_rates(&list))
        for (int i = 0; i < count; i++)
            printf("%.9g%c", cycles_of(&questions[i], &gpu), i + 1 < count ? ' ' : '\n');
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        const rate_list list = {cb_hopper_rates};
        for (int i = 0; i < RATES; i++)
            printf("%.17g\n", list.at[i]);
    } else if (strcmp(argv[1], "time") == 0) {
        print_timings(argv + 2);
    } else if (argc == 3 && strcmp(argv[1], "estimate") == 0) {
        print_estimates(argv[2]);
    } else {
        errx(2, "expected time LAYER DTYPE..., or estimate GPU");
    }
    return 0;
}
