/* Tuning one contestant on one case, unless the tuning file has the answer. */
#ifndef CB_BENCH_CONTRAST_TUNER_H
#define CB_BENCH_CONTRAST_TUNER_H

#include "bench/contrast/contestants.h"
#include "bench/tune/search.h"

/* Takes the file's entry if that search was at least as thorough; else searches, and adds to the file. The outcome's
 * settings are always usable. The gain has no bounds when it comes from the file. */
cb_status cb_tune(const cb_tuner *tuner, const cb_contestants *contestants, cb_instance *instance,
                  cb_tuner_outcome *outcome);

#endif
