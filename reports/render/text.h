/* Users' text, written so that a terminal, Markdown or a shell takes it as text. */
#ifndef CB_REPORTS_RENDER_TEXT_H
#define CB_REPORTS_RENDER_TEXT_H

#include "layouts/support/base.h"
#include <stdio.h>

typedef enum { CB_STYLE_TERMINAL, CB_STYLE_MARKDOWN } cb_style;

/* 0 when the stream is not a terminal that can redraw a line. */
int cb_terminal_columns(FILE *stream);

/* Spells out control characters and bytes that are not UTF-8, and escapes Markdown's markup. */
void cb_write_text(FILE *stream, cb_style style, const char *text);
/* The terminal columns that cb_write_text would take. */
int cb_text_width(cb_style style, const char *text);
/* For a terminal: as much of the text as fits. */
void cb_write_text_within(FILE *stream, const char *text, int most_columns);

/* The words as one line that a shell reads back as those words. Free it. NULL when out of memory. */
char *cb_shell_join(const char *const *words, size_t count);

#endif
