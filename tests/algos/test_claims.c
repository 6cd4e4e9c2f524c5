#include "algos/registry.h"
#include "layouts/fields.h"
#include "tests/support/unit.h"

static const char *verdict(const char *claims, int field, const char *value)
{
    cb_problem problem = square_problem(4, 8, 4, 3);
    assert_ok(cb_field_set(&problem, field, value));
    const char *reason = cb_unclaimed(claims, &problem);
    return reason ? reason : "taken";
}

TEST(only_defaults_and_named_values_are_taken)
{
    assert_string_equal(verdict(NULL, CB_FIELD_STRIDE_H, "2"), "taken");
    assert_string_equal(verdict(NULL, CB_FIELD_Z, "yes"), "needs z no");
    assert_string_equal(verdict("act=relu6", CB_FIELD_ACT, "relu"), "taken");
    assert_string_equal(verdict("act=relu6 z=yes act=sigmoid", CB_FIELD_ACT, "sigmoid"), "taken");
    assert_string_equal(verdict("act=relu6|relu act=sigmoid", CB_FIELD_ACT, "hswish"),
                        "needs act relu, relu6 or sigmoid");
}

TEST(a_list_of_dtypes_is_complete)
{
    assert_string_equal(verdict(NULL, CB_FIELD_DTYPE, "f16"), "needs dtype f32");
    assert_string_equal(verdict("dtype=bf16", CB_FIELD_DTYPE, "f16"), "needs dtype bf16");
    assert_string_equal(verdict("dst_dtype=s32 dtype=s8|u8", CB_FIELD_DTYPE, "f32"), "needs dtype s8 or u8");
    cb_problem sums = square_problem(4, 8, 4, 3);
    sums.dtype = CB_S8;
    sums.dst_s32 = true;
    assert_string_equal(cb_unclaimed("dtype=s8", &sums), "needs dst_dtype s8");
}

TEST(a_word_that_means_nothing_is_invalid)
{
    assert_ok(cb_claims_check(" act=relu6|sigmoid  depth transposed stride_h"));
    assert_refused(cb_claims_check("dept"), CB_INVALID, "'dept'");
    assert_refused(cb_claims_check("act"), CB_INVALID, "act=A|B");
    assert_refused(cb_claims_check("act=relu7"), CB_INVALID, "relu7");
    assert_refused(cb_claims_check("act=RELU6"), CB_INVALID, "as relu6");
}

TEST(every_algorithm_spells_its_claims_rightly)
{
    for (int i = 0; cb_algo_name(i); i++) {
        const cb_algo *algo = NULL;
        if (cb_algo_find(cb_algo_name(i), &algo) != CB_OK)
            continue;
        assert_true(!algo->takes != !algo->members);
        assert_ok(cb_claims_check(algo->takes ? algo->takes : ""));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_defaults_and_named_values_are_taken),
        cmocka_unit_test(a_list_of_dtypes_is_complete),
        cmocka_unit_test(a_word_that_means_nothing_is_invalid),
        cmocka_unit_test(every_algorithm_spells_its_claims_rightly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
