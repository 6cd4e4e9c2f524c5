#include "bench/measure/entrant.h"

#include "algos/plan.h"
#include "bench/measure/clock.h"
#include "layouts/hash.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STRAGGLER_NS = 10000000 }; /* a thread that is still at work gets a CPU in this time */

static const cb_placement *bound; /* how the team stands, if that is known */

void cb_entrant_fail(cb_entrant *entrant, cb_row_status status, const char *reason)
{
    if (!cb_entrant_is_ok(entrant))
        return;
    entrant->status = status;
    CB_SET_TEXT(entrant->reason, reason);
}

static uint64_t dst_checksum(const cb_entrant *entrant)
{
    const unsigned char *dst = (const unsigned char *)cb_entrant_buffer(entrant, CB_REGION_DST);
    uint64_t sum = 0;
    for (size_t at = 0, bytes = cb_entrant_bytes(entrant, CB_REGION_DST); at < bytes; at += CB_ALIGNMENT - 1)
        sum = cb_hash(sum, dst[at]);
    return sum;
}

static bool is_still_writing(const cb_entrant *entrant, const cb_spots *spots)
{
    const uint64_t checksum = dst_checksum(entrant);
    nanosleep(&(struct timespec){.tv_nsec = STRAGGLER_NS}, NULL);
    cb_spots later = *spots;
    cb_spots_read(&later, entrant->plan->dst.dtype, cb_entrant_buffer(entrant, CB_REGION_DST));
    for (int i = 0; i < spots->count; i++)
        if (later.items[i].after != spots->items[i].after && !isnan(later.items[i].after))
            return true;
    return dst_checksum(entrant) != checksum;
}

void cb_entrant_blame(cb_entrant *entrant, const char *occasion, const cb_errors *errors, const cb_spots *spots)
{
    if (!entrant->algo->device && is_still_writing(entrant, spots)) {
        const char *reason =
            "returned before its work was done: dst went on changing. Wait for your threads and streams";
        cb_watch_give_up(entrant->id, CB_ROW_WRONG, reason);
        cb_entrant_fail(entrant, CB_ROW_WRONG, reason);
    }
    char reason[CB_SENTENCE_BYTES];
    const bool skipped = *occasion && errors->unwritten == errors->wrong;
    const int length =
        snprintf(reason, sizeof reason, "%s%s%s", skipped ? "skipped work " : "", occasion, *occasion ? ": " : "");
    cb_errors_describe(errors, &entrant->request.problem, reason + length, sizeof reason - length);
    cb_entrant_fail(entrant, CB_ROW_WRONG, reason);
}

bool cb_entrant_survives(cb_entrant *entrant, cb_status status)
{
    if (status == CB_OK)
        return true;
    if (status == CB_FAILED && entrant->algo->device)
        cb_watch_give_up(entrant->id, CB_ROW_CRASHED, cb_last_error());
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
    if (!entrant->placement || entrant->placement == bound)
        return true;
    const bool is_bound = cb_placement_bind(entrant->machine, entrant->placement) == CB_OK;
    bound = is_bound ? entrant->placement : NULL;
    if (!is_bound)
        cb_entrant_fail(entrant, CB_ROW_DECLINED, cb_last_error());
    return is_bound;
}

/* When a kernel runs a smaller team, OpenMP ends the other threads, and their replacements start on the CPUs of the
 * first. So that one is held to its own CPU only for a kernel that is known to keep the team whole. */
static bool is_loose(const cb_entrant *entrant)
{
    return entrant->kept_threads != entrant->placement->threads && entrant->placement->threads > 1;
}

bool cb_entrant_begin_turn(cb_entrant *entrant)
{
    if (!cb_entrant_bind(entrant))
        return false;
    if (entrant->placement && is_loose(entrant))
        cb_placement_loosen(entrant->machine, entrant->placement);
    return true;
}

bool cb_entrant_end_turn(cb_entrant *entrant)
{
    const cb_placement *placement = entrant->placement;
    if (!placement) {
        entrant->kept_threads = entrant->request.target.threads;
        return true;
    }
    const bool was_loose = is_loose(entrant);
    const cb_team_reading team = cb_placement_read(entrant->machine, placement, was_loose);
    const bool is_whole = team.kept_threads == placement->threads;
    CB_SET_TEXT(entrant->cpus, team.cpus.text);
    if (was_loose || !is_whole)
        bound = NULL;
    if (entrant->kept_threads == 0)
        entrant->kept_threads = team.kept_threads;
    else if (!was_loose && !is_whole)
        entrant->kept_threads = 0;
    return is_whole || (was_loose && team.has_its_cpus);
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
    entrant->kept_threads = 0;
    if (cb_entrant_survives(entrant, lend(&filter) && lend(&bias) ? CB_OK : CB_NO_MEMORY) &&
        cb_entrant_begin_turn(entrant)) {
        cb_weights lent = *weights;
        lent.filter = filter.copy;
        lent.bias = bias.copy;
        prepare_timed(entrant, &lent);
        cb_entrant_end_turn(entrant);
        entrant->kept_threads = 0; /* its runs may differ */
    }
    take_back(&filter, entrant);
    take_back(&bias, entrant);
}

size_t cb_entrant_bytes(const cb_entrant *entrant, cb_region region)
{
    if (region == CB_REGION_WORKSPACE)
        return entrant->algo->device ? 0 : cb_plan_workspace_bytes(entrant->plan);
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

bool cb_entrant_load(cb_entrant *entrant)
{
    cb_buffers inputs;
    if (!cb_entrant_is_ok(entrant) || !cb_entrant_bind(entrant) || !stage_inputs(entrant, &inputs))
        return false;
    fill_arena(entrant, &inputs);
    return true;
}

static cb_buffers arena_buffers(const cb_entrant *entrant)
{
    return (cb_buffers){.src = cb_entrant_buffer(entrant, CB_REGION_SRC),
                        .z = entrant->request.problem.z ? cb_entrant_buffer(entrant, CB_REGION_Z) : NULL,
                        .dst = cb_entrant_buffer(entrant, CB_REGION_DST),
                        .workspace = cb_entrant_buffer(entrant, CB_REGION_WORKSPACE)};
}

bool cb_entrant_upload(cb_entrant *entrant, bool with_dst)
{
    cb_buffers host = arena_buffers(entrant);
    host.dst = with_dst ? host.dst : NULL;
    cb_watch_begin(entrant->id, "uploading", 1);
    const cb_status status = entrant->algo->device->upload(entrant->plan, &host);
    cb_watch_end();
    return cb_entrant_survives(entrant, status);
}

bool cb_entrant_download(cb_entrant *entrant)
{
    if (!cb_entrant_is_ok(entrant))
        return false;
    bool overran = false;
    cb_watch_begin(entrant->id, "downloading", 1);
    const double start_s = cb_now_s();
    const cb_status status =
        entrant->algo->device->download(entrant->plan, cb_entrant_buffer(entrant, CB_REGION_DST), &overran);
    entrant->download_s = cb_now_s() - start_s;
    cb_watch_end();
    if (cb_entrant_survives(entrant, status) && overran)
        cb_entrant_fail(entrant, CB_ROW_WRONG, "wrote outside dst or the workspace on the device");
    return cb_entrant_is_ok(entrant);
}

/* What a pair of readings adds to the time between them. */
static double clock_cost_s(void)
{
    enum { READINGS = 32, TRIALS = 16 };
    static double cost_s = INFINITY;
    for (int trial = isinf(cost_s) ? 0 : TRIALS; trial < TRIALS; trial++) {
        const double start_s = cb_now_s();
        for (int i = 1; i < READINGS; i++)
            cb_now_s();
        cost_s = fmin(cost_s, (cb_now_s() - start_s) / READINGS);
    }
    return cost_s;
}

double cb_entrant_run_on_host(cb_entrant *entrant, cb_spots *spots)
{
    if (!cb_entrant_is_ok(entrant))
        return NAN;
    const cb_buffers buffers = arena_buffers(entrant);
    cb_watch_begin(entrant->id, "running", 1);
    const double start_s = cb_now_s();
    const cb_status status = cb_plan_run(entrant->plan, buffers.src, buffers.z, buffers.dst, buffers.workspace);
    const double seconds = cb_now_s() - start_s;
    cb_spots_read(spots, entrant->plan->dst.dtype, buffers.dst);
    cb_watch_end();
    return cb_entrant_survives(entrant, status) ? seconds - clock_cost_s() : NAN;
}

double cb_entrant_run_on_device(cb_entrant *entrant, int repeats, bool cold)
{
    if (!cb_entrant_is_ok(entrant))
        return NAN;
    double seconds = NAN;
    cb_watch_begin(entrant->id, "running", 1);
    const cb_status status = entrant->algo->device->time(entrant->plan, repeats, cold, &seconds);
    cb_watch_end();
    return cb_entrant_survives(entrant, status) ? seconds : NAN;
}

void cb_entrant_release(cb_entrant *entrant)
{
    if (!entrant->plan)
        return;
    cb_watch_begin(entrant->id, "releasing its plan", 1);
    cb_plan_destroy(entrant->plan);
    cb_watch_end();
    entrant->plan = NULL;
}
