#include "reports/render/table.h"

#include "reports/record/totals.h"
#include "reports/render/grid.h"
#include "reports/render/heading.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const cb_grid_column result_columns[] = {
    {"source", false},  {"case", false},     {"shape", false},     {"count", true},      {"contestant", false},
    {"dtype", false},   {"format", false},   {"time us", true},    {"logged us", true},  {"logged on", false},
    {"GFLOPS", true},   {"roof", true},      {"speed-up", true},   {"interval", true},   {"verdict", false},
    {"error", true},    {"f64 error", true}, {"prepare us", true}, {"convert us", true}, {"workspace KiB", true},
    {"variant", false}, {"reason", false},
};

static const char *const optional_columns[] = {"GFLOPS",  "f64 error", "count",  "roof", "error",
                                               "variant", "shape",     "source", NULL};

static const cb_grid_column total_columns[] = {
    {"source", false},  {"total", false},         {"cases", true},    {"weighted us", true},
    {"speed-up", true}, {"geometric mean", true}, {"both ran", true},
};

/* A terminal is narrow, so a column that would say the same on every row is left out. */
typedef struct {
    bool sources, counts, dtypes, logged_targets, costs;
} shown_columns;

static shown_columns choose_columns(cb_span section, cb_style style)
{
    shown_columns shown = {.costs = style == CB_STYLE_MARKDOWN};
    const char *logged_target = NULL;
    for (size_t i = 0; i < section.count; i++) {
        const cb_result *result = &section.items[i]->result;
        shown.sources |= strcmp(result->source, section.items[0]->result.source) != 0;
        shown.counts |= result->count != 1;
        shown.dtypes |= *result->run_dtype && strcmp(result->run_dtype, cb_dtype_names[CB_F32]) != 0;
        if (isnan(result->logged_us))
            continue;
        shown.logged_targets |= logged_target && strcmp(logged_target, result->logged_target) != 0;
        logged_target = result->logged_target;
    }
    return shown;
}

static void add_text(cb_grid *grid, bool shown, const char *text)
{
    cb_grid_add(grid, "%s", shown ? text : "");
}

static void add_integer(cb_grid *grid, bool shown, int64_t value)
{
    if (shown)
        cb_grid_add(grid, "%" PRId64, value);
    else
        add_text(grid, false, "");
}

static void add_error(cb_grid *grid, double error)
{
    if (isnan(error) || error == 0)
        add_text(grid, error == 0, "0");
    else
        cb_grid_add(grid, "%.1e", error);
}

static void add_roofline_share(cb_grid *grid, double share)
{
    if (isnan(share))
        add_text(grid, false, "");
    else
        cb_grid_add(grid, "%.0f%%", 100 * share);
}

static void add_judgement(cb_grid *grid, const cb_row *row)
{
    const cb_result *result = &row->result;
    const bool is_judged = result->verdict != CB_VERDICT_NONE;
    cb_grid_add_number(grid, is_judged ? result->speedup : NAN, "x");
    if (is_judged && !isnan(result->speedup_low + result->speedup_high))
        cb_grid_add(grid, result->speedup_low < 0.1 ? "%.3g-%.3g" : "%.2f-%.2f", result->speedup_low,
                    result->speedup_high);
    else
        add_text(grid, false, "");
    add_text(grid, true,
             is_judged                                               ? cb_verdict_names[result->verdict]
             : cb_result_is_timed(result) && cb_row_is_baseline(row) ? "baseline"
                                                                     : cb_row_status_names[result->status]);
}

static void add_result(cb_grid *grid, const shown_columns *shown, const cb_row *row, bool starts_case)
{
    const cb_result *result = &row->result;
    add_text(grid, shown->sources && starts_case, result->source);
    add_text(grid, true, result->name);
    add_text(grid, starts_case, cb_problem_summary(&result->problem).text);
    add_integer(grid, shown->counts && starts_case, result->count);
    add_text(grid, true, result->algo);
    add_text(grid, shown->dtypes, result->run_dtype);
    add_text(grid, shown->costs, result->format);
    cb_grid_add_number(grid, result->time_us, "");
    cb_grid_add_number(grid, starts_case ? result->logged_us : NAN, "");
    add_text(grid, shown->logged_targets && starts_case, result->logged_target);
    cb_grid_add_number(grid, cb_result_gflops(result), "");
    add_roofline_share(grid, cb_result_roofline_share(result));
    add_judgement(grid, row);
    add_error(grid, result->max_error);
    add_error(grid, shown->dtypes ? result->f64_error : NAN);
    cb_grid_add_number(grid, shown->costs ? result->prepare_us : NAN, "");
    cb_grid_add_number(grid, shown->costs ? result->convert_us : NAN, "");
    add_integer(grid, shown->costs && result->workspace_bytes >= 0, cb_div_up(result->workspace_bytes, 1024));
    add_text(grid, true, result->variant);
    add_text(grid, true, result->reason);
}

static cb_status write_results(FILE *stream, cb_style style, cb_span section)
{
    const shown_columns shown = choose_columns(section, style);
    cb_grid grid = {.columns = result_columns, .column_count = CB_COUNT(result_columns), .optional = optional_columns};
    for (cb_span one_case; cb_span_take(&section, cb_order_by_case, &one_case);)
        for (size_t i = 0; i < one_case.count; i++)
            add_result(&grid, &shown, one_case.items[i], i == 0);
    fputc('\n', stream);
    return cb_grid_finish(&grid, style, stream);
}

static void add_total(cb_grid *grid, const char *source, const char *label, const cb_total *total, int64_t case_count)
{
    add_text(grid, true, source);
    add_text(grid, true, label);
    cb_grid_add(grid, "%" PRId64 " of %" PRId64, total->cases_run, case_count);
    cb_grid_add_number(grid, total->time_us, "");
    cb_grid_add_number(grid, total->speedup, "x");
    cb_grid_add_number(grid, total->geometric_mean, "x");
    add_integer(grid, total->cases_shared > 0, total->cases_shared);
}

static void add_totals(cb_grid *grid, const char *source, cb_span rows)
{
    cb_totals totals;
    cb_totals_compute(rows, &totals);
    if (totals.fastest.cases_run == 0)
        return;
    for (int i = 0; i < totals.contestant_count; i++)
        if (totals.contestants[i].algo)
            add_total(grid, source, totals.contestants[i].algo, &totals.contestants[i], totals.case_count);
    if (totals.contestant_count > 1)
        add_total(grid, source, "fastest on each layer", &totals.fastest, totals.case_count);
}

static cb_status write_totals(FILE *stream, cb_style style, cb_span section)
{
    cb_grid grid = {.columns = total_columns, .column_count = CB_COUNT(total_columns)};
    const bool has_one_source = cb_order_by_source(section.items[0], section.items[section.count - 1]) == 0;
    for (cb_span rest = section, source; !has_one_source && cb_span_take(&rest, cb_order_by_source, &source);)
        add_totals(&grid, *source.items[0]->result.source ? source.items[0]->result.source : "others", source);
    add_totals(&grid, has_one_source ? "" : "all", section);
    if (grid.cell_count > 0)
        fputc('\n', stream);
    return cb_grid_finish(&grid, style, stream);
}

/* Among hundreds of rows, one that is wrong is easy to miss. */
static void write_fault_count(FILE *stream, cb_span section)
{
    size_t faults = 0;
    for (size_t i = 0; i < section.count; i++)
        faults += cb_result_is_fault(&section.items[i]->result);
    if (faults > 0)
        fprintf(stream, "\n%zu of %zu rows failed, and the totals leave them out.\n", faults, section.count);
}

static int order_by_caveat(const cb_row *a, const cb_row *b)
{
    return strcmp(a->result.caveat, b->result.caveat);
}

static int order_by_source_caveat(const cb_row *a, const cb_row *b)
{
    const int order = cb_order_by_source(a, b);
    return order ? order : strcmp(a->result.source_caveat, b->result.source_caveat);
}

static void write_import_caveat(FILE *stream, cb_style style, size_t touched, size_t case_count, const char *source,
                                const char *text)
{
    fprintf(stream, "- %zu of %zu cases%s", touched, case_count, *source ? ", from " : "");
    cb_write_text(stream, style, source);
    fputs(": ", stream);
    cb_write_text(stream, style, text);
    fputc('\n', stream);
}

/* Totals over every case still say nothing of what the cases lack. */
static cb_status write_import_caveats(FILE *stream, cb_style style, cb_span section)
{
    cb_rows cases = {.items = cb_alloc(section.count * sizeof(cb_row *))}; /* borrows a row of each */
    if (!cases.items)
        return CB_NO_MEMORY;
    bool has_caveats = false;
    for (cb_span one_case; cb_span_take(&section, cb_order_by_case, &one_case);) {
        cases.items[cases.count++] = one_case.items[0];
        has_caveats |= *one_case.items[0]->result.caveat || *one_case.items[0]->result.source_caveat;
    }
    if (has_caveats)
        fputs("\nThe cases differ from what was imported:\n", stream);
    cb_rows_sort_by(&cases, order_by_caveat);
    for (cb_span rest = cb_rows_all(&cases), alike; cb_span_take(&rest, order_by_caveat, &alike);)
        if (*alike.items[0]->result.caveat)
            write_import_caveat(stream, style, alike.count, cases.count, "", alike.items[0]->result.caveat);
    cb_rows_sort_by(&cases, order_by_source_caveat);
    for (cb_span rest = cb_rows_all(&cases), alike; cb_span_take(&rest, order_by_source_caveat, &alike);) {
        const cb_result *first = &alike.items[0]->result;
        if (*first->source_caveat)
            write_import_caveat(stream, style, alike.count, cases.count, first->source, first->source_caveat);
    }
    free(cases.items);
    return CB_OK;
}

static cb_status write_sections(FILE *stream, cb_style style, const cb_rows *rows)
{
    cb_status status = CB_OK;
    for (cb_span rest = cb_rows_all(rows), section; !status && cb_span_take(&rest, cb_order_by_section, &section);) {
        cb_heading_write(stream, style, section);
        status = write_results(stream, style, section);
        cb_caveats_write(stream, style, section);
        write_fault_count(stream, section);
        if (status == CB_OK)
            status = write_totals(stream, style, section);
        if (status == CB_OK)
            status = write_import_caveats(stream, style, section);
        if (rest.count > 0)
            fputc('\n', stream);
    }
    return status;
}

cb_status cb_table_write_terminal(FILE *stream, const void *context)
{
    return write_sections(stream, CB_STYLE_TERMINAL, context);
}

cb_status cb_table_write_markdown(FILE *stream, const void *context)
{
    fputs("# convbias results\n\n", stream);
    return write_sections(stream, CB_STYLE_MARKDOWN, context);
}
