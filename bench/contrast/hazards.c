#include "bench/contrast/hazards.h"

#include "bench/topology/limits.h"

#if !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__)
enum { IS_DEBUG_BUILD = true };
#else
enum { IS_DEBUG_BUILD = false };
#endif

static void warn_of_shared_cores(const cb_machine *machine, const cb_placement *placement)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        return;
    for (int thread = 0; thread < placement->threads; thread++)
        hwloc_bitmap_set(cpus, placement->cpus[thread]);
    const int cores = cb_machine_cores(machine, cpus);
    /* Placing has already warned of threads that share a CPU. */
    if (cores < placement->threads && hwloc_bitmap_weight(cpus) == placement->threads)
        cb_warn("more threads than cores: %d threads run on %d core%s", placement->threads, cores,
                cores > 1 ? "s" : "");
    hwloc_bitmap_free(cpus);
}

void cb_warn_of_hazards(const cb_contestants *contestants)
{
    if (IS_DEBUG_BUILD)
        cb_warn("this is a debug build, without optimisation or with a sanitizer, so its times mean little");
    int most_threads = 0;
    for (int i = 0; i < contestants->placement_count; i++) {
        warn_of_shared_cores(&contestants->machine, &contestants->placements[i]);
        most_threads = (int)cb_max(most_threads, contestants->placements[i].threads);
    }
    const double quota = cb_cpu_quota();
    if (quota < most_threads)
        cb_warn("a CPU quota allows %.3g CPUs for %d thread%s, so runs will be throttled", quota, most_threads,
                most_threads > 1 ? "s" : "");
}
