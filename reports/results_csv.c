#include "reports/results_csv.h"

#include "reports/columns.h"
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void cb_results_write_header(FILE *stream)
{
    for (int column = 0; column < cb_column_count(); column++)
        fprintf(stream, "%s%c", cb_column_name(column), column + 1 < cb_column_count() ? ',' : '\n');
}

void cb_results_write_rows(FILE *stream, cb_span rows)
{
    for (size_t i = 0; i < rows.count; i++) {
        for (int column = 0; column < cb_column_count(); column++) {
            cb_column_write(stream, column, rows.items[i]);
            fputc(column + 1 < cb_column_count() ? ',' : '\n', stream);
        }
    }
}

cb_status cb_results_write(FILE *stream, const void *rows)
{
    cb_results_write_header(stream);
    cb_results_write_rows(stream, cb_rows_all(rows));
    return CB_OK;
}

typedef struct {
    const char *label;
    cb_csv_reader *reader;
    int *places;      /* of each of our columns in the file, or -1 */
    int least_fields; /* through the last of ours */
    int header_fields;
} results_file;

static bool is_results_header(const cb_csv_row *row)
{
    return cb_csv_find(row, "algo") >= 0 && cb_csv_find(row, "status") >= 0;
}

static cb_status place_columns(results_file *file, const cb_csv_row *header)
{
    file->header_fields = header->count;
    file->least_fields = 0;
    for (int column = 0; column < cb_column_count(); column++) {
        const char *name = cb_column_name(column);
        const int place = file->places[column] = cb_csv_find(header, name);
        if (place < 0 && cb_column_is_required(column))
            return cb_fail(CB_INVALID, "there is no column %s", name);
        for (int other = place + 1; place >= 0 && other < header->count; other++)
            if (strcasecmp(header->fields[other], name) == 0)
                return cb_fail(CB_INVALID, "there are two columns named %s", name);
        file->least_fields = cb_max(file->least_fields, place + 1);
    }
    return CB_OK;
}

static cb_status check_row(const cb_row *row)
{
    const cb_result *result = &row->result;
    if (!*result->algo)
        return cb_fail(CB_INVALID, "algo is empty");
    if (result->count < 1)
        return cb_fail(CB_INVALID, "count must be at least 1");
    if (result->time_us == 0 || isinf(result->time_us) || result->speedup == 0 || isinf(result->speedup))
        return cb_fail(CB_INVALID, "time_us and speedup must be finite and above 0");
    if (row->contestant_count > CB_MAX_CONTESTANTS || row->contestant < 0 || row->contestant >= row->contestant_count)
        return cb_fail(CB_INVALID, "contestant_index must be below contestant_count, which is at most %d",
                       CB_MAX_CONTESTANTS);
    return cb_problem_check(&result->problem);
}

static cb_status parse_row(const results_file *file, const cb_csv_row *fields, cb_row *row)
{
    bool has_extra_field = false;
    for (int i = file->header_fields; i < fields->count; i++)
        has_extra_field |= *fields->fields[i] != '\0';
    if (fields->count < file->least_fields || has_extra_field)
        return cb_fail(CB_INVALID, "the row has %d fields, and the header %d", fields->count, file->header_fields);

    *row = (cb_row){.contestant = -1, .contestant_count = -1, .case_count = -1};
    cb_result_init(&row->result);
    for (int i = 0; i < CB_RUN_FIELD_COUNT; i++)
        row->run[i] = "";
    for (int column = 0; column < cb_column_count(); column++) {
        const int place = file->places[column];
        const cb_status status = place < 0 ? CB_OK : cb_column_read(file->reader, column, fields->fields[place], row);
        if (status != CB_OK)
            return status;
    }
    return check_row(row);
}

/* A typed file may also lack its last line end, but then its last row has all its fields. */
static bool is_cut_off(const results_file *file, const cb_csv_row *fields)
{
    return fields->unended && !*cb_csv_field(fields, file->least_fields - 1);
}

static cb_status read_rows(results_file *file, cb_rows *rows)
{
    cb_csv_row fields;
    cb_status status = CB_OK;
    while (status == CB_OK) {
        const cb_status split = cb_csv_next(file->reader, &fields);
        if (split == CB_OK && fields.count == 0)
            return CB_OK;
        if (split != CB_OK && !fields.unended)
            return split;
        if (split == CB_OK && is_results_header(&fields)) { /* files that were joined each keep their own */
            status = place_columns(file, &fields);
            continue;
        }
        cb_row row;
        status = split == CB_OK ? parse_row(file, &fields, &row) : split;
        if (status != CB_OK && is_cut_off(file, &fields)) {
            cb_warn("%s:%" PRId64 ": the last row is cut off, and is left out", file->label, fields.line);
            return CB_OK;
        }
        if (status == CB_OK && rows->count >= CB_MAX_STORED_ROWS)
            status = cb_fail(CB_INVALID, "at most %d rows can be read at once", CB_MAX_STORED_ROWS);
        if (status == CB_OK)
            status = cb_rows_add(rows, &row);
    }
    return cb_fail(status, "%s:%" PRId64 ": %s", file->label, fields.line, cb_last_error());
}

cb_status cb_results_read(const char *path, cb_rows *rows)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *stream = is_stdin ? stdin : fopen(path, "re");
    if (!stream)
        return cb_fail(CB_INVALID, "%s: %s", path, strerror(errno));
    results_file file = {.label = is_stdin ? "standard input" : path, .places = calloc(cb_column_count(), sizeof(int))};
    cb_status status = file.places ? cb_csv_open(stream, file.label, is_results_header, &file.reader)
                                   : cb_fail(CB_NO_MEMORY, "%s: out of memory", file.label);
    if (status == CB_DECLINED)
        status = cb_fail(CB_INVALID, "%s is not a results CSV: no row names the columns algo and status", file.label);
    if (status == CB_OK)
        status = read_rows(&file, rows);
    cb_csv_close(file.reader);
    free(file.places);
    if (!is_stdin)
        fclose(stream);
    return status;
}
