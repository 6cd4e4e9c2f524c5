#include "bench/topology/placement.h"

#include "algos/machine/team.h"
#include "bench/topology/location.h"
#include <errno.h>
#include <omp.h>
#include <sched.h>
#include <string.h>
#include <strings.h>

#include <hwloc/glibc-sched.h>

/* Gives the next threads one CPU of each core in `cluster`, and takes those CPUs out of `unused`. */
static int take_cores(const cb_machine *machine, hwloc_const_bitmap_t cluster, hwloc_bitmap_t unused,
                      cb_placement *placement, int placed)
{
    hwloc_obj_t core = NULL;
    while (placed < placement->threads && (core = cb_machine_next_core(machine, cluster, core))) {
        int cpu = hwloc_bitmap_first(core->cpuset);
        while (cpu >= 0 && !hwloc_bitmap_isset(unused, cpu))
            cpu = hwloc_bitmap_next(core->cpuset, cpu);
        if (cpu >= 0) {
            hwloc_bitmap_clr(unused, cpu);
            placement->cpus[placed++] = cpu;
        }
    }
    return placed;
}

/* Uses up `cpus`. Returns how many threads got a CPU of their own. */
static int spread(const cb_machine *machine, hwloc_bitmap_t cpus, cb_placement *placement)
{
    int placed = 0;
    for (int before = -1; placed > before;) {
        before = placed;
        for (int i = 0; i < machine->cluster_count; i++)
            placed = take_cores(machine, machine->clusters[i], cpus, placement, placed);
    }
    for (int thread = placed; thread < placement->threads; thread++)
        placement->cpus[thread] = placement->cpus[thread - placed];
    return placed;
}

static cb_status choose_cpus(const cb_machine *machine, const char *pin, int threads, hwloc_bitmap_t cpus)
{
    cb_status status = cb_locate(machine, pin, cpus);
    const int named = hwloc_bitmap_weight(cpus);
    hwloc_bitmap_and(cpus, cpus, machine->allowed);
    const int usable = hwloc_bitmap_weight(cpus);
    if (status == CB_OK && usable < cb_min(named, threads))
        status = cb_fail(CB_INVALID, "%d threads need CPUs outside the allowed set; available there: %s", threads,
                         cb_cpus_to_text(cpus).text);
    if (status != CB_OK)
        return cb_fail(status, "pin '%s': %s (this process may use CPUs %s)", pin, cb_last_error(),
                       cb_cpus_to_text(machine->allowed).text);
    return CB_OK;
}

cb_status cb_place(const cb_machine *machine, const char *pin, int threads, cb_placement *placement)
{
    if (threads < 1 || threads > CB_MAX_THREADS)
        return cb_fail(CB_INVALID, "threads must be from 1 to %d, not %d", CB_MAX_THREADS, threads);
    *placement = (cb_placement){.threads = threads, .is_pinned = !pin || strcasecmp(pin, "none") != 0};
    hwloc_bitmap_t cpus = hwloc_bitmap_dup(machine->allowed);
    if (!cpus)
        return cb_fail(CB_NO_MEMORY, "no memory for a set of CPUs");

    const cb_status status = pin && placement->is_pinned ? choose_cpus(machine, pin, threads, cpus) : CB_OK;
    if (status == CB_OK) {
        const int placed = placement->cpu_count = spread(machine, cpus, placement);
        if (placed < threads)
            cb_warn("%d threads share %d CPU%s, so their times say little", threads, placed, placed == 1 ? "" : "s");
        placement->l1_bytes = cb_machine_cache_bytes(machine, placement->cpus[0], 1);
        placement->l2_bytes = cb_machine_cache_bytes(machine, placement->cpus[0], 2);
        placement->l3_bytes = cb_machine_cache_bytes(machine, placement->cpus[0], 3);
    }
    hwloc_bitmap_free(cpus);
    return status;
}

void cb_placement_describe(const cb_placement *placement, cb_target *target)
{
    target->threads = placement->threads;
    if (placement->l1_bytes)
        target->l1_bytes = placement->l1_bytes;
    if (placement->l2_bytes)
        target->l2_bytes = placement->l2_bytes;
    if (placement->l3_bytes)
        target->l3_bytes = placement->l3_bytes;
}

typedef struct {
    _Atomic int granted_threads, cpu_errno, memory_errno;
} binding_outcome;

typedef struct {
    const cb_machine *machine;
    const cb_placement *placement;
    binding_outcome *outcome;
} binding;

static void bind_thread(const void *context, int thread, int threads)
{
    const binding *job = context;
    hwloc_topology_t topology = job->machine->topology;
    const bool is_pinned = job->placement->is_pinned;
    hwloc_const_bitmap_t cpus = is_pinned ? hwloc_get_pu_obj_by_os_index(topology, job->placement->cpus[thread])->cpuset
                                          : job->machine->allowed;
    job->outcome->granted_threads = threads;
    if (hwloc_set_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) != 0)
        job->outcome->cpu_errno = errno;

    /* Containers often forbid the call, and with one node it changes nothing. */
    const hwloc_membind_policy_t policy = is_pinned ? HWLOC_MEMBIND_BIND : HWLOC_MEMBIND_DEFAULT;
    if (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) > 1 &&
        hwloc_set_membind(topology, cpus, policy, HWLOC_MEMBIND_THREAD) != 0)
        job->outcome->memory_errno = errno;
}

cb_status cb_placement_bind(const cb_machine *machine, const cb_placement *placement)
{
    binding_outcome outcome = {0};
    omp_set_dynamic(0);
    omp_set_num_threads(placement->threads);
    cb_team_run(placement->threads, bind_thread, &(binding){machine, placement, &outcome});

    if (outcome.granted_threads != placement->threads)
        return cb_fail(CB_FAILED, "OpenMP grants %d of %d threads; see OMP_THREAD_LIMIT", outcome.granted_threads,
                       placement->threads);
    if (outcome.cpu_errno)
        return cb_fail(CB_FAILED, "cannot pin a thread: %s", strerror(outcome.cpu_errno));
    if (outcome.memory_errno)
        cb_warn("memory is not bound near the threads: %s", strerror(outcome.memory_errno));
    if (!hwloc_topology_is_thissystem(machine->topology))
        cb_warn("the topology describes another machine, so nothing is pinned");
    return CB_OK;
}

/* Free it. NULL when out of memory. */
static hwloc_bitmap_t cpus_of(const cb_machine *machine, const cb_placement *placement)
{
    hwloc_bitmap_t cpus = placement->is_pinned ? hwloc_bitmap_alloc() : hwloc_bitmap_dup(machine->allowed);
    for (int thread = 0; cpus && placement->is_pinned && thread < placement->threads; thread++)
        hwloc_bitmap_set(cpus, placement->cpus[thread]);
    return cpus;
}

void cb_placement_loosen(const cb_machine *machine, const cb_placement *placement)
{
    hwloc_bitmap_t cpus = cpus_of(machine, placement);
    if (cpus)
        hwloc_set_cpubind(machine->topology, cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(cpus);
}

cb_cpus_text cb_placement_cpus(const cb_machine *machine, const cb_placement *placement)
{
    hwloc_bitmap_t cpus = cpus_of(machine, placement);
    const cb_cpus_text list = cpus ? cb_cpus_to_text(cpus) : (cb_cpus_text){""};
    hwloc_bitmap_free(cpus);
    return list;
}

typedef struct {
    hwloc_topology_t topology;
    const cb_placement *placement;
    hwloc_bitmap_t asked, found;
    bool is_loose;
    int *kept_threads;
} reading;

/* Asks the kernel: on a described topology, hwloc would answer from the description. */
static void read_thread(const void *context, int thread, int threads)
{
    (void)threads;
    const reading *job = context;
    cpu_set_t mask[8]; /* 8192 CPUs, the most that Linux is built for */
    hwloc_bitmap_t own = hwloc_bitmap_alloc();
    if (!own)
        return;
    if (sched_getaffinity(0, sizeof mask, mask) == 0)
        hwloc_cpuset_from_glibc_sched_affinity(job->topology, own, mask, sizeof mask);
    const bool has_own_cpu = job->placement->is_pinned && !(thread == 0 && job->is_loose);
    const bool is_kept = has_own_cpu
                             ? hwloc_bitmap_weight(own) == 1 && hwloc_bitmap_first(own) == job->placement->cpus[thread]
                             : hwloc_bitmap_isequal(own, job->asked);
#pragma omp critical
    {
        hwloc_bitmap_or(job->found, job->found, own);
        if (!is_kept)
            *job->kept_threads = (int)cb_min(*job->kept_threads, thread);
    }
    hwloc_bitmap_free(own);
}

cb_team_reading cb_placement_read(const cb_machine *machine, const cb_placement *placement, bool is_loose)
{
    cb_team_reading team = {.kept_threads = placement->threads};
    const reading job = {machine->topology,    placement, cpus_of(machine, placement),
                         hwloc_bitmap_alloc(), is_loose,  &team.kept_threads};
    if (job.asked && job.found) {
        cb_team_run(placement->threads, read_thread, &job);
        team.cpus = cb_cpus_to_text(job.found);
        team.has_its_cpus = hwloc_bitmap_isequal(job.found, job.asked);
    }
    hwloc_bitmap_free(job.asked);
    hwloc_bitmap_free(job.found);
    return team;
}
