/* A problem's fields as named text: the one list behind case files, results, tuning files and flags. */
#ifndef CB_LAYOUTS_FIELDS_H
#define CB_LAYOUTS_FIELDS_H

#include "layouts/problem.h"

enum {
    CB_FIELD_COUNT = 22,
    CB_SHAPE_FIELD_COUNT = 16, /* n to dilation_w come first; then dtype, dst_dtype, bias, z, act, mode */
    CB_FIELD_BYTES = 24
};

typedef struct {
    char text[CB_FIELD_BYTES];
} cb_field_text;

const char *cb_field_name(int field);
/* -1 when there is no such field. Letter case does not matter. */
int cb_field_find(const char *name);

cb_field_text cb_field_get(const cb_problem *problem, int field);
/* Checks this value alone: cb_problem_check judges the whole. dst_dtype is s32, or else the dtype already set. */
cb_status cb_field_set(cb_problem *problem, int field, const char *text);

/* Whether a value that was not set from text is within its range. */
cb_status cb_field_check(const cb_problem *problem, int field);

/* A total order over all fields; 0 means the same problem. */
int cb_problem_compare(const cb_problem *a, const cb_problem *b);

#endif
