/* What is known beforehand to spoil a measurement. */
#ifndef CB_BENCH_CONTRAST_HAZARDS_H
#define CB_BENCH_CONTRAST_HAZARDS_H

#include "bench/contrast/contestants.h"

/* Warns of a debug build, a CPU quota, and threads that share a core. */
void cb_warn_of_hazards(const cb_contestants *contestants);

#endif
