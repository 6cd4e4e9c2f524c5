#include "bench/tune/search.h"

#include "algos/choose/candidates.h"
#include <math.h>
#include <stdlib.h>

#define HOPELESS_RATIO 1.5 /* to the best so far: such a candidate gets no further sample */
#define FINALIST_RATIO 1.1 /* to the default: screening is not noisier than this */

enum { MOST_FINALISTS = 6 };

const char *const cb_tuner_mode_names[] = {"rapid", "normal", "exhaustive", NULL};

static const struct {
    int candidates, samples, finalists;
    double final_s;
} efforts[] = {
    [CB_TUNER_RAPID] = {.candidates = 12, .samples = 3, .finalists = 3, .final_s = 0.25},
    [CB_TUNER_NORMAL] = {.candidates = 64, .samples = 5, .finalists = 4, .final_s = 1},
    [CB_TUNER_EXHAUSTIVE] = {.candidates = 4096, .samples = 7, .finalists = MOST_FINALISTS, .final_s = 3},
};

typedef struct {
    cb_instance instance;
    double screened_s; /* infinite once it is out of the running */
} candidate;

typedef struct {
    const cb_tuner *tuner;
    candidate standard; /* the algorithm's own choice */
    candidate *field;
    int count;
} search;

static void precompile(const search *s)
{
    const cb_instance *standard = &s->standard.instance;
    if (!standard->algo->precompile || cb_assignment_fault(s->tuner->assignment, CB_PRECOMPILER))
        return;
    cb_request *requests = cb_alloc((s->count + 1) * sizeof *requests);
    if (!requests)
        return;
    requests[0] = standard->request;
    for (int i = 0; i < s->count; i++)
        requests[i + 1] = s->field[i].instance.request;
    cb_precompile(standard->algo, requests, s->count + 1);
    free(requests);
}

static cb_status gather_field(search *s)
{
    const cb_instance *standard = &s->standard.instance;
    const int most = efforts[s->tuner->mode].candidates;
    cb_settings *settings = cb_alloc(most * sizeof *settings);
    if (!settings)
        return CB_NO_MEMORY;
    cb_watch_begin(standard->id, "listing its candidates", 1);
    const int count = cb_list_candidates(standard->algo, &standard->request, settings, most);
    cb_watch_end();
    s->field = cb_alloc(count * sizeof *s->field);
    for (; s->field && s->count < count; s->count++) {
        cb_instance *instance = &s->field[s->count].instance;
        *instance = *standard;
        instance->request.settings = settings[s->count];
        instance->id += (s->count + 1) * CB_MAX_CONTESTANTS; /* so that its crash is not held against the contestant */
        cb_instance_recall_fault(instance, s->tuner->assignment);
    }
    free(settings);
    return s->field ? CB_OK : CB_NO_MEMORY;
}

/* The least of a few samples, since noise only ever adds. */
static void screen(const search *s, candidate *c, double best_s)
{
    cb_instance *instance = &c->instance;
    c->screened_s = INFINITY;
    cb_calibrate(instance, s->tuner->cold);
    for (int i = 0; i < efforts[s->tuner->mode].samples; i++) {
        c->screened_s = fmin(c->screened_s, cb_take_sample(instance, s->tuner->cold));
        if (c->screened_s > HOPELESS_RATIO * best_s)
            break;
    }
}

static void retire(const search *s, candidate *c)
{
    cb_instance *instance = &c->instance;
    /* A device's refusal carries its driver's message. */
    if (instance->status != CB_ROW_DECLINED || instance->algo->device)
        cb_warn("the tuner leaves out %s:%s on %s (%s): %s", instance->algo->name,
                cb_settings_to_text(&instance->request.settings).text,
                cb_problem_summary(&s->standard.instance.request.problem).text, cb_row_status_names[instance->status],
                instance->reason);
    cb_instance_release(instance);
    c->screened_s = INFINITY;
}

static int fastest_first(const void *a, const void *b)
{
    const double left = ((const candidate *)a)->screened_s, right = ((const candidate *)b)->screened_s;
    return (left > right) - (left < right);
}

/* Leaves the field sorted. Only those that may reach the final keep their plans. */
static void screen_field(search *s)
{
    const int finalists = efforts[s->tuner->mode].finalists;
    screen(s, &s->standard, INFINITY);
    double best_s = s->standard.screened_s;
    for (int i = 0; i < s->count; i++) {
        candidate *c = &s->field[i];
        cb_fixture_enter(s->tuner->fixture, &c->instance);
        screen(s, c, best_s);
        if (!cb_instance_is_ok(&c->instance))
            retire(s, c);
        best_s = fmin(best_s, c->screened_s);
        for (; c > s->field && fastest_first(c, c - 1) < 0; c--) {
            const candidate slower = c[-1];
            c[-1] = c[0];
            c[0] = slower;
        }
        for (int place = finalists; place <= i; place++)
            cb_instance_release(&s->field[place].instance);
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

/* The fastest finalist that is still in the running and measurably beats the default, or -1. */
static int find_leader(const candidate *finalists, const cb_measurement *measurements, int count)
{
    int leader = -1;
    for (int i = 0; i < count; i++) {
        const cb_estimate *estimate = &measurements[i].estimate;
        if (isfinite(finalists[i].screened_s) && estimate->verdict == CB_VERDICT_FASTER &&
            (leader < 0 || estimate->speedup.median > measurements[leader].estimate.speedup.median))
            leader = i;
    }
    return leader;
}

/* Checking costs more than timing, so only a would-be winner is checked. Not decided: a wrong one took a place. */
static cb_status hold_final(search *s, candidate *finalists, int count, cb_tuner_outcome *outcome, bool *is_decided)
{
    cb_instance *playing[MOST_FINALISTS + 1];
    cb_measurement measurements[MOST_FINALISTS + 1];
    for (int i = 0; i < count; i++) {
        playing[i] = &finalists[i].instance;
        if (!playing[i]->plan)
            cb_fixture_enter(s->tuner->fixture, playing[i]);
    }
    playing[count] = &s->standard.instance;
    const cb_timing timing = {
        .bounds.max_s = efforts[s->tuner->mode].final_s, .repetitions = 1, .processes = 1, .cold = s->tuner->cold};
    const cb_status status = cb_run_rounds(playing, count + 1, &timing, measurements);
    const double default_s = measurements[count].estimate.time_s.median;
    record(playing[count], &measurements[count].estimate, default_s, outcome);

    *is_decided = true;
    for (int leader; status == CB_OK && (leader = find_leader(finalists, measurements, count)) >= 0;) {
        *is_decided = passes_checks(s, playing[leader]);
        if (*is_decided) {
            record(playing[leader], &measurements[leader].estimate, default_s, outcome);
            break;
        }
        retire(s, &finalists[leader]);
    }
    for (int i = 0; i < count; i++)
        cb_instance_release(playing[i]);
    return status;
}

static cb_status hold_finals(search *s, cb_tuner_outcome *outcome)
{
    cb_status status = CB_OK;
    bool is_decided = false;
    for (int first = 0, count = 0; status == CB_OK && !is_decided; first += count) {
        for (count = 0; count < efforts[s->tuner->mode].finalists && first + count < s->count &&
                        s->field[first + count].screened_s < FINALIST_RATIO * s->standard.screened_s;)
            count++;
        status = hold_final(s, s->field + first, count, outcome, &is_decided);
    }
    return status;
}

cb_status cb_search(const cb_tuner *tuner, cb_instance *instance, cb_tuner_outcome *outcome)
{
    search s = {.tuner = tuner, .standard.instance = *instance};
    cb_instance *standard = &s.standard.instance;
    cb_status status = CB_OK;
    if (cb_instance_is_accepted(standard) && cb_instance_bind(standard) && (status = gather_field(&s)) == CB_OK) {
        precompile(&s);
        cb_fixture_enter(tuner->fixture, standard);
        cb_fixture_check(tuner->fixture, standard, CB_PASS_DENSE);
    }
    if (status == CB_OK && cb_instance_is_ok(standard)) {
        screen_field(&s);
        status = hold_finals(&s, outcome);
    }
    CB_SET_TEXT(outcome->entry.mode, cb_tuner_mode_names[tuner->mode]);
    outcome->entry.candidates = s.count + 1;
    if (!cb_instance_is_ok(standard))
        cb_instance_fail(instance, standard->status, standard->reason);
    cb_instance_release(standard);
    for (int i = 0; i < s.count; i++)
        cb_instance_release(&s.field[i].instance);
    free(s.field);
    return status;
}
