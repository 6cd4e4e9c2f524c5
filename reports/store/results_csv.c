#include "reports/store/results_csv.h"

#include "layouts/fields.h"
#include "reports/store/columns.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void cb_results_write_row(FILE *stream, const cb_rows *rows, const cb_row *row)
{
    for (int column = 0; column < cb_column_count(); column++) {
        fputs(column > 0 ? "," : "", stream);
        cb_column_write(stream, column, row);
    }
    for (int column = 0; column < rows->user_column_count; column++) {
        fputc(',', stream);
        cb_csv_write_cell(stream, cb_row_user_cell(row, column));
    }
    fputc('\n', stream);
}

cb_status cb_results_write(FILE *stream, const void *context)
{
    const cb_rows *rows = context;
    for (int column = 0; column < cb_column_count(); column++)
        fprintf(stream, "%s%s", column > 0 ? "," : "", cb_column_name(column));
    for (int column = 0; column < rows->user_column_count; column++) {
        fputc(',', stream);
        cb_csv_write_cell(stream, rows->user_columns[column]);
    }
    fputc('\n', stream);
    for (size_t i = 0; i < rows->count; i++)
        if (!rows->items[i]->is_withheld)
            cb_results_write_row(stream, rows, rows->items[i]);
    return CB_OK;
}

enum { OURS = -1, UNNAMED = -2 };

typedef struct {
    const char *label;
    cb_csv_reader *reader;
    cb_rows *rows;
    int *places;      /* of each of our columns in the file, or -1 */
    int least_fields; /* through the last of ours */
    int header_fields;
    /* For each of the file's columns: its user column, OURS, or UNNAMED until it is seen to hold something. */
    int user_columns[CB_CSV_MAX_COLUMNS], unnamed_count;
    int64_t other_rows, first_other_line;
} results_file;

static bool is_results_header(const cb_csv_row *row)
{
    return cb_csv_find(row, "algo") >= 0 && cb_csv_find(row, "status") >= 0;
}

static cb_status place_user_columns(results_file *file, const cb_csv_row *header)
{
    file->unnamed_count = 0;
    for (int place = 0; place < header->count; place++)
        file->user_columns[place] = UNNAMED;
    for (int column = 0; column < cb_column_count(); column++)
        if (file->places[column] >= 0)
            file->user_columns[file->places[column]] = OURS;
    for (int place = 0; place < header->count; place++) {
        const char *name = header->fields[place];
        if (file->user_columns[place] == OURS || !*name)
            continue;
        int earlier = 0;
        const char *kept_name = strcasecmp(name, "id") == 0 ? "row_id" : name; /* what we write has a depth */
        for (int other = 0; other < place; other++)
            earlier += strcmp(header->fields[other], name) == 0;
        if ((file->user_columns[place] = cb_rows_user_column(file->rows, kept_name, earlier)) < 0)
            return CB_NO_MEMORY;
    }
    return CB_OK;
}

/* Whether it is a field that the file had when it was written. The later fields came with od. */
static bool was_deleted(const cb_csv_row *header, const char *name)
{
    const int field = cb_field_find(name);
    return field >= 0 && (field < CB_FIRST_RELEASE_FIELDS || cb_csv_find(header, "od") >= 0);
}

static cb_status place_columns(results_file *file, const cb_csv_row *header)
{
    file->header_fields = header->count;
    file->least_fields = 0;
    for (int column = 0; column < cb_column_count(); column++) {
        const char *name = cb_column_name(column);
        const bool numbers_rows = strcmp(name, "id") == 0 && cb_csv_find(header, "kd") < 0;
        const int place = file->places[column] = numbers_rows ? -1 : cb_csv_find(header, name);
        if (place < 0 && cb_column_is_required(column))
            return cb_fail(CB_INVALID, "there is no column %s", name);
        if (place < 0 && was_deleted(header, name))
            cb_warn("%s: there is no column %s, so every row has its default", file->label, name);
        for (int other = place + 1; place >= 0 && other < header->count; other++)
            if (strcasecmp(header->fields[other], name) == 0)
                return cb_fail(CB_INVALID, "there are two columns named %s", name);
        file->least_fields = cb_max(file->least_fields, place + 1);
    }
    return place_user_columns(file, header);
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

/* A total or a remark may fill any cells with numbers and a few with words, while a result has a word in all these. */
static bool is_result(const results_file *file, const cb_csv_row *fields)
{
    static const char *const worded[] = {"dtype", "dst_dtype", "bias", "act", "mode", "algo", "status"};
    size_t words = 0;
    for (int column = 0; column < cb_column_count(); column++)
        for (size_t i = 0; i < CB_COUNT(worded); i++)
            words += strcmp(cb_column_name(column), worded[i]) == 0 &&
                     isalpha((unsigned char)*cb_csv_field(fields, file->places[column]));
    return 2 * words > CB_COUNT(worded);
}

static cb_status keep_row(results_file *file, const cb_csv_row *fields, const cb_row *row)
{
    cb_rows *rows = file->rows;
    if (rows->count >= CB_MAX_STORED_ROWS)
        return cb_fail(CB_INVALID, "at most %d rows can be read at once", CB_MAX_STORED_ROWS);
    cb_status status = cb_rows_add(rows, row);
    for (int place = 0; status == CB_OK && place < cb_min(fields->count, file->header_fields); place++) {
        int *column = &file->user_columns[place];
        if (*column == OURS || !*fields->fields[place])
            continue;
        if (*column == UNNAMED && (*column = cb_rows_user_column(rows, "", file->unnamed_count++)) < 0)
            return CB_NO_MEMORY;
        status = cb_row_add_user_cell(rows->items[rows->count - 1], *column, fields->fields[place]);
    }
    return status;
}

static cb_status read_rows(results_file *file)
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
        if (status == CB_OK) {
            status = keep_row(file, &fields, &row);
        } else if (split == CB_OK && !is_result(file, &fields)) {
            file->first_other_line = file->other_rows++ ? file->first_other_line : fields.line;
            status = CB_OK;
        } else if (is_cut_off(file, &fields)) {
            cb_warn("%s:%" PRId64 ": the last row is cut off, and is left out", file->label, fields.line);
            return CB_OK;
        }
    }
    return cb_fail(status, "%s:%" PRId64 ": %s", file->label, fields.line, cb_last_error());
}

cb_status cb_results_read_stream(FILE *stream, const char *label, cb_rows *rows)
{
    results_file file = {.label = label, .rows = rows, .places = calloc(cb_column_count(), sizeof(int))};
    cb_status status = file.places ? cb_csv_open(stream, label, is_results_header, &file.reader)
                                   : cb_fail(CB_NO_MEMORY, "%s: out of memory", label);
    if (status == CB_DECLINED)
        status = cb_fail(CB_INVALID, "%s is not a results CSV: no row names the columns algo and status", label);
    if (status == CB_OK)
        status = read_rows(&file);
    if (status == CB_OK && file.other_rows > 0)
        cb_warn("%s:%" PRId64 ": this row holds no result, and is left out (%" PRId64 " in all)", label,
                file.first_other_line, file.other_rows);
    cb_csv_close(file.reader);
    free(file.places);
    return status;
}

cb_status cb_results_read(const char *path, cb_rows *rows)
{
    if (strcmp(path, "-") == 0)
        return cb_results_read_stream(stdin, "standard input", rows);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return cb_fail(CB_INVALID, "%s: %s", path, strerror(errno));
    const cb_status status = cb_results_read_stream(stream, path, rows);
    fclose(stream);
    return status;
}
