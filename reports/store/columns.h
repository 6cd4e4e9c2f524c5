/* The columns of a results CSV: the one list that both writing and reading follow. */
#ifndef CB_REPORTS_STORE_COLUMNS_H
#define CB_REPORTS_STORE_COLUMNS_H

#include "reports/record/rows.h"
#include "reports/store/csv.h"

int cb_column_count(void);
const char *cb_column_name(int column);
/* Whether a file that lacks it cannot be read. A field that is absent has its default, and later columns are optional.
 */
bool cb_column_is_required(int column);

/* To the digits that are stored, so that a report made again from the CSV has the same figures. */
void cb_columns_round(cb_row *row);

void cb_column_write(FILE *stream, int column, const cb_row *row);
/* Call it in the order of the columns. The row's run texts then point into `text`. */
cb_status cb_column_read(cb_csv_reader *reader, int column, const char *text, cb_row *row);

#endif
