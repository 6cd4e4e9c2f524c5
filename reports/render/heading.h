/* What a reader must know of a table before trusting it: where and how it was measured. */
#ifndef CB_REPORTS_OPENING_H
#define CB_REPORTS_OPENING_H

#include "reports/rows.h"
#include "reports/text.h"

/* The command, CPU, instruction set, pinning and versions of one section. A terminal gets the short form. */
void cb_opening_write(FILE *stream, cb_style style, cb_span section);

/* What the section's rows must not be mistaken for: a GPU's times, or this machine's. */
void cb_caveats_write(FILE *stream, cb_style style, cb_span section);

#endif
