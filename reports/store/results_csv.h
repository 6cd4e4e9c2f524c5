/* The results CSV, written and read back. */
#ifndef CB_REPORTS_STORE_RESULTS_CSV_H
#define CB_REPORTS_STORE_RESULTS_CSV_H

#include "reports/record/rows.h"
#include <stdio.h>

enum { CB_MAX_STORED_ROWS = 200000 }; /* about 6 KB each in memory */

void cb_results_write_row(FILE *stream, const cb_rows *rows, const cb_row *row);
/* The header and the rows that are not withheld, as a cb_file_writer whose context is a cb_rows. */
cb_status cb_results_write(FILE *stream, const void *context);

/* Adds the rows of the file, or of standard input for "-", with the columns that the user added. A cut-off last row
 * and rows that are no results, such as totals, are left out with a warning. */
cb_status cb_results_read(const char *path, cb_rows *rows);
cb_status cb_results_read_stream(FILE *stream, const char *label, cb_rows *rows);

#endif
