/* The words of a shell command that stands among other text. */
#ifndef CB_BENCH_CASES_SHELL_H
#define CB_BENCH_CASES_SHELL_H

#include "bench/cases/input.h"

typedef struct {
    cb_input *input;
    char *rest;       /* of the line, which reading overwrites; NULL when nothing is left */
    bool is_over;     /* something other than the end of a line has ended it */
    bool is_broken;   /* the last word touches a backslash that breaks the line */
    cb_status status; /* of reading a continuation line */
} cb_shell_command;

/* Without its quotes, or NULL at the command's end. A word is valid until the next, which may come from another line.
 */
char *cb_shell_next_word(cb_shell_command *command);

/* Whether the writer left something out of this text, and put dots in its place. */
bool cb_is_elided(const char *text);

#endif
