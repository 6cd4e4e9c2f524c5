/* The ceilings of an instance's roofline, measured where it runs and remembered for the process. */
#ifndef CB_BENCH_MEASURE_ROOFLINE_H
#define CB_BENCH_MEASURE_ROOFLINE_H

#include "algos/device.h"
#include "bench/measure/instance.h"

/* On the CPU, the bandwidth is that of reading about as much as the case does, or of memory when `cold`. What cannot be
 * measured is NaN. */
cb_ceilings cb_find_ceilings(cb_instance *instance, bool cold);

#endif
