#include "bench/topology/machine.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* With OMP_PLACES or OMP_PROC_BIND set, OpenMP has narrowed this thread's binding before main. Its places remain. */
static void add_openmp_places(hwloc_bitmap_t cpus)
{
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int count = omp_get_place_num_procs(place);
        int *ids = calloc(count, sizeof *ids);
        if (!ids)
            return;
        omp_get_place_proc_ids(place, ids);
        for (int i = 0; i < count; i++)
            hwloc_bitmap_set(cpus, ids[i]);
        free(ids);
    }
}

static void find_allowed(cb_machine *machine)
{
    hwloc_topology_t topology = machine->topology;
    if (hwloc_get_cpubind(topology, machine->allowed, HWLOC_CPUBIND_THREAD) != 0)
        hwloc_bitmap_fill(machine->allowed);
    add_openmp_places(machine->allowed);
    hwloc_bitmap_and(machine->allowed, machine->allowed, hwloc_topology_get_allowed_cpuset(topology));
}

/* 0 when some allowed CPU is of no kind, as when the kernel gives only part of the frequencies. */
static int count_kinds(const cb_machine *machine)
{
    for (int cpu = -1; (cpu = hwloc_bitmap_next(machine->allowed, cpu)) >= 0;) {
        hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(machine->topology, cpu);
        if (unit && hwloc_cpukinds_get_by_cpuset(machine->topology, unit->cpuset, 0) < 0)
            return 0;
    }
    return hwloc_cpukinds_get_nr(machine->topology, 0);
}

static const char *cpu_info(const cb_machine *machine, const char *name, const char *if_unknown)
{
    hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(machine->topology, hwloc_bitmap_first(machine->allowed));
    for (; object; object = object->parent) {
        const char *value = hwloc_obj_get_info_by_name(object, name);
        if (value)
            return value;
    }
    return if_unknown;
}

static const char *kind_info(hwloc_topology_t topology, int kind, const char *name)
{
    unsigned count = 0;
    struct hwloc_info_s *infos = NULL;
    hwloc_cpukinds_get_info(topology, kind, NULL, NULL, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++)
        if (strcmp(infos[i].name, name) == 0)
            return infos[i].value;
    return "";
}

/* AMD's firmware ranks the cores of one design by giving each a top frequency of its own, and some Arm servers' differ
 * by a few MHz. hwloc makes a kind of each. No chip has more than four designs, and two designs lie far apart. */
static bool is_same_design(const cb_machine *machine, int kinds, int faster, int slower)
{
    enum { MOST_DESIGNS = 4 };
    const double least_gap = 1.15;
    hwloc_topology_t topology = machine->topology;
    if (kinds <= MOST_DESIGNS && strcmp(cpu_info(machine, "CPUVendor", ""), "AuthenticAMD") != 0)
        return false;
    return strcmp(kind_info(topology, faster, "CoreType"), kind_info(topology, slower, "CoreType")) == 0 &&
           strtod(kind_info(topology, faster, "FrequencyMaxMHz"), NULL) <=
               least_gap * strtod(kind_info(topology, slower, "FrequencyMaxMHz"), NULL);
}

static cb_status add_cluster(cb_machine *machine, hwloc_const_bitmap_t cpus)
{
    hwloc_bitmap_t copy = hwloc_bitmap_dup(cpus);
    if (!copy)
        return cb_fail(CB_NO_MEMORY, "no memory for the clusters");
    machine->clusters[machine->cluster_count++] = copy;
    return CB_OK;
}

/* hwloc lists the slowest kind first. It adds none when all cores are of one design. */
static cb_status add_designs(cb_machine *machine, int kinds, hwloc_bitmap_t design, hwloc_bitmap_t cpus)
{
    cb_status status = CB_OK;
    for (int kind = kinds - 1; status == CB_OK && kind >= 0; kind--) {
        hwloc_cpukinds_get_info(machine->topology, kind, cpus, NULL, NULL, NULL, 0);
        hwloc_bitmap_or(design, design, cpus);
        if (kind > 0 ? is_same_design(machine, kinds, kind, kind - 1) : machine->cluster_count == 0)
            continue;
        status = add_cluster(machine, design);
        hwloc_bitmap_zero(design);
    }
    return status;
}

static cb_status find_clusters(cb_machine *machine)
{
    hwloc_topology_t topology = machine->topology;
    int depth = hwloc_get_type_depth(topology, HWLOC_OBJ_L3CACHE);
    if (depth < 0)
        depth = hwloc_get_type_or_above_depth(topology, HWLOC_OBJ_PACKAGE);
    const int kinds = count_kinds(machine), groups = (int)hwloc_get_nbobjs_by_depth(topology, depth);

    machine->clusters = calloc(cb_max(kinds, groups), sizeof(hwloc_bitmap_t));
    hwloc_bitmap_t design = hwloc_bitmap_alloc(), cpus = hwloc_bitmap_alloc();
    cb_status status = machine->clusters && design && cpus ? add_designs(machine, kinds, design, cpus)
                                                           : cb_fail(CB_NO_MEMORY, "no memory for the clusters");
    for (int i = machine->cluster_count ? groups : 0; status == CB_OK && i < groups; i++)
        status = add_cluster(machine, hwloc_get_obj_by_depth(topology, depth, i)->cpuset);
    hwloc_bitmap_free(design);
    hwloc_bitmap_free(cpus);
    return status;
}

cb_status cb_machine_load(cb_machine *machine)
{
    *machine = (cb_machine){.allowed = hwloc_bitmap_alloc()};
    if (!machine->allowed || hwloc_topology_init(&machine->topology) != 0)
        return cb_fail(CB_NO_MEMORY, "no memory for the topology");
    /* Left to itself, hwloc answers a file that it cannot open with this machine. */
    const char *described = getenv("HWLOC_XMLFILE");
    const bool is_described = described && *described;
    if ((is_described && hwloc_topology_set_xml(machine->topology, described) != 0) ||
        hwloc_topology_load(machine->topology) != 0)
        return cb_fail(CB_FAILED, "hwloc cannot read %s: %s", is_described ? described : "this machine's topology",
                       strerror(errno));
    find_allowed(machine);
    if (hwloc_bitmap_iszero(machine->allowed))
        return cb_fail(CB_FAILED, "the topology has none of the CPUs that this process may use");
    return find_clusters(machine);
}

void cb_machine_release(cb_machine *machine)
{
    for (int i = 0; i < machine->cluster_count; i++)
        hwloc_bitmap_free(machine->clusters[i]);
    free(machine->clusters);
    hwloc_bitmap_free(machine->allowed);
    if (machine->topology)
        hwloc_topology_destroy(machine->topology);
    *machine = (cb_machine){0};
}

const char *cb_machine_cpu_model(const cb_machine *machine)
{
    return cpu_info(machine, "CPUModel", "unknown CPU");
}

hwloc_obj_t cb_machine_next_core(const cb_machine *machine, hwloc_const_bitmap_t cpus, hwloc_obj_t previous)
{
    const int depth = hwloc_get_type_or_below_depth(machine->topology, HWLOC_OBJ_CORE);
    return hwloc_get_next_obj_covering_cpuset_by_depth(machine->topology, cpus, depth, previous);
}

int cb_machine_cores(const cb_machine *machine, hwloc_const_bitmap_t cpus)
{
    int count = 0;
    for (hwloc_obj_t core = NULL; (core = cb_machine_next_core(machine, cpus, core));)
        count++;
    return count;
}

int64_t cb_machine_cache_bytes(const cb_machine *machine, int cpu, int level)
{
    for (hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(machine->topology, cpu); object; object = object->parent)
        if (hwloc_obj_type_is_dcache(object->type) && (int)object->attr->cache.depth == level)
            return (int64_t)object->attr->cache.size;
    return 0;
}

cb_cpus_text cb_cpus_to_text(hwloc_const_bitmap_t cpus)
{
    cb_cpus_text list;
    hwloc_bitmap_list_snprintf(list.text, sizeof list.text, cpus);
    return list;
}
