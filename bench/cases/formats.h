/* A reader for each format of case file. */
#ifndef CB_BENCH_CASES_FORMATS_H
#define CB_BENCH_CASES_FORMATS_H

#include "bench/cases/import.h"
#include "bench/cases/input.h"

/* Whole files. Failures name the file and line. */

/* CB_DECLINED when no line near the start is a header. With `takes_partial_header` a few known columns make one, so
 * that the missing ones can be named. */
cb_status cb_read_table(cb_import *import, cb_input *input, bool takes_partial_header);

/* In a paste, lines that are not benchdnn's are passed over. In a batch file they are errors. */
cb_status cb_read_benchdnn(cb_import *import, cb_input *input, bool is_paste);

/* Logs: records among other text, one to a line. */
typedef struct {
    /* Where the line's record starts, or NULL. `follows_record`: this log has already shown one of this format. */
    char *(*find)(char *line, bool follows_record);
    /* May overwrite the record. CB_DECLINED skips it, with a reason. The caller adds the file and line to a failure,
     * and forgives CB_FAILED, which means that the record stops early, on a last line that has no end. */
    cb_status (*read)(cb_import *import, cb_input *input, char *record);
} cb_log_format;

extern const cb_log_format cb_autotvm_format, cb_onednn_verbose_format, cb_miopen_format;

#endif
