/* The machine as hwloc sees it, or as HWLOC_XMLFILE describes it. Nothing here starts OpenMP. */
#ifndef CB_BENCH_TOPOLOGY_MACHINE_H
#define CB_BENCH_TOPOLOGY_MACHINE_H

#include "layouts/support/base.h"
#include <hwloc.h>

typedef struct {
    hwloc_topology_t topology; /* numbered as lstopo shows it: taskset changes nothing here */
    hwloc_bitmap_t allowed;    /* the CPUs that this process could use when it loaded the machine */
    hwloc_bitmap_t *clusters;  /* core designs, fastest first; L3 groups where all cores are of one design */
    int cluster_count;
} cb_machine;

/* Call it before anything is bound. A forked worker may go on using it. Release follows even when it fails. */
cb_status cb_machine_load(cb_machine *machine);
void cb_machine_release(cb_machine *machine);

const char *cb_machine_cpu_model(const cb_machine *machine);

/* The physical cores that hold any of `cpus`, such as machine->allowed. */
hwloc_obj_t cb_machine_next_core(const cb_machine *machine, hwloc_const_bitmap_t cpus, hwloc_obj_t previous);
int cb_machine_cores(const cb_machine *machine, hwloc_const_bitmap_t cpus);

/* The whole size of the data cache of `level` (1 to 3) above a CPU, or 0 when there is none. */
int64_t cb_machine_cache_bytes(const cb_machine *machine, int cpu, int level);

typedef struct {
    char text[4096];
} cb_cpus_text;

/* As 0-3,8: the operating system's numbers, which taskset takes. */
cb_cpus_text cb_cpus_to_text(hwloc_const_bitmap_t cpus);

#endif
