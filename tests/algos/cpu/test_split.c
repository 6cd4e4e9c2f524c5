/* f32 by split products keeps a quarter of f32's limit, on any data. */
#include "tests/support/unit.h"

#include "algos/cpu/direct/amx/amx.h"
#include "algos/cpu/direct/amx/split.h"
#include "algos/cpu/gemm/multiplier.h"
#include "algos/cpu/gemm/split.h"
#include "algos/registry.h"
#include "tests/support/trial.h"
#include <stdlib.h>

extern const cb_algo cb_winograd;

static trial start_split(cb_problem problem)
{
    if (!cb_isa_runs_here(CB_ISA_AMX))
        skip();
    complaints = 0;
    trial t = start_trial(problem);
    t.f32_limit = 5e-5;
    return t;
}

/* Whether it splits. */
static bool add(trial *t, const char *name, const char *settings)
{
    const cb_algo *algo = NULL;
    assert_ok(cb_algo_find(name, &algo));
    const int count = t->count;
    add_plan(t, algo, CB_ISA_AMX, settings);
    assert_int_equal(t->count, count + 1);
    return strstr(t->plans[count]->variant, "xbf16");
}

static void check_and_end(trial *t, const char *data)
{
    expect(t);
    for (int i = 0; i < t->count; i++)
        check(t, t->plans[i], data, NULL, true);
    end_trial(t);
    assert_int_equal(complaints, 0);
}

static const cb_act acts[] = {CB_ACT_IDENTITY, CB_ACT_SILU, CB_ACT_LEAKY_RELU, CB_ACT_RELU6, CB_ACT_LEAKY_RELU};

TEST(outliers_and_bad_images_keep_a_quarter_of_the_limit)
{
    static const char *const layers[] = {"ic64oc33ih29kh1",
                                         "ic128oc16ih7kh1",
                                         "ic96oc70ih9kh1sh2",
                                         "ic32oc48ih21kh3ph1",
                                         "ic64oc5ih11kh3sh2ph1",
                                         "ic32oc17ih9kh2dh2ph3",
                                         "ic32oc40iw99kw4sw5",
                                         "ic32oc20id4kd3pd1ih5kh3ph1",
                                         "ic128oc100ih1kh1",
                                         "deconv_ic64oc40ih9kh2sh2",
                                         "deconv_ic32oc17ih7kh3sh2ph1oph1",
                                         "deconv_ic32oc20ih6kh4sh2ph1iw9kw3sw1pw1"};
    static const char *const settings[] = {"path=split", "path=split,pixels=20,panels=1",
                                           "path=split,split=2,pixels=50"};
    for (size_t i = 0; i < 2 * CB_COUNT(layers); i++) {
        cb_problem p = problem_of_descriptor(layers[i / 2]);
        p.act = acts[i % CB_COUNT(acts)];
        p.z = i % 4 == 3;
        trial t = start_split(p);
        for (size_t s = 0; s < CB_COUNT(settings); s++)
            assert_true(add(&t, "direct", settings[s]));
        try_spoils(&t);
        end_trial(&t);
        assert_int_equal(complaints, 0);
    }
}

TEST(winograd_keeps_a_quarter_of_the_limit_with_outliers_and_bad_images)
{
    static const char *const layers[] = {"ic32oc48ih21kh3ph1",         "ic128oc5ih25kh3ph1",
                                         "ic320oc70ih7kh3ph1",         "ic224oc16ih6kh3",
                                         "ic64oc33ih15kh3sh2ph1",      "ic8oc20ih17kh5sh2ph2",
                                         "g2ic64oc80ih13kh3dh2ph2",    "ic64oc40iw199kw11pw5",
                                         "ic32oc20id4kd3pd1ih9kh3ph1", "ic96oc33id3kd3pd1ih7kh3ph1",
                                         "deconv_ic64oc12ih9kh4sh2ph1"};
    static const char *const settings[] = {"products=split", "products=split,tile=2,block=50,panels=1",
                                           "products=split,tile=4,divide=positions", "products=split,block=17,split=2"};
    for (size_t i = 0; i < 2 * CB_COUNT(layers); i++) {
        cb_problem p = problem_of_descriptor(layers[i / 2]);
        p.act = acts[i % CB_COUNT(acts)];
        p.z = i % 4 == 3;
        p.dtype = i % 7 == 6 ? CB_F16 : CB_F32;
        trial t = start_split(p);
        for (size_t s = 0; s < CB_COUNT(settings); s++)
            add_plan(&t, &cb_winograd, CB_ISA_AMX, settings[s]);
        assert_true(t.count >= 3);
        for (int plan = 0; plan < t.count; plan++)
            assert_non_null(strstr(t.plans[plan]->variant, "6xbf16"));
        try_spoils(&t);
        end_trial(&t);
        assert_int_equal(complaints, 0);
    }
}

TEST(the_whole_range_of_f32_is_kept)
{
    static const float factors[][2] = {{1e-37F, 1e10F}, {1e-20F, 1e-10F}, {1e-11F, 1e-11F},
                                       {1e10F, 1e-36F}, {5e37F, 1e-5F},   {1e-9F, 1e37F}};
    for (size_t i = 0; i < CB_COUNT(factors); i++) {
        cb_problem p = problem_of_descriptor("ic64oc32ih6kh3ph1");
        p.bias = CB_BIAS_NONE;
        trial t = start_split(p);
        scale_values(t.src, cb_src_elems(&p), factors[i][0]);
        scale_values(t.filter, cb_filter_elems(&p), factors[i][1]);
        add(&t, "direct", "path=split");
        assert_true(add(&t, "winograd", "products=split,tile=6"));
        check_and_end(&t, "data far from 1");
    }
}

TEST(a_deep_sum_of_one_sign_keeps_a_quarter_of_the_limit)
{
    const cb_problem p = problem_of_descriptor("ic4096oc16ih3kh3");
    trial t = start_split(p);
    for (float *x = t.src; x < (float *)t.src + cb_src_elems(&p); x++)
        *x *= *x;
    for (float *w = t.filter; w < (float *)t.filter + cb_filter_elems(&p); w++)
        *w *= *w;
    assert_true(add(&t, "direct", "path=split"));
    assert_true(add(&t, "winograd", "products=split"));
    check_and_end(&t, "positive data");
}

/* As a trained filter with a folded batch norm is. */
static void make_uneven(trial *t, int64_t period)
{
    const cb_problem *p = &t->problem;
    scale_values(t->filter, cb_filter_elems(&t->problem), 1.0F / 32); /* so that the loud ones stay in range */
    for (int64_t c = 1; c < p->oc; c += period)
        for (int64_t input = 0; input < p->ic; input++)
            scale_values((float *)t->filter + cb_filter_offset(p, c, input), cb_kernel_taps(p), c == 1 ? 30 : 10);
}

static const char *const uneven_layers[] = {"ic64oc300ih9kh1", "ic32oc70ih11kh3sh2ph1", "ic32oc40id4kd3pd1ih5kh2dh2",
                                            "deconv_ic32oc70ih9kh3sh2ph1", "deconv_ic64oc40iw99kw8sw4pw2"};

TEST(an_uneven_filter_keeps_a_quarter_of_the_limit)
{
    for (size_t i = 0; i < 2 * CB_COUNT(uneven_layers); i++) {
        cb_problem p = problem_of_descriptor(uneven_layers[i / 2]);
        p.act = i % 2 ? CB_ACT_SILU : CB_ACT_RELU;
        p.z = i % 2;
        trial t = start_split(p);
        make_uneven(&t, 9);
        assert_true(add(&t, "direct", "path=split"));
        assert_true(add(&t, "direct", "path=split,split=3,pixels=20"));
        try_spoils(&t);
        end_trial(&t);
        assert_int_equal(complaints, 0);
    }
}

#if defined(__x86_64__)
/* With every channel counted as loud, they alone give the whole of dst. */
static cb_status run_loud_channels(const cb_plan *plan, const cb_buffers *buffers)
{
    const trial *t = plan->state;
    const cb_window w = cb_window_plan(&t->problem, cb_amx_multiplier(&plan->request, 0).staging, 50, 1);
    cb_epilogue epilogue;
    cb_loud loud;
    assert_ok(cb_epilogue_prepare(&epilogue, plan, &t->weights));
    assert_ok(cb_loud_prepare(&loud, &plan->request, &w, &epilogue, t->filter, 0));
    char *scratch = cb_alloc(loud.sums_bytes + w.staged_bytes);
    for (int64_t i = 0; i < 3 * w.blocks; i++) {
        const cb_block block = cb_window_open(&w, buffers->src, i / 3, 0, scratch + loud.sums_bytes);
        const cb_range channels = cb_share(t->problem.oc, i % 3, 3);
        cb_loud_multiply(&loud, &w, &block, channels, (float *)scratch);
        cb_loud_finish(&loud, &w, &(cb_call){plan, buffers}, &epilogue, &block, channels, (float *)scratch);
    }
    free(scratch);
    cb_loud_release(&loud);
    cb_epilogue_release(&epilogue);
    return CB_OK;
}

TEST(loud_channels_are_right_without_amx)
{
    const cb_algo *direct = NULL;
    assert_ok(cb_algo_find("direct", &direct));
    for (size_t i = 0; i < 2 * CB_COUNT(uneven_layers); i++) {
        cb_problem p = problem_of_descriptor(uneven_layers[i / 2]);
        p.act = i % 2 ? CB_ACT_SILU : CB_ACT_RELU;
        p.z = i % 2;
        complaints = 0;
        trial t = start_trial(p);
        add_plan(&t, direct, cb_target_here().isa, "path=dense");
        cb_plan plan = *t.plans[0];
        plan.state = &t;
        plan.run = run_loud_channels;
        expect(&t);
        check(&t, &plan, "loud channels", NULL, true);
        end_trial(&t);
        assert_int_equal(complaints, 0);
    }
}

TEST(loud_channels_count_against_the_split_path_and_leave_winograd_alone)
{
    trial t = start_trial(problem_of_descriptor("ic256oc256ih28kh3ph1"));
    cb_request even = {.problem = t.problem, .target = cb_target_here()};
    even.target.isa = CB_ISA_AMX;
    cb_request uneven = even;
    cb_split_weigh(&even, t.filter);
    make_uneven(&t, 9);
    cb_split_weigh(&uneven, t.filter);
    assert_true(cb_split_path.cycles(&uneven) > cb_split_path.cycles(&even));
    assert_non_null(cb_split_kernel(&uneven));
    end_trial(&t);
}
#endif

TEST(math_f32_forbids_it_and_leaves_auto_its_choice)
{
    trial t = start_split(problem_of_descriptor("ic256oc256ih14kh1"));
    assert_true(add(&t, "auto", ""));
    assert_false(add(&t, "auto", "math=f32"));
    assert_false(add(&t, "direct", "math=f32,path=split"));
    end_trial(&t);
    t = start_split(problem_of_descriptor("ic64oc64ih56kh3ph1"));
    add(&t, "auto", "math=f32");
    assert_non_null(strstr(t.plans[0]->variant, "winograd avx512"));
    assert_false(add(&t, "winograd", "math=f32,products=split"));
    end_trial(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outliers_and_bad_images_keep_a_quarter_of_the_limit),
        cmocka_unit_test(winograd_keeps_a_quarter_of_the_limit_with_outliers_and_bad_images),
        cmocka_unit_test(the_whole_range_of_f32_is_kept),
        cmocka_unit_test(a_deep_sum_of_one_sign_keeps_a_quarter_of_the_limit),
        cmocka_unit_test(an_uneven_filter_keeps_a_quarter_of_the_limit),
#if defined(__x86_64__)
        cmocka_unit_test(loud_channels_are_right_without_amx),
        cmocka_unit_test(loud_channels_count_against_the_split_path_and_leave_winograd_alone),
#endif
        cmocka_unit_test(math_f32_forbids_it_and_leaves_auto_its_choice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
