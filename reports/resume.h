/* Going on from the CSV of a run that was interrupted. */
#ifndef CB_REPORTS_RESUME_H
#define CB_REPORTS_RESUME_H

#include "reports/rows.h"

/* All zero has nothing to resume. */
typedef struct {
    size_t row_count; /* the first rows of the cb_rows, which are whole cases */
    bool *is_claimed; /* set at a case's first row */
} cb_resume;

/* Reads the whole cases of the file, if it exists, into empty `rows`. `ours` has this run's texts and contestant count,
 * which the file's must match. */
cb_status cb_resume_read(cb_resume *resume, const char *path, const cb_row *ours, cb_rows *rows);

/* Whether a stored case that no earlier call has claimed is this one. The rows must not have been sorted since. */
bool cb_resume_claim(cb_resume *resume, const cb_rows *rows, const cb_row *wanted);
/* Stored cases that the command did not ask for. */
size_t cb_resume_unclaimed(const cb_resume *resume, int64_t contestant_count);

void cb_resume_free(cb_resume *resume);

#endif
