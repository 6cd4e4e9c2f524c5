/* A problem's fields as named text: the one list behind case files, results, tuning files and flags. */
#ifndef CB_LAYOUTS_FIELDS_H
#define CB_LAYOUTS_FIELDS_H

#include "layouts/problem.h"

/* In the order of their columns. A new field goes last. */
enum {
    CB_FIELD_N,
    CB_FIELD_IC,
    CB_FIELD_IH,
    CB_FIELD_IW,
    CB_FIELD_OC,
    CB_FIELD_KH,
    CB_FIELD_KW,
    CB_FIELD_GROUPS,
    CB_FIELD_STRIDE_H,
    CB_FIELD_STRIDE_W,
    CB_FIELD_PAD_TOP,
    CB_FIELD_PAD_LEFT,
    CB_FIELD_PAD_BOTTOM,
    CB_FIELD_PAD_RIGHT,
    CB_FIELD_DILATION_H,
    CB_FIELD_DILATION_W,
    CB_FIELD_DTYPE,
    CB_FIELD_DST_DTYPE,
    CB_FIELD_BIAS,
    CB_FIELD_Z,
    CB_FIELD_ACT,
    CB_FIELD_MODE,
    CB_FIELD_ACT_ALPHA,
    CB_FIELD_ID,
    CB_FIELD_KD,
    CB_FIELD_STRIDE_D,
    CB_FIELD_DILATION_D,
    CB_FIELD_PAD_FRONT,
    CB_FIELD_PAD_BACK,
    CB_FIELD_TRANSPOSED,
    CB_FIELD_OUTPUT_PAD_D,
    CB_FIELD_OUTPUT_PAD_H,
    CB_FIELD_OUTPUT_PAD_W,
    CB_FIELD_COUNT
};

/* Every release has the fields up to mode. */
enum { CB_FIRST_RELEASE_FIELDS = CB_FIELD_MODE + 1, CB_FIELD_BYTES = 24 };

/* The values of the field z, which cb_problem holds in z and z_after. */
enum { CB_Z_NO, CB_Z_YES, CB_Z_AFTER };

typedef struct {
    char text[CB_FIELD_BYTES];
} cb_field_text;

const char *cb_field_name(int field);
/* -1 when there is no such field. Letter case does not matter. */
int cb_field_find(const char *name);
/* Whether it holds a whole number, not a name or act_alpha. */
bool cb_field_is_size(int field);

/* A field's default is its value in CB_PROBLEM_INIT, and is what a stored row, a tuning entry or a shorter struct
 * without it means. Only ic, ih, iw, oc, kh and kw have none. dst_dtype's is the dtype.
 * act_alpha counts as at its default, and its text is empty, beside any activation but leaky_relu. */
bool cb_field_has_default(int field);
bool cb_field_is_default(const cb_problem *problem, int field);

/* The number, or for a named field the value of its enum, or for act_alpha its bits. */
int64_t cb_field_value(const cb_problem *problem, int field);
cb_field_text cb_field_get(const cb_problem *problem, int field);
/* Checks this value alone: cb_problem_check judges the whole. dst_dtype is s32, or else the dtype already set. */
cb_status cb_field_set(cb_problem *problem, int field, const char *text);

/* Whether a value that was not set from text is within its range. */
cb_status cb_field_check(const cb_problem *problem, int field);

/* A total order over all fields; 0 means the same problem. */
int cb_problem_compare(const cb_problem *a, const cb_problem *b);

/* Widen the struct of a program built with older headers. They refuse one from newer headers, and check no values. */
cb_status cb_problem_from_caller(const cb_problem *given, cb_problem *problem);
cb_status cb_weights_from_caller(const cb_weights *given, cb_weights *weights);

#endif
