#include "bench/contrast/campaign.h"

#include "bench/contrast/hazards.h"
#include "bench/measure/gbench.h"
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PRECOMPILED_TASKS = 32 };

typedef struct {
    const cb_campaign *campaign;
    cb_output_config config;
    cb_output *output;
    cb_schedule schedule;
    int64_t precompiled_until; /* in the worker */
    char machine[CB_LABEL_BYTES], *settings, *benchmark_context;
} progress;

cb_entrant cb_heat_entrant(const cb_heat *heat, int index)
{
    return cb_lineup_entrant(heat->lineup, index, heat->task->point, &heat->task->item->problem, heat->assignment);
}

static void describe_case(const cb_campaign *campaign, const cb_task *task, cb_result *row)
{
    const cb_lineup_config *config = &campaign->lineup->config;
    const cb_case *item = task->item;
    cb_result_init(row);
    CB_SET_TEXT(row->name, item->name);
    CB_SET_TEXT(row->source, item->source);
    CB_SET_TEXT(row->logged_target, item->logged_target);
    row->count = item->count;
    row->problem = item->problem;
    row->logged_us = item->logged_us > 0 ? item->logged_us : NAN;
    row->case_index = task->index;
    int length = 0;
    if (config->point_count > 1)
        length = snprintf(row->sweep, sizeof row->sweep, "threads=%d", config->threads[task->point]);
    if (campaign->sweeps_batch)
        snprintf(row->sweep + length, sizeof row->sweep - length, "%sbatch=%" PRId64, length ? " " : "",
                 item->problem.n);
}

/* Free it. NULL when out of memory. */
static char *describe_settings(const cb_campaign *campaign)
{
    const cb_lineup_config *config = &campaign->lineup->config;
    char *text = NULL;
    size_t bytes = 0;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream)
        return NULL;
    for (int point = 0; point < config->point_count; point++)
        fprintf(stream, "%s%d", point ? "," : "threads=", config->threads[point]);
    if (config->pin)
        fprintf(stream, " pin=%s", config->pin);
    if (config->format != CB_FORMAT_ANY)
        fprintf(stream, " format=%s", cb_format_names[config->format]);
    if (config->isa != CB_ISA_AMX)
        fprintf(stream, " isa=%s", cb_isa_names[config->isa]);
    if (config->device != CB_DEFAULT_DEVICE)
        fprintf(stream, " device=%d", config->device);
    if (campaign->cold)
        fputs(" cache=cold", stream);
    if (config->tuning_path || config->writes_tuning)
        fputs(" tuned", stream);
    if (!campaign->is_timed)
        fputs(" untimed", stream);
    fclose(stream);
    return text;
}

static cb_status open_output(progress *p)
{
    const cb_lineup *lineup = p->campaign->lineup;
    const cb_machine *machine = &lineup->machine;
    snprintf(p->machine, sizeof p->machine, "%s, %d cores", cb_machine_cpu_model(machine),
             cb_machine_cores(machine, hwloc_topology_get_topology_cpuset(machine->topology)));
    cb_output_config *config = &p->config;
    *config = p->campaign->output;
    if (!config->contestants) {
        config->contestants = lineup->config.contestants;
        config->contestant_count = lineup->config.contestant_count;
    }
    config->machine = p->machine;
    config->settings = p->settings = describe_settings(p->campaign);
    config->benchmark_context = p->benchmark_context = config->json_path ? cb_gbench_context() : NULL;
    config->shard = p->campaign->selection.shard;
    config->shard_count = p->campaign->selection.shard_count;
    config->case_count = p->schedule.count;
    return p->settings ? cb_output_open(config, &p->output) : cb_fail(CB_NO_MEMORY, "out of memory");
}

static void skip_resumed(progress *p)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < p->schedule.count; i++) {
        cb_result row;
        describe_case(p->campaign, &p->schedule.tasks[i], &row);
        if (!cb_output_resumes(p->output, &row))
            p->schedule.tasks[kept++] = p->schedule.tasks[i];
    }
    p->schedule.count = kept;
}

static cb_status begin(void *context)
{
    const progress *p = context;
    const cb_status status = cb_lineup_load(p->campaign->lineup);
    if (status == CB_OK && p->campaign->is_timed)
        cb_warn_of_hazards(p->campaign->lineup);
    return status;
}

/* Programs compile in parallel only when several cases' are asked for at once. */
static void precompile_ahead(progress *p, const cb_assignment *assignment)
{
    cb_lineup *lineup = p->campaign->lineup;
    if (assignment->unit < p->precompiled_until || assignment->fault_count > 0)
        return;
    const int count = (int)cb_min(PRECOMPILED_TASKS, p->schedule.count - assignment->unit);
    p->precompiled_until = assignment->unit + count;
    for (int index = 0; index < lineup->config.contestant_count; index++) {
        const cb_algo *algo = lineup->contestants[index].algo;
        if (!algo || !algo->precompile)
            continue;
        cb_request requests[PRECOMPILED_TASKS];
        for (int i = 0; i < count; i++) {
            const cb_task *task = &p->schedule.tasks[assignment->unit + i];
            cb_entrant entrant = cb_lineup_entrant(lineup, index, task->point, &task->item->problem, assignment);
            cb_lineup_apply_tuning(lineup, &entrant);
            requests[i] = entrant.request;
        }
        if (*lineup->contestants[index].device.name)
            cb_precompile(algo, requests, count);
    }
}

static cb_status work(void *context, const cb_assignment *assignment, void *result)
{
    progress *p = context;
    precompile_ahead(p, assignment);
    const cb_heat heat = {p->campaign->lineup, &p->schedule.tasks[assignment->unit], assignment, result};
    for (int i = 0; i < p->config.contestant_count; i++) {
        describe_case(p->campaign, heat.task, &heat.rows[i]);
        CB_SET_TEXT(heat.rows[i].algo, p->config.contestants[i]);
    }
    return p->campaign->work(p->campaign->context, &heat);
}

static void show_progress(const progress *p, int64_t unit)
{
    if (unit < p->schedule.count)
        cb_output_show_progress(p->output, p->schedule.tasks[unit].item->name);
}

static cb_status receive(void *context, int64_t unit, const void *result)
{
    const progress *p = context;
    const cb_status status = cb_output_add_case(p->output, result);
    if (p->campaign->observe)
        p->campaign->observe(p->campaign->context, &p->schedule.tasks[unit], result);
    show_progress(p, unit + 1);
    return status;
}

static void clear_progress(void *context)
{
    const progress *p = context;
    cb_output_clear_progress(p->output);
}

static cb_status supervise(progress *p)
{
    skip_resumed(p);
    show_progress(p, 0);
    const cb_status status = cb_supervise(&(cb_job){.context = p,
                                                    .unit_count = p->schedule.count,
                                                    .timeout_s = p->campaign->lineup->config.timeout_s,
                                                    .result_bytes = p->config.contestant_count * sizeof(cb_result),
                                                    .begin = begin,
                                                    .work = work,
                                                    .receive = receive,
                                                    .before_warning = clear_progress});
    cb_output_clear_progress(p->output);
    if (cb_interruption())
        cb_warn("interrupted: the reports have only the cases that were finished");
    return status == CB_OK ? cb_output_finish(p->output) : status;
}

cb_status cb_campaign_run(const cb_campaign *campaign, bool *has_faults)
{
    progress p = {.campaign = campaign};
    cb_status status = cb_schedule_make(campaign->cases, &campaign->lineup->config, &campaign->selection, &p.schedule);
    if (status == CB_OK && p.schedule.count == 0)
        status = cb_fail(CB_DECLINED, "shard %d/%d is empty: there are fewer cases than shards",
                         campaign->selection.shard, campaign->selection.shard_count);
    if (status == CB_OK)
        status = open_output(&p);
    if (status == CB_OK)
        status = supervise(&p);
    *has_faults = p.output && cb_output_has_faults(p.output);
    cb_output_close(p.output);
    free(p.schedule.tasks);
    free(p.settings);
    free(p.benchmark_context);
    return status;
}
