/* What a line is to benchdnn's reader. */
#ifndef CB_BENCH_CASES_BENCHDNN_LINE_H
#define CB_BENCH_CASES_BENCHDNN_LINE_H

#include <stdbool.h>

typedef enum {
    CB_LINE_OTHER,
    CB_LINE_BATCH,      /* options and descriptors, as in a batch file */
    CB_LINE_REPRODUCER, /* the same, with the driver named */
    CB_LINE_COMMAND,    /* a whole command, after any prompt, variables and launcher */
    CB_LINE_REPORT      /* one problem as benchdnn prints it, after run:, create:, __REPRO: or perf, */
} cb_benchdnn_line;

/* `words` is where the options and descriptors start. */
cb_benchdnn_line cb_benchdnn_classify(char *line, char **words);

bool cb_is_option(const char *word);
/* Whether the word was meant as a descriptor, even a mistyped one. */
bool cb_resembles_descriptor(const char *word);
/* Whether the word has keys of height or width, and nothing but keys, yet no channels. */
bool cb_is_descriptor_tail(const char *word);
/* The first word of the line that starts like a descriptor, or NULL. */
const char *cb_find_descriptor(const char *line);

#endif
