#include "algos/choose/tuning_line.h"

#include "layouts/fields.h"
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *format_name(cb_format format)
{
    return format == CB_FORMAT_ANY ? "any" : cb_format_names[format];
}

cb_tuning_key cb_tuning_key_of(const cb_request *request)
{
    cb_problem problem = request->problem;
    problem.mode = CB_MODE_XCORR; /* a flipped filter runs the same kernel */
    cb_tuning_key key;
    int length =
        snprintf(key.text, sizeof key.text, "%s %d %s %s", cb_isa_names[request->target.isa], request->target.threads,
                 format_name(request->format), cb_settings_to_text(&request->settings).text);
    _Static_assert(sizeof key.text > 64 + sizeof(cb_settings_text) + CB_FIELD_COUNT * CB_FIELD_BYTES,
                   "a key is never cut");
    for (int field = 0; field < CB_FIELD_COUNT; field++)
        length += snprintf(key.text + length, sizeof key.text - length, " %s", cb_field_get(&problem, field).text);
    return key;
}

static json_t *problem_to_json(const cb_problem *problem)
{
    json_t *json = json_object();
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        if (field >= CB_FIRST_RELEASE_FIELDS && cb_field_is_default(problem, field))
            continue;
        json_object_set_new(json, cb_field_name(field),
                            cb_field_is_size(field) ? json_integer(cb_field_value(problem, field))
                                                    : json_string(cb_field_get(problem, field).text));
    }
    return json;
}

static json_t *time_to_json(double time_us)
{
    return isfinite(time_us) ? json_real(time_us) : json_null();
}

json_t *cb_tuning_line_to_json(const cb_tuning_line *line)
{
    const cb_request *request = &line->request;
    const cb_tuning_entry *entry = &line->entry;
    json_error_t error;
    json_t *json = json_pack_ex(
        &error, 0, "{si ss ss ss si ss so ss ss ss so so ss si}", "version", CB_TUNING_VERSION, "algo", line->algo,
        "device", line->device, "isa", cb_isa_names[request->target.isa], "threads", request->target.threads, "format",
        format_name(request->format), "problem", problem_to_json(&request->problem), "given",
        cb_settings_to_text(&request->settings).text, "options", cb_settings_to_text(&entry->settings).text, "variant",
        entry->variant, "time_us", time_to_json(entry->time_us), "default_us", time_to_json(entry->default_us), "mode",
        entry->mode, "candidates", entry->candidates);
    if (!json)
        cb_set_error("cannot make a tuning entry: %s", error.text);
    return json;
}

static cb_status parse_problem(const json_t *json, cb_problem *problem)
{
    *problem = (cb_problem)CB_PROBLEM_INIT;
    size_t known = 0;
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        const json_t *value = json_object_get(json, cb_field_name(field));
        if (!value && cb_field_has_default(field))
            continue;
        known++;
        if (!json_is_string(value) && !json_is_integer(value))
            return cb_fail(CB_INVALID, "the problem has no %s", cb_field_name(field));
        char digits[CB_FIELD_BYTES];
        snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        if (cb_field_set(problem, field, json_is_string(value) ? json_string_value(value) : digits) != CB_OK)
            return CB_DECLINED;
    }
    if (json_object_size(json) > known)
        return cb_fail(CB_DECLINED, "the problem has a field that this version does not know");
    return cb_problem_check(problem);
}

static cb_status parse_target(const char *isa, const char *format, cb_request *request)
{
    int isa_index = 0, format_index = CB_FORMAT_ANY;
    if (cb_parse_name("isa", cb_isa_names, isa, &isa_index) != CB_OK ||
        (strcmp(format, format_name(CB_FORMAT_ANY)) != 0 &&
         cb_parse_name("format", cb_format_names, format, &format_index) != CB_OK))
        return CB_DECLINED;
    request->target.isa = (cb_isa)isa_index;
    request->format = (cb_format)format_index;
    return CB_OK;
}

static cb_status parse_settings(const char *text, cb_settings *settings)
{
    return !*text || cb_settings_parse(settings, text) == CB_OK ? CB_OK : CB_DECLINED;
}

static double parse_time(const json_t *json, const char *key)
{
    const json_t *value = json_object_get(json, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

cb_status cb_tuning_line_parse(json_t *json, cb_tuning_line *line)
{
    const json_t *version = json_object_get(json, "version");
    if (!json_is_integer(version) || !json_object_get(json, "algo"))
        return cb_fail(CB_INVALID, "not a convbias tuning entry, which has a version and an algo");
    if (json_integer_value(version) != CB_TUNING_VERSION)
        return cb_fail(CB_DECLINED, "it has version %" JSON_INTEGER_FORMAT ", and this convbias reads version %d",
                       json_integer_value(version), CB_TUNING_VERSION);

    *line = (cb_tuning_line){
        .entry = {.time_us = parse_time(json, "time_us"), .default_us = parse_time(json, "default_us")}};
    const char *isa = NULL, *format = NULL, *given = "", *options = NULL, *variant = "", *mode = "";
    json_t *problem = NULL;
    json_error_t error;
    if (json_unpack_ex(json, &error, 0, "{ss ss ss si ss so s?s ss s?s s?s s?i}", "algo", &line->algo, "device",
                       &line->device, "isa", &isa, "threads", &line->request.target.threads, "format", &format,
                       "problem", &problem, "given", &given, "options", &options, "variant", &variant, "mode", &mode,
                       "candidates", &line->entry.candidates) != 0)
        return cb_fail(CB_INVALID, "%s", error.text);
    snprintf(line->entry.variant, sizeof line->entry.variant, "%s", variant);
    snprintf(line->entry.mode, sizeof line->entry.mode, "%s", mode);

    cb_status status = parse_problem(problem, &line->request.problem);
    if (status == CB_OK)
        status = parse_target(isa, format, &line->request);
    if (status == CB_OK)
        status = parse_settings(given, &line->request.settings);
    return status == CB_OK ? parse_settings(options, &line->entry.settings) : status;
}
