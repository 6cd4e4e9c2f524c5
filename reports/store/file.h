/* Report files: checked before the work, written by one command at a time, and never at the cost of what they held.
 * "-" is standard output. */
#ifndef CB_REPORTS_STORE_FILE_H
#define CB_REPORTS_STORE_FILE_H

#include "layouts/support/base.h"
#include <stdio.h>

typedef cb_status cb_file_writer(FILE *stream, const void *context);

bool cb_file_is_stdout(const char *path);
/* Whether writing one would overwrite the other. Either may be NULL. */
bool cb_file_is_same(const char *a, const char *b);

/* That it can be written, and that no other command is writing it. No file changes. */
cb_status cb_file_check_writable(const char *path);
/* That cb_file_write can work on each path, and that no two are one file. NULL paths are skipped. */
cb_status cb_file_check_outputs(const char *const *paths, size_t count);

/* All zero is closed. */
typedef struct {
    const char *path;
    FILE *stream; /* appends. A regular file has it from the claim on, and can be read through it */
    bool is_regular, is_new;
} cb_file;

/* Keeps other commands from writing it. Closing any other stream of that file in this process ends the claim. */
cb_status cb_file_claim(cb_file *file, const char *path);
/* Makes this its content. If that would lose anything, the earlier content is first kept beside it, with a warning. */
cb_status cb_file_fill(cb_file *file, cb_file_writer *write, const void *context);
cb_status cb_file_flush(const cb_file *file);
/* For a regular file that is flushed: its size, and cutting it to one. */
int64_t cb_file_bytes(const cb_file *file);
cb_status cb_file_cut(const cb_file *file, int64_t bytes);
/* Gives `status`, or its own failure if that is CB_OK. A file that the claim created is removed if it is empty. */
cb_status cb_file_close(cb_file *file, cb_status status);

/* Claims, fills and closes. */
cb_status cb_file_write(const char *path, cb_file_writer *write, const void *context);
/* The same without keeping the earlier content: for what holds no measurement. */
cb_status cb_file_overwrite(const char *path, cb_file_writer *write, const void *context);

#endif
