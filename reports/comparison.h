/* Two stored runs against each other: what got slower, went wrong or went missing. */
#ifndef CB_REPORTS_COMPARISON_H
#define CB_REPORTS_COMPARISON_H

#include "reports/rows.h"
#include "reports/text.h"

typedef enum {
    CB_CHANGE_SLOWER, /* these three fail the gate */
    CB_CHANGE_BROKEN,
    CB_CHANGE_MISSING,
    CB_CHANGE_UNCLEAR, /* beyond the threshold, but not significant */
    CB_CHANGE_FASTER,
    CB_CHANGE_WITHIN,
    CB_CHANGE_NEW,
    CB_CHANGE_BASELINE, /* its change in time is taken to be the machine's */
    CB_CHANGE_NOT_TIMED,
    CB_CHANGE_KIND_COUNT
} cb_change_kind;

typedef struct {
    const cb_row *before, *after; /* one may be NULL */
    cb_change_kind kind;
    bool by_speedup;
    double ratio, ratio_low, ratio_high; /* new time over old, and its interval; NaN when either has no time */
    double drift;                        /* by speed-up: how the baseline's time changed, as a fraction */
} cb_change;

/* `threshold` is a fraction: 0.05 allows 5%. */
cb_change cb_change_judge(const cb_row *before, const cb_row *after, double threshold);

typedef struct {
    cb_change *changes; /* in the old file's order, and then the new rows. Free it. */
    size_t count;
    double threshold;
} cb_comparison;

/* Matches rows on problem, algo, threads and machine, and reorders both lists to do so. CB_INVALID when they share no
 * machine. */
cb_status cb_compare(cb_rows *before, cb_rows *after, double threshold, cb_comparison *comparison);

bool cb_comparison_fails(const cb_comparison *comparison);
cb_status cb_comparison_write(FILE *stream, cb_style style, const cb_comparison *comparison);

#endif
