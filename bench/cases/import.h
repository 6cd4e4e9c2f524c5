/* What the readers of one case file share: where cases go, and the account of all that did not become one. */
#ifndef CB_BENCH_CASES_IMPORT_H
#define CB_BENCH_CASES_IMPORT_H

#include "bench/cases/cases.h"
#include <jansson.h>

typedef enum {
    CB_TALLY_SKIPPED, /* records that give no case, by reason */
    CB_TALLY_CAVEAT,  /* records whose case is not quite what they say */
    CB_TALLY_COLUMN,  /* unknown columns, by name */
    CB_TALLY_OPTION,  /* another tool's options that leave the problem as it is, by name */
    CB_TALLY_TOTAL,   /* rows of totals, which are no layers */
    CB_TALLY_KINDS
} cb_tally;

/* How a case differs from its record: phrases split by "; ". */
typedef struct {
    char text[CB_CASE_NAME_BYTES];
} cb_caveat;

void cb_caveat_add(cb_caveat *caveat, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Jansson's objects serve as hash tables that keep their order. */
typedef struct {
    cb_case_list *list;
    int first_case;   /* of this file */
    bool takes_unrun; /* a problem that a log only searches for or creates is a case too */
    bool transposes;  /* descriptors are transposed layers unless a driver is named */
    char *label;
    json_t *seen;          /* for merging: what is known of each key */
    cb_problem last_typed; /* of a command that its program may print again; all zero when there is none */
    json_t *tallies[CB_TALLY_KINDS];
} cb_import;

/* Finish follows even when it fails. */
cb_status cb_import_start(cb_import *import, cb_case_list *list, const char *label);
/* When `status` is CB_OK, tells the tallies through cb_warn, a line for each kind, and gives the file's cases their
 * source_caveat. */
cb_status cb_import_finish(cb_import *import, cb_status status);

void cb_import_tally(cb_import *import, cb_tally kind, const char *text);
void cb_import_tally_caveat(cb_import *import, const cb_caveat *caveat);
/* Readers skip a record with CB_DECLINED and a reason. This counts such a record and lets other statuses through. */
cb_status cb_import_settle(cb_import *import, cb_status status);

/* As cb_problem_check, but another tool's problem that is only too large is CB_DECLINED. */
cb_status cb_import_check(const cb_problem *problem);

cb_status cb_import_add(cb_import *import, cb_case item);
/* The file's one case for this problem and caveat. A new one has a count of 0. It is valid until the next is added. */
cb_status cb_import_merge(cb_import *import, const cb_problem *problem, const cb_caveat *caveat, cb_case **item);
/* One more run of this problem. A record that is no run only sees to it that the case is there. */
cb_status cb_import_count(cb_import *import, const cb_problem *problem, const cb_caveat *caveat, bool is_run);

bool cb_import_has_cases(const cb_import *import);
bool cb_import_has_merged(const cb_import *import, const cb_problem *problem);
/* Whether it was asked about this text before. */
bool cb_import_has_seen(cb_import *import, const char *text);

/* Sets the types from oneDNN's names or NumPy's. CB_DECLINED for a src that is not supported. Weights and dst may be
 * empty; a type that the operator lacks for them is a caveat. */
cb_status cb_import_types(const char *src, const char *weights, const char *dst, cb_problem *problem,
                          cb_caveat *caveat);

/* `list` has a space on both sides of each word. */
bool cb_is_listed(const char *list, const char *word);

#endif
