#include "reports/resume.h"

#include "reports/results_csv.h"
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static cb_status check_same_run(const char *path, const cb_row *stored, const cb_row *ours)
{
    static const struct {
        cb_run_field field;
        const char *what;
    } must_match[] = {
        {CB_RUN_MACHINE, "machine"},
        {CB_RUN_CONTESTANTS, "contestants"},
        {CB_RUN_SETTINGS, "settings"},
        {CB_RUN_SHARD, "shard"},
    };
    for (size_t i = 0; i < CB_COUNT(must_match); i++) {
        const cb_run_field field = must_match[i].field;
        if (strcmp(stored->run[field], ours->run[field]) != 0)
            return cb_fail(CB_INVALID, "cannot resume %s: it has %s \"%s\", and this run has \"%s\"", path,
                           must_match[i].what, stored->run[field], ours->run[field]);
    }
    return CB_OK;
}

/* Times are only paired within one measuring, so a case that lacks a row is measured again as a whole. */
static void drop_partial_cases(cb_rows *rows, int64_t contestant_count)
{
    cb_rows_sort(rows);
    for (cb_span rest = cb_rows_all(rows), one_case; cb_span_take(&rest, cb_order_by_case, &one_case);)
        for (size_t i = 0; one_case.count != (size_t)contestant_count && i < one_case.count; i++)
            cb_rows_drop(rows, one_case.items + i - rows->items);
    cb_rows_close_gaps(rows);
}

cb_status cb_resume_read(cb_resume *resume, const char *path, const cb_row *ours, cb_rows *rows)
{
    struct stat info;
    if (stat(path, &info) != 0 || (S_ISREG(info.st_mode) && info.st_size == 0))
        return CB_OK;
    if (!S_ISREG(info.st_mode))
        return cb_fail(CB_INVALID, "cannot resume %s: it is not a regular file", path);
    cb_status status = cb_results_read(path, rows);
    for (size_t i = 0; status == CB_OK && i < rows->count; i++)
        status = check_same_run(path, rows->items[i], ours);
    if (status != CB_OK)
        return status;
    drop_partial_cases(rows, ours->contestant_count);
    resume->row_count = rows->count;
    resume->is_claimed = cb_alloc(rows->count + 1);
    return resume->is_claimed ? CB_OK : CB_NO_MEMORY;
}

bool cb_resume_claim(cb_resume *resume, const cb_rows *rows, const cb_row *wanted)
{
    for (size_t i = 0; i < resume->row_count; i += wanted->contestant_count) {
        if (resume->is_claimed[i] || cb_order_by_layer(rows->items[i], wanted) != 0)
            continue;
        /* The list of cases may have been edited since. */
        for (int64_t j = 0; j < wanted->contestant_count; j++) {
            cb_row *row = rows->items[i + j];
            row->case_count = wanted->case_count;
            row->result.case_index = wanted->result.case_index;
            row->result.count = wanted->result.count;
            CB_SET_TEXT(row->result.caveat, wanted->result.caveat);
            CB_SET_TEXT(row->result.source_caveat, wanted->result.source_caveat);
        }
        resume->is_claimed[i] = true;
        return true;
    }
    return false;
}

size_t cb_resume_unclaimed(const cb_resume *resume, int64_t contestant_count)
{
    size_t unclaimed = 0;
    for (size_t i = 0; i < resume->row_count; i += contestant_count)
        unclaimed += !resume->is_claimed[i];
    return unclaimed;
}

void cb_resume_free(cb_resume *resume)
{
    free(resume->is_claimed);
}
