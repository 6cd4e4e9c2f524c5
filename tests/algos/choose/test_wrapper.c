/* The choice among a wrapper's members, on members with scripted costs. */
#include "algos/choose/wrapper.h"
#include "algos/plan.h"
#include "tests/support/unit.h"

#include <math.h>

static double cycles(const cb_request *request)
{
    const char initial = request->algo->name[strlen("x.")];
    return initial == 'q' ? 1 : initial == 'w' ? 2 : INFINITY;
}

static const char *needs_one_group(const cb_request *request)
{
    return request->problem.groups > 1 ? "needs one group" : NULL;
}

static const cb_algo last = {
    .name = "x.last", .options = (const cb_option[]){{0}}, .takes = "dtype=f32|f16|bf16", .cycles = cycles};
static const cb_algo wide = {
    .name = "x.wide",
    .options = (const cb_option[]){{.name = "tile", .values = "2|4", .help = "a side"},
                                   {.name = "acc", .values = "f16", .help = "the sums", .changes_result = true},
                                   {0}},
    .takes = "dtype=f32|f16",
    .cycles = cycles};
static const cb_algo quick = {.name = "x.quick",
                              .options = (const cb_option[]){{.name = "tile", .values = "4|8", .help = "a side"}, {0}},
                              .declines = needs_one_group,
                              .cycles = cycles};

static cb_wrapper wrapper;

static cb_request request_for(cb_dtype dtype, int groups, const char *settings)
{
    wrapper = (cb_wrapper){.members = {&last, &wide, &quick}};
    cb_wrapper_merge_options(&wrapper);
    cb_request request = {.format = CB_FORMAT_ANY};
    assert_ok(cb_problem_from_gemm(1, 1, 1, groups, &request.problem));
    request.problem.dtype = dtype;
    request.problem.bias = CB_BIAS_CHANNEL;
    request.problem.act = CB_ACT_RELU;
    assert_ok(cb_settings_parse(&request.settings, settings));
    return request;
}

/* The members' initials, cheapest first, or the reason why there are none. */
static void expect(cb_request request, const char *outcome)
{
    const cb_member_ranking ranked = cb_wrapper_rank(&wrapper, &request);
    char initials[CB_MOST_MEMBERS] = "";
    for (int i = 0; i < ranked.count; i++)
        initials[i] = "lwq"[ranked.members[i]];
    const char *reason = cb_wrapper_declines(&wrapper, &request);
    assert_int_equal(!reason, ranked.count > 0);
    assert_string_equal(reason ? reason : initials, outcome);
}

TEST(it_has_every_value_of_every_member)
{
    request_for(CB_F32, 1, "");
    assert_string_equal(wrapper.options[0].values, "last|wide|quick");
    assert_string_equal(wrapper.options[1].values, "2|4|8");
    assert_string_equal(wrapper.options[1].help, "a side");
    assert_true(wrapper.options[2].changes_result);
    assert_null(wrapper.options[3].name);
}

TEST(only_members_that_claim_and_take_the_problem_are_ranked)
{
    expect(request_for(CB_F32, 1, ""), "qwl");
    expect(request_for(CB_F32, 2, ""), "wl");
    expect(request_for(CB_F16, 1, ""), "wl");
    expect(request_for(CB_BF16, 1, ""), "l");
}

TEST(options_narrow_the_choice)
{
    expect(request_for(CB_F32, 1, "algo=wide"), "w");
    expect(request_for(CB_F32, 1, "tile=4"), "qw");
    expect(request_for(CB_F32, 1, "tile=8"), "q");
    const cb_request loose = request_for(CB_F32, 1, "acc=f16");
    expect(loose, "w");
    wrapper.results_are_optional = true;
    expect(loose, "qwl");
}

TEST(the_reason_is_that_of_the_first_member_asked_for)
{
    expect(request_for(CB_S8, 1, ""), "needs dtype f32, f16 or bf16");
    expect(request_for(CB_S8, 1, "tile=4"), "needs dtype f32 or f16");
    expect(request_for(CB_F32, 2, "algo=quick"), "needs one group");
    expect(request_for(CB_F32, 2, "tile=8"), "needs one group");
    expect(request_for(CB_F32, 1, "tile=8,acc=f16"), "needs options that belong to one algorithm");
}

TEST(candidates_name_their_member_and_keep_what_it_never_saw)
{
    const cb_request request = request_for(CB_F32, 1, "acc=f16");
    wrapper.results_are_optional = true;
    cb_settings settings[4];
    assert_int_equal(cb_member_candidates(&wrapper, 2, &request, settings, 4), 2);
    assert_string_equal(cb_settings_to_text(&settings[1]).text, "acc=f16,algo=quick,tile=8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_every_value_of_every_member),
        cmocka_unit_test(only_members_that_claim_and_take_the_problem_are_ranked),
        cmocka_unit_test(options_narrow_the_choice),
        cmocka_unit_test(the_reason_is_that_of_the_first_member_asked_for),
        cmocka_unit_test(candidates_name_their_member_and_keep_what_it_never_saw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
