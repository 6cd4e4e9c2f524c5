/* All contestants on one case, in the worker: prepare, check, time, check again, and judge. */
#ifndef CB_BENCH_CONTRAST_CONTEST_H
#define CB_BENCH_CONTRAST_CONTEST_H

#include "bench/contrast/campaign.h"
#include "bench/tune/tuner.h"

typedef struct {
    cb_check_options check;
    cb_tuner_mode tuner_mode;
    bool is_timed, has_roofline;
    cb_timing timing;
} cb_rules;

cb_status cb_contest(const cb_rules *rules, const cb_heat *heat);

#endif
