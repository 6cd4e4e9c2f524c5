/* The text of --pin, as a set of CPUs. */
#ifndef CB_BENCH_TOPOLOGY_LOCATION_H
#define CB_BENCH_TOPOLOGY_LOCATION_H

#include "bench/topology/machine.h"

/* Every core, cluster or other part that the text names holds an allowed CPU, but may hold others too. */
cb_status cb_locate(const cb_machine *machine, const char *text, hwloc_bitmap_t cpus);

#endif
