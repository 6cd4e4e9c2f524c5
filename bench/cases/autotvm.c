/* AutoTVM's tuning logs, versions 0.1 and 0.2: a JSON record for each trial. */
#include "bench/cases/autotvm_workload.h"
#include "bench/cases/formats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Whether `marks` come next, with any spaces between them. */
static bool starts_with_marks(const char *text, const char *marks)
{
    for (; *marks; marks++, text++)
        if (*(text += strspn(text, " ")) != *marks)
            return false;
    return true;
}

static bool has_key(const char *line, const char *key, const char *marks)
{
    for (const char *found = line; (found = strstr(found, key)); found++)
        if (starts_with_marks(found + strlen(key), marks))
            return true;
    return false;
}

/* Applications print JSON with an input and a result too. */
static bool mentions_tvm(const char *line)
{
    static const char *const words[] = {"\"TENSOR\"", "\"tvm_version\"", "\"code_hash\"", "conv2d", "\"v\":"};
    for (size_t i = 0; i < CB_COUNT(words); i++)
        if (strstr(line, words[i]))
            return true;
    return false;
}

/* Either end of a record gives it away, so that a damaged one is an error and not just other text. */
static char *find_record(char *line, bool follows_record)
{
    const bool has_record_key = has_key(line, "\"input\"", ":[\"") || has_key(line, "\"result\"", ":[[") ||
                                has_key(line, "\"i\"", ":[\"") || has_key(line, "\"r\"", ":[[") ||
                                has_key(line, "\"i\"", ":[[\"");
    const bool starts_like_record = starts_with_marks(line, "{\"input\"") || starts_with_marks(line, "{\"i\"") ||
                                    (line[0] && line[1] && strncmp(line, "{\"input\"", strlen(line)) == 0);
    if (follows_record ? !has_record_key && !starts_like_record : !has_record_key || !mentions_tvm(line))
        return NULL;
    for (char *brace = line; (brace = strchr(brace, '{')); brace++)
        if (starts_with_marks(brace, "{\""))
            return brace;
    return line;
}

/* 0 for a trial that failed. */
static cb_status read_time(const json_t *result, double *time_us)
{
    const json_t *costs = json_array_get(result, 0), *error = json_array_get(result, 1);
    if (!json_is_array(costs) || !json_is_integer(error))
        return cb_fail(CB_INVALID, "the record's result is not [times, error number, ...]");
    *time_us = 0;
    if (json_integer_value(error) != 0)
        return CB_OK;
    const size_t repeats = json_array_size(costs);
    for (size_t i = 0; i < repeats; i++) {
        const json_t *cost = json_array_get(costs, i);
        *time_us += json_number_value(cost) * 1e6 / (double)repeats;
        if (!json_is_number(cost) || json_number_value(cost) < 0 || !isfinite(*time_us))
            return cb_fail(CB_INVALID, "the record's times are not all seconds");
    }
    return CB_OK;
}

static cb_status keep_best(cb_case *item, double time_us, const char *target)
{
    item->count = 1;
    if (time_us == 0 || (item->logged_us > 0 && item->logged_us <= time_us))
        return CB_OK;
    const cb_status status = cb_case_check_text("target", target);
    if (status != CB_OK)
        return status;
    char *copy = strdup(target);
    if (!copy)
        return cb_fail(CB_NO_MEMORY, "no memory for a case");
    free(item->logged_target);
    item->logged_target = copy;
    item->logged_us = time_us;
    return CB_OK;
}

static cb_status read_trial(cb_import *import, const json_t *record)
{
    if (json_is_string(json_object_get(record, "v")))
        return cb_fail(CB_INVALID, "this is a log of TVM's auto-scheduler (Ansor), and only AutoTVM logs are read");
    const bool is_old = !json_object_get(record, "input");
    const json_t *input = json_object_get(record, is_old ? "i" : "input");
    const json_t *arguments = json_array_get(input, is_old ? 4 : 2);
    const char *target = json_string_value(json_array_get(input, 0));
    const char *task = json_string_value(is_old ? json_array_get(arguments, 0) : json_array_get(input, 1));
    if (!target || !task || !json_is_array(arguments))
        return cb_fail(CB_INVALID, "the record's input lacks its target, task or arguments");

    cb_problem problem;
    double time_us;
    cb_caveat caveat = {""};
    cb_case *item;
    cb_status status;
    if ((status = read_time(json_object_get(record, is_old ? "r" : "result"), &time_us)) != CB_OK ||
        (status = cb_autotvm_problem(task, arguments, is_old ? 1 : 0, &problem, &caveat)) != CB_OK ||
        (status = cb_import_merge(import, &problem, &caveat, &item)) != CB_OK)
        return status;
    if (!item->count)
        cb_import_tally_caveat(import, &caveat);
    return keep_best(item, time_us, target);
}

/* Logs that were joined without a line end have two records on a line. */
static cb_status read_records(cb_import *import, cb_input *input, char *text)
{
    (void)input;
    cb_status status = CB_OK;
    while (status == CB_OK && text) {
        json_error_t error;
        json_t *record = json_loads(text, JSON_DISABLE_EOF_CHECK, &error);
        if (!record)
            return cb_fail(CB_FAILED, "the AutoTVM record is not valid JSON: %s", error.text);
        status = cb_import_settle(import, read_trial(import, record));
        json_decref(record);
        text += error.position;
        text = starts_with_marks(text, "{\"") ? text : find_record(text, false);
    }
    return status;
}

const cb_log_format cb_autotvm_format = {.find = find_record, .read = read_records};
