/* How wrong a dst is, and where. */
#ifndef CB_BENCH_CHECK_ERRORS_H
#define CB_BENCH_CHECK_ERRORS_H

#include "layouts/problem.h"

/* Those of a cb_tensor, whose rows run through all slices. A box of errors tells slices and rows apart. */
enum { CB_AXIS_IMAGE, CB_AXIS_CHANNEL, CB_AXIS_ROW, CB_AXIS_COLUMN, CB_AXES, CB_BOX_AXES = CB_AXES + 1 };

typedef struct {
    int64_t at[CB_AXES];
    double got, expected, error; /* a NaN has an infinite error */
    bool is_unwritten;
} cb_output_error;

/* Start from all zero, but for the limit. */
typedef struct {
    double limit;
    int64_t compared, wrong, unwritten;
    int64_t wrong_inside;                          /* those that lie on no border and touch no padding */
    int64_t first[CB_BOX_AXES], last[CB_BOX_AXES]; /* the box around the wrong ones */
    cb_output_error worst;
} cb_errors;

/* Takes an output that is wrong, or the worst so far. The caller counts `compared`. */
void cb_errors_add(cb_errors *errors, const cb_problem *problem, const cb_output_error *output);
void cb_errors_merge(cb_errors *errors, const cb_errors *part);

/* As "7 of 392 outputs are wrong, in channel 7, row 6 (the bottom border); the worst, ...". */
void cb_errors_describe(const cb_errors *errors, const cb_problem *problem, char *text, size_t text_bytes);

#endif
