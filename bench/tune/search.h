/* The search for one instance's best settings: a quick look at every candidate, then paired rounds among the best. */
#ifndef CB_BENCH_TUNE_SEARCH_H
#define CB_BENCH_TUNE_SEARCH_H

#include "algos/choose/tuning.h"
#include "bench/measure/fixture.h"
#include "bench/measure/rounds.h"

typedef enum { CB_TUNER_RAPID, CB_TUNER_NORMAL, CB_TUNER_EXHAUSTIVE, CB_TUNER_OFF } cb_tuner_mode;

/* NULL at CB_TUNER_OFF. */
extern const char *const cb_tuner_mode_names[];

typedef struct {
    cb_tuner_mode mode;
    bool cold;
    cb_fixture *fixture;
    const cb_assignment *assignment; /* candidates that ended an earlier worker are left out */
} cb_tuner;

typedef struct {
    cb_tuning_entry entry;
    cb_interval gain; /* the default's time over the winner's */
} cb_tuner_outcome;

/* The instance has not entered the fixture, and stays so. It fails if its default is declined or wrong. */
cb_status cb_search(const cb_tuner *tuner, cb_instance *instance, cb_tuner_outcome *outcome);

#endif
