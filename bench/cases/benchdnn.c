/* benchdnn's batch files: descriptors, options that hold until --reset, and includes. */
#include "bench/cases/descriptor.h"
#include "bench/cases/formats.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_INCLUDE_DEPTH = 32, MAX_INCLUDES = 10000, MAX_VALUES = 64, MAX_WORD_BYTES = 8192, TYPE_BYTES = 32 };

/* Each is a list, and a descriptor gives a case for every pair. */
typedef struct {
    int64_t batches[MAX_VALUES]; /* 0 keeps the descriptor's own */
    char types[MAX_VALUES][TYPE_BYTES];
    int batch_count, type_count;
} batch_settings;

static const batch_settings default_settings = {.types = {"f32"}, .batch_count = 1, .type_count = 1};

typedef struct {
    cb_import *import;
    batch_settings settings;
    bool is_transposed;
    struct stat open_files[MAX_INCLUDE_DEPTH + 1];
    int depth, includes;
    int64_t included_bytes;
    bool is_blamed; /* the failure already names its file and line */
} batch_reader;

static cb_status read_words(batch_reader *reader, cb_input *input);

bool cb_is_benchdnn_line(const char *line)
{
    while (*(line += strspn(line, " \t"))) {
        if (strncmp(line, "--batch=", 8) == 0 || cb_looks_like_descriptor(line))
            return true;
        if (strncmp(line, "--", 2) != 0)
            return false;
        line += strcspn(line, " \t");
    }
    return false;
}

/* SRC, or SRC:WEIGHTS:DST. */
static cb_status set_type(cb_import *import, const char *types, cb_problem *problem)
{
    char src[TYPE_BYTES];
    snprintf(src, sizeof src, "%.*s", (int)strcspn(types, ":"), types);
    const char *last = strrchr(types, ':');
    return cb_import_types(import, src, last ? last + 1 : "", problem);
}

static cb_status read_descriptor(batch_reader *reader, const char *word)
{
    const batch_settings *settings = &reader->settings;
    cb_descriptor parsed;
    cb_status status = reader->is_transposed ? cb_fail(CB_DECLINED, "transposed") : cb_descriptor_parse(word, &parsed);
    if (status != CB_OK)
        return cb_import_settle(reader->import, status);
    if (parsed.is_cropped)
        cb_import_tally(reader->import, CB_TALLY_CAVEAT, cb_cropped_caveat);

    for (int i = 0; status == CB_OK && i < settings->type_count * settings->batch_count; i++) {
        cb_case item = {.name = parsed.name, .count = parsed.count, .problem = parsed.problem};
        const int64_t batch = settings->batches[i % settings->batch_count];
        item.problem.n = batch ? batch : item.problem.n;
        status = set_type(reader->import, settings->types[i / settings->batch_count], &item.problem);
        if (status == CB_OK)
            status = item.problem.n ? cb_import_add(reader->import, item) : cb_fail(CB_DECLINED, "with an empty batch");
        status = cb_import_settle(reader->import, status);
    }
    return status;
}

/* As in benchdnn, an empty value is the default. */
static cb_status set_batches(batch_settings *settings, char *values)
{
    cb_status status = CB_OK;
    for (settings->batch_count = 0; status == CB_OK && values;) {
        if (settings->batch_count == MAX_VALUES)
            return cb_fail(CB_INVALID, "--mb has more than the limit of %d values", MAX_VALUES);
        const char *value = strsep(&values, ",");
        status = cb_parse_int("--mb", *value ? value : "0", 0, CB_MAX_DIMENSION,
                              &settings->batches[settings->batch_count++]);
    }
    return status;
}

static cb_status set_types(batch_settings *settings, char *values)
{
    for (settings->type_count = 0; values;) {
        if (settings->type_count == MAX_VALUES)
            return cb_fail(CB_INVALID, "--dt has more than the limit of %d values", MAX_VALUES);
        const char *value = strsep(&values, ",");
        snprintf(settings->types[settings->type_count++], TYPE_BYTES, "%s", *value ? value : "f32");
    }
    return CB_OK;
}

/* Notes the file among those being read, if the limits allow it. */
static cb_status enter_file(batch_reader *reader, const char *path)
{
    if (reader->depth == MAX_INCLUDE_DEPTH)
        return cb_fail(CB_INVALID, "includes go deeper than the limit of %d", MAX_INCLUDE_DEPTH);
    if (++reader->includes > MAX_INCLUDES)
        return cb_fail(CB_INVALID, "more than the limit of %d includes", MAX_INCLUDES);
    struct stat *file = &reader->open_files[reader->depth + 1];
    if (stat(path, file) != 0)
        return cb_fail(CB_INVALID, "cannot include %s: %s", path, strerror(errno));
    if (!S_ISREG(file->st_mode))
        return cb_fail(CB_INVALID, "cannot include %s: not a regular file", path);
    for (const struct stat *open = reader->open_files; open < file; open++)
        if (open->st_dev == file->st_dev && open->st_ino == file->st_ino)
            return cb_fail(CB_INVALID, "an include cycle: %s is already being read", path);
    if ((reader->included_bytes += file->st_size) > (int64_t)CB_MAX_HELD_MIB << 20)
        return cb_fail(CB_INVALID, "includes add up to more than the limit of %d MiB", CB_MAX_HELD_MIB);
    reader->depth++;
    return CB_OK;
}

static cb_status read_include(batch_reader *reader, const cb_input *includer, const char *name)
{
    const char *slash = strrchr(includer->label, '/');
    const int folder_length = slash && *name != '/' ? (int)(slash + 1 - includer->label) : 0;
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s%s", folder_length, includer->label, name);
    struct stat about;
    const char *path = stat(beside, &about) == 0 ? beside : name;

    cb_status status = enter_file(reader, path);
    if (status != CB_OK)
        return status;
    FILE *stream = fopen(path, "r");
    if (!stream)
        return cb_fail(CB_INVALID, "cannot include %s: %s", path, strerror(errno));
    cb_input input;
    if ((status = cb_input_open(&input, stream, path)) == CB_OK)
        status = read_words(reader, &input);
    cb_input_close(&input);
    fclose(stream);
    reader->depth--;
    return status;
}

static cb_status read_option(batch_reader *reader, const cb_input *input, char *value)
{
    const char *option = strsep(&value, "=");
    const bool needs_value =
        strcmp(option, "--batch") == 0 || strcmp(option, "--mb") == 0 || strcmp(option, "--dt") == 0;
    if (needs_value && !value)
        return cb_fail(CB_INVALID, "expected %s=VALUE", option);
    if (strcmp(option, "--batch") == 0)
        return read_include(reader, input, value);
    if (strcmp(option, "--mb") == 0)
        return set_batches(&reader->settings, value);
    if (strcmp(option, "--dt") == 0)
        return set_types(&reader->settings, value);

    if (strcmp(option, "--reset") == 0)
        reader->settings = default_settings;
    else if (strcmp(option, "--conv") == 0 || strcmp(option, "--deconv") == 0)
        reader->is_transposed = strcmp(option, "--deconv") == 0;
    else
        cb_import_tally(reader->import, CB_TALLY_OPTION, option);
    return CB_OK;
}

/* Quotes keep a name's spaces and '#'. */
static size_t word_length(const char *text)
{
    size_t length = 0;
    for (bool is_quoted = false; text[length]; length++) {
        is_quoted ^= text[length] == '"';
        if (!is_quoted && (text[length] == '#' || isspace((unsigned char)text[length])))
            break;
    }
    return length;
}

/* A backslash that stands apart joins too, as in "--dt=f32, \". After a whole option it only breaks the line. */
static bool goes_on_after_space(const char *word, const char *after)
{
    return after[strspn(after, " \t")] == '\\' && (*word != '-' || strchr(",+:", word[strlen(word) - 1]));
}

/* `word` holds what a backslash has left unfinished. */
static cb_status read_line(batch_reader *reader, const cb_input *input, char word[MAX_WORD_BYTES])
{
    if (input->has_nul)
        return cb_fail(CB_INVALID, "a NUL byte: this is not UTF-8 text");
    cb_status status = CB_OK;
    const char *rest = input->line;
    for (size_t length; status == CB_OK && (length = word_length(rest += strspn(rest, " \t\f\v"))); rest += length) {
        const size_t start = strlen(word);
        if (start + length >= MAX_WORD_BYTES)
            return cb_fail(CB_INVALID, "a word is longer than the limit of %d bytes", MAX_WORD_BYTES - 1);
        const bool is_unfinished = rest[length - 1] == '\\';
        snprintf(word + start, MAX_WORD_BYTES - start, "%.*s", (int)length - is_unfinished, rest);
        if (is_unfinished || goes_on_after_space(word, rest + length))
            continue;
        status = *word == '-' ? read_option(reader, input, word) : read_descriptor(reader, word);
        *word = '\0';
    }
    return status;
}

static cb_status read_words(batch_reader *reader, cb_input *input)
{
    char word[MAX_WORD_BYTES] = "";
    cb_status status = CB_OK;
    while (status == CB_OK) {
        if ((status = cb_input_next_line(input)) != CB_OK)
            reader->is_blamed = true;
        else if (input->line)
            status = read_line(reader, input, word);
        else if (*word)
            status = cb_fail(CB_INVALID, "the file ends after a backslash");
        else
            return CB_OK;
    }
    if (!reader->is_blamed)
        cb_input_blame(input, status);
    reader->is_blamed = true;
    return status;
}

cb_status cb_read_benchdnn(cb_import *import, cb_input *input)
{
    batch_reader reader = {.import = import, .settings = default_settings};
    fstat(fileno(input->origin), &reader.open_files[0]); /* bytes in memory have no identity, and need none */
    return read_words(&reader, input);
}
