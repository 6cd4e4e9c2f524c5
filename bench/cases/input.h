/* A case file's bytes and lines, within the stated limits. */
#ifndef CB_BENCH_CASES_INPUT_H
#define CB_BENCH_CASES_INPUT_H

#include "layouts/support/base.h"
#include <stdio.h>

enum {
    CB_MAX_FILE_MIB = 2048,
    CB_MAX_LINE_BYTES = 1 << 20,
    CB_MAX_HELD_MIB = 16 /* how far reading may go and still start again, even on a pipe */
};

typedef struct {
    const char *label; /* the path, for messages */
    FILE *stream;      /* for a reader of its own; cb_input_check tells why it stopped */

    char *line; /* the last one read, without its end; NULL past the last line */
    int64_t line_number;
    bool is_unended;       /* the file stops in the middle of this line */
    bool has_nul;          /* a NUL byte has been seen, and replaced with a question mark */
    bool has_root_prompts; /* set by the caller: lines lose a # at their start */

    FILE *origin;
    char *held, *line_buffer;
    int64_t held_room_bytes, position_bytes, read_bytes, lines_ended;
    int read_errno;
    bool has_line_feeds, repeats_line;
} cb_input;

/* `origin` stays the caller's, and `input` must not move. Close follows even when it fails. */
cb_status cb_input_open(cb_input *input, FILE *origin, const char *label);
void cb_input_close(cb_input *input);

/* Goes back to the start, after any byte order mark. */
cb_status cb_input_rewind(cb_input *input);
bool cb_input_can_rewind(const cb_input *input);
cb_status cb_input_check(const cb_input *input);

/* Lines end in LF, CRLF or CR. They lose colour codes, and no-break spaces become plain ones. */
cb_status cb_input_next_line(cb_input *input);
/* The next line will be this one again. */
void cb_input_unread_line(cb_input *input);

/* Puts the file and line in front of the last error. */
cb_status cb_input_blame(const cb_input *input, cb_status status);

#endif
