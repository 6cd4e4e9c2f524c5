/* CSV tables: of convolutions, of GEMMs, and of results. */
#include "bench/cases/formats.h"

#include "layouts/axis.h"
#include "layouts/fields.h"
#include "reports/store/csv.h"
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A problem's fields come first. */
enum {
    COUNT = CB_FIELD_COUNT,
    STRIDE,
    PAD,
    PAD_D,
    PAD_H,
    PAD_W,
    OUTPUT_PAD,
    DILATION,
    GEMM_M,
    GEMM_K,
    GEMM_B,
    NAME,
    OD,
    OH,
    OW,
    FLOPS,
    LOGGED_US,
    LOGGED_TARGET,
    CAVEAT,
    SOURCE_CAVEAT,
    ALGO,
    STATUS,
    RUN_ID,
    SWEEP,
    CASE_INDEX,
    COLUMNS
};

static const char *const other_columns[COLUMNS - CB_FIELD_COUNT] = {
    "count",      "stride",
    "pad",        "pad_d",
    "pad_h",      "pad_w",
    "output_pad", "dilation",
    "m",          "k",
    "b",          "name",
    "od",         "oh",
    "ow",         "flops",
    "logged_us",  "logged_target",
    "caveat",     "source_caveat",
    "algo",       "status",
    "run_id",     "sweep",
    "case_index",
};

/* Where a field comes from when its own cell is empty, in order of preference. No list has n, so 0 ends it. */
static const struct {
    int axis, columns[3];
} fallbacks[CB_FIELD_COUNT] = {
    [CB_FIELD_STRIDE_D] = {CB_AXIS_D, {STRIDE}},
    [CB_FIELD_DILATION_D] = {CB_AXIS_D, {DILATION}},
    [CB_FIELD_PAD_FRONT] = {CB_AXIS_D, {PAD_D, PAD}},
    [CB_FIELD_PAD_BACK] = {CB_AXIS_D, {PAD_D, PAD}},
    [CB_FIELD_OUTPUT_PAD_D] = {CB_AXIS_D, {OUTPUT_PAD}},
    [CB_FIELD_STRIDE_H] = {CB_AXIS_H, {STRIDE}},
    [CB_FIELD_DILATION_H] = {CB_AXIS_H, {DILATION}},
    [CB_FIELD_PAD_TOP] = {CB_AXIS_H, {PAD_H, PAD}},
    [CB_FIELD_PAD_BOTTOM] = {CB_AXIS_H, {PAD_H, PAD}},
    [CB_FIELD_OUTPUT_PAD_H] = {CB_AXIS_H, {OUTPUT_PAD}},
    [CB_FIELD_IW] = {CB_AXIS_W, {CB_FIELD_IH}},
    [CB_FIELD_KW] = {CB_AXIS_W, {CB_FIELD_KH}},
    [CB_FIELD_STRIDE_W] = {CB_AXIS_W, {STRIDE, CB_FIELD_STRIDE_H}},
    [CB_FIELD_DILATION_W] = {CB_AXIS_W, {DILATION, CB_FIELD_DILATION_H}},
    [CB_FIELD_PAD_LEFT] = {CB_AXIS_W, {PAD_W, PAD, PAD_H}},
    [CB_FIELD_PAD_RIGHT] = {CB_AXIS_W, {PAD_W, PAD, PAD_H}},
    [CB_FIELD_OUTPUT_PAD_W] = {CB_AXIS_W, {OUTPUT_PAD, CB_FIELD_OUTPUT_PAD_H}},
};

static const char *const convolution_needs[] = {"ic", "ih", "oc", "kh", NULL};
static const char *const gemm_needs[] = {"m", "n", "k", NULL};

typedef struct {
    cb_import *import;
    cb_csv_reader *reader;
    cb_csv_row row;
    int places[COLUMNS]; /* -1 for a column that the table lacks */
    int width;
    bool is_gemm, is_results;
    cb_caveat dropped; /* unknown columns that may describe the layer */
} table;

static const char *column_name(int column)
{
    return column < CB_FIELD_COUNT ? cb_field_name(column) : other_columns[column - CB_FIELD_COUNT];
}

/* "Stride H" is stride_h. -1 for an unknown title. */
static int find_column(const char *title)
{
    char name[CB_FIELD_BYTES];
    size_t length = 0;
    for (; title[length] && length < sizeof name - 1; length++)
        name[length] = strchr(" -", title[length]) ? '_' : (char)tolower((unsigned char)title[length]);
    name[length] = '\0';
    for (int column = 0; column < COLUMNS; column++)
        if (strcmp(name, column_name(column)) == 0)
            return column;
    return -1;
}

static int count_present(const cb_csv_row *header, const char *const *names)
{
    int count = 0;
    for (; *names; names++)
        count += cb_csv_find(header, *names) >= 0;
    return count;
}

static bool is_header(const cb_csv_row *row)
{
    return count_present(row, convolution_needs) == 4 || count_present(row, gemm_needs) == 3;
}

static bool is_partial_header(const cb_csv_row *row)
{
    return count_present(row, convolution_needs) + count_present(row, gemm_needs) >= 2;
}

static bool applies(const table *t, int column)
{
    if (column >= ALGO)
        return t->is_results;
    if (column >= GEMM_M && column <= GEMM_B)
        return t->is_gemm;
    if (column == CB_FIELD_ID && cb_csv_find(&t->row, "kd") < 0) /* people also number their rows with it */
        return false;
    const bool is_window =
        (column >= STRIDE && column <= DILATION) || (column >= OD && column <= OW) || column == CB_FIELD_TRANSPOSED;
    const bool is_size = column < CB_FIELD_COUNT && cb_field_is_size(column) && column != CB_FIELD_N;
    return !t->is_gemm || !(is_window || is_size);
}

/* N and K are also a convolution's batch and filters, and M its output maps. */
static bool is_gemm_header(const cb_csv_row *header)
{
    const bool has_image = cb_csv_find(header, "h") >= 0 && cb_csv_find(header, "w") >= 0;
    return count_present(header, convolution_needs) < 2 && count_present(header, gemm_needs) >= 2 && !has_image &&
           (cb_csv_find(header, "m") >= 0 || header->count <= 4);
}

static void note_unknown_column(table *t, const char *title)
{
    static const char *const stems[] = {"pad", "strid", "dilat", "group", "batch", "bias", "activ", "dtype", "transp"};
    cb_import_tally(t->import, CB_TALLY_COLUMN, title);
    for (size_t i = 0; i < CB_COUNT(stems); i++) {
        if (strcasestr(title, stems[i])) {
            cb_caveat_add(&t->dropped, "ignored the column '%s'", title);
            return;
        }
    }
}

static cb_status read_header(table *t)
{
    const cb_csv_row *header = &t->row;
    t->width = header->count;
    t->is_gemm = is_gemm_header(header);
    t->dropped = (cb_caveat){""};
    t->is_results = cb_csv_find(header, "algo") >= 0 && cb_csv_find(header, "status") >= 0;
    for (const char *const *name = t->is_gemm ? gemm_needs : convolution_needs; *name; name++)
        if (cb_csv_find(header, *name) < 0)
            return cb_fail(CB_INVALID, "the column %s is missing: a table %s", *name,
                           t->is_gemm ? "of GEMMs needs M, N and K" : "needs ic, ih, oc and kh");

    memset(t->places, -1, sizeof t->places);
    for (int place = 0; place < header->count; place++) {
        const char *title = header->fields[place];
        const int column = find_column(title);
        if (column < 0 || !applies(t, column)) {
            if (*title && !t->is_results)
                note_unknown_column(t, title);
        } else if (t->places[column] >= 0) {
            return cb_fail(CB_INVALID, "the column %s is there twice", column_name(column));
        } else {
            t->places[column] = place;
        }
    }
    return CB_OK;
}

static const char *cell(const table *t, int column)
{
    return t->places[column] < 0 ? "" : cb_csv_field(&t->row, t->places[column]);
}

/* Spreadsheets write 64.0, 1.28E+02 and 1,024. Three digits after a point may be thousands or a fraction. */
static cb_status read_integer(const table *t, int column, int64_t least, int64_t *value)
{
    const char *name = column_name(column), *text = cell(t, column);
    if (!*text)
        return cb_fail(CB_INVALID, "%s is empty", name);
    const char *mark = strpbrk(text, ".,");
    if (mark && strspn(mark + 1, "0123456789") == 3 && !isalpha((unsigned char)mark[4]))
        return cb_fail(CB_INVALID, "%s is '%.40s': write a whole number, without a thousands separator", name, text);
    double real;
    if (strpbrk(text, ".,eE") && cb_csv_parse_real(t->reader, name, text, &real) == CB_OK && real == floor(real) &&
        real >= (double)least && real <= CB_MAX_DIMENSION) {
        *value = (int64_t)real;
        return CB_OK;
    }
    return cb_parse_int(name, text, least, CB_MAX_DIMENSION, value);
}

/* A column for all axes, such as pad, passes over the depth of a 2-D layer and the height of a 1-D one. */
static bool lacks_axis(const cb_problem *p, int axis)
{
    const bool is_flat = p->id == 1 && p->kd == 1;
    return axis == CB_AXIS_D ? is_flat : axis == CB_AXIS_H && is_flat && p->ih == 1 && p->kh == 1 && p->iw > 1;
}

/* The column that gives this field in this row, or -1. */
static int giving_column(const table *t, const cb_problem *problem, int field)
{
    if (*cell(t, field))
        return field;
    const int *columns = fallbacks[field].columns;
    for (size_t i = 0; i < CB_COUNT(fallbacks[field].columns) && columns[i]; i++) {
        const bool is_for_all = columns[i] != PAD_D && columns[i] != PAD_H;
        if (*cell(t, columns[i]) && !(is_for_all && lacks_axis(problem, fallbacks[field].axis)))
            return columns[i];
    }
    return -1;
}

static cb_status read_size(const table *t, cb_problem *problem, int field)
{
    const int column = giving_column(t, problem, field);
    int64_t value;
    if (column < 0)
        return CB_OK;
    if (read_integer(t, column, 0, &value) != CB_OK)
        return CB_INVALID;
    cb_field_text digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64, value);
    return cb_field_set(problem, field, digits.text);
}

static cb_status read_convolution(const table *t, cb_problem *problem)
{
    for (const char *const *name = convolution_needs; *name; name++)
        if (!*cell(t, cb_field_find(*name)))
            return cb_fail(CB_INVALID, "%s is empty", *name);
    *problem = (cb_problem)CB_PROBLEM_INIT;
    if (read_size(t, problem, CB_FIELD_ID) != CB_OK || read_size(t, problem, CB_FIELD_KD) != CB_OK) /* for lacks_axis */
        return CB_INVALID;
    for (int field = 0; field < CB_FIELD_COUNT; field++)
        if (cb_field_is_size(field) && read_size(t, problem, field) != CB_OK)
            return CB_INVALID;
    return CB_OK;
}

static cb_status read_gemm(const table *t, cb_problem *problem)
{
    int64_t m, n, k, batch = 1;
    cb_status status;
    if ((status = read_integer(t, GEMM_M, 1, &m)) != CB_OK || (status = read_integer(t, CB_FIELD_N, 1, &n)) != CB_OK ||
        (status = read_integer(t, GEMM_K, 1, &k)) != CB_OK ||
        (*cell(t, GEMM_B) && (status = read_integer(t, GEMM_B, 1, &batch)) != CB_OK))
        return status;
    return cb_problem_from_gemm(m, n, k, batch, problem);
}

static cb_status read_problem(const table *t, cb_problem *problem)
{
    cb_status status = t->is_gemm ? read_gemm(t, problem) : read_convolution(t, problem);
    for (int field = 0; status == CB_OK && field < CB_FIELD_COUNT; field++)
        if (!cb_field_is_size(field) && *cell(t, field))
            status = field == CB_FIELD_ACT_ALPHA ? cb_csv_parse_alpha(t->reader, cell(t, field), problem)
                                                 : cb_field_set(problem, field, cell(t, field));
    return status != CB_OK ? status : cb_problem_check(problem);
}

static bool contradicts(const table *t, int column, int64_t deduced)
{
    int64_t stated;
    return *cell(t, column) && (read_integer(t, column, 0, &stated) != CB_OK || stated != deduced);
}

static cb_status read_logged_time(const table *t, double *time_us)
{
    const char *text = cell(t, LOGGED_US);
    const cb_status status = *text ? cb_csv_parse_real(t->reader, "logged_us", text, time_us) : CB_OK;
    if (status == CB_OK && !(isfinite(*time_us) && *time_us >= 0))
        return cb_fail(CB_INVALID, "logged_us must be a time, not '%.40s'", text);
    return status;
}

/* Results have a row for each contestant, run and point of a sweep. A layer that one run lists twice stays twice. */
static cb_status is_repeat(const table *t, const cb_case *item, bool *repeats)
{
    char layer[3 * CB_CASE_NAME_BYTES], run[CB_CASE_NAME_BYTES];
    snprintf(layer, sizeof layer, "%s\n%s\n%s", cb_problem_to_flags(&item->problem).text, item->name, cell(t, CAVEAT));
    snprintf(run, sizeof run, "%s\n%s", cell(t, RUN_ID), cell(t, SWEEP));
    json_t *first = json_object_get(t->import->seen, layer);
    if (!first) {
        first = json_object();
        if (json_object_set_new_nocheck(t->import->seen, layer, first) != 0 ||
            json_object_set_new_nocheck(first, run, json_object()) != 0)
            return cb_fail(CB_NO_MEMORY, "no memory for a case");
    }
    json_t *indices = json_object_get(first, run);
    *repeats = !indices || json_object_get(indices, cell(t, CASE_INDEX));
    if (!*repeats && json_object_set_new_nocheck(indices, cell(t, CASE_INDEX), json_null()) != 0)
        return cb_fail(CB_NO_MEMORY, "no memory for a case");
    return CB_OK;
}

static cb_status check_width(const table *t)
{
    bool fits = true;
    for (int place = t->width; place < t->row.count; place++)
        fits &= !*t->row.fields[place];
    for (int column = 0; column < NAME; column++) /* a row that was cut short must not take defaults */
        fits &= t->places[column] < t->row.count;
    return fits ? CB_OK : cb_fail(CB_INVALID, "the row has %d cells, and the header has %d", t->row.count, t->width);
}

static cb_status read_row(const table *t)
{
    cb_case item = {.name = (char *)cell(t, NAME), .count = 1, .logged_target = (char *)cell(t, LOGGED_TARGET)};
    bool repeats = false;
    cb_status status;
    if ((status = check_width(t)) != CB_OK || (status = read_problem(t, &item.problem)) != CB_OK ||
        (*cell(t, COUNT) && (status = read_integer(t, COUNT, 1, &item.count)) != CB_OK) ||
        (status = read_logged_time(t, &item.logged_us)) != CB_OK ||
        (t->is_results && (status = is_repeat(t, &item, &repeats)) != CB_OK) || repeats)
        return status;
    cb_caveat caveat = {""}, source_caveat = t->dropped;
    if (contradicts(t, OH, cb_oh(&item.problem)) || contradicts(t, OW, cb_ow(&item.problem)))
        cb_caveat_add(&caveat, "whose oh or ow does not follow from the other columns");
    if (contradicts(t, OD, cb_od(&item.problem)))
        cb_caveat_add(&caveat, "whose od does not follow from the other columns");
    cb_import_tally_caveat(t->import, &caveat);
    if (*cell(t, CAVEAT))
        cb_caveat_add(&caveat, "%s", cell(t, CAVEAT));
    if (*cell(t, SOURCE_CAVEAT))
        cb_caveat_add(&source_caveat, "%s", cell(t, SOURCE_CAVEAT));
    item.caveat = caveat.text;
    item.source_caveat = source_caveat.text;

    cb_case_text gemm_name;
    if (t->is_gemm && !*item.name) {
        gemm_name = cb_gemm_name(&item.problem);
        item.name = gemm_name.text;
    }
    return cb_import_add(t->import, item);
}

static bool is_comment(const cb_csv_row *row)
{
    for (int place = 1; place < row->count; place++)
        if (*row->fields[place])
            return false;
    return *row->fields[0] == '#' || strncmp(row->fields[0], "```", 3) == 0;
}

/* The sums of a table's columns often make a valid convolution. */
static bool is_total(const table *t)
{
    static const char *const labels[] = {"total", "total:", "totals", "subtotal", "grand total"};
    for (size_t i = 0; !*cell(t, ALGO) && i < CB_COUNT(labels); i++)
        if (strcasecmp(t->row.fields[0], labels[i]) == 0 || strcasecmp(cell(t, NAME), labels[i]) == 0)
            return true;
    return false;
}

/* Tables that were joined each keep their own header. */
static cb_status read_rows(table *t)
{
    cb_status status;
    while ((status = cb_csv_next(t->reader, &t->row)) == CB_OK && t->row.count) {
        if (!t->width || is_header(&t->row))
            status = read_header(t);
        else if (is_total(t))
            cb_import_tally(t->import, CB_TALLY_TOTAL, "row of totals");
        else if (!is_comment(&t->row))
            status = read_row(t);
        if (status != CB_OK)
            return cb_fail(status, "%s:%" PRId64 ": %s", t->import->label, t->row.line, cb_last_error());
    }
    return status;
}

cb_status cb_read_table(cb_import *import, cb_input *input, bool takes_partial_header)
{
    table t = {.import = import};
    cb_status status = CB_DECLINED; /* whatever stopped the search for a header, the file may still be a log */
    if (cb_csv_open(input->stream, input->label, takes_partial_header ? is_partial_header : is_header, &t.reader) ==
        CB_OK) {
        status = read_rows(&t);
        cb_csv_close(t.reader);
    }
    const cb_status input_status = cb_input_check(input);
    return input_status != CB_OK ? input_status : status;
}
