#include "reports/store/csv.h"

#include <csv.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct cb_csv_reader {
    FILE *stream;
    const char *label;
    struct csv_parser parser;
    char separator, decimal_mark; /* the mark is 0 until a number has had one */
    int64_t lines_read;
    bool header_waits;

    cb_csv_row row;
    bool row_is_whole, row_overflows;
    size_t line_bytes, text_bytes;
    char line[CB_CSV_MAX_ROW_BYTES + 1];
    char text[CB_CSV_MAX_ROW_BYTES + CB_CSV_MAX_COLUMNS]; /* the row's fields, end to end */
    const char *fields[CB_CSV_MAX_COLUMNS];
};

#define fail_at(reader, line, format, ...)                                                                             \
    cb_fail(CB_INVALID, "%s:%" PRId64 ": " format, (reader)->label, (line), __VA_ARGS__)

/* Text that already starts with apostrophes gets one more, so that taking one off always gives it back. */
static bool needs_guard(const char *text)
{
    text += strspn(text, "' \n");
    return *text && strchr("=+-@\t\r", *text);
}

static void write_field(FILE *stream, const char *text, bool guarded)
{
    const size_t length = strlen(text);
    const bool quoted = strpbrk(text, "\",;\t\r\n") || (length > 0 && (text[0] == ' ' || text[length - 1] == ' '));
    if (quoted)
        fputc('"', stream);
    if (guarded)
        fputc('\'', stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    if (quoted)
        fputc('"', stream);
}

void cb_csv_write_text(FILE *stream, const char *text)
{
    write_field(stream, text, needs_guard(text));
}

/* As -5, +1,5 or -2.5E-07, with or without a per cent sign. */
static bool is_signed_number(const char *text)
{
    static const char digits[] = "0123456789.,";
    if (*text != '-' && *text != '+')
        return false;
    text += 1 + strspn(text + 1, digits);
    if ((*text == 'e' || *text == 'E') && (text[1] == '-' || text[1] == '+'))
        text += 2 + strspn(text + 2, digits);
    return !*text || strcmp(text, "%") == 0;
}

void cb_csv_write_cell(FILE *stream, const char *text)
{
    write_field(stream, text, needs_guard(text) && !is_signed_number(text));
}

static void take_field(void *data, size_t bytes, void *context)
{
    cb_csv_reader *reader = context;
    if (reader->row.count == CB_CSV_MAX_COLUMNS || bytes >= sizeof reader->text - reader->text_bytes) {
        reader->row_overflows = true;
        return;
    }
    char *field = reader->text + reader->text_bytes;
    memcpy(field, bytes ? data : "", bytes);
    field[bytes] = '\0';
    reader->text_bytes += bytes + 1;
    reader->fields[reader->row.count++] = field + (field[0] == '\'' && needs_guard(field));
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    ((cb_csv_reader *)context)->row_is_whole = true;
}

static void start_row(cb_csv_reader *reader, int64_t line)
{
    reader->row = (cb_csv_row){.fields = reader->fields, .line = line};
    reader->row_is_whole = reader->row_overflows = false;
    reader->text_bytes = 0;
}

/* Reads through LF, CRLF or a lone CR, so that one line never ends two rows. It has no bytes at the file's end. */
static cb_status read_line(cb_csv_reader *reader)
{
    reader->line_bytes = 0;
    reader->lines_read++;
    for (int c = 0; c != '\n' && (c = getc_unlocked(reader->stream)) != EOF;) {
        if (reader->line_bytes > 0 && reader->line[reader->line_bytes - 1] == '\r' && c != '\n') {
            ungetc(c, reader->stream);
            break;
        }
        if (c == '\0')
            return fail_at(reader, reader->lines_read, "%s", "has a zero byte; if it is UTF-16, save it as UTF-8");
        if (reader->line_bytes == CB_CSV_MAX_ROW_BYTES)
            return fail_at(reader, reader->lines_read, "the line is longer than %d bytes", CB_CSV_MAX_ROW_BYTES);
        reader->line[reader->line_bytes++] = (char)c;
    }
    reader->line[reader->line_bytes] = '\0';
    return ferror(reader->stream) ? cb_fail(CB_FAILED, "%s: %s", reader->label, strerror(errno)) : CB_OK;
}

/* libcsv's own test would trim a tab that separates. */
static int is_space(unsigned char c)
{
    return c == ' ';
}

static bool splits_into_header(cb_csv_reader *reader, const char *line, bool (*is_header)(const cb_csv_row *))
{
    csv_set_delim(&reader->parser, reader->separator);
    csv_set_space_func(&reader->parser, reader->separator == '\t' ? is_space : NULL);
    start_row(reader, reader->lines_read);
    csv_parse(&reader->parser, line, strlen(line), take_field, end_row, reader);
    reader->row.unended = !reader->row_is_whole;
    csv_fini(&reader->parser, take_field, end_row, reader);
    return reader->row.count > 0 && !reader->row_overflows && is_header(&reader->row);
}

static cb_status find_header(cb_csv_reader *reader, bool (*is_header)(const cb_csv_row *))
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    while (reader->lines_read <= CB_CSV_MAX_TITLE_LINES) {
        const cb_status status = read_line(reader);
        if (status != CB_OK)
            return status;
        if (reader->line_bytes == 0)
            break;
        const char *line = reader->line;
        if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
            line += strlen(byte_order_mark);
        for (const char *separator = ",;\t"; *separator; separator++) {
            reader->separator = *separator;
            if (splits_into_header(reader, line, is_header))
                return CB_OK;
        }
    }
    return cb_fail(CB_DECLINED, "%s: no header row was found", reader->label);
}

cb_status cb_csv_open(FILE *stream, const char *label, bool (*is_header)(const cb_csv_row *row), cb_csv_reader **reader)
{
    cb_csv_reader *opened = *reader = calloc(1, sizeof *opened);
    if (!opened)
        return cb_fail(CB_NO_MEMORY, "%s: out of memory", label);
    opened->stream = stream;
    opened->label = label;
    opened->header_waits = true;
    csv_init(&opened->parser, 0);
    csv_set_blk_size(&opened->parser, CB_CSV_MAX_ROW_BYTES);
    const cb_status status = find_header(opened, is_header);
    if (status != CB_OK) {
        cb_csv_close(opened);
        *reader = NULL;
    }
    return status;
}

void cb_csv_close(cb_csv_reader *reader)
{
    if (reader)
        csv_free(&reader->parser);
    free(reader);
}

/* The last row has no line end. libcsv tells of an open quote only in its strict mode. */
static cb_status end_file(cb_csv_reader *reader)
{
    reader->row.unended = true;
    csv_set_opts(&reader->parser, CSV_STRICT | CSV_STRICT_FINI);
    if (csv_fini(&reader->parser, take_field, end_row, reader) != 0)
        return fail_at(reader, reader->row.line, "%s", "a quote is never closed");
    reader->row_is_whole = true;
    return CB_OK;
}

static cb_status read_row(cb_csv_reader *reader)
{
    start_row(reader, reader->lines_read + 1);
    size_t row_bytes = 0;
    while (!reader->row_is_whole) {
        const cb_status status = read_line(reader);
        if (status != CB_OK)
            return status;
        if (reader->line_bytes == 0)
            return end_file(reader);
        if (row_bytes == 0 && strspn(reader->line, " \t\r\n") == reader->line_bytes) {
            reader->row.line++;
            continue;
        }
        row_bytes += reader->line_bytes;
        if (row_bytes > CB_CSV_MAX_ROW_BYTES)
            return fail_at(reader, reader->row.line, "the row is longer than %d bytes; is a quote left open?",
                           CB_CSV_MAX_ROW_BYTES);
        if (csv_parse(&reader->parser, reader->line, reader->line_bytes, take_field, end_row, reader) !=
            reader->line_bytes)
            return fail_at(reader, reader->row.line, "%s", csv_strerror(csv_error(&reader->parser)));
    }
    return CB_OK;
}

static bool has_only_empty_fields(const cb_csv_row *row)
{
    for (int i = 0; i < row->count; i++)
        if (*row->fields[i])
            return false;
    return row->count > 0;
}

cb_status cb_csv_next(cb_csv_reader *reader, cb_csv_row *row)
{
    cb_status status = CB_OK;
    if (!reader->header_waits) {
        do
            status = read_row(reader);
        while (status == CB_OK && has_only_empty_fields(&reader->row));
    }
    reader->header_waits = false;
    *row = reader->row;
    if (status == CB_OK && reader->row_overflows)
        return fail_at(reader, row->line, "the row has more than %d fields", CB_CSV_MAX_COLUMNS);
    return status;
}

const char *cb_csv_field(const cb_csv_row *row, int column)
{
    return column >= 0 && column < row->count ? row->fields[column] : "";
}

int cb_csv_find(const cb_csv_row *header, const char *name)
{
    for (int i = 0; i < header->count; i++)
        if (strcasecmp(header->fields[i], name) == 0)
            return i;
    return -1;
}

cb_status cb_csv_parse_real(cb_csv_reader *reader, const char *what, const char *text, double *value)
{
    char digits[64], *end = NULL;
    const bool fits = (size_t)snprintf(digits, sizeof digits, "%s", text) < sizeof digits;
    char *comma = strchr(digits, ',');
    if (comma && reader->separator != ',')
        *comma = '.';
    *value = strtod(digits, &end);
    if (!fits || end == digits || end[strspn(end, " ")])
        return cb_fail(CB_INVALID, "%s must be a number with no thousands separator or unit, not \"%s\"", what, text);
    const char *mark = strpbrk(text, ".,");
    if (mark && reader->decimal_mark && *mark != reader->decimal_mark)
        return cb_fail(
            CB_INVALID,
            "%s is %s, but an earlier number has '%c' as its mark; save the file without thousands separators", what,
            text, reader->decimal_mark);
    if (mark)
        reader->decimal_mark = *mark;
    return CB_OK;
}

cb_status cb_csv_parse_alpha(cb_csv_reader *reader, const char *text, cb_problem *problem)
{
    double alpha = 0;
    if (cb_csv_parse_real(reader, "act_alpha", text, &alpha) != CB_OK)
        return CB_INVALID;
    if (problem->act == CB_ACT_LEAKY_RELU)
        problem->act_alpha = (float)alpha;
    else if (alpha != 0 && (float)alpha != problem->act_alpha)
        return cb_fail(CB_INVALID, "act_alpha is %.40s, but only act leaky_relu has one", text);
    return CB_OK;
}
