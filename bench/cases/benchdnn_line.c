#include "bench/cases/benchdnn_line.h"

#include "bench/cases/benchdnn_options.h"
#include "bench/cases/descriptor.h"
#include <ctype.h>
#include <string.h>

static const char blanks[] = " \t";

bool cb_is_option(const char *word)
{
    return *word == '-' && isalpha((unsigned char)word[word[1] == '-' ? 2 : 1]);
}

bool cb_resembles_descriptor(const char *word)
{
    int channel_keys = 0;
    for (const char *next = word; isalnum((unsigned char)*next) || *next == '_'; next++)
        channel_keys += (*next == 'i' || *next == 'o') && next[1] == 'c' && isdigit((unsigned char)next[2]);
    const int keys = cb_descriptor_keys(word);
    return keys >= 2 || (channel_keys && strcspn(word, blanks) >= strlen("ic1oc1"));
}

bool cb_is_descriptor_tail(const char *word)
{
    const size_t length = strspn(word, "dhikopsw_0123456789");
    bool has_key = false;
    for (size_t i = 1; i < length; i++)
        has_key |= strchr("hw", word[i - 1]) && isdigit((unsigned char)word[i]);
    return has_key && strchr("n, `", word[length]);
}

const char *cb_find_descriptor(const char *line)
{
    for (; *(line += strspn(line, " \t`(\"")); line += strcspn(line, " \t`(\""))
        if (cb_descriptor_keys(line) >= 2)
            return line;
    return NULL;
}

static bool starts_problem(const char *text)
{
    return cb_is_option(text) || cb_descriptor_keys(text) >= 2;
}

static char *after_program(char *line)
{
    for (char *rest = line; (rest = strstr(rest, "benchdnn"));) {
        rest += strlen("benchdnn");
        rest += strncmp(rest, ".exe", 4) == 0 ? 4 : 0;
        rest += *rest == '"';
        const char *word = rest + strspn(rest, blanks);
        if (word > rest && (starts_problem(word) || *word == '\\' || *word == '$'))
            return rest;
    }
    return NULL;
}

/* Other programs print "run:" and "perf," too, so the line must hold a descriptor or name a driver. */
static char *after_marker(char *line, bool names_driver)
{
    static const char *const markers[] = {"__REPRO: ", "REPRO: ", "run: ", "create: "};
    for (size_t i = 0; i < CB_COUNT(markers); i++) {
        char *found = strstr(line, markers[i]);
        if (found && starts_problem(found += strlen(markers[i])) && (names_driver || cb_find_descriptor(found)))
            return found;
    }
    for (char *comma = strstr(line, "perf,"); comma && (comma = strchr(comma, ','));)
        if (starts_problem(++comma) && (names_driver || cb_find_descriptor(comma)) &&
            (*comma == '-' || !strstr(comma, ",--"))) /* a layer's name may look like a descriptor */
            return comma;
    return NULL;
}

/* Other programs have a --sum or --graph, so only the two convolution drivers give a line away by themselves. */
static char *find_driver(char *line, bool takes_any)
{
    for (char *word = line; (word = strstr(word, "--")); word += 2) {
        const cb_benchdnn_driver driver = cb_benchdnn_driver_named(word, strcspn(word, " \t`"));
        if (driver != CB_DRIVER_UNNAMED && (takes_any || driver != CB_DRIVER_OTHER))
            return word;
    }
    return NULL;
}

static bool has_problem(const char *words)
{
    return cb_find_descriptor(words) || strstr(words, "--batch=");
}

cb_benchdnn_line cb_benchdnn_classify(char *line, char **words)
{
    char *first = line + strspn(line, blanks), *driver = find_driver(line, true);
    if (starts_problem(first)) {
        *words = first;
        if (driver && driver < strchrnul(first, '#'))
            return CB_LINE_REPRODUCER;
        return has_problem(first) ? CB_LINE_BATCH : CB_LINE_OTHER;
    }
    if ((*words = after_marker(line, driver != NULL)))
        return CB_LINE_REPORT;
    if ((*words = after_program(line)) || ((*words = find_driver(line, false)) && has_problem(*words)))
        return CB_LINE_COMMAND;
    *words = first;
    return CB_LINE_OTHER;
}
