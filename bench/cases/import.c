#include "bench/cases/import.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TALLY_TEXTS = 20, TALLY_TEXT_BYTES = 80 }; /* so that a tally fits one message */

void cb_caveat_add(cb_caveat *caveat, const char *format, ...)
{
    char phrase[sizeof caveat->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    const size_t length = strlen(caveat->text);
    if (snprintf(caveat->text + length, sizeof caveat->text - length, "%s%s", length ? "; " : "", phrase) >=
        (int)(sizeof caveat->text - length))
        memcpy(caveat->text + sizeof caveat->text - sizeof "...", "...", sizeof "...");
}

cb_status cb_import_start(cb_import *import, cb_case_list *list, const char *label)
{
    *import = (cb_import){.list = list, .first_case = list->count, .label = strdup(label), .seen = json_object()};
    bool has_memory = import->label && import->seen;
    for (int kind = 0; kind < CB_TALLY_KINDS; kind++)
        has_memory &= (import->tallies[kind] = json_object()) != NULL;
    return has_memory ? CB_OK : cb_fail(CB_NO_MEMORY, "no memory to read %s", label);
}

/* Empty when there is nothing to tell. */
static void describe_tally(const cb_import *import, cb_tally kind, char line[CB_MESSAGE_BYTES])
{
    static const char *const headings[CB_TALLY_KINDS] = {
        "skipped", "kept with a difference:", "ignored unknown columns", "ignored options", "skipped"};
    *line = '\0';
    const char *text;
    json_t *count;
    json_object_foreach (import->tallies[kind], text, count) {
        const size_t length = strlen(line);
        const char *lead = length ? "," : headings[kind];
        if (kind == CB_TALLY_COLUMN || kind == CB_TALLY_OPTION)
            snprintf(line + length, CB_MESSAGE_BYTES - length, "%s '%s'", lead, text);
        else
            snprintf(line + length, CB_MESSAGE_BYTES - length, "%s %lld %s", lead, json_integer_value(count), text);
    }
}

static cb_status note_skips(const cb_import *import, const char *skips)
{
    for (int i = import->first_case; i < import->list->count; i++) {
        cb_case *item = &import->list->items[i];
        cb_caveat all = {""};
        cb_caveat_add(&all, "%s", item->source_caveat);
        cb_caveat_add(&all, "%s", skips);
        char *copy = strdup(all.text);
        if (!copy)
            return cb_fail(CB_NO_MEMORY, "no memory for a case");
        free(item->source_caveat);
        item->source_caveat = copy;
    }
    return CB_OK;
}

cb_status cb_import_finish(cb_import *import, cb_status status)
{
    for (int kind = 0; kind < CB_TALLY_KINDS; kind++) {
        char line[CB_MESSAGE_BYTES];
        describe_tally(import, kind, line);
        if (status == CB_OK && *line) {
            cb_warn("%s: %s", import->label, line);
            status = kind == CB_TALLY_SKIPPED ? note_skips(import, line) : CB_OK;
        }
        json_decref(import->tallies[kind]);
    }
    json_decref(import->seen);
    free(import->label);
    return status;
}

void cb_import_tally(cb_import *import, cb_tally kind, const char *text)
{
    json_t *tally = import->tallies[kind];
    char key[TALLY_TEXT_BYTES];
    snprintf(key, sizeof key, "%s", text);
    if (json_object_size(tally) >= MAX_TALLY_TEXTS && !json_object_get(tally, key))
        snprintf(key, sizeof key, "others");
    json_object_set_new_nocheck(tally, key, json_integer(json_integer_value(json_object_get(tally, key)) + 1));
}

void cb_import_tally_caveat(cb_import *import, const cb_caveat *caveat)
{
    cb_caveat phrases = *caveat;
    for (char *rest = phrases.text; rest && *rest;) {
        const char *phrase = strsep(&rest, ";");
        cb_import_tally(import, CB_TALLY_CAVEAT, phrase + (*phrase == ' '));
    }
}

cb_status cb_import_settle(cb_import *import, cb_status status)
{
    if (status != CB_DECLINED)
        return status;
    cb_import_tally(import, CB_TALLY_SKIPPED, cb_last_error());
    return CB_OK;
}

cb_status cb_import_add(cb_import *import, cb_case item)
{
    item.source = import->label;
    return cb_cases_add(import->list, &item);
}

cb_status cb_import_check(const cb_problem *problem)
{
    const int64_t sizes[] = {problem->n, problem->ic, problem->id, problem->ih, problem->iw, problem->oc};
    bool is_too_large = false;
    for (size_t i = 0; i < CB_COUNT(sizes); i++)
        is_too_large |= sizes[i] > CB_MAX_DIMENSION;
    const cb_status status = cb_problem_check(problem);
    if (is_too_large || (status != CB_OK && strstr(cb_last_error(), "overflows")))
        return cb_fail(CB_DECLINED, "too large");
    return status;
}

cb_status cb_import_merge(cb_import *import, const cb_problem *problem, const cb_caveat *caveat, cb_case **item)
{
    cb_status status = cb_import_check(problem);
    if (status != CB_OK)
        return status;
    const cb_case_text key = cb_problem_to_flags(problem);
    json_t *places = json_object_get(import->seen, key.text);
    if (!places && json_object_set_new(import->seen, key.text, places = json_object()) != 0)
        return cb_fail(CB_NO_MEMORY, "no memory for a case");
    if (!json_object_get(places, caveat->text)) {
        if ((status = cb_import_add(import, (cb_case){.problem = *problem, .caveat = (char *)caveat->text})) != CB_OK)
            return status;
        if (json_object_set_new_nocheck(places, caveat->text, json_integer(import->list->count - 1)) != 0)
            return cb_fail(CB_NO_MEMORY, "no memory for a case");
    }
    *item = &import->list->items[json_integer_value(json_object_get(places, caveat->text))];
    return CB_OK;
}

cb_status cb_import_count(cb_import *import, const cb_problem *problem, const cb_caveat *caveat, bool is_run)
{
    cb_case *item;
    const cb_status status = cb_import_merge(import, problem, caveat, &item);
    if (status == CB_OK && (is_run || !item->count)) {
        item->count++;
        cb_import_tally_caveat(import, caveat);
    }
    return status;
}

bool cb_import_has_cases(const cb_import *import)
{
    return import->list->count > import->first_case;
}

bool cb_import_has_merged(const cb_import *import, const cb_problem *problem)
{
    return json_is_object(json_object_get(import->seen, cb_problem_to_flags(problem).text));
}

bool cb_import_has_seen(cb_import *import, const char *text)
{
    if (json_object_get(import->seen, text))
        return true;
    json_object_set_new_nocheck(import->seen, text, json_null());
    return false;
}

static bool is_type(const char *name, cb_dtype dtype)
{
    static const char *const numpy_names[] = {[CB_F32] = "float32", [CB_F16] = "float16", [CB_BF16] = "bfloat16",
                                              [CB_S8] = "int8",     [CB_U8] = "uint8",    [CB_S32] = "int32"};
    return strcasecmp(name, numpy_names[dtype]) == 0 || strcasecmp(name, cb_dtype_names[dtype]) == 0;
}

cb_status cb_import_types(const char *src, const char *weights, const char *dst, cb_problem *problem, cb_caveat *caveat)
{
    static const cb_dtype supported[] = {CB_F32, CB_F16, CB_BF16, CB_S8, CB_U8};
    size_t found = 0;
    while (found < CB_COUNT(supported) && !is_type(src, supported[found]))
        found++;
    if (found == CB_COUNT(supported))
        return cb_fail(CB_DECLINED, "of unsupported type %.20s", src);
    problem->dtype = supported[found];
    problem->dst_s32 = cb_dtype_is_integer(problem->dtype) && is_type(dst, CB_S32);
    if (*weights && !is_type(weights, cb_filter_dtype(problem)))
        cb_caveat_add(caveat, "with %s weights instead of %.20s", cb_dtype_names[cb_filter_dtype(problem)], weights);
    if (*dst && !is_type(dst, cb_dst_dtype(problem)))
        cb_caveat_add(caveat, "with dst in src's type instead of %.20s", dst);
    return CB_OK;
}

bool cb_is_listed(const char *list, const char *word)
{
    for (const char *found = list; *word && (found = strstr(found + 1, word));)
        if (found[-1] == ' ' && found[strlen(word)] == ' ')
            return true;
    return false;
}
