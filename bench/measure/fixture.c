#include "bench/measure/trial.h"

#include "bench/check/parallel.h"
#include "bench/check/random.h"
#include "bench/measure/sampling.h"
#include "bench/topology/limits.h"
#include <math.h>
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

void cb_trial_expect(cb_trial *trial, cb_entrant *entrant)
{
    if (cb_entrant_is_accepted(entrant) && cb_dtype_is_integer(entrant->request.problem.dtype) &&
        entrant->algo->needs_narrow_weights)
        trial->options.narrow_weights |= entrant->algo->needs_narrow_weights(&entrant->request);
}

static double limit_for(const cb_trial *trial, const cb_entrant *entrant, cb_pass pass)
{
    return cb_error_limit(&entrant->request.problem, &entrant->request.settings, pass, trial->options.tolerance);
}

void cb_trial_enter(cb_trial *trial, cb_entrant *entrant)
{
    entrant->max_error = entrant->f64_error = NAN;
    entrant->error_limit = limit_for(trial, entrant, CB_PASS_DENSE);
    entrant->next_renewal_s = 0;
    cb_trial_expect(trial, entrant);
    if (!cb_entrant_is_ok(entrant) ||
        !cb_entrant_survives(entrant, find_oracle(trial, &entrant->request.problem, &entrant->oracle)))
        return;
    cb_entrant_prepare(entrant, &entrant->oracle->data.weights);
    if (cb_entrant_is_ok(entrant))
        cb_entrant_survives(entrant, make_room(trial, entrant));
}

static void expect_unchanged(cb_entrant *entrant, cb_region region, const void *original, const char *complaint)
{
    if (original && memcmp(cb_entrant_buffer(entrant, region), original, cb_entrant_bytes(entrant, region)) != 0)
        cb_entrant_fail(entrant, CB_ROW_WRONG, complaint);
}

static void run_guarded_on_host(cb_entrant *entrant, cb_spots *spots)
{
    cb_venue *venue = entrant->venue;
    memset(cb_entrant_buffer(entrant, CB_REGION_WORKSPACE), 0xff, cb_entrant_bytes(entrant, CB_REGION_WORKSPACE));
    for (int region = 0; region < CB_REGIONS; region++)
        cb_arena_guard(&venue->arena, region, cb_entrant_bytes(entrant, region));

    cb_entrant_run_on_host(entrant, spots);

    for (int region = 0; region < CB_REGIONS; region++)
        if (cb_arena_inspect(&venue->arena, region, cb_entrant_bytes(entrant, region)) != CB_OK)
            cb_entrant_fail(entrant, CB_ROW_WRONG, cb_last_error());
    expect_unchanged(entrant, CB_REGION_SRC, venue->holds_src, "changed its input: src");
    expect_unchanged(entrant, CB_REGION_Z, venue->holds_z, "changed its input: z");
}

/* One run into a poisoned dst, judged. */
static void check_run(const cb_trial *trial, cb_entrant *entrant, cb_pass pass, const char *occasion)
{
    cb_venue_forget(entrant->venue); /* whatever ran last may have spoilt the inputs */
    if (!cb_entrant_load(entrant) || !cb_entrant_begin_turn(entrant))
        return;
    const cb_tensor *layout = &entrant->plan->dst;
    char *dst = cb_entrant_buffer(entrant, CB_REGION_DST);
    cb_parallel_fill(dst, cb_poison_byte(layout->dtype), cb_entrant_bytes(entrant, CB_REGION_DST));
    cb_spots spots;
    cb_spots_choose(&spots, CB_LEAST_SPOTS, layout, dst, trial->options.seed);
    if (!entrant->algo->device)
        run_guarded_on_host(entrant, &spots);
    else if (cb_entrant_upload(entrant, true) && !isnan(cb_entrant_run_on_device(entrant, 1, false)))
        cb_entrant_download(entrant);
    cb_entrant_end_turn(entrant);
    if (cb_entrant_is_ok(entrant)) {
        const cb_errors errors = cb_oracle_judge(entrant->oracle, layout, dst, limit_for(trial, entrant, pass));
        entrant->max_error = fmax(entrant->max_error, errors.worst.error);
        if (errors.wrong)
            cb_entrant_blame(entrant, occasion, &errors, &spots);
    }
    if (!cb_entrant_is_ok(entrant))
        cb_venue_forget(entrant->venue);
}

static void find_f64_error(cb_trial *trial, cb_entrant *entrant)
{
    const cb_problem unrounded = cb_problem_in_dtype(&entrant->request.problem, CB_F32);
    cb_oracle *exact = NULL;
    if (find_oracle(trial, &unrounded, &exact) != CB_OK)
        return; /* the column stays empty */
    entrant->f64_error = cb_oracle_distance(exact, &entrant->oracle->data, &entrant->plan->dst,
                                            cb_entrant_buffer(entrant, CB_REGION_DST));
}

void cb_trial_check(cb_trial *trial, cb_entrant *entrant, cb_pass pass)
{
    if (!cb_entrant_is_ok(entrant))
        return;
    cb_oracle_set_pass(entrant->oracle, pass);
    if (pass == CB_PASS_SPARSE) {
        cb_venue *venue = entrant->venue;
        if (!trial->options.sampled && !entrant->algo->version) /* vendors' kernels read on, and drop what they read */
            cb_arena_move_to_fence(&venue->arena, CB_REGION_SRC, cb_entrant_bytes(entrant, CB_REGION_SRC));
        check_run(trial, entrant, pass, "on a new, sparse src (stale state, or a dropped tap)");
        cb_arena_slide(&venue->arena, 0);
        cb_venue_forget(venue);
        return;
    }
    check_run(trial, entrant, pass, "");
    if (cb_entrant_is_ok(entrant) && trial->compares_types)
        find_f64_error(trial, entrant);
    if (entrant->algo->device || trial->options.skips_reruns)
        return;
    check_run(trial, entrant, pass, "when called again on the same src");
    cb_check_reruns(entrant);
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
