/* The suites that the build embeds from bench/suites. */
#include "bench/cases/cases.h"

#include "layouts/support/embedded.h"
#include <stdio.h>
#include <string.h>
#include <strings.h>

extern const cb_embedded cb_suite_files[];

static int name_length(const cb_embedded *file)
{
    return (int)strcspn(file->name, ".");
}

cb_case_text cb_suite_names(void)
{
    cb_case_text names = {""};
    for (const cb_embedded *file = cb_suite_files; file->name; file++) {
        const size_t length = strlen(names.text);
        snprintf(names.text + length, sizeof names.text - length, "%s%.*s", length ? ", " : "", name_length(file),
                 file->name);
    }
    return names;
}

cb_status cb_cases_add_suite(cb_case_list *list, const char *name)
{
    for (const cb_embedded *file = cb_suite_files; file->name; file++) {
        char suite[64];
        snprintf(suite, sizeof suite, "%.*s", name_length(file), file->name);
        if (strcasecmp(suite, name) == 0)
            return cb_cases_add_bytes(list, suite, file->text, strlen(file->text));
    }
    return cb_fail(CB_INVALID, "unknown suite '%.200s'; choose from: %s", name, cb_suite_names().text);
}
