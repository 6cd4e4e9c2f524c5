#include "bench/contrast/contest.h"

#include "bench/contrast/row.h"
#include "bench/measure/conversion.h"
#include "bench/measure/roofline.h"
#include <stdlib.h>
#include <string.h>

typedef struct {
    const cb_rules *rules;
    const cb_heat *heat;
    int count;
    cb_trial trial;
    cb_entrant entrants[CB_MAX_CONTESTANTS];
    cb_measurement measurements[CB_MAX_CONTESTANTS];
    double convert_s[CB_MAX_CONTESTANTS];
} contest;

/* The first process settles them for the others. */
static cb_status settle_settings(contest *c, int index)
{
    cb_entrant *entrant = &c->entrants[index];
    cb_status status = CB_OK;
    if (c->heat->process > 0) {
        entrant->request.settings = c->heat->earlier_settings[index];
    } else if (c->rules->tuner_mode == CB_TUNER_OFF) {
        cb_lineup_apply_tuning(c->heat->lineup, entrant);
    } else {
        cb_tuner_outcome outcome;
        const cb_tuner tuner = {c->rules->tuner_mode, c->rules->timing.cold, &c->trial, c->heat->assignment};
        status = cb_tune(&tuner, c->heat->lineup, entrant, &outcome);
        entrant->request.settings = outcome.entry.settings;
    }
    c->heat->settings[index] = entrant->request.settings;
    return status;
}

static cb_status enter_all(contest *c)
{
    for (int i = 0; i < c->count; i++) {
        c->entrants[i] = cb_heat_entrant(c->heat, i);
        c->trial.compares_types |= c->entrants[i].request.problem.dtype != c->entrants[0].request.problem.dtype;
        cb_trial_expect(&c->trial, &c->entrants[i]);
    }
    cb_status status = CB_OK;
    for (int i = 0; status == CB_OK && i < c->count; i++)
        status = settle_settings(c, i);
    /* Each process prepares in another order, so that the plans lie elsewhere. */
    for (int i = 0; status == CB_OK && i < c->count; i++)
        cb_trial_enter(&c->trial, &c->entrants[(i + c->heat->process) % c->count]);
    return status;
}

/* A peer's search may end in another kernel in each process. */
static bool needs_checks(const contest *c, int index)
{
    return c->heat->process == 0 || strcmp(c->entrants[index].variant, c->heat->earlier_rows[index].variant) != 0;
}

static cb_status check_and_time(contest *c)
{
    cb_entrant *playing[CB_MAX_CONTESTANTS] = {0};
    for (int i = 0; i < c->count; i++) {
        playing[i] = &c->entrants[i];
        if (needs_checks(c, i))
            cb_trial_check(&c->trial, playing[i], CB_PASS_DENSE);
        if (c->rules->is_timed && c->heat->process == 0 && cb_entrant_is_ok(playing[i]))
            c->convert_s[i] = cb_conversion_s(playing[i]);
    }
    const cb_status status =
        c->rules->is_timed ? cb_run_rounds(playing, c->count, &c->rules->timing, c->measurements) : CB_OK;
    for (int i = 0; status == CB_OK && i < c->count; i++)
        if (needs_checks(c, i))
            cb_trial_check(&c->trial, &c->entrants[i], CB_PASS_SPARSE);
    return status;
}

static void write_row(contest *c, int index)
{
    cb_entrant *entrant = &c->entrants[index];
    cb_result *row = &c->heat->rows[index];
    cb_row_describe(row, &c->heat->lineup->contestants[index], entrant);
    cb_row_set_outcome(row, entrant);
    if (!c->rules->is_timed || !cb_entrant_is_ok(entrant))
        return;
    cb_row_set_times(row, &c->measurements[index], &c->rules->timing, cb_entrant_is_ok(&c->entrants[c->count - 1]));
    row->prepare_us = 1e6 * entrant->prepare_s;
    row->convert_us = 1e6 * c->convert_s[index];
    if (!c->rules->has_roofline)
        return;
    const cb_ceilings ceilings = cb_find_ceilings(entrant, c->rules->timing.cold);
    row->peak_gflops = 1e-9 * ceilings.flops_per_second;
    row->peak_gbytes_per_s = 1e-9 * ceilings.bytes_per_second;
}

cb_status cb_contest(const cb_rules *rules, const cb_heat *heat)
{
    contest *c = cb_alloc(sizeof *c);
    if (!c)
        return CB_NO_MEMORY;
    c->rules = rules;
    c->heat = heat;
    c->count = heat->lineup->config.contestant_count;
    c->trial.options = rules->check;

    cb_status status = enter_all(c);
    if (status == CB_OK)
        status = check_and_time(c);
    for (int i = 0; status == CB_OK && i < c->count; i++)
        write_row(c, i);
    for (int i = 0; i < c->count; i++)
        cb_entrant_release(&c->entrants[i]);
    cb_trial_close(&c->trial);
    free(c);
    return status;
}
