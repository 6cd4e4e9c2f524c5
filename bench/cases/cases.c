#include "bench/cases/cases.h"

#include "bench/cases/descriptor.h"
#include "layouts/fields.h"
#include "layouts/shape.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void free_case(cb_case *item)
{
    free(item->name);
    free(item->logged_target);
    free(item->source);
    free(item->caveat);
    free(item->source_caveat);
}

static char *copy_text(const char *text)
{
    return strdup(text ? text : "");
}

static cb_status make_room(cb_case_list *list)
{
    if (list->count == CB_MAX_CASES)
        return cb_fail(CB_INVALID, "more than the limit of %d cases", CB_MAX_CASES);
    if (list->count < list->capacity)
        return CB_OK;
    const int capacity = 2 * list->capacity + 16;
    cb_case *items = reallocarray(list->items, capacity, sizeof *items);
    if (!items)
        return cb_fail(CB_NO_MEMORY, "no memory for %d cases", capacity);
    list->items = items;
    list->capacity = capacity;
    return CB_OK;
}

cb_status cb_case_check_text(const char *what, const char *text)
{
    if (text && strlen(text) >= CB_CASE_NAME_BYTES)
        return cb_fail(CB_INVALID, "the %s is longer than the limit of %d bytes", what, CB_CASE_NAME_BYTES - 1);
    return CB_OK;
}

cb_status cb_cases_add(cb_case_list *list, const cb_case *item)
{
    cb_status status;
    if ((status = cb_problem_check(&item->problem)) != CB_OK ||
        (status = cb_case_check_text("name", item->name)) != CB_OK ||
        (status = cb_case_check_text("target", item->logged_target)) != CB_OK ||
        (status = cb_case_check_text("caveat", item->caveat)) != CB_OK ||
        (status = cb_case_check_text("source_caveat", item->source_caveat)) != CB_OK ||
        (status = make_room(list)) != CB_OK)
        return status;

    cb_case copy = *item;
    copy.name = strdup(item->name && *item->name ? item->name : cb_problem_to_descriptor(&item->problem).text);
    copy.logged_target = copy_text(item->logged_target);
    copy.source = copy_text(item->source);
    copy.caveat = copy_text(item->caveat);
    copy.source_caveat = copy_text(item->source_caveat);
    if (!copy.name || !copy.logged_target || !copy.source || !copy.caveat || !copy.source_caveat) {
        free_case(&copy);
        return cb_fail(CB_NO_MEMORY, "no memory for a case");
    }
    list->items[list->count++] = copy;
    return CB_OK;
}

void cb_cases_free(cb_case_list *list)
{
    for (int i = 0; i < list->count; i++)
        free_case(&list->items[i]);
    free(list->items);
    *list = (cb_case_list){0};
}

cb_status cb_cases_add_descriptor(cb_case_list *list, const char *descriptor, bool transposed)
{
    cb_descriptor parsed;
    cb_status status = cb_descriptor_parse(descriptor, transposed, &parsed);
    if (status == CB_OK && parsed.looks_transposed)
        status = cb_fail(CB_INVALID, "these sizes are a transposed layer's: add --deconv. If a forward layer with so "
                                     "much padding is meant, give pb");
    if (status == CB_OK)
        status = cb_cases_add(list, &(cb_case){.name = parsed.name,
                                               .count = parsed.count,
                                               .problem = parsed.problem,
                                               .caveat = parsed.is_cropped ? (char *)cb_cropped_caveat : NULL});
    if (status == CB_DECLINED)
        return cb_fail(CB_INVALID, "--case %.200s: not supported: %s", descriptor, cb_last_error());
    if (status != CB_OK)
        return cb_fail(status, "--case %.200s: %s", descriptor, cb_last_error());
    if (parsed.is_cropped)
        cb_warn("--case %.200s: %s", descriptor, cb_cropped_caveat);
    return CB_OK;
}

cb_case_text cb_gemm_name(const cb_problem *problem)
{
    cb_case_text name;
    const int length = snprintf(name.text, sizeof name.text, "gemm_m%" PRId64 "n%" PRId64 "k%" PRId64, problem->iw,
                                cb_group_oc(problem), cb_group_ic(problem));
    if (problem->groups > 1)
        snprintf(name.text + length, sizeof name.text - length, "b%" PRId64, problem->groups);
    return name;
}

cb_status cb_cases_add_gemm(cb_case_list *list, const char *sizes)
{
    cb_shape shape;
    cb_case item = {.count = 1};
    cb_status status = cb_shape_parse("M,N,K[,B]", sizes, 1, &shape);
    if (status == CB_OK && shape.rank != 3 && shape.rank != 4)
        status = cb_fail(CB_INVALID, "needs three or four sizes: M,N,K or M,N,K,B");
    if (status == CB_OK)
        status = cb_problem_from_gemm(shape.dims[0], shape.dims[1], shape.dims[2], shape.rank == 4 ? shape.dims[3] : 1,
                                      &item.problem);
    if (status != CB_OK)
        return cb_fail(status, "--gemm %.200s: %s", sizes, cb_last_error());
    cb_case_text name = cb_gemm_name(&item.problem);
    item.name = name.text;
    return cb_cases_add(list, &item);
}

cb_case_text cb_problem_to_flags(const cb_problem *problem)
{
    cb_case_text flags;
    int length = snprintf(flags.text, sizeof flags.text, "--case %.400s", cb_problem_to_descriptor(problem).text);
    static const struct {
        const char *flag;
        int field;
    } settings[] = {
        {"dtype", CB_FIELD_DTYPE}, {"dst-dtype", CB_FIELD_DST_DTYPE}, {"bias", CB_FIELD_BIAS},
        {"act", CB_FIELD_ACT},     {"act-alpha", CB_FIELD_ACT_ALPHA}, {"mode", CB_FIELD_MODE},
    };
    for (size_t i = 0; i < CB_COUNT(settings); i++)
        if (!cb_field_is_default(problem, settings[i].field))
            length += snprintf(flags.text + length, sizeof flags.text - length, " --%s %s", settings[i].flag,
                               cb_field_get(problem, settings[i].field).text);
    if (problem->z)
        snprintf(flags.text + length, sizeof flags.text - length, " --z%s", problem->z_after ? " after" : "");
    return flags;
}
