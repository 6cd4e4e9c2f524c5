/* benchdnn's batch files, and its commands and output among other text. */
#include "bench/cases/benchdnn_line.h"
#include "bench/cases/benchdnn_options.h"
#include "bench/cases/descriptor.h"
#include "bench/cases/formats.h"
#include "bench/cases/shell.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_INCLUDE_DEPTH = 32, MAX_INCLUDES = 10000, MAX_WORD_BYTES = CB_BENCHDNN_WORD_BYTES };

typedef struct {
    cb_import *import;
    cb_benchdnn_options options;
    struct stat open_files[MAX_INCLUDE_DEPTH + 1];
    const char *open_paths[MAX_INCLUDE_DEPTH + 1];
    int depth, includes;
    int64_t included_bytes;
    bool is_blamed; /* the failure already names its file and line */

    bool is_paste;                  /* the outermost file may hold other text */
    bool in_command;                /* the options are those of a command or a report, and end with it */
    bool has_problem;               /* a descriptor or --batch has followed them */
    char last_word[MAX_WORD_BYTES]; /* of a command's line, if it is an option that a terminal may have cut in two */
} batch_reader;

static cb_status read_words(batch_reader *reader, cb_input *input);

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
    reader->open_paths[++reader->depth] = path;
    return CB_OK;
}

/* Beside each file that is being read, the innermost first; then in the working folder, and where benchdnn's own are.
 */
static bool locate(const batch_reader *reader, const char *name, char path[PATH_MAX])
{
    struct stat about;
    for (int depth = reader->depth; depth >= 0 && *name != '/'; depth--) {
        const char *includer = reader->open_paths[depth], *slash = strrchr(includer, '/');
        snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - includer) : 0, includer, name);
        if (stat(path, &about) == 0)
            return true;
    }
    snprintf(path, PATH_MAX, "inputs/%s/%s",
             cb_benchdnn_is_deconv(reader->import, &reader->options) ? "deconv" : "conv", name);
    if (stat(name, &about) != 0 && stat(path, &about) == 0)
        return true;
    snprintf(path, PATH_MAX, "%s", name);
    return stat(path, &about) == 0;
}

/* A pasted command names a file on another machine, and the lines after it may give that file's problems. */
static cb_status read_include(batch_reader *reader, const char *name)
{
    char path[PATH_MAX];
    if (!locate(reader, name, path) && reader->in_command && reader->depth == 0)
        return cb_import_settle(reader->import, cb_fail(CB_DECLINED, "--batch=%s, which is not here", name));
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

static cb_status read_word(batch_reader *reader, char *word)
{
    const bool is_include = strncmp(word, "--batch=", 8) == 0;
    if (*word == '-' && !is_include)
        return cb_benchdnn_set_option(reader->import, &reader->options, word);
    reader->has_problem = true;
    if (is_include && reader->options.driver != CB_DRIVER_OTHER)
        return read_include(reader, word + 8);
    if (cb_is_elided(word) && !strchr(word, 'n'))
        return cb_import_settle(reader->import, cb_fail(CB_DECLINED, "elided"));
    return cb_benchdnn_add_cases(reader->import, &reader->options, word, reader->in_command && reader->depth == 0);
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
static cb_status read_batch_line(batch_reader *reader, const cb_input *input, char word[MAX_WORD_BYTES])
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
        status = read_word(reader, word);
        *word = '\0';
    }
    return status;
}

static void start_afresh(batch_reader *reader, bool in_command)
{
    json_object_clear(reader->options.values);
    reader->options.driver = CB_DRIVER_UNNAMED;
    reader->in_command = in_command;
    reader->has_problem = false;
}

/* It ends where the shell would end it, or where a sentence goes on. */
static cb_status read_command(batch_reader *reader, cb_shell_command *command)
{
    cb_status status = CB_OK;
    *reader->last_word = '\0';
    for (char *word; status == CB_OK && (word = cb_shell_next_word(command));) {
        size_t length = strlen(word);
        if (length >= MAX_WORD_BYTES)
            return cb_fail(CB_INVALID, "a word is longer than the limit of %d bytes", MAX_WORD_BYTES - 1);
        const bool is_option = cb_is_option(word);
        snprintf(reader->last_word, MAX_WORD_BYTES, "%s", is_option && !reader->has_problem ? word : "");
        if (!is_option && (strchr(word, '$') || cb_is_elided(word) || (unsigned char)*word > SCHAR_MAX)) {
            reader->has_problem = true;
            return cb_import_settle(reader->import, cb_fail(CB_DECLINED, "with a shell variable, dots or a long dash"));
        }
        const bool is_others = reader->options.driver == CB_DRIVER_OTHER && isdigit((unsigned char)*word);
        if (!is_option && !is_others && !cb_resembles_descriptor(word)) {
            const bool loses_problem = command->rest && cb_find_descriptor(command->rest);
            return loses_problem ? cb_fail(CB_INVALID, "'%.40s' is neither an option nor a descriptor", word) : CB_OK;
        }
        while (!is_option && !strchr(word, 'n') && strchr(".):", word[length - 1]))
            word[--length] = '\0';
        status = read_word(reader, word);
    }
    return status != CB_OK ? status : command->status;
}

/* A line may hold several commands. */
static cb_status read_commands(batch_reader *reader, cb_input *input, char *words)
{
    cb_status status = CB_OK;
    for (bool has_more = true; status == CB_OK && has_more;) {
        start_afresh(reader, true);
        cb_shell_command command = {.input = input, .rest = words};
        status = read_command(reader, &command);
        has_more = command.rest && cb_benchdnn_classify(command.rest, &words) == CB_LINE_COMMAND;
    }
    return status;
}

/* benchdnn prints a problem when it creates it, runs it, and gives its result. */
static cb_status read_report(batch_reader *reader, cb_input *input, char *words)
{
    start_afresh(reader, true);
    if ((strstr(input->line, ",FWD_") || strstr(input->line, ",BWD_")) && !strstr(words, "--dir="))
        return cb_import_settle(reader->import, cb_fail(CB_DECLINED, "in a --perf-template without %%prb%%"));
    const char *descriptor = cb_find_descriptor(words);
    char problem[MAX_WORD_BYTES];
    snprintf(problem, sizeof problem, "%.*s", descriptor ? (int)(descriptor - words + strcspn(descriptor, ", ")) : 0,
             words);
    if (descriptor && cb_import_has_seen(reader->import, problem))
        return CB_OK;
    return read_command(reader, &(cb_shell_command){.input = input, .rest = words});
}

/* The rest of a command whose last option a terminal has wrapped. */
static cb_status read_wrapped(batch_reader *reader, cb_input *input)
{
    char *joined;
    if (asprintf(&joined, "%s%s", reader->last_word, input->line) < 0)
        return cb_fail(CB_NO_MEMORY, "no memory for a line");
    const cb_status status = read_command(reader, &(cb_shell_command){.input = input, .rest = joined});
    free(joined);
    return status;
}

/* A command goes on in the next lines, with or without a backslash, until other text comes. */
static cb_status read_pasted_line(batch_reader *reader, cb_input *input, char word[MAX_WORD_BYTES])
{
    char *words;
    const cb_benchdnn_line kind = cb_benchdnn_classify(input->line, &words);
    const bool is_remark = input->line[strspn(input->line, " \t")] == '#';
    if (is_remark || !*words)
        return CB_OK;
    if (kind == CB_LINE_COMMAND)
        return read_commands(reader, input, words);
    if (kind == CB_LINE_REPORT)
        return read_report(reader, input, words);
    if (kind == CB_LINE_REPRODUCER && reader->options.driver != CB_DRIVER_UNNAMED)
        start_afresh(reader, reader->in_command);

    const bool is_words = cb_is_option(words) || cb_resembles_descriptor(words);
    if (reader->has_problem && cb_is_descriptor_tail(words))
        return cb_fail(CB_INVALID, "this is the end of a descriptor that a terminal has wrapped: join the two lines");
    if (is_words && (reader->in_command || kind == CB_LINE_REPRODUCER) && !strchr(words, '\\'))
        return read_command(reader, &(cb_shell_command){.input = input, .rest = words});
    if (is_words)
        return read_batch_line(reader, input, word);
    if (*reader->last_word && !strstr(words, "_verbose,") && (strstr(words, " --") || cb_find_descriptor(words)))
        return read_wrapped(reader, input);
    *reader->last_word = '\0';
    if (reader->in_command && reader->has_problem)
        start_afresh(reader, true);
    if (cb_find_descriptor(words) && !strstr(words, "_verbose,"))
        cb_import_tally(reader->import, CB_TALLY_SKIPPED, "inside other text");
    return CB_OK;
}

static cb_status read_line(batch_reader *reader, cb_input *input, char word[MAX_WORD_BYTES])
{
    if (strncmp(input->line, "```", 3) == 0 && !cb_find_descriptor(input->line))
        return CB_OK;
    const bool is_pasted = reader->is_paste && reader->depth == 0 && !*word;
    return is_pasted ? read_pasted_line(reader, input, word) : read_batch_line(reader, input, word);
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

cb_status cb_read_benchdnn(cb_import *import, cb_input *input, bool is_paste)
{
    batch_reader reader = {
        .import = import, .options = {.values = json_object()}, .open_paths = {input->label}, .is_paste = is_paste};
    fstat(fileno(input->origin), &reader.open_files[0]); /* bytes in memory have no identity, and need none */
    const cb_status status = reader.options.values ? read_words(&reader, input)
                                                   : cb_fail(CB_NO_MEMORY, "no memory to read %s", input->label);
    json_decref(reader.options.values);
    return status;
}
