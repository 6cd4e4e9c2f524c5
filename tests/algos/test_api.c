/* The installed interface, and the steps that plan.c takes around every algorithm. */
#include "tests/support/unit.h"

#include "algos/plan.h"
#include "algos/registry.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* One 3 x 3 image, and two 2 x 2 kernels. */
static const float src[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
static const float filter[] = {1, 0, 0, 2, 0, -1, 0, 0}, bias[] = {0.5F, 4};
static const float z[] = {1, 1, 1, 1, 0, 0, 0, 10};

static cb_problem small_problem(void)
{
    cb_problem problem = square_problem(1, 3, 2, 2);
    problem.z = true;
    return problem;
}

static cb_weights small_weights(void)
{
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    weights.bias = bias;
    return weights;
}

static void assert_computes(cb_plan *plan, const float expected[8])
{
    void *plan_src = cb_alloc(cb_plan_operand_bytes(plan, CB_SRC)),
         *workspace = cb_alloc(cb_plan_workspace_bytes(plan));
    void *plan_z = cb_alloc(cb_plan_operand_bytes(plan, CB_DST)),
         *plan_dst = cb_alloc(cb_plan_operand_bytes(plan, CB_DST));
    float dst[8];
    cb_plan_import(plan, CB_SRC, src, plan_src);
    cb_plan_import(plan, CB_DST, z, plan_z);
    assert_refused(cb_plan_run(plan, plan_src, NULL, plan_dst, workspace), CB_INVALID, "NULL");
    assert_ok(cb_plan_run(plan, plan_src, plan_z, plan_dst, workspace));
    cb_plan_export(plan, CB_DST, plan_dst, dst);
    assert_memory_equal(dst, expected, sizeof dst);
    free(plan_src);
    free(plan_z);
    free(plan_dst);
    free(workspace);
    cb_plan_destroy(plan);
}

TEST(every_format_gives_the_worked_example)
{
    const cb_problem problem = small_problem();
    const cb_weights weights = small_weights();
    for (int format = 0; cb_format_names[format]; format++) {
        char spec[CB_NAME_BYTES];
        snprintf(spec, sizeof spec, "naive:threads=2,format=%s", cb_format_names[format]);
        cb_plan *plan = NULL;
        assert_ok(cb_plan_create(&problem, &weights, spec, NULL, &plan));
        assert_string_equal(cb_plan_format(plan), cb_format_names[format]);
        assert_computes(plan, (float[]){12.5F, 15.5F, 21.5F, 24.5F, 2, 1, 0, 8});
    }
}

TEST(mode_conv_flips_the_kernel)
{
    cb_problem problem = small_problem();
    problem.mode = CB_MODE_CONV;
    const cb_weights weights = small_weights();
    cb_plan *plan = NULL;
    assert_ok(cb_plan_create(&problem, &weights, "naive", NULL, &plan));
    assert_computes(plan, (float[]){8.5F, 11.5F, 17.5F, 20.5F, 0, 0, 0, 6});
}

static cb_status create(cb_problem problem, cb_weights weights, const char *spec)
{
    cb_plan *plan = (cb_plan *)&problem;
    const cb_status status = cb_plan_create(&problem, &weights, spec, NULL, &plan);
    assert_int_equal(plan != NULL, status == CB_OK);
    cb_plan_destroy(plan);
    return status;
}

TEST(a_bad_algorithm_text_is_invalid)
{
    static const char *const specs[][2] = {
        {"nothing", "naive"},           {"naive:tile=4", "no option 'tile'"},
        {"naive:format=chw", "nchw88"}, {"naive:threads=0", "threads"},
        {"naive:isa=sse", "avx2"},      {"", "NAME"},
    };
    for (size_t i = 0; i < CB_COUNT(specs); i++)
        assert_refused(create(small_problem(), small_weights(), specs[i][0]), CB_INVALID, specs[i][1]);
}

TEST(a_bad_problem_is_invalid)
{
    cb_problem problem = small_problem();
    problem.stride_w = 0;
    assert_refused(create(problem, small_weights(), "naive"), CB_INVALID, "stride_w");
    problem.size = 0;
    assert_refused(create(problem, small_weights(), "naive"), CB_INVALID, "CB_PROBLEM_INIT");
}

TEST(bad_weights_are_invalid)
{
    cb_problem problem = small_problem();
    cb_weights weights = small_weights();
    weights.bias = NULL;
    assert_refused(create(problem, weights, "naive"), CB_INVALID, "bias");
    problem.bias = CB_BIAS_NONE;
    assert_ok(create(problem, weights, "naive"));

    problem.dtype = CB_S8;
    weights.src_zero_point = 128;
    assert_refused(create(problem, weights, "naive"), CB_INVALID, "zero points");
    problem.dtype = CB_U8;
    assert_ok(create(problem, weights, "naive"));
    weights.dst_scale = NAN;
    assert_refused(create(problem, weights, "naive"), CB_INVALID, "dst_scale");
}

static int releases;

static const char *fussy_declines(const cb_request *request)
{
    return request->problem.z ? "needs no z" : NULL;
}

static cb_status fussy_prepare(cb_plan *plan, const cb_weights *weights)
{
    (void)plan;
    (void)weights;
    return cb_fail(CB_NO_MEMORY, "no room");
}

static void fussy_release(cb_plan *plan)
{
    (void)plan;
    releases++;
}

TEST(only_a_prepare_that_began_is_released)
{
    static const cb_algo fussy = {.name = "fussy",
                                  .takes = CB_TAKES_BASIC_EPILOGUE,
                                  .declines = fussy_declines,
                                  .prepare = fussy_prepare,
                                  .release = fussy_release};
    assert_ok(cb_algo_register(&fussy));
    cb_problem problem = small_problem();
    assert_refused(create(problem, small_weights(), "fussy"), CB_DECLINED, "needs no z");
    assert_int_equal(releases, 0);
    problem.z = false;
    assert_refused(create(problem, small_weights(), "fussy:format=nhwc"), CB_NO_MEMORY, "no room");
    assert_int_equal(releases, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_worked_example),
        cmocka_unit_test(mode_conv_flips_the_kernel),
        cmocka_unit_test(a_bad_algorithm_text_is_invalid),
        cmocka_unit_test(a_bad_problem_is_invalid),
        cmocka_unit_test(bad_weights_are_invalid),
        cmocka_unit_test(only_a_prepare_that_began_is_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
