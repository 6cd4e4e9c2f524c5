/* The results CSV, written and read back. */
#ifndef CB_REPORTS_RESULTS_CSV_H
#define CB_REPORTS_RESULTS_CSV_H

#include "reports/rows.h"
#include <stdio.h>

enum { CB_MAX_STORED_ROWS = 200000 }; /* about 6 KB each in memory */

void cb_results_write_header(FILE *stream);
void cb_results_write_rows(FILE *stream, cb_span rows);
/* The header and the rows, as a cb_file_writer whose context is a cb_rows. */
cb_status cb_results_write(FILE *stream, const void *rows);

/* Adds the rows of the file, or of standard input for "-". A cut-off last row is left out with a warning. */
cb_status cb_results_read(const char *path, cb_rows *rows);

#endif
