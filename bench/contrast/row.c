#include "bench/contrast/row.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define HEAVY_SPREAD 0.25

static void describe_plan(cb_result *row, const cb_entrant *entrant)
{
    const cb_plan *plan = entrant->plan;
    CB_SET_TEXT(row->variant, entrant->variant);
    CB_SET_TEXT(row->format, cb_plan_format(plan));
    row->src_shape = cb_tensor_shape(&plan->src);
    row->filter_shape = cb_filter_shape(&entrant->request.problem, plan->dst.format);
    row->bias_shape = cb_bias_shape(entrant->request.problem.bias, &plan->dst);
    row->dst_shape = cb_tensor_shape(&plan->dst);
    row->workspace_bytes = (int64_t)plan->workspace_bytes;
}

void cb_row_describe(cb_result *row, const cb_contestant *contestant, cb_entrant *entrant)
{
    const cb_request *request = &entrant->request;
    const cb_algo *algo = entrant->algo;
    CB_SET_TEXT(row->device, contestant->device.name);
    row->software_device = contestant->device.is_software;
    CB_SET_TEXT(row->run_dtype, cb_dtype_names[request->problem.dtype]);
    CB_SET_TEXT(row->pin, contestant->pin);
    row->threads = request->target.threads;
    if (algo && !algo->device)
        CB_SET_TEXT(row->isa, cb_isa_names[request->target.isa]);

    const char *version = algo && algo->version && *contestant->device.name ? algo->version() : NULL;
    snprintf(row->versions, sizeof row->versions, "convbias %s%s%s", cb_version(), version ? "; " : "",
             version ? version : "");
    if (!entrant->plan || !cb_entrant_bind(entrant))
        return;
    CB_SET_TEXT(row->cpus, cb_team_cpus(entrant->machine, request->target.threads).text);
    describe_plan(row, entrant);
}

void cb_row_set_outcome(cb_result *row, const cb_entrant *entrant)
{
    row->status = entrant->status;
    CB_SET_TEXT(row->reason, entrant->reason);
    row->max_error = entrant->max_error;
    row->f64_error = entrant->f64_error;
}

static void add_caveat(cb_result *row, const cb_measurement *measurement)
{
    if (measurement->rounds < CB_FIRST_LOOK) {
        snprintf(row->reason, sizeof row->reason,
                 "only %" PRId64 " rounds fit, too few for an interval: raise --max-time", measurement->rounds);
    } else if (measurement->estimate.spread > HEAVY_SPREAD) {
        snprintf(row->reason, sizeof row->reason, "heavy noise: the middle half of its times spans %.0f%%",
                 100 * measurement->estimate.spread);
        cb_warn("heavy noise: some times vary by more than %.0f%%, as their rows say; is the machine busy?",
                100 * HEAVY_SPREAD);
    }
}

void cb_row_set_times(cb_result *row, const cb_measurement *measurement, const cb_timing *timing, bool has_baseline)
{
    const cb_estimate *estimate = &measurement->estimate;
    CB_SET_TEXT(row->cache, timing->cold ? "cold" : "warm");
    row->time_us = 1e6 * estimate->time_s.median;
    row->time_low_us = 1e6 * estimate->time_s.low;
    row->time_high_us = 1e6 * estimate->time_s.high;
    row->rounds = measurement->rounds;
    row->repetition_count = timing->repetitions;
    for (int i = 0; i < timing->repetitions; i++)
        row->repetition_us[i] = 1e6 * measurement->repetition_s[i];
    if (has_baseline) {
        row->speedup = estimate->speedup.median;
        row->speedup_low = estimate->speedup.low;
        row->speedup_high = estimate->speedup.high;
        row->verdict = estimate->verdict;
    }
    add_caveat(row, measurement);
}
