#include "reports/record/result.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

const char *const cb_row_status_names[] = {"ok", "declined", "wrong", "crashed", "timeout", NULL};
const char *const cb_verdict_names[] = {"", "faster", "slower", "same", "unclear", NULL};

void cb_result_init(cb_result *result)
{
    memset(result, 0, sizeof *result); /* the padding too, as it crosses a pipe */
    result->problem = (cb_problem)CB_PROBLEM_INIT;
    result->count = 1;
    result->case_index = result->threads = result->rounds = result->workspace_bytes = -1;
    result->logged_us = result->time_us = result->time_low_us = result->time_high_us = NAN;
    result->speedup = result->speedup_low = result->speedup_high = NAN;
    result->max_error = result->f64_error = result->prepare_us = result->convert_us = NAN;
    result->peak_gflops = result->peak_gbytes_per_s = result->gpu_clock_mhz = result->probe_us = NAN;
    for (int i = 0; i < CB_MAX_PROCESSES; i++)
        result->process_us[i] = result->process_speedup[i] = result->process_probe_us[i] = NAN;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

void cb_text_copy(char *field, size_t field_bytes, const char *text)
{
    if (!text)
        text = "";
    size_t length = strnlen(text, field_bytes - 1);
    while (length > 0 && continues_character(text[length]))
        length--;
    memmove(field, text, length);
    field[length] = '\0';
}

bool cb_result_is_fault(const cb_result *result)
{
    return result->status != CB_ROW_OK && result->status != CB_ROW_DECLINED;
}

bool cb_result_is_timed(const cb_result *result)
{
    return result->status == CB_ROW_OK && result->time_us > 0;
}

double cb_result_gflops(const cb_result *result)
{
    return cb_result_is_timed(result) ? (double)cb_flops(&result->problem) / result->time_us * 1e-3 : NAN;
}

double cb_result_intensity(const cb_result *result)
{
    cb_problem as_run = result->problem;
    for (int dtype = 0; cb_dtype_names[dtype]; dtype++)
        if (strcmp(cb_dtype_names[dtype], result->run_dtype) == 0)
            as_run.dtype = (cb_dtype)dtype;
    as_run.dst_s32 &= cb_dtype_is_integer(as_run.dtype);
    return (double)cb_flops(&as_run) / (double)cb_least_bytes(&as_run);
}

double cb_result_roofline_share(const cb_result *result)
{
    if (!(result->peak_gflops > 0 && result->peak_gbytes_per_s > 0))
        return NAN;
    return cb_result_gflops(result) /
           fmin(result->peak_gflops, result->peak_gbytes_per_s * cb_result_intensity(result));
}

/* Appends a word only where the problem differs from the usual. */
static void describe_pair(cb_problem_text *out, const char *letter, int64_t height, int64_t width, int64_t usual)
{
    const size_t used = strlen(out->text);
    if (height != width)
        snprintf(out->text + used, sizeof out->text - used, " %s%" PRId64 "x%" PRId64, letter, height, width);
    else if (height != usual)
        snprintf(out->text + used, sizeof out->text - used, " %s%" PRId64, letter, height);
}

cb_problem_text cb_problem_summary(const cb_problem *p)
{
    cb_problem_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64 "x%" PRId64 "x%" PRId64 " o%" PRId64, p->ic, p->ih, p->iw, p->oc);
    describe_pair(&out, "k", p->kh, p->kw, 0);
    describe_pair(&out, "s", p->stride_h, p->stride_w, 1);
    describe_pair(&out, "d", p->dilation_h, p->dilation_w, 1);
    describe_pair(&out, "g", p->groups, p->groups, 1);
    describe_pair(&out, "n", p->n, p->n, 1);
    return out;
}
