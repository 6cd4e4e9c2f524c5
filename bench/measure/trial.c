#include "bench/measure/trial.h"

#include "bench/check/parallel.h"
#include "bench/check/random.h"
#include "bench/measure/clock.h"
#include "bench/topology/limits.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Refusing now is better than the kernel's killing the worker, or some other process, later. */
static cb_status check_memory(double bytes)
{
    if (bytes < 0x1p26) /* not worth reading the system's files for */
        return CB_OK;
    const double available = (double)cb_available_memory_bytes();
    if (bytes <= available)
        return CB_OK;
    return cb_fail(CB_NO_MEMORY, "too large for memory: needs about %.1f GiB, and %.1f GiB is available",
                   bytes * 0x1p-30, available * 0x1p-30);
}

static cb_status find_oracle(cb_trial *trial, const cb_problem *problem, cb_oracle **found)
{
    cb_oracle *oracle = *found = &trial->oracles[problem->dtype];
    if (oracle->expected)
        return CB_OK;
    /* Twice the tensors: once in the plan's layout, and once in the arena. */
    cb_status status = check_memory(cb_oracle_bytes(problem, &trial->options) + 2 * (double)cb_least_bytes(problem));
    if (status == CB_OK)
        status = cb_oracle_create(oracle, problem, &trial->options);
    if (status != CB_OK)
        cb_oracle_release(oracle);
    return status;
}

static cb_venue *find_venue(cb_trial *trial, const cb_placement *placement)
{
    for (cb_venue *venue = trial->venues; venue; venue = venue->next)
        if (venue->placement == placement)
            return venue;
    cb_venue *venue = cb_alloc(sizeof *venue);
    if (!venue)
        return NULL;
    *venue = (cb_venue){.next = trial->venues, .placement = placement};
    return trial->venues = venue;
}

static cb_status make_room(cb_trial *trial, cb_entrant *entrant)
{
    cb_venue *venue = entrant->venue = find_venue(trial, entrant->placement);
    if (!venue)
        return CB_NO_MEMORY;
    cb_venue_forget(venue);
    double growth_bytes = 0;
    for (int region = 0; region < CB_REGIONS; region++)
        growth_bytes +=
            fmax(0, (double)cb_entrant_bytes(entrant, region) - (double)venue->arena.regions[region].capacity);
    cb_status status = check_memory(growth_bytes);
    for (int region = 0; region < CB_REGIONS && status == CB_OK; region++)
        status = cb_arena_reserve(&venue->arena, region, cb_entrant_bytes(entrant, region));
    return status;
}

void cb_trial_enter(cb_trial *trial, cb_entrant *entrant)
{
    entrant->max_error = entrant->f64_error = NAN;
    if (!cb_entrant_is_accepted(entrant) ||
        !cb_entrant_survives(entrant, find_oracle(trial, &entrant->request.problem, &entrant->oracle)))
        return;
    cb_entrant_prepare(entrant, &entrant->oracle->data.weights);
    if (cb_entrant_is_ok(entrant))
        cb_entrant_survives(entrant, make_room(trial, entrant));
}

static char *buffer_of(const cb_entrant *entrant, cb_region region)
{
    return entrant->venue->arena.regions[region].buffer;
}

static void expect_unchanged(cb_entrant *entrant, cb_region region, const void *original, const char *complaint)
{
    if (original && memcmp(buffer_of(entrant, region), original, cb_entrant_bytes(entrant, region)) != 0)
        cb_entrant_fail(entrant, CB_ROW_WRONG, complaint);
}

static void run_guarded_on_host(cb_entrant *entrant)
{
    cb_venue *venue = entrant->venue;
    cb_venue_forget(venue); /* whatever ran last may have spoilt them */
    if (!cb_entrant_load(entrant))
        return;
    memset(buffer_of(entrant, CB_REGION_WORKSPACE), 0xff, cb_entrant_bytes(entrant, CB_REGION_WORKSPACE));
    for (int region = 0; region < CB_REGIONS; region++)
        cb_arena_guard(&venue->arena, region, cb_entrant_bytes(entrant, region));

    entrant->run_s = cb_entrant_run(entrant, 1, false);

    for (int region = 0; region < CB_REGIONS; region++)
        if (cb_arena_inspect(&venue->arena, region, cb_entrant_bytes(entrant, region)) != CB_OK)
            cb_entrant_fail(entrant, CB_ROW_WRONG, cb_last_error());
    expect_unchanged(entrant, CB_REGION_SRC, venue->holds_src, "changed its input: src");
    expect_unchanged(entrant, CB_REGION_Z, venue->holds_z, "changed its input: z");
    cb_venue_forget(venue);
}

static void run_guarded_on_device(cb_entrant *entrant)
{
    void *dst = buffer_of(entrant, CB_REGION_DST);
    if (!cb_entrant_bind(entrant) || !cb_entrant_upload(entrant, dst))
        return;
    entrant->run_s = cb_entrant_run(entrant, 1, false);
    if (!cb_entrant_is_ok(entrant))
        return;
    bool overran = false;
    cb_watch_begin(entrant->id, "downloading", 1);
    const double start_s = cb_now_s();
    const cb_status status = entrant->algo->device->download(entrant->plan, dst, &overran);
    entrant->download_s = cb_now_s() - start_s;
    cb_watch_end();
    if (cb_entrant_survives(entrant, status) && overran)
        cb_entrant_fail(entrant, CB_ROW_WRONG, "wrote outside dst or the workspace on the device");
}

static void judge(const cb_trial *trial, cb_entrant *entrant, cb_pass pass)
{
    const cb_problem *problem = &entrant->request.problem;
    const double limit = cb_error_limit(problem, &entrant->request.settings, pass, trial->options.tolerance);
    const cb_errors errors =
        cb_oracle_judge(entrant->oracle, &entrant->plan->dst, buffer_of(entrant, CB_REGION_DST), limit);
    entrant->max_error = fmax(entrant->max_error, errors.worst.error);
    if (!errors.wrong)
        return;
    char reason[CB_SENTENCE_BYTES];
    const int length = snprintf(reason, sizeof reason, "%s",
                                pass == CB_PASS_SPARSE ? "on a new, sparse src (stale state, or a dropped tap): " : "");
    cb_errors_describe(&errors, problem, reason + length, sizeof reason - length);
    cb_entrant_fail(entrant, CB_ROW_WRONG, reason);
}

static void find_f64_error(cb_trial *trial, cb_entrant *entrant)
{
    const cb_problem unrounded = cb_problem_in_dtype(&entrant->request.problem, CB_F32);
    cb_oracle *exact = NULL;
    if (find_oracle(trial, &unrounded, &exact) != CB_OK)
        return; /* the column stays empty */
    entrant->f64_error =
        cb_oracle_distance(exact, &entrant->oracle->data, &entrant->plan->dst, buffer_of(entrant, CB_REGION_DST));
}

void cb_trial_check(cb_trial *trial, cb_entrant *entrant, cb_pass pass)
{
    if (!cb_entrant_is_ok(entrant) || !cb_entrant_bind(entrant))
        return;
    cb_oracle_set_pass(entrant->oracle, pass);
    cb_parallel_fill(buffer_of(entrant, CB_REGION_DST), cb_poison_byte(entrant->plan->dst.dtype),
                     cb_entrant_bytes(entrant, CB_REGION_DST));
    if (entrant->algo->device)
        run_guarded_on_device(entrant);
    else
        run_guarded_on_host(entrant);
    if (cb_entrant_is_ok(entrant))
        judge(trial, entrant, pass);
    if (cb_entrant_is_ok(entrant) && trial->compares_types && pass == CB_PASS_DENSE)
        find_f64_error(trial, entrant);
}

void cb_trial_close(cb_trial *trial)
{
    for (size_t i = 0; i < CB_COUNT(trial->oracles); i++)
        cb_oracle_release(&trial->oracles[i]);
    for (cb_venue *venue = trial->venues, *next; venue; venue = next) {
        next = venue->next;
        cb_arena_release(&venue->arena);
        free(venue);
    }
    trial->venues = NULL;
}
