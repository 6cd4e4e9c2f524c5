#include "tests/support/unit.h"

#include "algos/plan.h"
#include <stdio.h>

static cb_settings settings_of(const char *text)
{
    cb_settings settings = {0};
    assert_ok(cb_settings_parse(&settings, text));
    return settings;
}

static bool is_three_digits(const char *value)
{
    return strlen(value) == 3;
}

static const cb_option options[] = {
    {.name = "tile", .values = "2|4|16"}, {.name = "block", .values = "8", .accepts = is_three_digits}, {0}};

TEST(order_case_and_spaces_do_not_matter)
{
    const cb_settings typed = settings_of(" Tile = 4, FORMAT=NHWC,"), clean = settings_of("format=nhwc,tile=4");
    assert_string_equal(cb_settings_to_text(&typed).text, "format=nhwc,tile=4");
    assert_memory_equal(&typed, &clean, sizeof typed);
}

TEST(malformed_settings_are_refused)
{
    static const char *const texts[] = {"tile", "tile=", "=4", "a=1,,b=2", "tile=01234567890123456789012345678901"};
    for (size_t i = 0; i < CB_COUNT(texts); i++)
        assert_refused(cb_settings_parse(&(cb_settings){0}, texts[i]), CB_INVALID, "key=value");
    assert_refused(cb_settings_parse(&(cb_settings){0}, "tile=2,TILE=4"), CB_INVALID, "tile is given twice");
}

TEST(the_longest_settings_fit_and_one_more_is_refused)
{
    cb_settings settings = {0};
    char text[2 * CB_SETTING_BYTES];
    for (int i = 0; i < CB_MAX_SETTINGS; i++) {
        snprintf(text, sizeof text, "%031d=%031d", i, i);
        assert_ok(cb_settings_parse(&settings, text));
    }
    const cb_settings again = settings_of(cb_settings_to_text(&settings).text);
    assert_memory_equal(&again, &settings, sizeof settings);
    assert_refused(cb_settings_parse(&settings, "a=1"), CB_INVALID, "more than 16");
}

TEST(settings_are_replaced_removed_and_filled)
{
    cb_settings settings = settings_of("b=long-value,d=4");
    cb_settings_set_int(&settings, "b", -2);
    cb_settings_remove(&settings, "d");
    cb_settings_remove(&settings, "absent");
    const cb_settings defaults = settings_of("a=1,b=9,c=3"), expected = settings_of("a=1,b=-2,c=3");
    cb_settings_fill(&settings, &defaults);
    assert_memory_equal(&settings, &expected, sizeof settings);
    assert_int_equal(cb_setting_int(&settings, "c", 7), 3);
    assert_int_equal(cb_setting_int(&settings, "d", 7), 7);
    assert_false(cb_setting_is(&settings, "d", "4"));
}

TEST(only_declared_values_are_legal)
{
    cb_settings settings = settings_of("tile=16,block=128");
    assert_ok(cb_settings_check(&settings, "toy", options));
    assert_refused(cb_settings_check(&settings, "toy", NULL), CB_INVALID, "toy has no option 'block'");
    settings = settings_of("tile=1");
    assert_refused(cb_settings_check(&settings, "toy", options), CB_INVALID, "tile=2|4|16");
    settings = settings_of("tiles=2");
    assert_refused(cb_settings_check(&settings, "toy", options), CB_INVALID, "tile, block");
}

TEST(an_options_values_come_one_by_one)
{
    char value[CB_SETTING_BYTES];
    assert_true(cb_option_value(options, 0, value));
    assert_string_equal(value, "2");
    assert_true(cb_option_value(options, 2, value));
    assert_string_equal(value, "16");
    assert_false(cb_option_value(options, 3, value));
}

TEST(common_settings_move_into_the_request)
{
    char name[CB_NAME_BYTES];
    cb_request request = {.format = CB_FORMAT_ANY, .target = cb_target_here()};
    assert_ok(cb_spec_parse("Toy:threads=3,tile=4,isa=generic,format=nchw88", name, &request.settings));
    assert_ok(cb_request_take_common(&request));
    assert_string_equal(name, "toy");
    assert_int_equal(request.target.threads, 3);
    assert_int_equal(request.target.isa, CB_ISA_GENERIC);
    assert_int_equal(request.format, CB_NCHW88);
    assert_string_equal(cb_settings_to_text(&request.settings).text, "tile=4");
    assert_refused(cb_spec_parse(":tile=4", name, &request.settings), CB_INVALID, "NAME");
}

TEST(an_instruction_set_is_a_ceiling)
{
    for (cb_isa ceiling = CB_ISA_GENERIC; ceiling <= CB_ISA_AMX; ceiling++) {
        const cb_isa isa = cb_isa_capped(ceiling);
        assert_true(isa <= ceiling && cb_isa_runs_here(isa));
        assert_int_equal(isa == ceiling, cb_isa_runs_here(ceiling));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(order_case_and_spaces_do_not_matter),
        cmocka_unit_test(malformed_settings_are_refused),
        cmocka_unit_test(the_longest_settings_fit_and_one_more_is_refused),
        cmocka_unit_test(settings_are_replaced_removed_and_filled),
        cmocka_unit_test(only_declared_values_are_legal),
        cmocka_unit_test(an_options_values_come_one_by_one),
        cmocka_unit_test(common_settings_move_into_the_request),
        cmocka_unit_test(an_instruction_set_is_a_ceiling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
