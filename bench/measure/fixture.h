/* What the entrants of one case share: its data and reference in each type, and an arena for each placement. */
#ifndef CB_BENCH_MEASURE_TRIAL_H
#define CB_BENCH_MEASURE_TRIAL_H

#include "bench/measure/entrant.h"

/* Set the first two fields, and leave the rest zero. Its entrants' problems differ in nothing but the type. */
typedef struct {
    cb_check_options options;
    bool compares_types; /* find each entrant's f64_error, whatever its type */
    cb_oracle oracles[CB_U8 + 1];
    cb_venue *venues;
} cb_trial;

/* Lets the entrant have its say in the data. With several, call it for all before any enters. */
void cb_trial_expect(cb_trial *trial, cb_entrant *entrant);

/* Prepares the entrant and makes room for it. That may move the arena, so time only once all have entered. */
void cb_trial_enter(cb_trial *trial, cb_entrant *entrant);

/* A run on poisoned and guarded memory, judged, and on the dense pass the reruns that show skipped work. The type's
 * data is drawn anew whenever the pass changes. */
void cb_trial_check(cb_trial *trial, cb_entrant *entrant, cb_pass pass);

/* Release the entrants first. */
void cb_trial_close(cb_trial *trial);

#endif
