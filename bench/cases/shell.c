#include "bench/cases/shell.h"

#include <ctype.h>
#include <string.h>

static bool is_line_break(const char *text)
{
    return *text == '\\' && !text[1 + strspn(text + 1, " \t")];
}

/* An operator, or the end of the Markdown or string that holds the command. benchdnn prints some attributes with bare
 * semicolons, and a problem's figures after a comma. */
static bool ends_command(const char *word, const char *text)
{
    if (*text == ';')
        return strncmp(word, "--attr", 6) != 0;
    if (*text == ',')
        return *word != '-' && !isdigit((unsigned char)*word);
    return strchr("|&<>`\"'", *text) || strncmp(text, "**", 2) == 0;
}

/* The quote that closes the one at `text`. Others than those round a word, a value or a layer's name belong to the text
 * that holds the command. */
static char *closing_quote(char *text, char before)
{
    return (*text == '"' || *text == '\'') && strchr("=n'\"", before) ? strchr(text + 1, *text) : NULL;
}

static char *take_word(cb_shell_command *command)
{
    char *word = command->rest, *next = word, *kept = word;
    for (char before = '\0'; *next && !isblank((unsigned char)*next) && !is_line_break(next);) {
        char *closing = closing_quote(next, before);
        if (closing) {
            before = *closing;
            memmove(kept, next + 1, closing - next - 1);
            kept += closing - next - 1;
            next = closing + 1;
        } else if (next[0] == '\\' && next[1] == '"') {
            next += 2;
        } else if (ends_command(word, next)) {
            command->is_over = true;
            break;
        } else {
            before = *kept++ = *next++;
        }
    }
    const bool is_redirection = kept == word + 1 && *next == '>', breaks_line = is_line_break(next);
    command->rest = next + (*next != '\0');
    command->is_broken = breaks_line;
    *kept = '\0';
    return *word && !is_redirection ? word : NULL;
}

char *cb_shell_next_word(cb_shell_command *command)
{
    while (command->rest && !command->is_over) {
        command->rest += strspn(command->rest, " \t");
        if (command->is_broken || is_line_break(command->rest)) {
            command->is_broken = false;
            command->status = cb_input_next_line(command->input);
            command->rest = command->status == CB_OK ? command->input->line : NULL;
            if (command->rest && strncmp(command->rest, "> ", 2) == 0) /* the shell's second prompt */
                command->rest += 2;
        } else if (*command->rest == '#') {
            command->rest = NULL;
        } else {
            return take_word(command);
        }
    }
    return NULL;
}

bool cb_is_elided(const char *text)
{
    return strstr(text, "...") || strstr(text, "\xE2\x80\xA6");
}
