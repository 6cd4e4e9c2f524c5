/* Report files: checked before the work, and written with every error noticed. "-" is standard output. */
#ifndef CB_REPORTS_FILE_H
#define CB_REPORTS_FILE_H

#include "layouts/base.h"
#include <stdio.h>

typedef cb_status cb_file_writer(FILE *stream, const void *context);

bool cb_file_is_stdout(const char *path);
/* Whether writing one would overwrite the other. Either may be NULL. */
bool cb_file_is_same(const char *a, const char *b);

/* That each path can be written, and that no two are one file. NULL paths are skipped. No file changes. */
cb_status cb_file_check_outputs(const char *const *paths, size_t count);

/* `mode` is fopen's. NULL comes with a message. */
FILE *cb_file_open(const char *path, const char *mode);
cb_status cb_file_flush(FILE *stream, const char *path);
cb_status cb_file_close(FILE *stream, const char *path);

cb_status cb_file_write(const char *path, cb_file_writer *write, const void *context);
/* For a file that holds the only copy of what is being written: after a failure or a kill it is as it was. */
cb_status cb_file_replace(const char *path, cb_file_writer *write, const void *context);

#endif
