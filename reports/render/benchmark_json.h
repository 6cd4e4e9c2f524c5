/* Results in Google Benchmark's JSON, for its compare.py and for dashboards that read it. */
#ifndef CB_REPORTS_RENDER_BENCHMARK_JSON_H
#define CB_REPORTS_RENDER_BENCHMARK_JSON_H

#include "reports/record/rows.h"
#include "reports/store/file.h"

typedef struct {
    const cb_rows *rows;      /* not empty */
    const char *context_json; /* optional: what Google Benchmark says of the machine */
} cb_benchmark_report;

/* The context is a cb_benchmark_report. */
cb_file_writer cb_benchmark_json_write;

#endif
