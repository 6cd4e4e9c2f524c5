/* What the readers of one case file share: where cases go, and the account of all that did not become one. */
#ifndef CB_BENCH_CASES_IMPORT_H
#define CB_BENCH_CASES_IMPORT_H

#include "bench/cases/cases.h"
#include <jansson.h>

typedef enum {
    CB_TALLY_SKIPPED, /* records that give no case, by reason */
    CB_TALLY_CAVEAT,  /* records whose case is not quite what they say */
    CB_TALLY_COLUMN,  /* unknown columns, by name */
    CB_TALLY_OPTION,  /* another tool's options that are not read, by name */
    CB_TALLY_KINDS
} cb_tally;

/* Jansson's objects serve as hash tables that keep their order. */
typedef struct {
    cb_case_list *list;
    char *label;
    json_t *seen; /* for merging: what is known of each key */
    json_t *tallies[CB_TALLY_KINDS];
} cb_import;

/* Finish follows even when it fails. */
cb_status cb_import_start(cb_import *import, cb_case_list *list, const char *label);
/* Tells the tallies through cb_warn, a line for each kind, when `status` is CB_OK. Returns `status`. */
cb_status cb_import_finish(cb_import *import, cb_status status);

void cb_import_tally(cb_import *import, cb_tally kind, const char *text);
/* Readers skip a record with CB_DECLINED and a reason. This counts such a record and lets other statuses through. */
cb_status cb_import_settle(cb_import *import, cb_status status);

cb_status cb_import_add(cb_import *import, cb_case item);
/* The file's one case for this problem. A new one has a count of 0. It is valid until the next is added. */
cb_status cb_import_merge(cb_import *import, const cb_problem *problem, cb_case **item);
/* One more run of this problem. */
cb_status cb_import_count(cb_import *import, const cb_problem *problem);

/* A src type under oneDNN's name or NumPy's. CB_DECLINED for one that is not supported. */
cb_status cb_import_dtype(const char *name, cb_dtype *dtype);
/* Sets src's type in the same way, and dst's. An empty `dst` is src's; one that the operator lacks is a caveat. */
cb_status cb_import_types(cb_import *import, const char *src, const char *dst, cb_problem *problem);

#endif
