/* bench_convbias tune: the best settings for each case, into a tuning file, and their gain over the default. */
#include "bench/cli/command.h"
#include "bench/cli/flags.h"
#include "bench/cli/runner_options.h"
#include "bench/contrast/row.h"
#include "bench/contrast/tuner.h"
#include <string.h>

enum { TUNER_MODE = 0x100 };
enum { TUNED, UNTUNED, ROWS };

static const struct argp_option tune_flags[] = {
    {.doc = "Tuning:"},
    {.name = "tuner-mode",
     .key = TUNER_MODE,
     .arg = "MODE",
     .doc = "rapid (the default; up to 12 candidates), normal (64) or exhaustive (4096)"},
    {0},
};

typedef struct {
    cb_runner_options common;
    cb_tuner_mode mode;
} tuning;

static error_t parse_tune_flag(int key, char *value, struct argp_state *state)
{
    tuning *t = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &t->common;
    else if (key == TUNER_MODE)
        t->mode = (cb_tuner_mode)cb_flag_name(state, "tuner mode", cb_tuner_mode_names, value);
    else if (key == ARGP_KEY_END && t->common.config.contestant_count != 1)
        argp_failure(state, CB_EXIT_USAGE, 0, "tune takes one contestant; one tuning file can hold several runs");
    else if (key == ARGP_KEY_END && !t->common.config.tuning_path)
        argp_failure(state, CB_EXIT_USAGE, 0, "tune needs --tuning FILE, the file to write");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void describe_gain(cb_result rows[ROWS], const cb_settings *typed, const cb_tuner_outcome *outcome)
{
    const cb_tuning_entry *entry = &outcome->entry;
    cb_result *tuned = &rows[TUNED], *untuned = &rows[UNTUNED];
    const bool default_won = entry->settings.count == typed->count;
    CB_SET_TEXT(tuned->variant, entry->variant);
    snprintf(tuned->reason, sizeof tuned->reason, "%.400s, the best of %d (%s)",
             default_won ? "the default" : cb_settings_to_text(&entry->settings).text, entry->candidates, entry->mode);
    tuned->time_us = entry->time_us;
    tuned->speedup = outcome->gain.median;
    tuned->speedup_low = outcome->gain.low;
    tuned->speedup_high = outcome->gain.high;
    tuned->verdict = default_won ? CB_VERDICT_SAME : CB_VERDICT_FASTER;
    untuned->time_us = entry->default_us;
    untuned->speedup = untuned->speedup_low = untuned->speedup_high = 1;
}

static cb_status work(void *context, const cb_attempt *attempt)
{
    const tuning *t = context;
    cb_fixture fixture = {.options = t->common.check};
    fixture.options.sampled = true;
    cb_instance instance = cb_attempt_instance(attempt, 0);
    cb_tuner_outcome outcome;
    const cb_tuner tuner = {.mode = t->mode, .fixture = &fixture, .assignment = attempt->assignment};
    const cb_status status = cb_tune(&tuner, attempt->contestants, &instance, &outcome);
    cb_fixture_close(&fixture);
    for (int i = 0; i < ROWS; i++) {
        cb_row_describe(&attempt->rows[i], attempt->contestants->items, &instance);
        cb_row_set_outcome(&attempt->rows[i], &instance);
    }
    if (status == CB_OK && cb_instance_is_ok(&instance))
        describe_gain(attempt->rows, &instance.request.settings, &outcome);
    return status;
}

static int tune_main(int argc, char **argv)
{
    const struct argp parser = {
        .options = tune_flags,
        .parser = parse_tune_flag,
        .args_doc = "A CASES --tuning FILE",
        .doc = "Finds the best settings of one algorithm for each case, and reports their gain over the default. Cases "
               "that the file already has are not searched again.\v"
               "Example:\n  bench_convbias tune auto --suite resnet50 --tuning resnet50.jsonl",
        .children = (const struct argp_child[]){{.argp = &cb_runner_argp}, {0}},
    };
    tuning t = {.common.runner = {.is_timed = true, .context = &t, .work = work}, .mode = CB_TUNER_RAPID};
    if (argp_parse(&parser, argc, argv, 0, NULL, &t) != 0)
        return CB_EXIT_USAGE;
    char tuned_name[CB_LABEL_BYTES];
    snprintf(tuned_name, sizeof tuned_name, "%s (tuned)", t.common.config.contestants[0]);
    const char *const names[ROWS] = {[TUNED] = tuned_name, [UNTUNED] = t.common.config.contestants[0]};
    t.common.runner.output.contestants = names;
    t.common.runner.output.contestant_count = ROWS;
    t.common.config.writes_tuning = true;
    const int status = cb_runner_options_run(&t.common);
    cb_runner_options_free(&t.common);
    return status;
}

const cb_command cb_tune_command = {
    .name = "tune",
    .summary = "the best settings for each case, into a tuning file",
    .main = tune_main,
};
