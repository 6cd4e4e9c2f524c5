/* cb_plan_enqueue, as a program that has its own CUDA context, tensors and streams calls it. */
#include "tests/support/unit.h"

#include "layouts/dtype.h"
#include <convbias/convbias.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

enum { CHANNELS = 64, SIDE = 12, ELEMS = CHANNELS * SIDE * SIDE, FILTER_ELEMS = CHANNELS * CHANNELS * 9 };
enum { NON_BLOCKING = 1, GLOBAL_CAPTURE = 0 }; /* the strictest mode: it fails on any wait or allocation */

/* The driver is looked up by name, so that this builds without the toolkit. */
static void *driver;
#define CU(name, parameters, ...)                                                                                      \
    assert_int_equal((__extension__(int(*) parameters) dlsym(driver, name))(__VA_ARGS__), 0)

typedef struct {
    float src[ELEMS], z[ELEMS], dst[ELEMS]; /* with room for any type */
} __attribute__((aligned(256))) tensors;

/* Halves, whose sums are exact in every type but for the last rounding. */
static void fill(cb_dtype dtype, void *values, int count, uint32_t seed)
{
    for (int i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        cb_store(dtype, values, i, ((int)(seed >> 16) % 3 - 1) * 0.5);
    }
}

static cb_plan *plan_for(const char *algorithm, cb_dtype dtype, cb_status *status)
{
    static float filter[FILTER_ELEMS], bias[CHANNELS];
    cb_problem problem = square_problem(CHANNELS, SIDE, CHANNELS, 3);
    problem.pad_top = problem.pad_left = problem.pad_bottom = problem.pad_right = 1;
    problem.dtype = dtype;
    problem.z = true;
    fill(dtype, filter, FILTER_ELEMS, 1);
    fill(dtype, bias, CHANNELS, 2);
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    weights.bias = bias;
    cb_plan *plan = NULL;
    *status = cb_plan_create(&problem, &weights, algorithm, NULL, &plan);
    return plan;
}

static void assert_right(const cb_plan *plan, cb_dtype dtype, const tensors *got)
{
    static tensors plain;
    static _Alignas(64) float expected[ELEMS];
    cb_plan_export(plan, CB_SRC, got->src, plain.src);
    cb_plan_export(plan, CB_DST, got->z, plain.z);
    cb_plan_export(plan, CB_DST, got->dst, plain.dst);
    cb_status status;
    cb_plan *naive = plan_for("naive", dtype, &status);
    assert_ok(cb_plan_run(naive, plain.src, plain.z, expected, NULL));
    for (int i = 0; i < ELEMS; i++)
        assert_true(fabs(cb_load(dtype, plain.dst, i) - cb_load(dtype, expected, i)) < 0.02);
    cb_plan_destroy(naive);
}

static void check(const char *algorithm, cb_dtype dtype)
{
    cb_status status;
    cb_plan *plan = plan_for(algorithm, dtype, &status);
    if (status == CB_DECLINED && (strstr(cb_last_error(), "no CUDA d") || strstr(cb_last_error(), "not built")))
        skip();
    assert_ok(status);
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    static tensors host[3];
    for (int i = 0; i < 3; i++) {
        fill(dtype, host[i].src, ELEMS, 10 + i);
        fill(dtype, host[i].z, ELEMS, 20 + i);
        memset(host[i].dst, 0xff, sizeof host[i].dst);
    }
    tensors *device = NULL;
    void *stream = NULL, *graph = NULL, *executable = NULL;
    CU("cuMemAlloc_v2", (tensors **, size_t), &device, 2 * sizeof *device);
    CU("cuMemcpyHtoD_v2", (void *, const void *, size_t), device, host, 2 * sizeof *device);
    CU("cuStreamCreate", (void **, unsigned), &stream, NON_BLOCKING);

    /* The graph keeps its own tensors, though the plan runs on others before it is launched. */
    CU("cuStreamBeginCapture_v2", (void *, int), stream, GLOBAL_CAPTURE);
    assert_ok(cb_plan_enqueue(plan, device[0].src, device[0].z, device[0].dst, stream));
    CU("cuStreamEndCapture", (void *, void **), stream, &graph);
    CU("cuGraphInstantiateWithFlags", (void **, void *, uint64_t), &executable, graph, 0);
    assert_ok(cb_plan_run(plan, host[2].src, host[2].z, host[2].dst, NULL));
    assert_ok(cb_plan_enqueue(plan, device[1].src, device[1].z, device[1].dst, NULL));
    CU("cuStreamSynchronize", (void *), NULL);
    CU("cuGraphLaunch", (void *, void *), executable, stream);
    CU("cuStreamSynchronize", (void *), stream);
    CU("cuMemcpyDtoH_v2", (void *, const void *, size_t), host, device, 2 * sizeof *device);

    assert_refused(cb_plan_enqueue(plan, device->src, NULL, device->dst, stream), CB_INVALID, "NULL");
    assert_refused(cb_plan_enqueue(plan, device->src + 4, device->z, device->dst, stream), CB_INVALID, "aligned");
    for (int i = 0; i < 3; i++)
        assert_right(plan, dtype, &host[i]);
    CU("cuGraphExecDestroy", (void *), executable);
    CU("cuGraphDestroy", (void *), graph);
    CU("cuStreamDestroy_v2", (void *), stream);
    CU("cuMemFree_v2", (void *), device);
    cb_plan_destroy(plan);
}

TEST(our_kernels_run_on_the_callers_tensors_and_streams)
{
    check("cuda.auto:device=0", CB_F16);
    check("cuda.gemm:format=nchw", CB_F16);
    check("cuda.direct", CB_F32);
    check("cuda.winograd", CB_F32);
}

TEST(cudnn_runs_on_the_callers_tensors_and_streams)
{
    check("cudnn:route=graph", CB_F16);
    check("cudnn:route=graph", CB_F16); /* from the disk cache, so that the captured run is its first */
    check("cudnn:route=call", CB_F32);
    check("cudnn:route=pass,format=nchw88", CB_F16);
}

TEST(a_host_plan_takes_no_device_memory)
{
    static tensors t;
    cb_status status;
    cb_plan *plan = plan_for("naive", CB_F32, &status);
    assert_refused(cb_plan_enqueue(plan, t.src, t.z, t.dst, NULL), CB_INVALID, "cb_plan_run");
    cb_plan_destroy(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_kernels_run_on_the_callers_tensors_and_streams),
        cmocka_unit_test(cudnn_runs_on_the_callers_tensors_and_streams),
        cmocka_unit_test(a_host_plan_takes_no_device_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
