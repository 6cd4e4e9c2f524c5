#include "tests/support/unit.h"

#include "algos/registry.h"

static void assert_options_are_usable(const cb_algo *algo)
{
    for (const cb_option *option = algo->options; option && option->name; option++) {
        assert_non_null(option->help);
        char value[CB_SETTING_BYTES];
        assert_true(cb_option_value(option, 0, value));
        for (int i = 0; cb_option_value(option, i, value); i++) {
            cb_settings settings = {0};
            cb_settings_set(&settings, option->name, value);
            assert_ok(cb_settings_check(&settings, algo->name, algo->options));
        }
    }
}

TEST(every_entry_is_whole_or_says_why_it_is_absent)
{
    for (int i = 0; cb_algo_name(i); i++) {
        const cb_algo *algo = NULL;
        const cb_status status = cb_algo_find(cb_algo_name(i), &algo);
        if (status != CB_OK) {
            assert_int_equal(status, CB_DECLINED);
            assert_contains(cb_last_error(), "module");
            assert_null(strstr(cb_last_error(), "module has no"));
            continue;
        }
        assert_string_equal(algo->name, cb_algo_name(i));
        assert_true(algo->summary && algo->prepare);
        assert_false(algo->run && algo->device); /* `auto` has neither: its plans run as the algorithm that it picks */
        assert_options_are_usable(algo);
    }
}

TEST(a_mistyped_name_lists_the_real_ones)
{
    const cb_algo *algo = NULL;
    assert_refused(cb_algo_find("niave", &algo), CB_INVALID, "'niave'");
    for (int i = 0; cb_algo_name(i); i++)
        assert_contains(cb_last_error(), cb_algo_name(i));
}

TEST(a_registered_algorithm_is_found_and_keeps_its_name)
{
    static const cb_algo added = {.name = "added"}, rival = {.name = "Added"}, usurper = {.name = "onednn"};
    const cb_algo *algo = NULL;
    assert_ok(cb_algo_register(&added));
    assert_refused(cb_algo_register(&rival), CB_INVALID, "already");
    assert_refused(cb_algo_register(&usurper), CB_INVALID, "already");
    assert_ok(cb_algo_find("ADDED", &algo));
    assert_ptr_equal(algo, &added);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_entry_is_whole_or_says_why_it_is_absent),
        cmocka_unit_test(a_mistyped_name_lists_the_real_ones),
        cmocka_unit_test(a_registered_algorithm_is_found_and_keeps_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
