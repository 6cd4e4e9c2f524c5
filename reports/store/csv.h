/* CSV tables as programs write them and as spreadsheets save them again. */
#ifndef CB_REPORTS_STORE_CSV_H
#define CB_REPORTS_STORE_CSV_H

#include "layouts/problem.h"
#include <stdio.h>

enum { CB_CSV_MAX_ROW_BYTES = 1 << 20, CB_CSV_MAX_COLUMNS = 16384, CB_CSV_MAX_TITLE_LINES = 100 };

/* Valid until the next row is read. Fields lose the spaces around them, and the guard that cb_csv_write_text adds. */
typedef struct {
    const char *const *fields;
    int count;    /* 0 at the end of the file */
    int64_t line; /* where the row starts */
    bool unended; /* the file stops without a line end: a cut-off row, or just a typed one */
} cb_csv_row;

typedef struct cb_csv_reader cb_csv_reader;

/* Skips a BOM and title lines. The header is the first line that `is_header` accepts when split by commas, semicolons
 * or tabs. CB_DECLINED when there is none. Failures start with `label` and the line. The stream stays the caller's. */
cb_status cb_csv_open(FILE *stream, const char *label, bool (*is_header)(const cb_csv_row *row),
                      cb_csv_reader **reader);
void cb_csv_close(cb_csv_reader *reader);

/* Gives the header first, and skips rows whose fields are all empty. When the file ends inside quotes it fails, with
 * `unended` set. */
cb_status cb_csv_next(cb_csv_reader *reader, cb_csv_row *row);

/* Empty past the row's end. */
const char *cb_csv_field(const cb_csv_row *row, int column);
/* The first column of that name, in any letter case, or -1. */
int cb_csv_find(const cb_csv_row *header, const char *name);
/* Takes a decimal comma too, unless commas split the fields. A file that uses both marks is refused, because one of
 * them stands for thousands. */
cb_status cb_csv_parse_real(cb_csv_reader *reader, const char *what, const char *text, double *value);

/* One field, without a separator. What a spreadsheet would run as a formula gets an apostrophe in front. */
void cb_csv_write_text(FILE *stream, const char *text);
/* The same for a field that may be text or a number. */
void cb_csv_write_cell(FILE *stream, const char *text);

/* A cell of act_alpha, which may have a decimal comma, for a problem whose act is set. */
cb_status cb_csv_parse_alpha(cb_csv_reader *reader, const char *text, cb_problem *problem);

#endif
