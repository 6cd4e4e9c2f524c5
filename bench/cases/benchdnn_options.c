#include "bench/cases/benchdnn_options.h"

#include "bench/cases/descriptor.h"
#include "bench/cases/onednn_attributes.h"
#include "bench/cases/shell.h"
#include <ctype.h>
#include <regex.h>
#include <string.h>

enum { MAX_COMBINATIONS = 4096, VALUE_BYTES = 512, TYPE_BYTES = 32 };

/* Each takes a list. The last varies fastest, as in benchdnn. */
enum { DIRECTION, TYPES, BIAS_TYPE, POST_OPS, BATCH, LISTS };
static const char *const list_names[LISTS] = {"--dir", "--dt", "--bia-dt", "--attr-post-ops", "--mb"};

enum { FWD_B, FWD_D, FWD_I };
static const char *const directions[] = {"FWD_B", "FWD_D", "FWD_I", "BWD_D", "BWD_W", "BWD_WB", "BWD_DW", NULL};

static const char other_drivers[] =
    " --binary --bnorm --brgemm --concat --eltwise --gnorm --graph --ip --lnorm --lrn --matmul --pool --prelu"
    " --reduction --reorder --resampling --rnn --sdpa --self --shuffle --softmax --sum --zeropad ";

/* How benchdnn runs, checks and reports. */
static const char harness_options[] =
    " --allow-enum-tags-only --allow-unimpl --attr-same-pd-check --buffer-prefix --canonical --check-ref-impl"
    " --cpu-isa-hints --ctx-exe --ctx-init --engine --execution-mode --fast-ref --fast-ref-gpu --fix-times-per-prb"
    " --global-impl --global-skip-impl --help --impl --max-ms-per-prb --mem-check --memory-kind --mode --mode-modifier"
    " --num-streams --perf-template --repeats-per-prb --scratchpad --skip-impl --stream-kind --summary"
    " --sycl-memory-kind --verbose ";

/* What a contestant or a flag decides here. The problem stays the same. */
static const char contestant_options[] = " --alg --cold-cache --dtag --start --stag --strides --wtag ";

/* The key of the reason why every descriptor is skipped. */
static const char obstacle[] = "obstacle";

typedef struct {
    char values[LISTS][VALUE_BYTES];
} combination;

cb_benchdnn_driver cb_benchdnn_driver_named(const char *word, size_t length)
{
    char name[TYPE_BYTES];
    snprintf(name, sizeof name, "%.*s", (int)length, word);
    if (strcmp(name, "--conv") == 0)
        return CB_DRIVER_CONV;
    if (strcmp(name, "--deconv") == 0)
        return CB_DRIVER_DECONV;
    return cb_is_listed(other_drivers, name) ? CB_DRIVER_OTHER : CB_DRIVER_UNNAMED;
}

bool cb_benchdnn_is_deconv(const cb_import *import, const cb_benchdnn_options *options)
{
    return options->driver == CB_DRIVER_DECONV || (options->driver == CB_DRIVER_UNNAMED && import->transposes);
}

static const char *value_of(const cb_benchdnn_options *options, const char *name)
{
    const char *value = json_string_value(json_object_get(options->values, name));
    return value ? value : "";
}

static cb_status keep(cb_benchdnn_options *options, const char *name, const char *value)
{
    enum { MAX_OPTIONS = 64 };
    if (json_object_set_new_nocheck(options->values, name, json_string_nocheck(value)) != 0)
        return cb_fail(CB_NO_MEMORY, "no memory for an option");
    if (json_object_size(options->values) > MAX_OPTIONS)
        return cb_fail(CB_INVALID, "more than the limit of %d options", MAX_OPTIONS);
    return CB_OK;
}

static int count_values(const char *list)
{
    int count = 1;
    for (; (list = strchr(list, ',')); list++)
        count++;
    return count;
}

static void nth_value(const char *list, int place, char value[VALUE_BYTES])
{
    for (; place > 0; list++)
        place -= *list == ',';
    snprintf(value, VALUE_BYTES, "%.*s", (int)strcspn(list, ","), list);
}

/* As in benchdnn, an empty value is the default. */
static cb_status parse_direction(const char *value, int *direction)
{
    return cb_parse_name("--dir", directions, *value ? value : directions[FWD_B], direction);
}

/* 0 keeps the descriptor's own. */
static cb_status parse_batch(const char *value, int64_t *batch)
{
    return cb_parse_int("--mb", *value ? value : "0", 0, INT64_MAX, batch);
}

static cb_status set_list(cb_benchdnn_options *options, int list, const char *values)
{
    cb_status status = CB_OK;
    for (int i = 0, count = count_values(values); status == CB_OK && i < count; i++) {
        char value[VALUE_BYTES];
        nth_value(values, i, value);
        if (list == DIRECTION)
            status = parse_direction(value, &(int){0});
        else if (list == BATCH)
            status = parse_batch(value, &(int64_t){0});
    }
    return status != CB_OK ? status : keep(options, list_names[list], values);
}

/* --cfg joins the types, as in u8s8s32, and may end in a suffix such as _wino. */
static cb_status set_configurations(cb_benchdnn_options *options, const char *values)
{
    char types[2 * CB_BENCHDNN_WORD_BYTES], *end = types;
    for (const char *next = values; *next && *(next += *next == '_' ? strcspn(next, ",") : 0); next++) {
        *end++ = *next;
        if (isdigit((unsigned char)next[0]) && isalpha((unsigned char)next[1]))
            *end++ = ':';
    }
    *end = '\0';
    return keep(options, list_names[TYPES], types);
}

/* Before version 1.6, one option holds them all: --attr=oscale=common:2;post_ops='sum;relu' */
static cb_status set_old_attributes(cb_benchdnn_options *options, char *values)
{
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe(options->values, next, name, value)
    {
        if (strncmp(name, "--attr-", 7) == 0)
            json_object_del(options->values, name);
    }
    cb_status status = CB_OK;
    while (status == CB_OK && *(values += strspn(values, "\";"))) {
        char option[TYPE_BYTES];
        const char *key = strsep(&values, "=");
        snprintf(option, sizeof option, "--attr-%s", strcmp(key, "post_ops") == 0 ? "post-ops" : key);
        if (!values)
            return cb_fail(CB_INVALID, "expected --attr=NAME=VALUE");
        char *setting = values, *end = strchrnul(values, '=');
        while (*end && end > setting && *end != ';')
            end--;
        values = end + (*end != '\0');
        *end = '\0';
        status = keep(options, option, setting);
    }
    return status;
}

static cb_status set_pattern(cb_benchdnn_options *options, char *pattern)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_NOSUB) != 0)
        return cb_fail(CB_INVALID, "--match=%.80s is not a basic regular expression", pattern);
    regfree(&compiled);
    return keep(options, "--match", pattern);
}

static cb_status set_problem_option(cb_benchdnn_options *options, const char *name, char *value)
{
    const bool is_pattern = strcmp(name, "--match") == 0;
    const char *dollar = value ? strchr(value, '$') : NULL;
    if (dollar && (dollar[1] || !is_pattern))
        return keep(options, obstacle, "with a shell variable");
    if (cb_is_elided(name) || (value && !is_pattern && cb_is_elided(value)))
        return keep(options, obstacle, "elided");
    for (int list = 0; list < LISTS; list++)
        if (strcmp(name, list_names[list]) == 0)
            return value ? set_list(options, list, value) : cb_fail(CB_INVALID, "expected %s=VALUE", name);
    if (value && is_pattern)
        return set_pattern(options, value);
    if (value && strcmp(name, "--cfg") == 0)
        return set_configurations(options, value);
    if (value && strcmp(name, "--attr") == 0)
        return set_old_attributes(options, value);
    if (value && strncmp(name, "--attr-", 7) == 0)
        return keep(options, name, value);
    char reason[2 * TYPE_BYTES];
    snprintf(reason, sizeof reason, "with the unknown option %.32s", name);
    return keep(options, obstacle, reason);
}

cb_status cb_benchdnn_set_option(cb_import *import, cb_benchdnn_options *options, char *word)
{
    char *value = word;
    const char *name = strsep(&value, "=");
    const cb_benchdnn_driver driver = cb_benchdnn_driver_named(name, strlen(name));
    const bool is_verbosity = strncmp(name, "-v", 2) == 0 && !name[2 + strspn(name + 2, "0123456789")];
    if (driver != CB_DRIVER_UNNAMED)
        options->driver = driver;
    else if (strcmp(name, "--reset") == 0)
        json_object_clear(options->values);
    else if (options->driver == CB_DRIVER_OTHER || is_verbosity || cb_is_listed(harness_options, name))
        return CB_OK;
    else if (cb_is_listed(contestant_options, name))
        cb_import_tally(import, CB_TALLY_OPTION, name);
    else
        return set_problem_option(options, name, value);
    return CB_OK;
}

/* SRC, or SRC:WEIGHTS:DST. The oldest --cfg has the accumulator's type before dst's. */
static cb_status read_types(const char *value, cb_problem *problem, cb_caveat *caveat)
{
    char types[VALUE_BYTES], *rest = types;
    snprintf(types, sizeof types, "%s", *value ? value : "f32");
    const char *last = strrchr(types, ':'), *src = strsep(&rest, ":"), *weights = rest ? strsep(&rest, ":") : "";
    return cb_import_types(src, weights, last ? last + 1 : "", problem, caveat);
}

static void read_attributes(const cb_benchdnn_options *options, const combination *chosen, cb_problem *problem,
                            cb_caveat *caveat)
{
    problem->act = CB_ACT_IDENTITY;
    cb_onednn_attribute("post-ops", chosen->values[POST_OPS], problem, caveat);
    const char *name;
    json_t *value;
    json_object_foreach (options->values, name, value)
        if (strncmp(name, "--attr-", 7) == 0 && strcmp(name, list_names[POST_OPS]) != 0)
            cb_onednn_attribute(name + 7, json_string_value(value), problem, caveat);
}

/* benchdnn matches the line that would reproduce the problem, and not the text that it read. */
static bool matches(const char *pattern, const combination *chosen, int direction, const cb_descriptor *parsed)
{
    regex_t compiled;
    if (!*pattern || regcomp(&compiled, pattern, REG_NOSUB) != 0)
        return !*pattern;
    const char *types = chosen->values[TYPES], *post_ops = chosen->values[POST_OPS];
    char line[4 * CB_CASE_NAME_BYTES];
    snprintf(line, sizeof line, "--%s%s%s%s%s%s%s %s%s", parsed->problem.transposed ? "deconv" : "conv",
             direction == FWD_B ? "" : " --dir=", direction == FWD_B ? "" : directions[direction],
             *types ? " --dt=" : "", types, *post_ops ? " --attr-post-ops=" : "", post_ops,
             cb_problem_as_benchdnn_prints(parsed).text, parsed->name_key);
    const bool found = regexec(&compiled, line, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

/* In a paste, a problem stands in its command, again in the lines that benchdnn prints, and in oneDNN's own log. */
static cb_status add_case(cb_import *import, cb_descriptor *parsed, cb_caveat *caveat, bool skips_known)
{
    const cb_case_text flags = cb_problem_to_flags(&parsed->problem);
    char key[3 * CB_CASE_NAME_BYTES];
    snprintf(key, sizeof key, "%s\n%s\n%s", flags.text, caveat->text, parsed->name);
    const bool is_known = cb_import_has_seen(import, key) || cb_import_has_merged(import, &parsed->problem);
    if (is_known && skips_known)
        return CB_OK;
    cb_import_tally_caveat(import, caveat);
    return cb_import_add(
        import,
        (cb_case){.name = parsed->name, .count = parsed->count, .problem = parsed->problem, .caveat = caveat->text});
}

static cb_status read_combination(const cb_benchdnn_options *options, const combination *chosen, const char *descriptor,
                                  bool transposed, cb_descriptor *parsed, cb_caveat *caveat)
{
    int direction;
    int64_t batch;
    cb_status status;
    if ((status = parse_direction(chosen->values[DIRECTION], &direction)) != CB_OK ||
        (status = parse_batch(chosen->values[BATCH], &batch)) != CB_OK)
        return status;
    if (direction > FWD_I)
        return cb_fail(CB_DECLINED, "backward");
    cb_problem *problem = &parsed->problem;
    if ((status = cb_descriptor_parse(descriptor, transposed, parsed)) != CB_OK ||
        (status = read_types(chosen->values[TYPES], problem, caveat)) != CB_OK)
        return status;
    if (parsed->looks_transposed && options->driver != CB_DRIVER_CONV)
        return cb_fail(CB_DECLINED, "with sizes for --deconv (after --conv they are read as forward)");
    if (!(problem->n = batch ? batch : problem->n))
        return cb_fail(CB_DECLINED, "with an empty batch");
    if (!matches(value_of(options, "--match"), chosen, direction, parsed))
        return cb_fail(CB_DECLINED, "that --match leaves out");
    if (parsed->is_cropped)
        cb_caveat_add(caveat, "%s", cb_cropped_caveat);
    const char *bias_type = chosen->values[BIAS_TYPE];
    const bool has_bias = direction == FWD_B || (*bias_type && strcmp(bias_type, "undef") != 0);
    problem->bias = has_bias ? CB_BIAS_CHANNEL : CB_BIAS_NONE;
    read_attributes(options, chosen, problem, caveat);
    return cb_import_check(problem);
}

static cb_status check_driver(const cb_benchdnn_options *options)
{
    if (options->driver == CB_DRIVER_OTHER)
        return cb_fail(CB_DECLINED, "of other drivers");
    return *value_of(options, obstacle) ? cb_fail(CB_DECLINED, "%s", value_of(options, obstacle)) : CB_OK;
}

cb_status cb_benchdnn_add_cases(cb_import *import, const cb_benchdnn_options *options, const char *descriptor,
                                bool skips_known)
{
    cb_status status = check_driver(options);
    if (status != CB_OK)
        return cb_import_settle(import, status);
    int counts[LISTS], combinations = 1;
    for (int list = 0; list < LISTS; list++)
        if ((combinations *= counts[list] = count_values(value_of(options, list_names[list]))) > MAX_COMBINATIONS)
            return cb_fail(CB_INVALID, "the options give more than the limit of %d problems", MAX_COMBINATIONS);

    for (int i = 0; status == CB_OK && i < combinations; i++) {
        combination chosen;
        for (int list = LISTS - 1, rest = i; list >= 0; rest /= counts[list--])
            nth_value(value_of(options, list_names[list]), rest % counts[list], chosen.values[list]);
        cb_descriptor parsed;
        cb_caveat caveat = {""};
        status =
            read_combination(options, &chosen, descriptor, cb_benchdnn_is_deconv(import, options), &parsed, &caveat);
        status = status == CB_OK ? add_case(import, &parsed, &caveat, skips_known) : cb_import_settle(import, status);
    }
    return status;
}
