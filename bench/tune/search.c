#include "bench/tune/search.h"

#include "algos/choose/candidates.h"
#include "algos/choose/race.h"
#include "algos/choose/ranking.h"
#include <math.h>
#include <stdlib.h>

#define HOPELESS_RATIO 1.5  /* to the best so far: such a candidate gets no further sample */
#define SHORTLIST_RATIO 1.1 /* to the default: screening is not noisier than this */

enum { MOST_SHORTLISTED = 6, MOST_SAMPLES = 7 };

const char *const cb_tuner_mode_names[] = {"rapid", "normal", "exhaustive", NULL};

static const struct {
    int candidates, samples, shortlist;
    double rounds_s;
} efforts[] = {
    [CB_TUNER_RAPID] = {.candidates = 12, .samples = 3, .shortlist = 3, .rounds_s = 0.25},
    [CB_TUNER_NORMAL] = {.candidates = 64, .samples = 5, .shortlist = 4, .rounds_s = 1},
    [CB_TUNER_EXHAUSTIVE] = {.candidates = 4096, .samples = MOST_SAMPLES, .shortlist = MOST_SHORTLISTED, .rounds_s = 3},
};

typedef struct {
    const cb_tuner *tuner;
    cb_instance *instances; /* the default, then the candidates */
    int count, batch_at;
    int *ranked; /* places of the candidates that have been screened, fastest first */
    cb_ranking ranking;
    double default_s, best_s;
} search;

static void precompile(const search *s)
{
    const cb_algo *algo = s->instances->algo;
    if (!algo->precompile || cb_assignment_fault(s->tuner->assignment, CB_PRECOMPILER))
        return;
    cb_request *requests = cb_alloc(s->count * sizeof *requests);
    if (!requests)
        return;
    for (int i = 0; i < s->count; i++)
        requests[i] = s->instances[i].request;
    cb_precompile(algo, requests, s->count);
    free(requests);
}

static cb_status list_candidates(search *s, const cb_instance *given)
{
    const int most = efforts[s->tuner->mode].candidates;
    cb_settings *settings = cb_alloc(most * sizeof *settings);
    if (!settings)
        return CB_NO_MEMORY;
    cb_watch_begin(given->id, "listing its candidates", 1);
    const int count = cb_list_candidates(given->algo, &given->request, settings, most);
    cb_watch_end();
    s->instances = cb_alloc((count + 1) * sizeof *s->instances);
    s->ranked = cb_alloc(count * sizeof *s->ranked);
    s->ranking = CB_RANKING(s->ranked, cb_alloc(count * sizeof(double)), count);
    for (; s->instances && s->ranked && s->ranking.costs && s->count <= count; s->count++) {
        cb_instance *instance = &s->instances[s->count];
        *instance = *given;
        if (s->count == 0)
            continue;
        instance->request.settings = settings[s->count - 1];
        instance->id += s->count * CB_MAX_CONTESTANTS; /* so that its crash is not held against the contestant */
        cb_instance_recall_fault(instance, s->tuner->assignment);
    }
    free(settings);
    return s->count ? CB_OK : CB_NO_MEMORY;
}

static void leave_out(cb_instance *instance)
{
    /* A device's refusal carries its driver's message. */
    if (instance->status != CB_ROW_DECLINED || instance->algo->device)
        cb_warn("the tuner leaves out %s:%s on %s (%s): %s", instance->algo->name,
                cb_settings_to_text(&instance->request.settings).text,
                cb_problem_summary(&instance->request.problem).text, cb_row_status_names[instance->status],
                instance->reason);
    cb_instance_release(instance);
}

/* Number 0 is the best time of the earlier batches, and the rest are this batch. */
static cb_status sample(void *context, int candidate, int runs, double *seconds)
{
    (void)runs; /* calibration has set them */
    const search *s = context;
    *seconds = candidate ? cb_take_sample(&s->instances[s->batch_at + candidate - 1], s->tuner->cold) : s->best_s;
    return isfinite(*seconds) ? CB_OK : CB_DECLINED;
}

static void screen_batch(search *s, int count)
{
    cb_instance *batch = s->instances + s->batch_at;
    for (int i = !s->batch_at; i < count; i++) /* the default has entered */
        cb_fixture_enter(s->tuner->fixture, &batch[i]);
    for (int i = 0; i < count; i++)
        cb_calibrate(&batch[i], s->tuner->cold);

    cb_race_round rounds[MOST_SAMPLES];
    for (int i = 0; i < MOST_SAMPLES; i++)
        rounds[i] = (cb_race_round){.ratio = HOPELESS_RATIO};
    const cb_race race = {.count = 1 + count,
                          .time = sample,
                          .context = s,
                          .rounds = rounds,
                          .round_count = efforts[s->tuner->mode].samples - 1,
                          .budget_s = INFINITY};
    double seconds[1 + MOST_SHORTLISTED];
    int winner = 0;
    if (cb_race_run(&race, seconds, &winner) == CB_OK)
        s->best_s = seconds[winner];
    for (int i = 0, place = s->batch_at; i < count; i++, place++) {
        if (place == 0)
            s->default_s = seconds[1];
        else if (cb_instance_is_ok(&batch[i]))
            cb_rank(&s->ranking, &place, seconds[1 + i]);
        else
            leave_out(&batch[i]);
    }
}

/* Plans may be large, so only the shortlist and one batch of its size have them at a time. */
static void screen(search *s)
{
    const int shortlist = efforts[s->tuner->mode].shortlist;
    for (; s->batch_at < s->count; s->batch_at += shortlist) {
        screen_batch(s, (int)cb_min(shortlist, s->count - s->batch_at));
        for (int i = shortlist; i < s->ranking.count; i++)
            cb_instance_release(&s->instances[s->ranked[i]]);
    }
}

static bool passes_checks(const search *s, cb_instance *instance)
{
    cb_fixture_check(s->tuner->fixture, instance, CB_PASS_DENSE);
    cb_fixture_check(s->tuner->fixture, instance, CB_PASS_SPARSE);
    cb_oracle_set_pass(instance->oracle, CB_PASS_DENSE);
    return cb_instance_is_ok(instance);
}

static void record(const cb_instance *winner, const cb_estimate *estimate, double default_s, cb_tuner_outcome *outcome)
{
    outcome->entry.settings = winner->request.settings;
    CB_SET_TEXT(outcome->entry.variant, winner->variant);
    outcome->entry.default_us = 1e6 * default_s;
    outcome->entry.time_us = 1e6 * default_s / estimate->speedup.median; /* as paired, so that the two give the gain */
    outcome->gain = estimate->speedup;
}

/* The fastest of those that measurably beat the default, or -1. */
static int find_fastest(const cb_measurement *measurements, int count)
{
    int fastest = -1;
    for (int i = 0; i < count; i++) {
        const cb_estimate *estimate = &measurements[i].estimate;
        if (estimate->verdict == CB_VERDICT_FASTER &&
            (fastest < 0 || estimate->speedup.median > measurements[fastest].estimate.speedup.median))
            fastest = i;
    }
    return fastest;
}

/* Checking costs more than timing, so only a would-be winner is checked. Not decided: a wrong one took a place. */
static cb_status compare(search *s, const int *shortlist, int count, cb_tuner_outcome *outcome, bool *is_decided)
{
    cb_instance *timed[MOST_SHORTLISTED + 1];
    cb_measurement measurements[MOST_SHORTLISTED + 1];
    for (int i = 0; i < count; i++) {
        timed[i] = &s->instances[shortlist[i]];
        if (!timed[i]->plan)
            cb_fixture_enter(s->tuner->fixture, timed[i]);
    }
    timed[count] = s->instances;
    const cb_timing timing = {
        .bounds.max_s = efforts[s->tuner->mode].rounds_s, .repetitions = 1, .processes = 1, .cold = s->tuner->cold};
    const cb_status status = cb_run_rounds(timed, count + 1, &timing, measurements);
    const double default_s = measurements[count].estimate.time_s.median;
    record(timed[count], &measurements[count].estimate, default_s, outcome);

    *is_decided = true;
    for (int fastest; status == CB_OK && (fastest = find_fastest(measurements, count)) >= 0;) {
        *is_decided = passes_checks(s, timed[fastest]);
        if (*is_decided) {
            record(timed[fastest], &measurements[fastest].estimate, default_s, outcome);
            break;
        }
        leave_out(timed[fastest]);
        measurements[fastest].estimate.verdict = CB_VERDICT_UNCLEAR;
    }
    for (int i = 0; i < count; i++)
        cb_instance_release(timed[i]);
    return status;
}

static cb_status compare_shortlists(search *s, cb_tuner_outcome *outcome)
{
    cb_status status = CB_OK;
    bool is_decided = false;
    for (int first = 0, count = 0; status == CB_OK && !is_decided; first += count) {
        for (count = 0; count < efforts[s->tuner->mode].shortlist && first + count < s->ranking.count &&
                        s->ranking.costs[first + count] < SHORTLIST_RATIO * s->default_s;)
            count++;
        status = compare(s, s->ranked + first, count, outcome, &is_decided);
    }
    return status;
}

cb_status cb_search(const cb_tuner *tuner, cb_instance *instance, cb_tuner_outcome *outcome)
{
    search s = {.tuner = tuner, .best_s = INFINITY};
    cb_instance given = *instance, *usual = &given;
    cb_status status = CB_OK;
    if (cb_instance_is_accepted(usual) && cb_instance_bind(usual) && (status = list_candidates(&s, usual)) == CB_OK) {
        usual = s.instances;
        precompile(&s);
        cb_fixture_enter(tuner->fixture, usual);
        cb_fixture_check(tuner->fixture, usual, CB_PASS_DENSE);
    }
    if (s.count && cb_instance_is_ok(usual)) {
        screen(&s);
        status = compare_shortlists(&s, outcome);
    }
    CB_SET_TEXT(outcome->entry.mode, cb_tuner_mode_names[tuner->mode]);
    outcome->entry.candidates = s.count;
    if (!cb_instance_is_ok(usual))
        cb_instance_fail(instance, usual->status, usual->reason);
    for (int i = 0; i < s.count; i++)
        cb_instance_release(&s.instances[i]);
    free(s.instances);
    free(s.ranked);
    free(s.ranking.costs);
    return status;
}
