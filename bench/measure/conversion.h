/* What it costs to bring src to a plan and dst back, outside its time. */
#ifndef CB_BENCH_MEASURE_CONVERSION_H
#define CB_BENCH_MEASURE_CONVERSION_H

#include "bench/measure/entrant.h"

/* Reorders from and to nchw when the entrant chose its own format, and transfers to and from a device. The entrant has
 * just passed a check. NaN if it fails now. */
double cb_conversion_s(cb_entrant *entrant);

#endif
