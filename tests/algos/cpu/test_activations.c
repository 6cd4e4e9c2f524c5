/* The vector activations against libm over the whole range, and every epilogue on every CPU path. */
#include "tests/support/unit.h"

#include "algos/plan.h"
#include "algos/registry.h"
#include "bench/cases/cases.h"
#include "bench/measure/check.h"
#include "layouts/fields.h"
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { VALUES = 1 << 16, LAST_ACT = CB_ACT_LEAKY_RELU };
static const float slope = -0.3F;

static double expected(cb_act act, double x)
{
    switch (act) {
    case CB_ACT_IDENTITY:
        return x;
    case CB_ACT_RELU:
        return fmax(x, 0);
    case CB_ACT_RELU6:
        return fmin(fmax(x, 0), 6);
    case CB_ACT_SIGMOID:
        return 1 / (1 + exp(-x));
    case CB_ACT_HSWISH:
        return x * fmin(fmax(x + 3, 0), 6) / 6;
    case CB_ACT_SILU:
        return x / (1 + exp(-x));
    case CB_ACT_GELU:
        return x * erfc(-x * M_SQRT1_2) / 2;
    case CB_ACT_GELU_TANH:
        return x * (1 + tanh(sqrt(M_2_PI) * (x + 0.044715 * x * x * x))) / 2;
    case CB_ACT_TANH:
        return tanh(x);
    case CB_ACT_LEAKY_RELU:
        return x < 0 ? slope * x : x;
    }
    return NAN;
}

static bool is_right(cb_act act, cb_dtype dtype, double x, double got)
{
    if (isnan(x))
        return isnan(got);
    if (isinf(x))
        return !isfinite(got) || fabs(got - expected(act, copysign(FLT_MAX, x))) < 2e-4;
    const double limit = dtype == CB_F32 ? 1e-5 : 2e-4 + (dtype == CB_F16 ? 0x1p-11 : 0x1p-8); /* with dst's rounding */
    const double flushed = dtype == CB_F16 ? 0x1p-24 : 2 * FLT_MIN;
    return fabs(got - expected(act, x)) <= limit * fmax(fabs(expected(act, x)), fmin(fabs(x), 1)) + flushed;
}

static void set_act(cb_problem *p, cb_act act)
{
    p->act = act;
    if (act == CB_ACT_LEAKY_RELU)
        p->act_alpha = slope;
}

/* Through a layer that multiplies each pixel by 1. */
static void check_values(cb_act act, cb_dtype dtype, cb_isa isa, const void *src)
{
    cb_problem p = square_problem(1, 1, 1, 1);
    p.iw = VALUES;
    p.dtype = dtype;
    p.bias = CB_BIAS_NONE;
    set_act(&p, act);
    float one = 0;
    cb_store(dtype, &one, 0, 1);
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = &one;
    char spec[CB_NAME_BYTES];
    snprintf(spec, sizeof spec, "direct:format=nchw,threads=1,isa=%s", cb_isa_names[isa]);
    cb_plan *plan = NULL;
    assert_ok(cb_plan_create(&p, &weights, spec, NULL, &plan));
    void *dst = cb_alloc(VALUES * sizeof(float)), *workspace = cb_alloc(cb_plan_workspace_bytes(plan) + 1);
    assert_ok(cb_plan_run(plan, src, NULL, dst, workspace));
    for (int i = 0; i < VALUES; i++) {
        const double x = cb_load(dtype, src, i), got = cb_load(dtype, dst, i);
        if (!is_right(act, dtype, x, got))
            fail_msg("%s in %s: %s(%.9g) is %.9g, not %.9g", cb_plan_variant(plan), cb_dtype_names[dtype],
                     cb_field_get(&p, CB_FIELD_ACT).text, x, expected(act, x), got);
    }
    cb_plan_destroy(plan);
    free(workspace);
    free(dst);
}

static void check_activations(cb_dtype dtype, const void *src)
{
    for (cb_isa isa = CB_ISA_GENERIC; isa < CB_ISA_AMX; isa++)
        for (int act = 0; act <= LAST_ACT && cb_isa_runs_here(isa); act++)
            check_values(act, dtype, isa, src);
}

TEST(f32_is_within_1e_5_at_every_magnitude_and_along_the_bends)
{
    float *src = cb_alloc(VALUES * sizeof *src);
    for (uint32_t i = 0; i < VALUES; i++)
        memcpy(src + i, &(uint32_t){i << 16}, sizeof *src);
    check_activations(CB_F32, src);
    for (int i = 0; i < VALUES; i++)
        src[i] = 24.F * (float)i / VALUES - 12;
    check_activations(CB_F32, src);
    free(src);
}

TEST(every_half_is_within_2e_4_before_it_is_rounded)
{
    uint16_t *src = cb_alloc(VALUES * sizeof *src);
    for (int i = 0; i < VALUES; i++)
        src[i] = (uint16_t)i;
    check_activations(CB_F16, src);
    check_activations(CB_BF16, src);
    free(src);
}

/* The variant must have `part` in it. */
static void check_layer(const char *spec, const char *part, cb_problem problem)
{
    cb_instance instances[CB_ISA_AMX + 1];
    cb_instance like = {.request = {.problem = problem, .format = CB_FORMAT_ANY, .target = cb_target_here()}};
    char name[CB_NAME_BYTES];
    assert_ok(cb_spec_parse(spec, name, &like.request.settings));
    assert_ok(cb_algo_find(name, &like.algo));
    like.request.target.threads = 1 + problem.act % 2;
    int count = 0;
    for (like.request.target.isa = CB_ISA_GENERIC; like.request.target.isa <= CB_ISA_AMX; like.request.target.isa++)
        if (cb_isa_runs_here(like.request.target.isa))
            instances[count++] = like;
    cb_check(instances, count, NULL);
    for (const cb_instance *e = instances; e < instances + count; e++) {
        if (!cb_instance_is_ok(e))
            fail_msg("bench_convbias verify %s,isa=%s %s\n    %s: %s", spec, cb_isa_names[e->request.target.isa],
                     cb_problem_to_flags(&problem).text, e->variant, e->reason);
        assert_contains(e->variant, part);
    }
}

static const struct {
    const char *spec, *part;
    int groups, ic, oc, width;
    cb_dtype last_type;
} paths[] = {
    {"direct:path=dense", "", 1, 8, 119, 7, CB_U8},
    {"direct:path=dense", "", 1, 96, 13, 21, CB_U8},
    {"direct:path=dense", "", 1, 32, 40, 19, CB_U8},
    {"direct:path=lanes", "lanes", 20, 20, 20, 11, CB_U8},
    {"direct:path=pixel", "pixel ", 137, 137, 137, 20, CB_BF16},
    {"direct:path=slide", "slide", 1, 3, 20, 149, CB_F32},
    {"direct:path=packs", "packs", 1, 20, 40, 23, CB_F32},
    {"direct:path=planar", "planar", 1, 5, 3, 91, CB_F32},
    {"winograd:tile=4", "", 1, 8, 24, 13, CB_BF16},
    {"strassen", "", 1, 32, 72, 12, CB_BF16},
    {"fft:tile=48", "", 9, 9, 9, 13, CB_BF16},
};

static cb_problem layer_for(size_t path, cb_dtype dtype)
{
    const bool is_pointwise = strstr(paths[path].spec, "strassen") || strstr(paths[path].spec, "packs");
    cb_problem p = square_problem(paths[path].ic, paths[path].width, paths[path].oc, is_pointwise ? 1 : 3);
    p.ih = 3;
    p.groups = paths[path].groups;
    p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = p.kh / 2;
    p.dtype = dtype;
    return p;
}

TEST(every_path_takes_every_activation_with_z_on_either_side)
{
    for (size_t i = 0; i < CB_COUNT(paths); i++) {
        for (cb_dtype dtype = CB_F32; dtype <= paths[i].last_type; dtype++) {
            for (int act = 0; act <= LAST_ACT; act++) {
                const int turn = act + (int)dtype + (int)i;
                cb_problem p = layer_for(i, dtype);
                p.bias = turn % 4 ? CB_BIAS_CHANNEL : CB_BIAS_FULL;
                assert_ok(cb_field_set(&p, CB_FIELD_Z, (const char *[]){"no", "yes", "after"}[turn % 3]));
                set_act(&p, act);
                check_layer(paths[i].spec, paths[i].part, p);
            }
        }
    }
}

/* Kernels apply the first two themselves. */
TEST(every_path_takes_any_slope_of_leaky_relu)
{
    static const float slopes[] = {0.2F, -2, 1.5F};
    for (size_t i = 0; i < CB_COUNT(paths); i++) {
        for (size_t j = 0; j < 2 * CB_COUNT(slopes); j++) {
            cb_problem p = layer_for(i, j % 2 && paths[i].last_type >= CB_BF16 ? CB_BF16 : CB_F32);
            p.act = CB_ACT_LEAKY_RELU;
            p.act_alpha = slopes[j / 2];
            p.z = j == 2;
            check_layer(paths[i].spec, paths[i].part, p);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(f32_is_within_1e_5_at_every_magnitude_and_along_the_bends),
        cmocka_unit_test(every_half_is_within_2e_4_before_it_is_rounded),
        cmocka_unit_test(every_path_takes_every_activation_with_z_on_either_side),
        cmocka_unit_test(every_path_takes_any_slope_of_leaky_relu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
