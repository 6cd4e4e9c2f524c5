/* A comparison as a table, with its conclusion. */
#ifndef CB_REPORTS_RENDER_COMPARISON_TABLE_H
#define CB_REPORTS_RENDER_COMPARISON_TABLE_H

#include "reports/record/comparison.h"
#include "reports/render/text.h"

cb_status cb_comparison_write(FILE *stream, cb_style style, const cb_comparison *comparison);

#endif
