/* The tuning file, and its use through the installed interface. */
#include "tests/support/unit.h"

#include "algos/choose/tuning.h"
#include "algos/plan.h"
#include "algos/registry.h"
#include "tests/support/scratch.h"
#include <stdio.h>
#include <unistd.h>

static const char *const path = "tuning.jsonl";

static const char *tiled_declines(const cb_request *request)
{
    return cb_setting_int(&request->settings, "tile", 2) > request->problem.ih ? "needs a smaller tile" : NULL;
}

static cb_status tiled_prepare(cb_plan *plan, const cb_weights *weights)
{
    (void)weights;
    cb_plan_set_format(plan, CB_NCHW);
    cb_plan_set_variant(plan, "[%s]", cb_settings_to_text(&plan->request.settings).text);
    return CB_OK;
}

static const cb_algo tiled = {
    .name = "tiled",
    .options = (const cb_option[]){{.name = "tile", .values = "2|4|64"}, {.name = "split", .values = "rows|oc"}, {0}},
    .takes = CB_TAKES_FLOATS CB_TAKES_INTEGERS CB_TAKES_BASIC_EPILOGUE,
    .declines = tiled_declines,
    .prepare = tiled_prepare,
};

static cb_request usual_request(void)
{
    return (cb_request){.problem = square_problem(1, 8, 1, 1), .format = CB_FORMAT_ANY, .target = cb_target_here()};
}

static void store(const char *device, cb_request request, const char *options)
{
    cb_tuning_entry entry = {.variant = "v", .mode = "rapid", .time_us = 1.5, .default_us = 3, .candidates = 7};
    cb_tuning *tuning = NULL;
    assert_ok(cb_settings_parse(&entry.settings, options));
    assert_ok(cb_tuning_open(path, true, &tuning));
    assert_ok(cb_tuning_append(tuning, tiled.name, device, &request, &entry));
    cb_tuning_close(tuning);
}

/* Asks twice, as a suite would, and gives the settings found. */
static const char *look_up(cb_request request)
{
    static cb_settings_text found;
    cb_tuning *tuning = NULL;
    cb_tuning_entry entry;
    assert_ok(cb_tuning_open(path, false, &tuning));
    const bool is_found = cb_tuning_find(tuning, &tiled, "here", &request, &entry);
    assert_int_equal(cb_tuning_find(tuning, &tiled, "here", &request, &entry), is_found);
    cb_tuning_close(tuning);
    if (!is_found)
        return "none";
    assert_true(entry.time_us == 1.5 && entry.default_us == 3 && entry.candidates == 7);
    assert_string_equal(entry.mode, "rapid");
    found = cb_settings_to_text(&entry.settings);
    return found.text;
}

TEST(the_last_entry_for_a_key_counts)
{
    store("here", usual_request(), "tile=2");
    store("here", usual_request(), "tile=4,split=oc");
    assert_string_equal(look_up(usual_request()), "split=oc,tile=4");
    assert_string_equal(scratch_warnings(), "");
    assert_int_equal(count_occurrences(scratch_read(path), "{\"version\": 1, "), 2);
}

TEST(every_part_of_the_key_matters_but_the_mode)
{
    cb_request stored = usual_request();
    stored.target.isa = CB_ISA_AVX2;
    store("here", stored, "tile=4");
    for (int part = 0; part < 6; part++) {
        cb_request other = stored;
        other.target.threads += part == 0;
        other.target.isa = part == 1 ? CB_ISA_GENERIC : stored.target.isa;
        other.format = part == 2 ? CB_NHWC : stored.format;
        other.problem.pad_right += part == 3;
        other.problem.z = part == 4;
        assert_ok(cb_settings_parse(&other.settings, part == 5 ? "split=rows" : ""));
        assert_string_equal(look_up(other), "none");
        assert_int_equal(count_occurrences(scratch_warnings(), "no entry for tiled"), 1);
    }
    stored.problem.mode = CB_MODE_CONV;
    assert_string_equal(look_up(stored), "tile=4");
}

TEST(another_device_is_ignored_with_one_warning)
{
    cb_request elsewhere = usual_request();
    elsewhere.target.threads = 16;
    store("there", elsewhere, "tile=4");
    store("there", usual_request(), "tile=4");
    assert_string_equal(look_up(usual_request()), "none");
    assert_string_equal(scratch_warnings(),
                        "tuning.jsonl: entries for another device are ignored: they are for there, and this is here\n");
}

TEST(stale_options_are_ignored_with_one_warning)
{
    const char *const stale[][2] = {{"tile=3", "no tile=3"}, {"unroll=2", "'unroll'"}, {"tile=64", "smaller tile"}};
    for (size_t i = 0; i < CB_COUNT(stale); i++) {
        store("here", usual_request(), stale[i][0]);
        assert_string_equal(look_up(usual_request()), "none");
        assert_int_equal(count_occurrences(scratch_warnings(), stale[i][1]), 1);
    }
}

TEST(a_search_goes_on_after_a_cut_at_any_byte)
{
    store("h\xC3\xA9re", usual_request(), "tile=2");
    char line[1024];
    for (int length = snprintf(line, sizeof line, "%s", scratch_read(path)) - 2; length > 0; length--) {
        line[length] = '\0';
        scratch_write(path, "w", line);
        store("here", usual_request(), "tile=4");
        assert_string_equal(look_up(usual_request()), "tile=4");
        assert_contains(scratch_warnings(), "tuning.jsonl:1: the entry is cut off");
    }
}

TEST(an_editor_may_add_a_bom_and_carriage_returns)
{
    store("here", usual_request(), "tile=4");
    const char *line = scratch_read(path);
    char edited[1024];
    snprintf(edited, sizeof edited, "\xEF\xBB\xBF  %.*s\r\n\r\n", (int)strlen(line) - 1, line);
    scratch_write(path, "w", edited);
    assert_string_equal(look_up(usual_request()), "tile=4");
}

TEST(a_newer_version_is_a_warning_and_another_file_an_error)
{
    store("here", usual_request(), "tile=4");
    scratch_write(path, "a", "{\"version\": 2, \"algo\": \"tiled\"}\n");
    assert_string_equal(look_up(usual_request()), "tile=4");
    assert_contains(scratch_warnings(), "tuning.jsonl:2: the entry is ignored: it has version 2");

    cb_tuning *tuning = NULL;
    scratch_write(path, "a", "name,ic,oc\n");
    assert_refused(cb_tuning_open(path, true, &tuning), CB_INVALID, "tuning.jsonl:3: not JSON");
    scratch_write(path, "w", "{\"input\": [], \"version\": 0.2}\n");
    assert_refused(cb_tuning_open(path, true, &tuning), CB_INVALID, "tuning.jsonl:1: not a convbias tuning entry");
    assert_refused(cb_tuning_open("/dev/zero", false, &tuning), CB_INVALID, "not a line of text");
    assert_refused(cb_tuning_open(".", false, &tuning), CB_INVALID, "Is a directory");
}

TEST(only_the_tuner_may_name_a_new_file)
{
    cb_tuning *tuning = NULL;
    assert_refused(cb_tuning_open(path, false, &tuning), CB_INVALID, "No such file");
    assert_refused(cb_tuning_open("absent/tuning.jsonl", true, &tuning), CB_INVALID, "No such file");
    assert_ok(cb_tuning_open(path, true, &tuning));
    assert_int_not_equal(access(path, F_OK), 0);

    const cb_request request = usual_request();
    assert_int_equal(symlink("/dev/full", path), 0);
    assert_refused(cb_tuning_append(tuning, tiled.name, "here", &request, &(cb_tuning_entry){0}), CB_FAILED,
                   "No space");
    cb_tuning_close(tuning);
}

static void assert_plans(const char *spec, const char *tuning_file, const char *variant)
{
    const cb_problem problem = usual_request().problem;
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = weights.bias = (const float[]){1};
    cb_plan *plan = NULL;
    const cb_status status = cb_plan_create(&problem, &weights, spec, tuning_file, &plan);
    assert_contains(status == CB_OK ? cb_plan_variant(plan) : cb_last_error(), variant);
    cb_plan_destroy(plan);
}

TEST(the_library_plans_with_the_tuned_settings)
{
    cb_request request = usual_request();
    char device[CB_NAME_BYTES];
    assert_ok(cb_algo_register(&tiled));
    assert_ok(cb_tuning_device(&tiled, &request, device));
    store(device, request, "tile=4");
    cb_settings_set(&request.settings, "split", "rows");
    store(device, request, "tile=2,split=oc");

    assert_plans("tiled", NULL, "[]");
    assert_plans("tiled", path, "[tile=4]");
    assert_plans("tiled:threads=2", path, "[]");
    assert_plans("tiled:split=rows", path, "[split=rows,tile=2]");
    assert_plans("tiled", "absent.jsonl", "absent.jsonl: No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_last_entry_for_a_key_counts),
        scratch_test(every_part_of_the_key_matters_but_the_mode),
        scratch_test(another_device_is_ignored_with_one_warning),
        scratch_test(stale_options_are_ignored_with_one_warning),
        scratch_test(a_search_goes_on_after_a_cut_at_any_byte),
        scratch_test(an_editor_may_add_a_bom_and_carriage_returns),
        scratch_test(a_newer_version_is_a_warning_and_another_file_an_error),
        scratch_test(only_the_tuner_may_name_a_new_file),
        scratch_test(the_library_plans_with_the_tuned_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
