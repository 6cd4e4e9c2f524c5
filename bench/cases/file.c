/* Recognises a case file's format from its content, and hands it to that reader. */
#include "bench/cases/formats.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static const cb_log_format *const log_formats[] = {&cb_autotvm_format, &cb_onednn_verbose_format, &cb_miopen_format};

typedef struct {
    bool has_records[CB_COUNT(log_formats)], is_log, has_benchdnn_lines;
} log_findings;

/* A serialised ModelProto starts with its small ir_version, then the tag of one of these fields. */
static bool is_onnx(const cb_input *input)
{
    static const char tags[] = {0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42};
    const char *start = input->held;
    return input->read_bytes >= 3 && start[0] == 0x08 && start[1] > 0 && start[1] < ' ' &&
           memchr(tags, start[2], sizeof tags);
}

static cb_status refuse_onnx(const cb_input *input)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
    const char *path = input->label;
    const bool is_safe_in_shell = !path[strspn(path, plain)];
    return cb_fail(CB_INVALID, "%s is an ONNX model. Use: convbias-from-onnx %s | bench_convbias ... --cases -", path,
                   is_safe_in_shell ? path : "MODEL.onnx");
}

static cb_status read_log_line(cb_import *import, cb_input *input, log_findings *findings)
{
    for (size_t i = 0; i < CB_COUNT(log_formats); i++) {
        char *record = log_formats[i]->find(input->line, findings->has_records[i]);
        if (!record)
            continue;
        if (input->line[strspn(input->line, " \t")] == '#')
            return cb_import_settle(import, cb_fail(CB_DECLINED, "commented out with #"));
        findings->is_log = findings->has_records[i] = true;
        const cb_status status = cb_import_settle(import, log_formats[i]->read(import, input, record));
        if (status != CB_FAILED || !input->is_unended)
            return status == CB_OK ? CB_OK : cb_input_blame(input, CB_INVALID);
        cb_warn("%s:%" PRId64 ": the last line is cut off, and is left out", input->label, input->line_number);
        return CB_OK;
    }
    findings->has_benchdnn_lines |= cb_is_benchdnn_line(input->line);
    return CB_OK;
}

/* Every line is offered to every format, so logs that were joined lose nothing. */
static cb_status read_log(cb_import *import, cb_input *input, log_findings *findings)
{
    cb_status status = cb_input_rewind(input);
    while (status == CB_OK && (status = cb_input_next_line(input)) == CB_OK && input->line) {
        status = read_log_line(import, input, findings);
        if (findings->has_benchdnn_lines && !findings->is_log && !cb_input_can_rewind(input))
            break; /* a batch file, past its limit */
    }
    return status;
}

static cb_status explain_unrecognised(cb_import *import, cb_input *input)
{
    if (input->has_nul)
        return cb_fail(CB_INVALID,
                       "%s is not UTF-8 text. Save a workbook or UTF-16 text as CSV UTF-8, and unpack a "
                       "compressed file",
                       input->label);
    const cb_status status = cb_input_rewind(input) == CB_OK ? cb_read_table(import, input, true) : CB_DECLINED;
    if (status != CB_DECLINED)
        return status;
    return cb_fail(CB_INVALID,
                   "%s: no cases found. Expected CSV with columns ic, ih, oc and kh (or M, N and K), a benchdnn batch "
                   "file, an AutoTVM log, an ONEDNN_VERBOSE log or MIOpenDriver commands",
                   input->label);
}

static cb_status read_any_format(cb_import *import, cb_input *input)
{
    if (is_onnx(input))
        return refuse_onnx(input);
    cb_status status = cb_read_table(import, input, false);
    if (status != CB_DECLINED)
        return status;
    log_findings findings = {0};
    if ((status = read_log(import, input, &findings)) != CB_OK || findings.is_log)
        return status;
    if (!findings.has_benchdnn_lines)
        return explain_unrecognised(import, input);
    return (status = cb_input_rewind(input)) != CB_OK ? status : cb_read_benchdnn(import, input);
}

/* Takes NULL from a failed open, and closes anything else but standard input. */
static cb_status add_stream(cb_case_list *list, FILE *stream, const char *label)
{
    if (!stream)
        return cb_fail(CB_FAILED, "cannot read %s: %s", label, strerror(errno));
    const int count_before = list->count;
    cb_import import;
    cb_input input = {0};
    cb_status status = cb_import_start(&import, list, label);
    if (status == CB_OK && (status = cb_input_open(&input, stream, label)) == CB_OK)
        status = read_any_format(&import, &input);
    cb_input_close(&input);
    if (stream != stdin)
        fclose(stream);
    if (cb_import_finish(&import, status) == CB_OK && list->count == count_before)
        return cb_fail(CB_INVALID, "%s: no cases found: it holds no 2-D forward convolution that can be used", label);
    return status;
}

cb_status cb_cases_add_file(cb_case_list *list, const char *path)
{
    return strcmp(path, "-") == 0 ? add_stream(list, stdin, "standard input")
                                  : add_stream(list, fopen(path, "r"), path);
}

cb_status cb_cases_add_bytes(cb_case_list *list, const char *label, const void *bytes, size_t size)
{
    return add_stream(list, fmemopen((void *)bytes, size, "r"), label);
}
