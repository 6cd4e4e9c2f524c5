/* Results for people to read: a table and its totals for each section. */
#ifndef CB_REPORTS_RENDER_TABLE_H
#define CB_REPORTS_RENDER_TABLE_H

#include "reports/record/rows.h"
#include "reports/store/file.h"

/* The context is a cb_rows after cb_rows_sort. */
cb_file_writer cb_table_write_terminal, cb_table_write_markdown;

#endif
