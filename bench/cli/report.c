/* bench_convbias report: merges stored results and renders them again. */
#include "bench/cli/command.h"
#include "reports/record/merge.h"
#include "reports/render/benchmark_json.h"
#include "reports/render/table.h"
#include "reports/store/results_csv.h"
#include <argp.h>

enum { KEY_CSV = 256, KEY_MD, KEY_JSON };

typedef struct {
    char **inputs;
    int input_count;
    const char *csv_path, *md_path, *json_path;
} report_options;

// NOLINTNEXTLINE(readability-non-const-parameter): argp's type
static error_t parse_option(int key, char *value, struct argp_state *state)
{
    report_options *options = state->input;
    switch (key) {
    case KEY_CSV:
        options->csv_path = value;
        return 0;
    case KEY_MD:
        options->md_path = value;
        return 0;
    case KEY_JSON:
        options->json_path = value;
        return 0;
    case ARGP_KEY_ARGS:
        options->inputs = state->argv + state->next;
        options->input_count = state->argc - state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name at least one results CSV");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {.name = "md", .key = KEY_MD, .arg = "FILE", .doc = "write Markdown; - replaces the table"},
            {.name = "csv", .key = KEY_CSV, .arg = "FILE", .doc = "write the merged rows; - replaces the table"},
            {.name = "benchmark_out", .key = KEY_JSON, .arg = "FILE", .doc = "write Google Benchmark's JSON"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "RESULTS.csv...",
    .doc = "Merge stored results and render them again. Each machine, and each set of contestants and settings, gets "
           "its own table and totals. A layer that was measured twice keeps its latest run.\v"
           "Example:\n  bench_convbias report shard-1.csv shard-2.csv --csv all.csv --md all.md",
};

static cb_status read_inputs(const report_options *options, cb_rows *rows)
{
    for (int i = 0; i < options->input_count; i++) {
        const char *path = options->inputs[i];
        if (cb_file_is_same(path, options->md_path) || cb_file_is_same(path, options->json_path))
            return cb_fail(CB_INVALID, "%s is one of the inputs, and would be overwritten", path);
        const cb_status status = cb_results_read(path, rows);
        if (status != CB_OK)
            return status;
    }
    return rows->count > 0 ? CB_OK : cb_fail(CB_INVALID, "%s has no results", options->inputs[0]);
}

static cb_status write_reports(const report_options *options, const cb_rows *rows)
{
    cb_status status = CB_OK;
    if (!cb_file_is_stdout(options->csv_path) && !cb_file_is_stdout(options->md_path) &&
        !cb_file_is_stdout(options->json_path))
        status = cb_file_write("-", cb_table_write_terminal, rows);
    if (status == CB_OK && options->csv_path)
        status = cb_file_write(options->csv_path, cb_results_write, rows);
    if (status == CB_OK && options->md_path)
        status = cb_file_write(options->md_path, cb_table_write_markdown, rows);
    if (status == CB_OK && options->json_path)
        status = cb_file_write(options->json_path, cb_benchmark_json_write, &(cb_benchmark_report){.rows = rows});
    return status;
}

static int report_main(int argc, char **argv)
{
    report_options options = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &options) != 0)
        return CB_EXIT_USAGE;
    const char *const paths[] = {options.csv_path, options.md_path, options.json_path};
    cb_rows rows = {0};
    cb_status status = cb_file_check_outputs(paths, CB_COUNT(paths));
    if (status == CB_OK)
        status = read_inputs(&options, &rows);
    if (status == CB_OK) {
        cb_rows_merge(&rows);
        status = write_reports(&options, &rows);
    }
    cb_rows_free(&rows);
    return status == CB_OK ? CB_EXIT_DONE : cb_refuse();
}

const cb_command cb_report_command = {
    .name = "report",
    .summary = "merge stored results and render them again",
    .main = report_main,
};
