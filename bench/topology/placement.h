/* Which CPU each thread of the team runs on. */
#ifndef CB_BENCH_TOPOLOGY_PLACEMENT_H
#define CB_BENCH_TOPOLOGY_PLACEMENT_H

#include "algos/machine/target.h"
#include "bench/topology/machine.h"

/* Plain data with no unset bytes: memcmp tells whether two are the same. */
typedef struct {
    int64_t l1_bytes, l2_bytes, l3_bytes; /* above the first thread's CPU; 0 when unknown */
    int threads;
    int cpu_count; /* below `threads` when some share a CPU */
    int64_t is_pinned;
    int cpus[CB_MAX_THREADS];
} cb_placement;

/* `pin` is cluster:N, or hwloc's core:0-3, l3:1, numa:0, package:1.core:2 and so on, with + between several. NULL takes
 * the allowed CPUs, fastest cluster first, and "none" leaves placing to the operating system. Threads take one core
 * each before sharing any; more threads than CPUs is a warning. CB_INVALID says what is available. No OpenMP. */
cb_status cb_place(const cb_machine *machine, const char *pin, int threads, cb_placement *placement);

/* Sets the target's threads, and the cache sizes that are known. */
void cb_placement_describe(const cb_placement *placement, cb_target *target);

/* In the worker: sizes the OpenMP team, binds each thread, and has memory first touched from now on lie near them.
 * It may be called again with another placement. CB_FAILED when OpenMP grants fewer threads, or binding fails. */
cb_status cb_placement_bind(const cb_machine *machine, const cb_placement *placement);

/* Lets the calling thread, and so the threads that it starts, run on any of the placement's CPUs. */
void cb_placement_loosen(const cb_machine *machine, const cb_placement *placement);

cb_cpus_text cb_placement_cpus(const cb_machine *machine, const cb_placement *placement);

typedef struct {
    cb_cpus_text cpus; /* of all threads together */
    bool has_its_cpus; /* those are the placement's */
    int kept_threads;  /* how many, from the first, are still bound as they were */
} cb_team_reading;

/* In the worker: where the operating system says that the team is, after a binding and perhaps a loosening. */
cb_team_reading cb_placement_read(const cb_machine *machine, const cb_placement *placement, bool is_loose);

#endif
