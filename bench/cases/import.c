#include "bench/cases/import.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TALLY_TEXTS = 20, TALLY_TEXT_BYTES = 80 }; /* so that a tally fits one message */

cb_status cb_import_start(cb_import *import, cb_case_list *list, const char *label)
{
    *import = (cb_import){.list = list, .label = strdup(label), .seen = json_object()};
    bool has_memory = import->label && import->seen;
    for (int kind = 0; kind < CB_TALLY_KINDS; kind++)
        has_memory &= (import->tallies[kind] = json_object()) != NULL;
    return has_memory ? CB_OK : cb_fail(CB_NO_MEMORY, "no memory to read %s", label);
}

static void tell_tally(const cb_import *import, cb_tally kind)
{
    static const char *const headings[CB_TALLY_KINDS] = {
        "skipped", "kept with a difference:", "ignored unknown columns", "ignored options"};
    char line[CB_MESSAGE_BYTES] = "";
    const char *text;
    json_t *count;
    json_object_foreach (import->tallies[kind], text, count) {
        const size_t length = strlen(line);
        const char *separator = length ? ", " : "";
        if (kind == CB_TALLY_SKIPPED || kind == CB_TALLY_CAVEAT)
            snprintf(line + length, sizeof line - length, "%s%lld %s", separator, json_integer_value(count), text);
        else
            snprintf(line + length, sizeof line - length, "%s'%s'", separator, text);
    }
    if (*line)
        cb_warn("%s: %s %s", import->label, headings[kind], line);
}

cb_status cb_import_finish(cb_import *import, cb_status status)
{
    for (int kind = 0; kind < CB_TALLY_KINDS; kind++) {
        if (status == CB_OK)
            tell_tally(import, kind);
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

cb_status cb_import_merge(cb_import *import, const cb_problem *problem, cb_case **item)
{
    cb_status status = cb_problem_check(problem);
    if (status != CB_OK)
        return status;
    const cb_case_text key = cb_problem_to_flags(problem);
    if (!json_object_get(import->seen, key.text)) {
        if ((status = cb_import_add(import, (cb_case){.problem = *problem})) != CB_OK)
            return status;
        if (json_object_set_new(import->seen, key.text, json_integer(import->list->count - 1)) != 0)
            return cb_fail(CB_NO_MEMORY, "no memory for a case");
    }
    *item = &import->list->items[json_integer_value(json_object_get(import->seen, key.text))];
    return CB_OK;
}

cb_status cb_import_count(cb_import *import, const cb_problem *problem)
{
    cb_case *item;
    const cb_status status = cb_import_merge(import, problem, &item);
    if (status == CB_OK)
        item->count++;
    return status;
}

cb_status cb_import_dtype(const char *name, cb_dtype *dtype)
{
    static const char *const numpy_names[] = {
        [CB_F32] = "float32", [CB_F16] = "float16", [CB_BF16] = "bfloat16", [CB_S8] = "int8", [CB_U8] = "uint8"};
    for (size_t i = 0; i < CB_COUNT(numpy_names); i++) {
        if (strcasecmp(name, numpy_names[i]) == 0 || strcasecmp(name, cb_dtype_names[i]) == 0) {
            *dtype = (cb_dtype)i;
            return CB_OK;
        }
    }
    return cb_fail(CB_DECLINED, "of unsupported type %.20s", name);
}

cb_status cb_import_types(cb_import *import, const char *src, const char *dst, cb_problem *problem)
{
    const cb_status status = cb_import_dtype(src, &problem->dtype);
    problem->dst_s32 = cb_dtype_is_integer(problem->dtype) && strcmp(dst, "s32") == 0;
    if (status == CB_OK && *dst && !problem->dst_s32 && strcasecmp(src, dst) != 0)
        cb_import_tally(import, CB_TALLY_CAVEAT, "with dst in src's type");
    return status;
}
