#include "bench/measure/entrant.h"

#include "algos/plan.h"
#include "bench/measure/clock.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

void cb_entrant_fail(cb_entrant *entrant, cb_row_status status, const char *reason)
{
    if (!cb_entrant_is_ok(entrant))
        return;
    entrant->status = status;
    CB_SET_TEXT(entrant->reason, reason);
}

bool cb_entrant_survives(cb_entrant *entrant, cb_status status)
{
    if (status == CB_OK)
        return true;
    if (status == CB_FAILED && entrant->algo->device)
        cb_watch_give_up(entrant->id, cb_last_error());
    cb_entrant_fail(entrant, status == CB_FAILED ? CB_ROW_CRASHED : CB_ROW_DECLINED, cb_last_error());
    return false;
}

void cb_entrant_recall_fault(cb_entrant *entrant, const cb_assignment *assignment)
{
    const cb_fault *fault = cb_assignment_fault(assignment, entrant->id);
    if (fault)
        cb_entrant_fail(entrant, fault->status, fault->reason);
}

bool cb_entrant_is_accepted(cb_entrant *entrant)
{
    if (!cb_entrant_is_ok(entrant))
        return false;
    cb_watch_begin(entrant->id, "deciding whether to decline", 1);
    const cb_status status = cb_request_check(entrant->algo, &entrant->request);
    cb_watch_end();
    return cb_entrant_survives(entrant, status);
}

bool cb_entrant_bind(cb_entrant *entrant)
{
    static const cb_placement *bound;
    if (!entrant->placement || entrant->placement == bound)
        return true;
    const bool is_bound = cb_placement_bind(entrant->machine, entrant->placement) == CB_OK;
    bound = is_bound ? entrant->placement : NULL;
    if (!is_bound)
        cb_entrant_fail(entrant, CB_ROW_DECLINED, cb_last_error());
    return is_bound;
}

void cb_precompile(const cb_algo *algo, cb_request *requests, int count)
{
    cb_watch_begin(CB_PRECOMPILER, "compiling", count);
    int taken = 0;
    for (int i = 0; i < count; i++) {
        requests[taken] = requests[i];
        requests[taken].problem.mode = CB_MODE_XCORR;
        taken += cb_request_check(algo, &requests[taken]) == CB_OK;
    }
    if (taken > 0)
        algo->precompile(requests, taken);
    cb_watch_end();
}

/* A copy of an array of weights, so that one contestant cannot spoil another's. */
typedef struct {
    const char *complaint;
    const void *original;
    size_t bytes;
    void *copy;
} loan;

static bool lend(loan *l)
{
    if (!l->original)
        return true;
    l->copy = cb_alloc(l->bytes);
    if (l->copy)
        memcpy(l->copy, l->original, l->bytes);
    return l->copy != NULL;
}

static void take_back(loan *l, cb_entrant *entrant)
{
    if (l->copy && memcmp(l->copy, l->original, l->bytes) != 0)
        cb_entrant_fail(entrant, CB_ROW_WRONG, l->complaint);
    free(l->copy);
}

static void prepare_timed(cb_entrant *entrant, const cb_weights *weights)
{
    cb_watch_begin(entrant->id, "preparing", 1);
    const double start_s = cb_now_s();
    const cb_status status = cb_plan_prepare(entrant->algo, &entrant->request, weights, &entrant->plan);
    entrant->prepare_s = cb_now_s() - start_s;
    cb_watch_end();
    if (cb_entrant_survives(entrant, status))
        CB_SET_TEXT(entrant->variant, cb_plan_variant(entrant->plan));
}

void cb_entrant_prepare(cb_entrant *entrant, const cb_weights *weights)
{
    const cb_problem *p = &entrant->request.problem;
    loan filter = {"changed its input: the filter", weights->filter,
                   cb_filter_elems(p) * cb_dtype_bytes(cb_filter_dtype(p)), NULL};
    loan bias = {"changed its input: the bias", weights->bias, cb_bias_elems(p) * cb_dtype_bytes(cb_bias_dtype(p)),
                 NULL};
    if (cb_entrant_bind(entrant) && cb_entrant_survives(entrant, lend(&filter) && lend(&bias) ? CB_OK : CB_NO_MEMORY)) {
        cb_weights lent = *weights;
        lent.filter = filter.copy;
        lent.bias = bias.copy;
        prepare_timed(entrant, &lent);
    }
    take_back(&filter, entrant);
    take_back(&bias, entrant);
}

size_t cb_entrant_bytes(const cb_entrant *entrant, cb_region region)
{
    if (region != CB_REGION_DST && entrant->algo->device)
        return 0;
    if (region == CB_REGION_WORKSPACE)
        return cb_plan_workspace_bytes(entrant->plan);
    if (region == CB_REGION_Z && !entrant->request.problem.z)
        return 0;
    return cb_plan_operand_bytes(entrant->plan, region == CB_REGION_SRC ? CB_SRC : CB_DST);
}

static void fill_arena(const cb_entrant *entrant, const cb_buffers *inputs)
{
    cb_venue *venue = entrant->venue;
    const cb_pass pass = entrant->oracle->data.pass;
    if (venue->holds_src != inputs->src || venue->holds_pass != pass)
        memcpy(venue->arena.regions[CB_REGION_SRC].buffer, inputs->src, cb_entrant_bytes(entrant, CB_REGION_SRC));
    if (inputs->z && (venue->holds_z != inputs->z || venue->holds_pass != pass))
        memcpy(venue->arena.regions[CB_REGION_Z].buffer, inputs->z, cb_entrant_bytes(entrant, CB_REGION_Z));
    venue->holds_src = inputs->src;
    venue->holds_z = inputs->z;
    venue->holds_pass = pass;
    for (int region = 0; region < CB_REGIONS; region++)
        cb_watch_buffer(region, cb_region_names[region], venue->arena.regions[region].buffer,
                        cb_entrant_bytes(entrant, region));
}

static bool stage_inputs(cb_entrant *entrant, cb_buffers *inputs)
{
    cb_data *data = &entrant->oracle->data;
    inputs->src = cb_data_input(data, CB_SRC, &entrant->plan->src);
    inputs->z = data->z ? cb_data_input(data, CB_DST, &entrant->plan->dst) : NULL;
    return cb_entrant_survives(entrant, inputs->src && (inputs->z || !data->z) ? CB_OK : CB_NO_MEMORY);
}

bool cb_entrant_upload(cb_entrant *entrant, void *poisoned_dst)
{
    cb_buffers host = {.dst = poisoned_dst};
    if (!stage_inputs(entrant, &host))
        return false;
    cb_watch_begin(entrant->id, "uploading", 1);
    const cb_status status = entrant->algo->device->upload(entrant->plan, &host);
    cb_watch_end();
    entrant->is_uploaded = true;
    entrant->uploaded_pass = entrant->oracle->data.pass;
    return cb_entrant_survives(entrant, status);
}

bool cb_entrant_load(cb_entrant *entrant)
{
    if (!cb_entrant_is_ok(entrant) || !cb_entrant_bind(entrant))
        return false;
    if (entrant->algo->device)
        return (entrant->is_uploaded && entrant->uploaded_pass == entrant->oracle->data.pass) ||
               cb_entrant_upload(entrant, NULL);
    cb_buffers inputs;
    if (!stage_inputs(entrant, &inputs))
        return false;
    fill_arena(entrant, &inputs);
    return true;
}

static cb_status run_on_host(const cb_entrant *entrant, int repeats, double *seconds)
{
    const struct cb_mapping *regions = entrant->venue->arena.regions;
    const void *src = regions[CB_REGION_SRC].buffer,
               *z = entrant->request.problem.z ? regions[CB_REGION_Z].buffer : NULL;
    void *dst = regions[CB_REGION_DST].buffer, *workspace = regions[CB_REGION_WORKSPACE].buffer;
    cb_status status = CB_OK;
    const double start_s = cb_now_s();
    for (int i = 0; i < repeats && status == CB_OK; i++)
        status = cb_plan_run(entrant->plan, src, z, dst, workspace);
    *seconds = (cb_now_s() - start_s) / repeats;
    return status;
}

double cb_entrant_run(cb_entrant *entrant, int repeats, bool cold)
{
    const cb_device_ops *device = entrant->algo->device;
    double seconds = NAN;
    cb_watch_begin(entrant->id, "running", 1);
    const cb_status status =
        device ? device->time(entrant->plan, repeats, cold, &seconds) : run_on_host(entrant, repeats, &seconds);
    cb_watch_end();
    /* No time is 0, so that every ratio is a number even under a coarse clock. */
    return cb_entrant_survives(entrant, status) ? fmax(seconds, 1e-9) : NAN;
}

void cb_entrant_release(cb_entrant *entrant)
{
    if (!entrant->plan)
        return;
    cb_watch_begin(entrant->id, "releasing its plan", 1);
    cb_plan_destroy(entrant->plan);
    cb_watch_end();
    entrant->plan = NULL;
    entrant->is_uploaded = false;
}
