#include "reports/render/benchmark_json.h"

#include "reports/render/text.h"
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    json_t *benchmarks;
    json_t *skipped;   /* apart, because compare.py takes every benchmark to have a time */
    json_t *name_uses; /* a count for each name so far */
    bool failed;
} document;

/* JSON holds only UTF-8, so other bytes are spelled out. */
static json_t *text_value(const char *text)
{
    json_t *value = json_string(text);
    char *spelled = NULL;
    size_t bytes = 0;
    FILE *stream = value ? NULL : open_memstream(&spelled, &bytes);
    if (!stream)
        return value;
    cb_write_text(stream, CB_STYLE_TERMINAL, text);
    fclose(stream);
    value = json_string(spelled);
    free(spelled);
    return value;
}

/* compare.py pools the entries of one name, so a name that comes again is numbered. */
static json_t *unique_name(document *doc, const cb_result *result)
{
    char name[3 * CB_LABEL_BYTES];
    const int length =
        snprintf(name, sizeof name, "%s/%s%s%s", result->name, result->sweep, *result->sweep ? "/" : "", result->algo);
    const json_int_t uses = json_integer_value(json_object_get(doc->name_uses, name)) + 1;
    doc->failed |= json_object_set_new_nocheck(doc->name_uses, name, json_integer(uses)) != 0;
    if (uses > 1)
        snprintf(name + length, sizeof name - length, "#%" JSON_INTEGER_FORMAT, uses);
    return text_value(name);
}

static void set(document *doc, json_t *entry, const char *key, json_t *value)
{
    doc->failed |= json_object_set_new(entry, key, value) != 0;
}

static void set_counter(document *doc, json_t *entry, const char *key, double value)
{
    if (isfinite(value))
        set(doc, entry, key, json_real(value));
}

/* Time is set by hand in these benchmarks, so cpu_time repeats real_time. */
static json_t *add_entry(document *doc, const json_t *common, double time_us)
{
    json_t *entry = json_deep_copy(common);
    set_counter(doc, entry, "real_time", time_us);
    set_counter(doc, entry, "cpu_time", time_us);
    doc->failed |= json_array_append_new(doc->benchmarks, entry) != 0;
    return doc->failed ? NULL : entry;
}

static void add_aggregate(document *doc, const json_t *common, const char *statistic, double time_us)
{
    json_t *entry = add_entry(doc, common, time_us);
    set(doc, entry, "name", json_sprintf("%s_%s", json_string_value(json_object_get(common, "name")), statistic));
    set(doc, entry, "run_type", json_string("aggregate"));
    set(doc, entry, "aggregate_name", json_string(statistic));
    set(doc, entry, "aggregate_unit", json_string("time"));
    set(doc, entry, "iterations", json_incref(json_object_get(common, "repetitions")));
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void add_aggregates(document *doc, const json_t *common, const double *times_us, int count)
{
    double sorted[CB_MAX_REPETITIONS], mean = 0, variance = 0;
    memcpy(sorted, times_us, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    for (int i = 0; i < count; i++)
        mean += sorted[i] / count;
    for (int i = 0; i < count; i++)
        variance += (sorted[i] - mean) * (sorted[i] - mean) / (count - 1);
    add_aggregate(doc, common, "mean", mean);
    add_aggregate(doc, common, "median", (sorted[(count - 1) / 2] + sorted[count / 2]) / 2);
    add_aggregate(doc, common, "stddev", sqrt(variance));
}

static void add_timed(document *doc, const cb_result *result, size_t family)
{
    const int count = cb_max(1, result->repetition_count);
    const double *times_us = count > 1 ? result->repetition_us : &result->time_us;
    json_t *name = unique_name(doc, result);
    json_t *common = json_pack("{sO sI si so ss si si sI ss so}", "name", name, "family_index", (json_int_t)family,
                               "per_family_instance_index", 0, "run_name", name, "run_type", "iteration", "repetitions",
                               count, "threads", 1, "iterations", (json_int_t)cb_max(1, result->rounds / count),
                               "time_unit", "us", "label", text_value(result->variant));
    for (int i = 0; i < count; i++) {
        json_t *entry = add_entry(doc, common, times_us[i]);
        set(doc, entry, "repetition_index", json_integer(i));
        set_counter(doc, entry, "gflops", cb_result_gflops(result) * result->time_us / times_us[i]);
        set_counter(doc, entry, "speedup", result->speedup);
        set_counter(doc, entry, "max_error", result->max_error);
    }
    if (count > 1 && !doc->failed)
        add_aggregates(doc, common, times_us, count);
    json_decref(common);
}

static void add_skipped(document *doc, const cb_result *result)
{
    json_t *entry = json_pack("{so ss so}", "name", unique_name(doc, result), "status",
                              cb_row_status_names[result->status], "reason", text_value(result->reason));
    doc->failed |= json_array_append_new(doc->skipped, entry) != 0;
}

static json_t *make_context(document *doc, const cb_benchmark_report *report)
{
    json_t *context = report->context_json ? json_loads(report->context_json, 0, NULL) : json_object();
    const cb_row *row = report->rows->items[0];
    set(doc, context, "host_name", text_value(row->run[CB_RUN_HOST]));
    set(doc, context, "machine", text_value(row->run[CB_RUN_MACHINE]));
    set(doc, context, "command", text_value(row->run[CB_RUN_COMMAND]));
    set(doc, context, "run_id", text_value(row->run[CB_RUN_ID]));
    return context;
}

cb_status cb_benchmark_json_write(FILE *stream, const void *context)
{
    const cb_benchmark_report *report = context;
    document doc = {.benchmarks = json_array(), .skipped = json_array(), .name_uses = json_object()};
    for (size_t i = 0; i < report->rows->count; i++) {
        const cb_result *result = &report->rows->items[i]->result;
        if (cb_result_is_timed(result))
            add_timed(&doc, result, i);
        else
            add_skipped(&doc, result);
    }
    json_t *root = json_pack("{so so so}", "context", make_context(&doc, report), "benchmarks", doc.benchmarks,
                             "skipped", doc.skipped);
    const bool complete = root && !doc.failed;
    if (complete && json_dumpf(root, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) == 0)
        fputc('\n', stream);
    json_decref(root);
    json_decref(doc.name_uses);
    return complete ? CB_OK : cb_fail(CB_NO_MEMORY, "cannot build the benchmark JSON");
}
