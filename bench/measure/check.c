#include "bench/check/check.h"

void cb_check(cb_entrant *entrants, int count, const cb_check_options *options)
{
    cb_trial trial = {.options = options ? *options : (cb_check_options){.seed = CB_DEFAULT_SEED}};
    for (int i = 0; i < count; i++)
        cb_trial_expect(&trial, &entrants[i]);
    for (int i = 0; i < count; i++)
        cb_trial_enter(&trial, &entrants[i]);
    for (int i = 0; i < count; i++)
        cb_trial_check(&trial, &entrants[i], CB_PASS_DENSE);
    for (int i = 0; i < count; i++)
        cb_trial_check(&trial, &entrants[i], CB_PASS_SPARSE);
    for (int i = 0; i < count; i++)
        cb_entrant_release(&entrants[i]);
    cb_trial_close(&trial);
}
