#include "reports/render/grid.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_COLUMNS = 32,
    MAX_PADDED_WIDTH = 100, /* one very long cell overflows its own row, and does not widen all the others */
    GAP_WIDTH = 2,
    MIN_RULE_WIDTH = 3 /* Markdown's "--:" */
};

void cb_grid_add(cb_grid *grid, const char *format, ...)
{
    if (grid->cell_count == grid->capacity) {
        const size_t capacity = 2 * grid->capacity + 64;
        char **cells = realloc(grid->cells, capacity * sizeof *cells);
        if (!cells) {
            grid->out_of_memory = true;
            return;
        }
        grid->cells = cells;
        grid->capacity = capacity;
    }
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&grid->cells[grid->cell_count], format, arguments) < 0)
        grid->out_of_memory = true;
    else
        grid->cell_count++;
    va_end(arguments);
}

void cb_grid_add_number(cb_grid *grid, double value, const char *unit)
{
    const double size = fabs(value);
    if (isnan(value))
        cb_grid_add(grid, "%s", "");
    else if (size > 0 && size < 0.9995)
        cb_grid_add(grid, "%#.3g%s", value, unit);
    else
        cb_grid_add(grid, "%.*f%s", size < 9.995 ? 2 : size < 99.95 ? 1 : 0, value, unit);
}

/* An empty column gets width 0. */
static void measure_columns(const cb_grid *grid, cb_style style, int *widths)
{
    for (size_t i = 0; i < grid->cell_count; i++) {
        int *width = &widths[i % grid->column_count];
        *width = cb_max(*width, cb_min(cb_text_width(style, grid->cells[i]), MAX_PADDED_WIDTH));
    }
    for (int c = 0; c < grid->column_count; c++)
        if (widths[c] > 0)
            widths[c] = cb_max(cb_max(widths[c], cb_text_width(style, grid->columns[c].title)), MIN_RULE_WIDTH);
}

static int column_titled(const cb_grid *grid, const char *title)
{
    int c = 0;
    while (strcmp(grid->columns[c].title, title) != 0)
        c++;
    return c;
}

/* Hides the optional columns that would make every row wrap, and says so. The last column is free to wrap. */
static void fit_terminal(const cb_grid *grid, int *widths, FILE *stream)
{
    int room = cb_terminal_columns(stream) + GAP_WIDTH, hidden = 0;
    if (room == GAP_WIDTH || !grid->optional)
        return;
    for (int c = 0; c + 1 < grid->column_count; c++)
        room -= widths[c] ? widths[c] + GAP_WIDTH : 0;
    for (const char *const *title = grid->optional; *title; title++) {
        const int width = widths[column_titled(grid, *title)];
        room += width ? width + GAP_WIDTH : 0;
    }
    for (const char *const *title = grid->optional; *title; title++) {
        int *width = &widths[column_titled(grid, *title)];
        if (*width > 0 && *width + GAP_WIDTH > room) {
            fprintf(stream, "%s%s", hidden++ ? ", " : "(no room for ", *title);
            *width = 0;
        }
        room -= *width ? *width + GAP_WIDTH : 0;
    }
    if (hidden > 0)
        fputs(": use | less -S)\n", stream);
}

static void write_row(const cb_grid *grid, cb_style style, const int *widths, const char *const *cells, FILE *stream)
{
    const bool markdown = style == CB_STYLE_MARKDOWN;
    int spaces_owed = 0; /* written only ahead of text, so that no line ends in spaces */
    for (int c = 0; c < grid->column_count; c++) {
        if (widths[c] == 0)
            continue;
        if (markdown) {
            fprintf(stream, "%*s|", spaces_owed, "");
            spaces_owed = 1;
        }
        const int padding = cb_max(0, widths[c] - cb_text_width(style, cells[c]));
        const int left_padding = grid->columns[c].numeric ? padding : 0;
        spaces_owed += left_padding;
        if (*cells[c]) {
            fprintf(stream, "%*s", spaces_owed, "");
            cb_write_text(stream, style, cells[c]);
            spaces_owed = 0;
        }
        spaces_owed += padding - left_padding + (markdown ? 1 : GAP_WIDTH);
    }
    if (markdown)
        fprintf(stream, "%*s|", spaces_owed, "");
    fputc('\n', stream);
}

static void write_markdown_rule(const cb_grid *grid, const int *widths, FILE *stream)
{
    for (int c = 0; c < grid->column_count; c++) {
        if (widths[c] == 0)
            continue;
        fputs("| ", stream);
        for (int i = 1; i < widths[c]; i++)
            fputc('-', stream);
        fputs(grid->columns[c].numeric ? ": " : "- ", stream);
    }
    fputs("|\n", stream);
}

static void write_grid(const cb_grid *grid, cb_style style, FILE *stream)
{
    assert(grid->column_count <= MAX_COLUMNS && grid->cell_count % grid->column_count == 0);
    int widths[MAX_COLUMNS] = {0};
    measure_columns(grid, style, widths);
    if (style == CB_STYLE_TERMINAL)
        fit_terminal(grid, widths, stream);

    const char *titles[MAX_COLUMNS] = {0};
    for (int c = 0; c < grid->column_count; c++)
        titles[c] = grid->columns[c].title;
    write_row(grid, style, widths, titles, stream);
    if (style == CB_STYLE_MARKDOWN)
        write_markdown_rule(grid, widths, stream);
    for (size_t i = 0; i < grid->cell_count; i += grid->column_count)
        write_row(grid, style, widths, (const char *const *)grid->cells + i, stream);
}

cb_status cb_grid_finish(cb_grid *grid, cb_style style, FILE *stream)
{
    const bool complete = !grid->out_of_memory;
    if (complete && grid->cell_count > 0)
        write_grid(grid, style, stream);
    for (size_t i = 0; i < grid->cell_count; i++)
        free(grid->cells[i]);
    free(grid->cells);
    *grid = (cb_grid){.columns = grid->columns, .column_count = grid->column_count, .optional = grid->optional};
    return complete ? CB_OK : cb_fail(CB_NO_MEMORY, "out of memory for a table");
}
