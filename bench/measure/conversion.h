/* What it costs to bring src to a plan and dst back, outside its time. */
#ifndef CB_BENCH_MEASURE_CONVERSION_H
#define CB_BENCH_MEASURE_CONVERSION_H

#include "bench/measure/instance.h"

/* Reorders from and to nchw when the instance chose its own format, and transfers to and from a device. The instance
 * has just passed a check. NaN if it fails now. */
double cb_conversion_s(cb_instance *instance);

#endif
