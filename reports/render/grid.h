/* A table of text, written aligned for a terminal or as Markdown. Cells may hold anything: they stay text. */
#ifndef CB_REPORTS_RENDER_GRID_H
#define CB_REPORTS_RENDER_GRID_H

#include "reports/render/text.h"

typedef struct {
    const char *title;
    bool numeric; /* aligned to the right */
} cb_grid_column;

/* Set the first two or three fields, and leave the rest zero. */
typedef struct {
    const cb_grid_column *columns;
    int column_count;
    const char *const *optional; /* titles that a narrow terminal does without: most wanted first, then NULL */
    char **cells;
    size_t cell_count, capacity;
    bool out_of_memory;
} cb_grid;

/* The next cell, row by row. */
void cb_grid_add(cb_grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Three significant digits or more and then `unit`, or an empty cell for NaN. */
void cb_grid_add_number(cb_grid *grid, double value, const char *unit);

/* Writes the grid without its empty columns, and frees its cells. */
cb_status cb_grid_finish(cb_grid *grid, cb_style style, FILE *stream);

#endif
