#include "tests/support/unit.h"

#include "algos/machine/model.h"

TEST(an_unlisted_cpu_gets_the_row_of_its_kind)
{
    assert_string_equal(cb_model_for("GenuineIntel-99-1-avx512")->name, "intel_server");
    assert_string_equal(cb_model_for("GenuineIntel-99-1-avx2")->name, "generic");
    assert_string_equal(cb_model_for("AuthenticAMD-26-999-avx512")->name, "zen5_adders");
    assert_string_equal(cb_model_for("AuthenticAMD-99-1-avx512")->name, "generic");
    assert_string_equal(cb_model_for("arm-0x99-0x1")->name, "generic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_unlisted_cpu_gets_the_row_of_its_kind)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
